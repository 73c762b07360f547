package io.lakeseam.flink.sql.source;

import io.lakeseam.flink.compat.FlinkInternals;
import io.lakeseam.flink.compute.aggregate.FinalAggregates;
import io.lakeseam.flink.compute.expression.ProjectedBatch;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.metrics.Metrics;
import io.lakeseam.flink.spill.SpillSpace;
import io.lakeseam.flink.spill.TaskMemory;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import javax.annotation.Nullable;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.metrics.Counter;
import org.apache.flink.runtime.execution.Environment;
import org.apache.flink.runtime.taskmanager.TaskManagerRuntimeInfo;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.IOUtils;

/** Runs a {@link GroupMerge}. Only batch jobs have it, so it has no state. */
final class GroupMergeOperator extends AbstractStreamOperator<RowData>
        implements OneInputStreamOperator<RowData, RowData>, BoundedOneInput {
    private static final long serialVersionUID = 1L;

    private final GroupMerge merge;
    private final String name;
    private transient RowEncoder encoder;
    private transient RowPage waiting;
    private transient FinalAggregates groups;
    private transient @Nullable List<Closeable> resources;

    /**
     * @param name names the tables in errors
     */
    GroupMergeOperator(GroupMerge merge, String name) {
        this.merge = merge;
        this.name = name;
    }

    @Override
    public void open() {
        Environment task = getContainingTask().getEnvironment();
        TaskManagerRuntimeInfo taskManager = task.getTaskManagerInfo();
        int slots =
                Math.max(1, taskManager.getConfiguration().get(TaskManagerOptions.NUM_TASK_SLOTS));
        Counter spilled = Metrics.counter(getMetricGroup(), Metrics.BYTES_SPILLED);
        SpillSpace space =
                new SpillSpace(name, taskManager.getTmpDirectories(), Long.MAX_VALUE, spilled::inc);
        encoder = new RowEncoder(merge.merging.result());
        waiting = encoder.newPage();
        groups =
                new FinalAggregates(
                        merge.merging,
                        () -> null,
                        getUserCodeClassloader(),
                        TaskMemory.READERS.newBudget(merge.memory),
                        space);
        Object slot =
                FlinkInternals.slotOf(getMetricGroup(), task.getTaskInfo().getIndexOfThisSubtask());
        resources = List.of(groups, space, TaskMemory.READERS.addTask(slot, slots));
    }

    @Override
    public void processElement(StreamRecord<RowData> partial) throws IOException {
        encoder.append(partial.getValue(), waiting);
        if (waiting.isFull()) {
            groups.add(waiting);
            waiting.clear();
        }
    }

    @Override
    public void endInput() throws IOException {
        groups.add(waiting);
        ProjectedBatch results =
                new ProjectedBatch(merge.results, merge.type, getUserCodeClassloader());
        StreamRecord<RowData> record = new StreamRecord<>(null);
        groups.forEach(
                batch -> {
                    results.of(batch);
                    for (int i = 0; i < batch.size(); i++) {
                        output.collect(record.replace(results.row(i)));
                    }
                });
    }

    @Override
    public void close() throws Exception {
        IOUtils.closeAllQuietly(resources);
        super.close();
    }
}
