package io.lakeseam.flink.sink;

import io.lakeseam.flink.paimon.commit.PaimonSinkState;
import io.lakeseam.flink.paimon.write.Bundle;
import io.lakeseam.flink.paimon.write.route.RowRouter;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;

/** Turns rows into bundles. It holds none across a barrier, so it has no state. */
final class BundleOperator extends AbstractStreamOperator<Bundle>
        implements OneInputStreamOperator<RowData, Bundle>, BoundedOneInput {
    private static final long serialVersionUID = 1L;

    /** A slow stream's rows move on this often, so that they are not all written at the barrier. */
    private static final long FLUSH_MILLIS = 200;

    private final SinkJob job;
    private final int assigners;
    private transient RowRouter router;
    private transient KeyOnlyDeletions deletions;

    BundleOperator(SinkJob job, int assigners) {
        this.job = job;
        this.assigners = assigners;
    }

    @Override
    public void initializeState(StateInitializationContext context) throws Exception {
        PaimonSinkState.takeFrom(context.getOperatorStateStore());
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The task stops its timers.
    @Override
    public void open() {
        deletions = new KeyOnlyDeletions(job.spec);
        RowCounts counts = new RowCounts(this);
        router =
                new RowRouter(
                        job.spec.table(),
                        job.spec.columns(),
                        assigners,
                        bundle -> output.collect(counts.sent(bundle)));
        if (counts.endsTask) {
            router.reusePages();
        }
        if (job.checkpointMillis > 0) {
            getProcessingTimeService()
                    .scheduleWithFixedDelay(time -> router.flush(), FLUSH_MILLIS, FLUSH_MILLIS);
        }
    }

    @Override
    public void processElement(StreamRecord<RowData> row) {
        deletions.check(row.getValue());
        router.add(row.getValue());
    }

    @Override
    public void prepareSnapshotPreBarrier(long checkpoint) {
        router.flush();
    }

    @Override
    public void endInput() {
        router.flush();
    }
}
