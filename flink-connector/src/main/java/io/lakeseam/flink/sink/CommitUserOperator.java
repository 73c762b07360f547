package io.lakeseam.flink.sink;

import static java.util.Objects.requireNonNull;

import javax.annotation.Nullable;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.checkpoint.SavepointType;
import org.apache.flink.runtime.checkpoint.SnapshotType;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.OperatorSnapshotFutures;

/** An operator of the sink that keeps the commit user in its state, and flushes at each barrier. */
abstract class CommitUserOperator<I, O> extends AbstractStreamOperator<O>
        implements OneInputStreamOperator<I, O>, BoundedOneInput {
    private static final long serialVersionUID = 1L;

    final SinkJob job;
    private transient @Nullable CommitUser user;
    private transient long lastBarrier;
    private transient boolean ended;
    private transient boolean aligned;

    CommitUserOperator(SinkJob job) {
        this.job = job;
    }

    /** Emits all that belongs to a checkpoint. Nothing may be emitted after the last one. */
    abstract void flush(long identifier, boolean last) throws Exception;

    final CommitUser user() {
        return requireNonNull(user);
    }

    @Override
    public void initializeState(StateInitializationContext context) throws Exception {
        user = new CommitUser(job, getRuntimeContext().getJobInfo().getJobId(), context);
        lastBarrier = Math.max(user.restoredFrom(), context.getRestoredCheckpointId().orElse(0));
    }

    @Override
    public final void prepareSnapshotPreBarrier(long checkpoint) throws Exception {
        if (!ended) {
            lastBarrier = checkpoint;
            flush(checkpoint, false);
        }
    }

    @Override
    public final void endInput() throws Exception {
        ended = true;
        flush(job.batch ? Long.MAX_VALUE : lastBarrier + 1, true);
    }

    final boolean hasEnded() {
        return ended;
    }

    /**
     * Notes whether this checkpoint's barriers were aligned. Without a checkpoint interval Flink
     * aligns none. That does no harm to a savepoint that stops the job, since the sources send
     * nothing after its barriers.
     */
    @Override
    public final OperatorSnapshotFutures snapshotState(
            long checkpoint,
            long timestamp,
            CheckpointOptions options,
            CheckpointStreamFactory storage)
            throws Exception {
        SnapshotType type = options.getCheckpointType();
        aligned =
                job.checkpointMillis > 0
                        || (type.isSavepoint() && ((SavepointType) type).isSynchronous())
                        || (job.needsNoAlignment
                                && getRuntimeContext().getTaskInfo().getNumberOfParallelSubtasks()
                                        == 1);
        return super.snapshotState(checkpoint, timestamp, options, storage);
    }

    @Override
    public void snapshotState(StateSnapshotContext context) throws Exception {
        user().snapshot(context.getCheckpointId(), aligned);
    }

    @Override
    public final void notifyCheckpointComplete(long checkpoint) throws Exception {
        super.notifyCheckpointComplete(checkpoint);
        if (checkpoint > user().restoredFrom()) {
            user().checkpointCompleted();
        }
    }
}
