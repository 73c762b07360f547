package io.lakeseam.flink.lookup;

import static io.lakeseam.flink.error.Failures.unavailable;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.lakeseam.flink.concurrent.WorkerThread;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.lookup.rows.CachedRows;
import io.lakeseam.flink.lookup.rows.RowCodec;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.spill.TaskMemory;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Predicate;
import javax.annotation.Nullable;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.ExceptionUtils;

/**
 * The copy of a table, or of some of its buckets, that a job's subtasks in one TaskManager share. A
 * thread of its own loads it and keeps it fresh. Lookups wait while it loads.
 */
final class LookupCache implements AutoCloseable {
    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(20);

    private static final Duration CAUGHT_UP = Duration.ofMillis(500);

    /** Completes once the cache gives no more answers. */
    final CompletableFuture<Throwable> failure = new CompletableFuture<>();

    volatile long loads;
    volatile long failedLoads;
    volatile long lastLoadMillis;
    volatile long size;
    volatile long bytes;
    volatile boolean isOnDisk;

    private final CacheSpec spec;
    private final Predicate<BucketWork> own;
    private final String[] directories;
    private final Duration timeout;
    private final Predicate<RowData> wanted;
    private final ReadWriteLock lock = new ReentrantReadWriteLock();
    private final WorkerThread worker = new WorkerThread("lakeseam-lookup-cache");
    private @Nullable CachedRows rows;

    /** These three are values of {@link System#nanoTime}. The monitor guards the last two. */
    private volatile long followedTo = System.nanoTime();

    private long currentAt = followedTo;
    private long awaited = followedTo;

    /**
     * @param own chooses the buckets
     */
    LookupCache(CacheSpec spec, Predicate<BucketWork> own, String[] directories) {
        this.spec = spec;
        this.own = own;
        this.directories = directories;
        this.timeout = spec.table().store().timeout();
        this.wanted = spec.newTest();
    }

    LookupCache start() {
        worker.execute(this::run);
        return this;
    }

    private void run() {
        try {
            do {
                try (TableFeed feed = new TableFeed(spec.scan, own, directories, this::apply)) {
                    boolean valid = load(feed);
                    while (valid && spec.follows()) {
                        valid = step(feed);
                        checkFresh();
                    }
                }
            } while (spec.follows());
        } catch (Throwable e) {
            fail(e);
            // The job's restart needs the memory at once.
            free();
        }
    }

    /** False if the table has already changed in a way that needs another load. */
    private boolean load(TableFeed feed) throws IOException {
        lock.writeLock().lock();
        try {
            long began = System.nanoTime();
            Optional.ofNullable(rows).ifPresent(CachedRows::close);
            Long limit = spec.scan.source.settings.memory;
            rows =
                    new CachedRows(
                            spec.table(),
                            spec.newCodec(),
                            TaskMemory.READERS.newBudget(
                                    requireNonNullElse(limit, TaskMemory.FLEXIBLE)),
                            directories);
            feed.load();
            boolean valid = !spec.follows() || catchUp(feed);
            followedTo = System.nanoTime();
            lastLoadMillis = Duration.ofNanos(followedTo - began).toMillis();
            countLoad(true);
            return valid;
        } catch (IOException | RuntimeException | Error e) {
            countLoad(false);
            // No lookup may get at the part that has been loaded.
            fail(e);
            throw e;
        } finally {
            lock.writeLock().unlock();
        }
    }

    /**
     * Applies what was written during the load, and then meanwhile, for as long as that gains on
     * the log.
     */
    private boolean catchUp(TableFeed feed) {
        long before;
        long took = Long.MAX_VALUE;
        do {
            long began = System.nanoTime();
            while (feed.followedTo() - began < 0) {
                if (!step(feed)) {
                    return false;
                }
            }
            before = took;
            took = System.nanoTime() - began;
        } while (took > CAUGHT_UP.toNanos() && took < before);
        return true;
    }

    private synchronized void countLoad(boolean succeeded) {
        if (succeeded) {
            loads++;
        } else {
            failedLoads++;
        }
        notifyAll();
    }

    private boolean step(TableFeed feed) {
        boolean valid = feed.step(awaited());
        followedTo = feed.followedTo();
        if (valid) {
            feed.currentAt().ifPresent(this::reached);
        }
        return valid;
    }

    private void apply(RowBatch changes) {
        lock.writeLock().lock();
        try {
            CachedRows target = requireNonNull(rows);

            target.apply(changes, wanted);
            size = target.size();
            bytes = target.bytes();
            isOnDisk = target.isOnDisk();
        } catch (RuntimeException | Error e) {
            fail(e);
            throw e;
        } finally {
            lock.writeLock().unlock();
        }
    }

    private synchronized long awaited() {
        return awaited;
    }

    private synchronized void reached(long nanos) {
        currentAt = nanos;
        notifyAll();
    }

    private void fail(Throwable error) {
        failure.complete(error);
        synchronized (this) {
            notifyAll();
        }
    }

    /** Returns once the cache has every write that came before this call. */
    synchronized void awaitCurrent() throws InterruptedException {
        long now = System.nanoTime();
        awaited = now;
        while (!failure.isDone() && (loads == 0 || (spec.follows() && currentAt - now < 0))) {
            wait();
        }
        checkAlive();
    }

    /** How old the changes are that the cache may still lack. */
    Duration lag() {
        return spec.follows() ? Duration.ofNanos(System.nanoTime() - followedTo) : Duration.ZERO;
    }

    private void checkFresh() {
        if (spec.follows() && System.nanoTime() - followedTo > timeout.toNanos()) {
            throw unavailable(
                    null,
                    "Cannot keep the cache of %s fresh: it has been behind its log for %d s, which is more than remote.timeout. Check that Fluss's servers answer, and that the TaskManager keeps up with the table's writes.",
                    spec.table(),
                    lag().toSeconds());
        }
    }

    private void checkAlive() {
        if (failure.isDone()) {
            ExceptionUtils.rethrow(failure.join());
        }
    }

    /** Copies of the rows of a key. */
    List<RowData> find(RowData key, RowCodec callers) {
        try {
            lock.readLock().lockInterruptibly();
        } catch (InterruptedException e) {
            throw Failures.interrupted(e);
        }
        try {
            checkAlive();
            checkFresh();
            return requireNonNull(rows).find(key, callers);
        } finally {
            lock.readLock().unlock();
        }
    }

    @Override
    public void close() throws Exception {
        fail(new IllegalStateException("The cache of " + spec.table() + " has been closed."));
        worker.stop(this::free).get(CLOSE_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
    }

    private void free() {
        lock.writeLock().lock();
        try {
            Optional.ofNullable(rows).ifPresent(CachedRows::close);
            rows = null;
        } finally {
            lock.writeLock().unlock();
        }
    }
}
