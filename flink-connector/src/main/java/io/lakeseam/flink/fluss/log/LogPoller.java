package io.lakeseam.flink.fluss.log;

import static io.lakeseam.flink.error.Failures.unavailable;
import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.fluss.FlussTable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.table.types.logical.RowType;
import org.apache.fluss.exception.CorruptMessageException;
import org.apache.fluss.exception.CorruptRecordException;
import org.apache.fluss.metadata.TableBucket;

/**
 * Reads ranges of a table's log, many buckets at once, on one thread.
 *
 * <p>Fluss's own scanner hides empty batches, so it cannot tell when a range has ended, and it
 * polls for ever on a dropped partition or a failing download. This one ends every range: with its
 * last offset, with word that the partition is gone, or with an error.
 */
@Internal
public final class LogPoller implements AutoCloseable {
    public static final long NO_STOP = Long.MAX_VALUE;

    private static final long MAX_BUFFERED_BYTES = 32 << 20;
    private static final long PREFETCH_BYTES = 1 << 20;
    private static final long IDLE_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final LogDecoder decoder;
    private final LogFetcher fetcher;
    private final ScannerMetrics metrics;

    /** The ranges, least recently served first, so that a busy bucket starves no other. */
    private final Map<String, BucketFetchState> logs = new LinkedHashMap<>();

    /** Work that network threads hand to the polling thread. */
    private final BlockingQueue<Runnable> answers = new LinkedBlockingQueue<>();

    private final int maxRows;
    private boolean woken;

    /**
     * @param changelog whether to deliver the old row of an update too
     */
    public LogPoller(FlussTable table, RowType columns, boolean changelog, ScannerMetrics metrics) {
        this.metrics = metrics;
        this.decoder = new LogDecoder(table, columns, changelog);
        this.maxRows = table.scanner().maxPollRecords;
        this.fetcher = new LogFetcher(table, decoder.projection(), answers::add, metrics);
    }

    /** A poller for offsets and stamps alone. It reports no metrics. */
    public static LogPoller withoutColumns(FlussTable table) {
        ScannerMetrics unreported = new ScannerMetrics(new UnregisteredMetricsGroup(), table);
        return new LogPoller(table, new RowType(List.of()), false, unreported);
    }

    /**
     * Adds a range to read.
     *
     * @param name names the bucket in errors
     */
    public void add(String id, String name, TableBucket bucket, long start, long stop) {
        logs.put(id, new BucketFetchState(id, name, bucket, start, stop));
    }

    public void setPaused(String id, boolean paused) {
        BucketFetchState log = logs.get(id);
        if (log != null) {
            log.paused = paused;
        }
    }

    /**
     * Waits for the next rows of any range. Null after {@link #wakeUp}, or when the backlog of a
     * range with no stop has changed.
     */
    public @Nullable LogChunk poll() {
        return poll(IDLE_NANOS, false);
    }

    /**
     * As {@link #poll()}, but null after one wait of at most that long, whatever the backlogs are.
     */
    public @Nullable LogChunk poll(Duration longest) {
        return poll(longest.toNanos(), true);
    }

    private @Nullable LogChunk poll(long longestWait, boolean waitsOnce) {
        long waited = 0;
        while (true) {
            metrics.polled(waited);
            for (Runnable answer = answers.poll(); answer != null; answer = answers.poll()) {
                answer.run();
            }
            long wait = Math.min(longestWait, fetchMore());
            for (BucketFetchState log : logs.values()) {
                if (log.hasNews()) {
                    return deliver(log);
                }
            }
            if (woken
                    || (waitsOnce
                            ? waited > 0
                            : logs.values().stream().anyMatch(BucketFetchState::owesReport))) {
                woken = false;
                return null;
            }
            try {
                long began = System.nanoTime();
                Runnable answer = answers.poll(wait, TimeUnit.NANOSECONDS);
                waited = System.nanoTime() - began;
                if (answer != null) {
                    answer.run();
                }
            } catch (InterruptedException e) {
                throw Failures.interrupted(e);
            }
        }
    }

    /** The backlog of each range. A paused one has none, since it is ahead of the others. */
    public Map<String, Backlog> backlogs() {
        Map<String, Backlog> backlogs = new HashMap<>();
        logs.forEach((id, log) -> backlogs.put(id, log.report()));
        return backlogs;
    }

    /** The {@link System#nanoTime} before which every write to the logs has been delivered. */
    public long deliveredUpTo() {
        long now = System.nanoTime();
        return now
                - logs.values().stream()
                        .mapToLong(log -> now - log.deliveredUpTo())
                        .max()
                        .orElse(0);
    }

    /** Whether each log has been delivered up to its end at least once. */
    public boolean hasCaughtUp() {
        return logs.values().stream().allMatch(BucketFetchState::hasCaughtUp);
    }

    /**
     * Lets a range begin later, if the log's retention passes its start before any of it is read.
     */
    public void letStartExpire(String id) {
        requireNonNull(logs.get(id)).startMayExpire = true;
    }

    /** May be called from any thread. */
    public void wakeUp() {
        answers.add(() -> woken = true);
    }

    private LogChunk deliver(BucketFetchState log) {
        LogChunk chunk;
        try {
            chunk = log.deliver(decoder, maxRows);
        } catch (CorruptMessageException | CorruptRecordException e) {
            throw unavailable(
                    e,
                    "Cannot read %s: its log is damaged after offset %d (%s). Restore that replica.",
                    log.name,
                    log.next,
                    Failures.reason(e));
        }
        logs.remove(log.id);
        if (!chunk.last()) {
            logs.put(log.id, log);
        }
        return chunk;
    }

    /** Sends what can be sent, and returns how long it is until a retry is due. */
    private long fetchMore() {
        long now = System.nanoTime();
        long wait = IDLE_NANOS;
        long buffered = 0;
        List<BucketFetchState> due = new ArrayList<>();
        for (BucketFetchState log : logs.values()) {
            if (log.paused) {
                continue;
            }
            buffered += log.bufferedBytes;
            if (log.inFlight
                    || log.dropped
                    || log.fetchFrom >= log.stop
                    || log.bufferedBytes > PREFETCH_BYTES) {
                continue;
            }
            if (log.notBeforeNanos - now > 0) {
                wait = Math.min(wait, log.notBeforeNanos - now);
            } else {
                due.add(log);
            }
        }
        if (!due.isEmpty() && buffered < MAX_BUFFERED_BYTES) {
            fetcher.fetch(due);
        }
        return wait;
    }

    @Override
    public void close() {
        decoder.close();
    }
}
