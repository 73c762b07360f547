package io.lakeseam.e2e.sink;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.runtime.state.SnapshotResult;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.OperatorSnapshotFutures;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;

/**
 * An operator beside the sink, which holds up or declines a checkpoint after the sink has done its
 * part.
 */
final class SlowAcknowledger extends AbstractStreamOperator<RowData>
        implements OneInputStreamOperator<RowData, RowData> {
    private static final long serialVersionUID = 1L;

    private final String id;

    SlowAcknowledger(String id) {
        this.id = id;
    }

    @Override
    public void processElement(StreamRecord<RowData> row) {
        // Only the barriers matter.
    }

    @Override
    public OperatorSnapshotFutures snapshotState(
            long checkpoint,
            long time,
            CheckpointOptions options,
            CheckpointStreamFactory streams) {
        CompletableFuture<?> acknowledgement = Script.of(id).acknowledgement;
        OperatorSnapshotFutures futures = new OperatorSnapshotFutures();
        futures.setOperatorStateRawFuture(
                new FutureTask<>(
                        () -> {
                            acknowledgement.get();
                            return SnapshotResult.empty();
                        }));
        return futures;
    }
}
