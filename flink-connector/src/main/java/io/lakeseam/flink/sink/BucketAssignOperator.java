package io.lakeseam.flink.sink;

import io.lakeseam.flink.paimon.commit.PaimonSinkState;
import io.lakeseam.flink.paimon.write.Bundle;
import io.lakeseam.flink.paimon.write.route.DynamicBuckets;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** Gives the rows of a dynamic-bucket table their buckets. */
final class BucketAssignOperator extends CommitUserOperator<Bundle, Bundle> {
    private static final long serialVersionUID = 1L;

    private final int assigners;
    private transient DynamicBuckets buckets;
    private transient RowCounts counts;

    BucketAssignOperator(SinkJob job, int assigners) {
        super(job);
        this.assigners = assigners;
    }

    @Override
    public void initializeState(StateInitializationContext context) throws Exception {
        super.initializeState(context);
        PaimonSinkState.takeFrom(context.getOperatorStateStore());
    }

    @Override
    public void open() {
        counts = new RowCounts(this);

        buckets =
                new DynamicBuckets(
                        job.spec.table(),
                        user().name(),
                        assigners,
                        job.spec.overwrite() != null,
                        bundle -> output.collect(counts.sent(bundle)));
    }

    @Override
    public void processElement(StreamRecord<Bundle> bundle) {
        user().awaitRecovery();
        counts.received(bundle.getValue());
        buckets.add(bundle.getValue());
    }

    @Override
    void flush(long identifier, boolean last) {
        buckets.flush();
        buckets.checkpoint(identifier);
    }
}
