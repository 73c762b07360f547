package io.lakeseam.flink.lookup;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compat.FlinkInternals;
import io.lakeseam.flink.concurrent.SharedResources;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.fluss.FlussConnections;
import io.lakeseam.flink.lookup.rows.RowCodec;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.spill.TaskMemory;
import java.io.Closeable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.SimpleCounter;
import org.apache.flink.runtime.execution.Environment;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.utils.ProjectedRowData;
import org.apache.flink.table.functions.AsyncLookupFunction;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.flink.table.functions.LookupFunction;
import org.apache.flink.util.FlinkUserCodeClassLoader;
import org.apache.flink.util.IOUtils;

/**
 * One subtask's lookups in the caches of its TaskManager.
 *
 * <p>It waits for the load while it opens. Flink triggers no checkpoint before all tasks have
 * opened, so a slow load fails none.
 */
@Internal
public final class CacheLookups extends LookupFunction {
    private static final long serialVersionUID = 1L;

    /** A cache lingers, so that a job which restarts need not load it again. */
    private static final SharedResources<LookupCache> CACHES =
            new SharedResources<>(Duration.ofSeconds(10));

    private final CacheSpec spec;
    private final @Nullable BucketShards shards;
    private transient @Nullable Subtask subtask;

    /**
     * @param shards null unless the join's input is shuffled by them
     */
    public CacheLookups(CacheSpec spec, @Nullable BucketShards shards) {
        this.spec = spec;
        this.shards = shards;
    }

    @Override
    public void open(FunctionContext context) throws InterruptedException {
        subtask = new Subtask(FlinkInternals.taskOf(context));
        subtask.open(context.getMetricGroup());
    }

    @Override
    public Collection<RowData> lookup(RowData key) {
        return requireNonNull(subtask).find(key);
    }

    @Override
    public void close() {
        if (subtask != null) {
            subtask.close();
        }
        subtask = null;
    }

    /** The same lookups, for Flink's asynchronous join. Its retries hold no other row back. */
    public AsyncLookupFunction async() {
        return new Async(this);
    }

    private static void closeUnused() {
        CACHES.closeUnused();
        if (CacheLookups.class.getClassLoader() instanceof FlinkUserCodeClassLoader) {
            FlussConnections.closeUnused();
        }
    }

    private final class Subtask {
        private final Environment task;
        private final int subtasks;
        private final RowCodec codec = spec.newCodec();
        private final int[] output = IntStream.range(0, spec.outputFields).toArray();
        private final Counter hits = new SimpleCounter();
        private final Counter misses = new SimpleCounter();
        private final List<Closeable> resources = new ArrayList<>();

        /** By shard. Rows that were in flight during a rescale can need another subtask's. */
        private final Map<Integer, LookupCache> caches = new ConcurrentHashMap<>();

        /** Flink's task, until this closes. A cache outlives it. */
        private final AtomicReference<Environment> toFail = new AtomicReference<>();

        Subtask(Environment task) {
            this.task = task;
            this.subtasks = task.getTaskInfo().getNumberOfParallelSubtasks();
            toFail.set(task);
        }

        void open(MetricGroup operator) throws InterruptedException {
            int index = task.getTaskInfo().getIndexOfThisSubtask();
            int slots =
                    task.getTaskManagerInfo()
                            .getConfiguration()
                            .get(TaskManagerOptions.NUM_TASK_SLOTS);
            resources.add(
                    TaskMemory.READERS.addTask(
                            FlinkInternals.slotOf(operator, index), Math.max(1, slots)));
            task.getUserCodeClassLoader()
                    .registerReleaseHookIfAbsent(
                            "lakeseam-lookup-caches", CacheLookups::closeUnused);
            LookupCache own = acquire(shards == null ? 0 : index % shards.count(subtasks));
            CacheMetrics.register(operator, own, hits, misses);
            own.awaitCurrent();
        }

        @SuppressWarnings("FutureReturnValueIgnored") // Failing a task throws nothing.
        private LookupCache acquire(int shard) {
            Predicate<BucketWork> own =
                    shards == null ? work -> true : shards.works(shard, subtasks);
            Object key =
                    List.of(
                            task.getJobID(),
                            spec.identity(),
                            shard,
                            shards == null ? 1 : shards.count(subtasks));
            String[] directories = task.getTaskManagerInfo().getTmpDirectories();
            SharedResources<LookupCache>.Shared shared =
                    CACHES.acquire(key, () -> new LookupCache(spec, own, directories).start());
            LookupCache cache = shared.resource.join();
            resources.add(
                    () -> {
                        if (cache.failure.isDone()) {
                            shared.abandon();
                        } else {
                            shared.release();
                        }
                    });
            caches.put(shard, cache);
            // A task without input would not notice.
            AtomicReference<Environment> running = toFail;
            cache.failure.thenAccept(
                    error ->
                            Optional.ofNullable(running.get())
                                    .ifPresent(flink -> flink.failExternally(error)));
            return cache;
        }

        List<RowData> find(RowData given) {
            RowData key = LookupKeys.typed(given, spec.key);
            List<RowData> rows = key == null ? List.of() : cacheOf(key).find(key, codec);
            (rows.isEmpty() ? misses : hits).inc();
            return output.length == spec.scan.columns.getFieldCount()
                    ? rows
                    : rows.stream()
                            .<RowData>map(row -> ProjectedRowData.from(output).replaceRow(row))
                            .collect(toList());
        }

        private LookupCache cacheOf(RowData key) {
            int shard = shards == null ? 0 : shards.shardOf(key, subtasks);
            LookupCache cache = caches.get(shard);
            if (cache == null) {
                cache = acquire(shard);
                try {
                    cache.awaitCurrent();
                } catch (InterruptedException e) {
                    throw Failures.interrupted(e);
                }
            }
            return cache;
        }

        void close() {
            toFail.set(null);
            IOUtils.closeAllQuietly(resources);
        }
    }

    /** Flink retries a miss on other threads. */
    public static final class Async extends AsyncLookupFunction {
        private static final long serialVersionUID = 1L;

        private final CacheLookups lookups;

        Async(CacheLookups lookups) {
            this.lookups = lookups;
        }

        @Override
        public synchronized void open(FunctionContext context) throws InterruptedException {
            lookups.open(context);
        }

        @Override
        public synchronized CompletableFuture<Collection<RowData>> asyncLookup(RowData key) {
            return CompletableFuture.completedFuture(lookups.lookup(key));
        }

        @Override
        public synchronized void close() {
            lookups.close();
        }
    }
}
