package io.lakeseam.e2e.sink;

import io.lakeseam.e2e.stack.PlainParallelSource;
import io.lakeseam.e2e.support.FaultyFiles;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.api.common.functions.AbstractRichFunction;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;

/**
 * Emits numbered rows as far as its script allows. Its state is the next row of each lane, so it
 * can be rescaled.
 */
@SuppressWarnings("deprecation")
final class ScriptedSource extends AbstractRichFunction
        implements PlainParallelSource<RowData>, CheckpointedFunction {
    private static final long serialVersionUID = 1L;

    private final String id;
    private transient ListState<Integer> state;
    private transient List<Integer> next;
    private volatile boolean cancelled;

    ScriptedSource(String id) {
        this.id = id;
    }

    @Override
    public void initializeState(FunctionInitializationContext context) throws Exception {
        TaskInfo task = getRuntimeContext().getTaskInfo();
        state =
                context.getOperatorStateStore()
                        .getListState(new ListStateDescriptor<>("next", Integer.class));
        next = new ArrayList<>();
        state.get().forEach(next::add);
        for (int lane = task.getIndexOfThisSubtask();
                !context.isRestored() && lane < Script.LANES;
                lane += task.getNumberOfParallelSubtasks()) {
            next.add(lane);
        }
        next.forEach(row -> Script.of(id).positions.set(row % Script.LANES, row));
        Script.of(id).attempt.accumulateAndGet(task.getAttemptNumber(), Math::max);
    }

    @Override
    public void snapshotState(FunctionSnapshotContext context) throws Exception {
        state.update(next);
    }

    @Override
    public void run(SourceContext<RowData> out) {
        Script script = Script.of(id);
        while (!cancelled) {
            boolean last =
                    getRuntimeContext().getTaskInfo().getIndexOfThisSubtask() < script.ending;
            synchronized (out.getCheckpointLock()) {
                next.replaceAll(
                        first -> {
                            int row = first;
                            for (; row < script.limitOf(row % Script.LANES); row += Script.LANES) {
                                out.collect(GenericRowData.of(Kind.key(row), (long) row));
                            }
                            script.positions.set(row % Script.LANES, row);
                            return row;
                        });
                out.emitWatermark(new Watermark(script.limit));
            }
            if (script.crash.getAndSet(false)) {
                throw new FaultyFiles.Crash();
            }
            if (last) {
                return;
            }
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(2));
        }
    }

    @Override
    public void cancel() {
        cancelled = true;
    }
}
