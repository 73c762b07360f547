package io.lakeseam.flink.compat;

import java.util.ArrayList;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.streaming.api.graph.StreamConfig;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.StreamOperator;
import org.apache.flink.streaming.runtime.tasks.OperatorChain;
import org.apache.flink.streaming.runtime.tasks.StreamOperatorWrapper;
import org.apache.flink.streaming.runtime.tasks.StreamTask;
import org.apache.flink.util.ExceptionUtils;
import org.slf4j.LoggerFactory;

/**
 * The first phases of the SQL windows after a reader. Each keeps its rows until the reader's
 * watermark passes their window, so those of an idle reader would be late when they left. A first
 * phase in the reader's task can be told to send them on. One in another task sends them on at a
 * checkpoint.
 */
@Internal
public final class ChainedWindows {
    static final String FIRST_PHASE = "LocalSlicingWindowAggOperator";

    private final List<StreamOperator<?>> windows = new ArrayList<>();
    private boolean needsCheckpoint;

    /**
     * @param readerContext the context that Flink has given a source's reader
     */
    public ChainedWindows(Object readerContext) {
        try {
            StreamTask<?, ?> task =
                    ((AbstractStreamOperator<?>) PrivateFields.get(readerContext, "this$0"))
                            .getContainingTask();
            for (StreamOperatorWrapper<?, ?> step :
                    ((OperatorChain<?, ?>) PrivateFields.get(task, "operatorChain"))
                            .getAllOperators()) {
                if (step.getStreamOperator().getClass().getSimpleName().equals(FIRST_PHASE)) {
                    windows.add(step.getStreamOperator());
                }
            }
            StreamConfig config = task.getConfiguration();
            ClassLoader loader = task.getEnvironment().getUserCodeClassLoader().asClassLoader();
            // After any other exchange every task hears from every reader, so none is idle alone.
            needsCheckpoint =
                    hasCheckpoints(task.getEnvironment().getJobConfiguration())
                            && config.getVertexNonChainedOutputs(loader).stream()
                                    .anyMatch(output -> output.getPartitioner().isPointwise());
        } catch (ReflectiveOperationException e) {
            LoggerFactory.getLogger(ChainedWindows.class)
                    .warn(
                            "On this Flink, a window can lose the rows of an idle reader. Set table.optimizer.agg-phase-strategy to ONE_PHASE.",
                            e);
        }
    }

    public static boolean hasCheckpoints(ReadableConfig job) {
        return job.getOptional(CheckpointingOptions.CHECKPOINTING_INTERVAL)
                .filter(interval -> !interval.isZero())
                .isPresent();
    }

    /** Whether a first phase may be out of reach, in a job whose checkpoints will empty it. */
    public boolean needsCheckpoint() {
        return needsCheckpoint;
    }

    /** Has those in the reader's task send their rows on. It must run on that task's thread. */
    public void flush() {
        try {
            for (StreamOperator<?> window : windows) {
                // This operator takes no notice of the checkpoint's id.
                window.prepareSnapshotPreBarrier(-1);
            }
        } catch (Exception e) {
            ExceptionUtils.rethrow(e);
        }
    }
}
