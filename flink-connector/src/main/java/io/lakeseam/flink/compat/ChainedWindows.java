package io.lakeseam.flink.compat;

import java.util.ArrayList;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.StreamOperator;
import org.apache.flink.streaming.runtime.tasks.OperatorChain;
import org.apache.flink.streaming.runtime.tasks.StreamOperatorWrapper;
import org.apache.flink.util.ExceptionUtils;
import org.slf4j.LoggerFactory;

/**
 * The first phases of SQL windows that run in a reader's task. Each keeps its rows until the
 * reader's watermark passes their window, so those of an idle reader would be late when they left.
 */
@Internal
public final class ChainedWindows {
    static final String FIRST_PHASE = "LocalSlicingWindowAggOperator";

    private ChainedWindows() {}

    /**
     * An action that has them send their rows on, as they do before a checkpoint. It must run on
     * the task's own thread.
     *
     * @param readerContext the context that Flink has given a source's reader
     */
    public static Runnable flushing(Object readerContext) {
        List<StreamOperator<?>> windows = new ArrayList<>();
        try {
            Object task =
                    ((AbstractStreamOperator<?>) PrivateFields.get(readerContext, "this$0"))
                            .getContainingTask();
            for (StreamOperatorWrapper<?, ?> step :
                    ((OperatorChain<?, ?>) PrivateFields.get(task, "operatorChain"))
                            .getAllOperators()) {
                if (step.getStreamOperator().getClass().getSimpleName().equals(FIRST_PHASE)) {
                    windows.add(step.getStreamOperator());
                }
            }
        } catch (ReflectiveOperationException e) {
            LoggerFactory.getLogger(ChainedWindows.class)
                    .warn(
                            "On this Flink, a window can lose the rows of an idle reader. Set table.optimizer.agg-phase-strategy to ONE_PHASE.",
                            e);
        }
        return () -> windows.forEach(ChainedWindows::flush);
    }

    private static void flush(StreamOperator<?> window) {
        try {
            // This operator takes no notice of the checkpoint's id.
            window.prepareSnapshotPreBarrier(-1);
        } catch (Exception e) {
            ExceptionUtils.rethrow(e);
        }
    }
}
