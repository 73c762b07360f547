package io.lakeseam.flink.lookup;

import static io.lakeseam.flink.error.Failures.unavailable;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.concurrent.Deadline;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.fluss.log.LogChunk;
import io.lakeseam.flink.fluss.log.LogPoller;
import io.lakeseam.flink.scan.ScanCounters;
import io.lakeseam.flink.scan.TableScanner;
import io.lakeseam.flink.scan.WorkCursor;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.ScanPlanner;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.Tail;
import io.lakeseam.flink.spill.TaskMemory;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;
import java.util.function.Predicate;
import javax.annotation.Nullable;
import org.apache.flink.metrics.SimpleCounter;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.IOUtils;
import org.apache.fluss.metadata.TableBucket;

/** One load of a cache: the table's rows by a union read, and then the changes in its logs. */
final class TableFeed implements AutoCloseable {
    private static final Duration STEP = Duration.ofMillis(50);

    private final ScanSpec scan;
    private final Predicate<BucketWork> own;
    private final Consumer<RowBatch> changes;
    private final ScanPlanner planner;
    private final TableScanner scanner;
    private final Map<String, TableBucket> buckets = new HashMap<>();
    private @Nullable TableWatch watch;
    private @Nullable LogPoller poller;
    private @Nullable CompletableFuture<Optional<List<BucketWork>>> look;
    private Deadline nextLook = Deadline.after(Duration.ZERO);
    private long lookBegan;
    private long lookedAt = System.nanoTime();

    /**
     * @param own chooses the buckets
     */
    TableFeed(
            ScanSpec scan,
            Predicate<BucketWork> own,
            String[] directories,
            Consumer<RowBatch> changes) {
        String id = UUID.randomUUID().toString();
        this.scan = scan;
        this.own = own;
        this.changes = changes;
        this.planner = new ScanPlanner(scan, id, id);
        this.scanner =
                new TableScanner(
                        scan,
                        directories,
                        TaskMemory.READERS,
                        new ScanCounters(new UnregisteredMetricsGroup(), new SimpleCounter()));
    }

    void load() throws IOException {
        TableWatch before = new TableWatch(scan, planner);
        List<BucketWork> all = planner.plan(partition -> true);
        List<BucketWork> works = all.stream().filter(own).collect(toList());
        boolean leased = planner.lease(works);
        try {
            for (BucketWork work : works) {
                try (WorkCursor rows = scanner.read(work, 0)) {
                    rows.forEach(changes::accept);
                }
            }
        } finally {
            if (leased) {
                release();
            }
        }
        if (scan.source.settings.follows) {
            before.start(all);
            watch = before.isNeeded() ? before : null;
            FlussTable table = planner.store().log();
            poller = new LogPoller(table, scan.columns, false, scanner.counters.scanner(table));
            follow(works);
        }
    }

    /** A load that was cancelled must still give its lease back. */
    private void release() {
        boolean interrupted = Thread.interrupted();
        planner.release();
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private void follow(List<BucketWork> works) {
        for (BucketWork work : works) {
            Tail tail = work.tail();
            if (tail != null && own.test(work)) {
                buckets.put(tail.bucket().toString(), tail.bucket());
                requireNonNull(poller)
                        .add(
                                tail.bucket().toString(),
                                scanner.fluss(tail).describe(work.partition(), work.bucket()),
                                tail.bucket(),
                                tail.stop(),
                                LogPoller.NO_STOP);
            }
        }
    }

    /**
     * Applies the next changes, and waits only briefly for them. False if the table has changed in
     * a way that needs a new load.
     *
     * @param wanted the {@link System#nanoTime} that {@link #currentAt} must reach soon
     */
    boolean step(long wanted) {
        Failures.checkInterrupted();
        LogChunk chunk = requireNonNull(poller).poll(STEP);
        changes.accept(chunk == null ? new RowPage(0, 0) : chunk.rows);
        if (chunk != null && chunk.dropped) {
            requireNonNull(watch)
                    .logWasDropped(requireNonNull(buckets.remove(chunk.id())), chunk.nextOffset);
            nextLook = Deadline.after(Duration.ZERO);
        }
        return watch == null || watch(watch, wanted - lookedAt > 0);
    }

    private boolean watch(TableWatch table, boolean urgent) {
        if (look == null && (urgent || nextLook.expired())) {
            Duration interval = scan.source.settings.discoveryInterval;
            nextLook = Deadline.after(interval.isZero() ? Duration.ofDays(100 * 365) : interval);
            lookBegan = System.nanoTime();
            look = Deadline.start(() -> table.look(urgent));
        }
        if (look != null
                && !look.isDone()
                && System.nanoTime() - lookBegan > scan.table().store().timeout().toNanos()) {
            throw unavailable(
                    null,
                    "Cannot keep the cache of %s fresh: a look at its partitions and its lake has taken more than remote.timeout. Check that Fluss's coordinator and the lake's storage answer.",
                    scan.table());
        }
        if (look == null || !look.isDone()) {
            return true;
        }
        Optional<List<BucketWork>> found;
        try {
            found = look.join();
        } catch (CompletionException e) {
            ExceptionUtils.rethrow(e.getCause());
            throw e;
        }
        look = null;
        lookedAt = lookBegan;
        found.ifPresent(this::follow);
        return found.isPresent();
    }

    /** The {@link System#nanoTime} up to which the changes of the known logs have been applied. */
    long followedTo() {
        return requireNonNull(poller).deliveredUpTo();
    }

    /** The same for all of the table. Empty until each log has been read to its end once. */
    OptionalLong currentAt() {
        long logs = followedTo();
        return !requireNonNull(poller).hasCaughtUp()
                ? OptionalLong.empty()
                : OptionalLong.of(watch == null || logs - lookedAt < 0 ? logs : lookedAt);
    }

    @Override
    public void close() {
        IOUtils.closeAllQuietly(poller, scanner, planner);
    }
}
