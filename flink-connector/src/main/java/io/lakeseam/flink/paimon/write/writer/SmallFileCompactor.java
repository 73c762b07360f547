package io.lakeseam.flink.paimon.write.writer;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.paimon.SchemaHistory;
import io.lakeseam.flink.paimon.write.BucketId;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import javax.annotation.Nullable;
import org.apache.paimon.append.AppendCompactCoordinator;
import org.apache.paimon.append.AppendCompactTask;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.operation.BaseAppendFileStoreWrite;
import org.apache.paimon.operation.metrics.CompactionMetrics;
import org.apache.paimon.operation.metrics.MetricUtils;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.CommitMessage;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Compacts a bucket-unaware table's small files beside a stream. Each partition falls to one
 * writer.
 */
final class SmallFileCompactor {
    private static final Logger LOG = LoggerFactory.getLogger(SmallFileCompactor.class);

    private final WriterSetup setup;
    private final FileStoreTable table;
    private final SchemaHistory history;
    private final ExecutorService executor;
    private final CompactionMetrics.Reporter metrics;
    private final Queue<CommitMessage> done = new ConcurrentLinkedQueue<>();
    private @Nullable AppendCompactCoordinator planner;
    private Future<?> running = CompletableFuture.completedFuture(true);
    private volatile boolean ending;

    SmallFileCompactor(
            WriterSetup setup,
            FileStoreTable table,
            SchemaHistory history,
            ExecutorService executor,
            CompactionMetrics metrics) {
        // As in Paimon's sink, all partitions count as one bucket. No writer has this number.
        this.metrics = metrics.createReporter(BinaryRow.EMPTY_ROW, -1);
        this.history = history;
        this.setup = setup;
        this.table = table;
        this.executor = executor;
    }

    void start() throws InterruptedException, ExecutionException {
        if (running.isDone() && (!table.partitionKeys().isEmpty() || owns(BinaryRow.EMPTY_ROW))) {
            running.get();
            running = executor.submit(this::compact);
        }
    }

    private boolean compact() throws Exception {
        if (planner == null) {
            planner = new AppendCompactCoordinator(table, true);
        }
        BaseAppendFileStoreWrite write =
                (BaseAppendFileStoreWrite) table.store().newWrite(setup.user, null);
        try {
            for (AppendCompactTask task : planner.run()) {
                if (!ending
                        && owns(task.partition())
                        && task.compactBefore().stream().noneMatch(history::hasLaterColumns)
                        && isCompactable(task.partition())) {
                    done.add(measured(task, write));
                }
            }
        } finally {
            write.close();
        }
        return true;
    }

    private CommitMessage measured(AppendCompactTask task, BaseAppendFileStoreWrite write)
            throws Exception {
        long start = System.nanoTime();
        metrics.increaseCompactionsTotalCount();
        metrics.increaseCompactionsQueuedCount();
        // The timer throws if its gauge has read the clock in between.
        MetricUtils.safeCall(metrics.getCompactTimer()::start, LOG);
        try {
            CommitMessage message = task.doCompact(table, write);
            metrics.reportCompactionTime(TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start));
            metrics.increaseCompactionsCompletedCount();
            return message;
        } finally {
            MetricUtils.safeCall(metrics.getCompactTimer()::finish, LOG);
            metrics.decreaseCompactionsQueuedCount();
        }
    }

    /** A partition that cannot be compacted is skipped, since the stream may never write to it. */
    private boolean isCompactable(BinaryRow partition) {
        try {
            history.checkCompactable(partition);
            return true;
        } catch (LakeseamException e) {
            LOG.warn("Small files stay as they are. {}", e.getMessage());
            return false;
        }
    }

    private boolean owns(BinaryRow partition) {
        return new BucketId(partition, 0).route() % setup.parallelism == setup.index;
    }

    /** The compactions that have ended since the last call. */
    List<CommitMessage> results(boolean last) throws InterruptedException, ExecutionException {
        ending = last;
        if (last) {
            running.get();
        }
        List<CommitMessage> results = new ArrayList<>();
        for (CommitMessage message = done.poll(); message != null; message = done.poll()) {
            results.add(message);
        }
        return results;
    }
}
