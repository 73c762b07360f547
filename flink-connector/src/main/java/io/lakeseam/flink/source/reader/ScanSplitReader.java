package io.lakeseam.flink.source.reader;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.fluss.log.Backlog;
import io.lakeseam.flink.fluss.log.LogChunk;
import io.lakeseam.flink.fluss.log.LogPoller;
import io.lakeseam.flink.plan.PlanNode;
import io.lakeseam.flink.plan.ScanReader;
import io.lakeseam.flink.scan.plan.Origin;
import io.lakeseam.flink.scan.plan.Tail;
import io.lakeseam.flink.source.split.ScanSplit;
import io.lakeseam.flink.table.Filter;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.metrics.groups.SourceReaderMetricGroup;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.IOUtils;

/** Reads each split's history in turn, and then follows the logs of all that go on. */
@Internal
public final class ScanSplitReader implements BlockingReader<ScanSplit> {
    private final PlanReader<ScanSplit.History> history;
    private final ScanReader scan;
    private final RowType columns;
    private final FlussHistories histories;
    private final OffsetGauges offsets;
    private final Map<String, ScanSplit.Log> followed = new HashMap<>();
    private final Set<String> paused = new HashSet<>();
    private final Map<String, Long> backlog = new ConcurrentHashMap<>();

    private volatile @Nullable LogPoller poller;
    private volatile boolean wakeUpMissed;
    private volatile long fetchLag;

    /**
     * @param root has one scan. Rows of a followed log skip its other nodes, so a stream has none.
     * @param flussFilter holds for each lake row that Fluss's source would emit in this query
     */
    public ScanSplitReader(PlanNode root, SourceReaderContext context, Filter flussFilter) {
        this.history = new PlanReader<>(root, context);
        this.scan = history.run.firstScan();
        this.columns = root.scans().get(0).columns;
        this.histories = new FlussHistories(scan.scanner, root, flussFilter);
        SourceReaderMetricGroup metrics = context.metricGroup();
        this.offsets = new OffsetGauges(metrics);
        metrics.setPendingRecordsGauge(
                () -> backlog.values().stream().mapToLong(Long::longValue).sum());
        metrics.gauge("currentFetchEventTimeLag", () -> fetchLag);
    }

    @Override
    public ScanSplit admit(ScanSplit split) throws IOException {
        return split instanceof ScanSplit.Unconfirmed
                ? histories.confirm((ScanSplit.Unconfirmed) split)
                : split;
    }

    @Override
    public void add(ScanSplit split) {
        if (split.follows()) {
            offsets.register(requireNonNull(split.work().tail()).bucket());
        }
        if (split instanceof ScanSplit.History) {
            history.add((ScanSplit.History) split);
            backlog.put(split.splitId(), split.work().rows());
        } else {
            follow((ScanSplit.Log) split);
        }
    }

    private void follow(ScanSplit.Log split) {
        Tail tail = requireNonNull(split.work().tail());
        FlussTable table = scan.scanner.fluss(tail);
        LogPoller logs =
                poller == null
                        ? new LogPoller(table, columns, true, history.counters.scanner(table))
                        : poller;
        poller = logs;
        String name = table.describe(split.work().partition(), split.work().bucket());
        logs.add(split.splitId(), name, tail.bucket(), split.offset, LogPoller.NO_STOP);
        if (tail.startsAtEarliest()) {
            logs.letStartExpire(split.splitId());
        }
        logs.setPaused(split.splitId(), paused.contains(split.splitId()));
        followed.put(split.splitId(), split);
        if (wakeUpMissed) {
            wakeUpMissed = false;
            logs.wakeUp();
        }
    }

    @Override
    public @Nullable SplitBatch<? extends ScanSplit> next() throws IOException {
        ScanSplit.History split = history.splits.peek();
        if (split == null) {
            return nextFromLog(requireNonNull(poller));
        }
        SplitBatch<ScanSplit.History> batch = history.next();
        if (batch.after != null) {
            backlog.put(split.splitId(), scan.unreadRows());
            return batch;
        }
        backlog.remove(split.splitId());
        if (split.then == null) {
            return batch;
        }
        follow(split.then);
        return SplitBatch.moved(split.then);
    }

    private @Nullable SplitBatch<ScanSplit> nextFromLog(LogPoller logs) {
        LogChunk chunk = logs.poll();
        if (chunk == null) {
            return null;
        }
        ScanSplit.Log split = requireNonNull(followed.get(chunk.id()));
        history.counters.tailRows.inc(chunk.rows.size());
        history.counters.bytesRead.inc(chunk.rows.usedBytes());
        if (chunk.dropped) {
            checkNothingUnread(split, chunk);
            followed.remove(chunk.id());
            backlog.remove(chunk.id());
            return SplitBatch.end(split);
        }
        backlog.put(chunk.id(), chunk.remaining);
        if (chunk.rows.size() > 0) {
            offsets.set(
                    requireNonNull(split.work().tail()).bucket(),
                    chunk.offsetOf(chunk.rows.size() - 1));
        }
        fetchLag = System.currentTimeMillis() - chunk.commitTime;
        return SplitBatch.<ScanSplit>ofLog(
                scan.shaper.shape(chunk.rows, split.work(), Origin.LOG),
                row -> split.fetchedTo(chunk.offsetOf(row)),
                split.fetchedTo(chunk.nextOffset),
                chunk::timeOf);
    }

    /** A dropped partition's log ends quietly only if all that is known of it has been read. */
    private void checkNothingUnread(ScanSplit.Log split, LogChunk last) {
        Tail tail = requireNonNull(split.work().tail());
        FlussTable table = scan.scanner.fluss(tail);
        long tiered = table.droppedSeams().getOrDefault(tail.bucket(), 0L);
        long end = Math.max(Math.max(tiered, tail.stop()), last.nextOffset + last.remaining);
        if (end > last.nextOffset) {
            throw refuse(
                    "Cannot follow %s: the partition was dropped before its log offsets %d to %d were read. Start the job afresh, which reads from the lake what was tiered, and keep partitions for longer than the job can lag.",
                    table.describe(split.work().partition(), split.work().bucket()),
                    last.nextOffset,
                    end);
        }
    }

    @Override
    public Map<String, Backlog> backlogs() {
        LogPoller logs = poller;
        return logs == null ? Map.of() : logs.backlogs();
    }

    @Override
    public void setPaused(String splitId, boolean pause) {
        if (pause) {
            paused.add(splitId);
        } else {
            paused.remove(splitId);
        }
        LogPoller logs = poller;
        if (logs != null) {
            logs.setPaused(splitId, pause);
        }
    }

    @Override
    public void wakeUp() {
        // The worker may be about to make the poller, and then to wait in it.
        wakeUpMissed = true;
        LogPoller logs = poller;
        if (logs != null) {
            logs.wakeUp();
        }
    }

    @Override
    public void close() throws IOException {
        IOUtils.closeQuietly(poller);
        history.close();
    }
}
