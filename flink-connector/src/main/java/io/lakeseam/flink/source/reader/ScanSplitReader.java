package io.lakeseam.flink.source.reader;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.compute.Step;
import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.fluss.log.Backlog;
import io.lakeseam.flink.fluss.log.LogChunk;
import io.lakeseam.flink.fluss.log.LogPoller;
import io.lakeseam.flink.scan.Origin;
import io.lakeseam.flink.scan.ScanCounters;
import io.lakeseam.flink.scan.TableScanner;
import io.lakeseam.flink.scan.WorkReader;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.scan.plan.Tail;
import io.lakeseam.flink.source.pushdown.OutputShape;
import io.lakeseam.flink.source.pushdown.Pushdown;
import io.lakeseam.flink.source.split.ScanSplit;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.metrics.groups.SourceReaderMetricGroup;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.util.RowDataUtil;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.IOUtils;

/** Reads each split's history in turn, and then follows the logs of all that go on. */
@Internal
public final class ScanSplitReader implements BlockingReader<ScanSplit> {
    private final TableScanner scanner;
    private final ScanCounters counters;
    private final Pushdown pushdown;
    private final OutputShape.Shaper shaper;
    private final Deque<ScanSplit.History> history = new ArrayDeque<>();
    private final Map<String, ScanSplit.Log> followed = new HashMap<>();
    private final Set<String> paused = new HashSet<>();
    private final Map<String, Long> backlog = new ConcurrentHashMap<>();
    private final ClassLoader userCode;
    private @Nullable WorkReader reader;
    private @Nullable BatchReader<?> output;
    private volatile @Nullable LogPoller poller;
    private volatile boolean wakeUpMissed;
    private volatile long fetchLag;
    private long rowsLeft;

    public ScanSplitReader(SourceTable table, Pushdown pushdown, SourceReaderContext context) {
        SourceReaderMetricGroup metrics = context.metricGroup();
        this.counters =
                new ScanCounters(metrics, metrics.getIOMetricGroup().getNumBytesInCounter());
        this.scanner =
                new TableScanner(
                        pushdown.scanOf(table),
                        ConfigurationUtils.parseTempDirectories(context.getConfiguration()),
                        counters);
        this.pushdown = pushdown;
        this.userCode = context.getUserCodeClassLoader().asClassLoader();
        OutputShape.Shaper shaped = pushdown.shape().shaper();
        this.shaper =
                pushdown.splitsUpdates()
                        ? (batch, work, origin) -> shaped.shape(withoutUpdates(batch), work, origin)
                        : shaped;
        this.rowsLeft = pushdown.limit();
        metrics.setPendingRecordsGauge(
                () -> backlog.values().stream().mapToLong(Long::longValue).sum());
        metrics.gauge("currentFetchEventTimeLag", () -> fetchLag);
    }

    private static RowBatch withoutUpdates(RowBatch batch) {
        return RowBatch.of(
                batch.size(),
                index -> {
                    RowData row = batch.row(index);
                    row.setRowKind(
                            RowDataUtil.isAccumulateMsg(row) ? RowKind.INSERT : RowKind.DELETE);
                    return row;
                });
    }

    @Override
    public void add(ScanSplit split) {
        if (split instanceof ScanSplit.History) {
            history.add((ScanSplit.History) split);
            backlog.put(split.splitId(), split.work().rows());
        } else {
            follow((ScanSplit.Log) split);
        }
    }

    private void follow(ScanSplit.Log split) {
        Tail tail = requireNonNull(split.work().tail());
        FlussTable table = scanner.fluss(tail);
        LogPoller logs =
                poller == null
                        ? new LogPoller(table, pushdown.columns(), true, counters.scanner(table))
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
    public @Nullable SplitBatch<ScanSplit> next() throws IOException {
        return history.isEmpty()
                ? nextFromLog(requireNonNull(poller))
                : nextFromHistory(history.element());
    }

    private SplitBatch<ScanSplit> nextFromHistory(ScanSplit.History split) throws IOException {
        if (reader == null) {
            WorkReader opened = scanner.read(split.work(), split.position);
            reader = opened;
            output = Step.openAll(pushdown.steps(), () -> nextShaped(opened, split), userCode);
        }
        BatchReader<?> rows = requireNonNull(output);
        long count = 0;
        for (RowBatch batch = rowsLeft > 0 ? rows.next() : null;
                batch != null;
                batch = rows.next()) {
            if (pushdown.counts()) {
                count += batch.size();
            } else if (batch.size() > 0) {
                rowsLeft -= batch.size();
                return SplitBatch.lent(batch, split.at(reader.position()));
            }
            Failures.checkInterrupted();
        }
        reader.close();
        reader = null;
        output = null;
        history.remove();
        backlog.remove(split.splitId());
        if (pushdown.counts()) {
            RowData total = GenericRowData.of(count);
            return new SplitBatch<>(split.splitId(), RowBatch.of(1, index -> total), null, true);
        }
        if (split.then == null) {
            return SplitBatch.end(split);
        }
        follow(split.then);
        return SplitBatch.moved(split.then);
    }

    private @Nullable RowBatch nextShaped(WorkReader rows, ScanSplit split) throws IOException {
        RowBatch batch = rows.next();
        if (batch == null) {
            return null;
        }
        backlog.computeIfPresent(split.splitId(), (id, left) -> Math.max(0, left - batch.size()));
        return shaper.shape(batch, split.work(), rows.origin());
    }

    private @Nullable SplitBatch<ScanSplit> nextFromLog(LogPoller logs) {
        LogChunk chunk = logs.poll();
        if (chunk == null) {
            return null;
        }
        ScanSplit.Log split = requireNonNull(followed.get(chunk.id()));
        counters.tailRows.inc(chunk.rows.size());
        counters.bytesRead.inc(chunk.rows.usedBytes());
        if (chunk.dropped) {
            checkNothingUnread(split, chunk);
            followed.remove(chunk.id());
            backlog.remove(chunk.id());
            return SplitBatch.end(split);
        }
        backlog.put(chunk.id(), chunk.remaining);
        fetchLag = System.currentTimeMillis() - chunk.commitTime;
        return new SplitBatch<>(
                chunk.id(),
                shaper.shape(chunk.rows, split.work(), Origin.LOG),
                split.fetchedTo(chunk.nextOffset),
                true);
    }

    /** A dropped partition's log ends quietly only if all that is known of it has been read. */
    private void checkNothingUnread(ScanSplit.Log split, LogChunk last) {
        Tail tail = requireNonNull(split.work().tail());
        FlussTable table = scanner.fluss(tail);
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
        IOUtils.closeAllQuietly(reader, poller);
        scanner.close();
    }
}
