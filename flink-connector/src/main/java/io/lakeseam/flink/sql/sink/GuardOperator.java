package io.lakeseam.flink.sql.sink;

import io.lakeseam.flink.paimon.write.GuardedWrite;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;

/** Runs a {@link GuardedWrite} in a task. */
final class GuardOperator extends AbstractStreamOperator<RowData>
        implements OneInputStreamOperator<RowData, RowData> {
    private static final long serialVersionUID = 1L;

    private final GuardedWrite guard;

    GuardOperator(GuardedWrite guard) {
        this.guard = guard;
    }

    @Override
    public void open() throws Exception {
        super.open();
        guard.open(
                getContainingTask().getEnvironment().getIOManager().getSpillingDirectoriesPaths());
    }

    @Override
    public void processElement(StreamRecord<RowData> record) throws Exception {
        output.collect(record.replace(guard.pass(record.getValue())));
    }

    @Override
    public void finish() throws Exception {
        guard.finish();
        super.finish();
    }
}
