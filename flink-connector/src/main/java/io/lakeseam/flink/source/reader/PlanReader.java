package io.lakeseam.flink.source.reader;

import io.lakeseam.flink.compat.FlinkInternals;
import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.plan.PlanNode;
import io.lakeseam.flink.plan.RunContext;
import io.lakeseam.flink.plan.ScanNode;
import io.lakeseam.flink.scan.ScanCounters;
import io.lakeseam.flink.source.split.PlanSplit;
import io.lakeseam.flink.spill.TaskMemory;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.IntFunction;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.metrics.groups.SourceReaderMetricGroup;

/** The one read loop: it runs a tree on each split in turn. */
@Internal
public final class PlanReader<S extends PlanSplit<S>> implements BlockingReader<S> {
    final ScanCounters counters;
    final RunContext run;

    /** The splits that have not ended. The first is being read. */
    final Deque<S> splits = new ArrayDeque<>();

    private final PlanNode root;
    private final Closeable memoryShare;
    private @Nullable BatchReader<?> output;
    private long toSkip;
    private long produced;

    public PlanReader(PlanNode root, SourceReaderContext context) {
        this.root = root;
        Configuration taskManager = context.getConfiguration();
        root.tables().forEach(table -> table.checkOneCut(taskManager));
        SourceReaderMetricGroup metrics = context.metricGroup();
        this.counters =
                new ScanCounters(metrics, metrics.getIOMetricGroup().getNumBytesInCounter());
        this.run =
                new RunContext(
                        root,
                        TaskMemory.READERS,
                        ConfigurationUtils.parseTempDirectories(taskManager),
                        counters,
                        context.getUserCodeClassLoader().asClassLoader());
        this.memoryShare =
                TaskMemory.READERS.addTask(
                        FlinkInternals.slotOf(metrics, context.getIndexOfSubtask()),
                        Math.max(1, taskManager.get(TaskManagerOptions.NUM_TASK_SLOTS)));
    }

    @Override
    public void add(S split) {
        splits.add(split);
    }

    @Override
    public SplitBatch<S> next() throws IOException {
        S split = splits.element();
        if (output == null) {
            BatchReader<?> rows = run.start(split.input());
            output = root instanceof ScanNode ? rows : new FullBatches(rows, root.type());
            toSkip = split.input().emitted;
            produced = 0;
        }
        for (RowBatch rows = output.next(); rows != null; rows = output.next()) {
            long before = produced;
            int skipped = (int) Math.min(rows.size(), Math.max(0, toSkip - before));
            produced += rows.size();
            if (skipped < rows.size()) {
                IntFunction<S> within = row -> split.at(run.reachedWithin(before, skipped + row));
                return SplitBatch.lent(
                        without(skipped, rows),
                        run.resumesWithinBatches() ? within : null,
                        split.at(run.reached(produced)));
            }
            Failures.checkInterrupted();
        }
        run.end();
        output = null;
        return SplitBatch.end(splits.remove());
    }

    private static RowBatch without(int first, RowBatch rows) {
        return first == 0
                ? rows
                : RowBatch.of(rows.size() - first, index -> rows.row(first + index));
    }

    @Override
    public void close() throws IOException {
        memoryShare.close();
        run.close();
    }
}
