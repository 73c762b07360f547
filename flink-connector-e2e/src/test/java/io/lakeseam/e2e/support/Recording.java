package io.lakeseam.e2e.support;

import static java.util.stream.Collectors.toList;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.PlainSink;
import io.lakeseam.e2e.stack.Stack;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.java.typeutils.ResultTypeQueryable;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.factories.DynamicTableFactory.Context;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.apache.flink.util.function.ThrowingRunnable;

/**
 * A streaming job that keeps a source's rows in its state, so that a restore takes back what came
 * after the checkpoint.
 */
public final class Recording {
    private static final Map<String, Recording> ALL = new ConcurrentHashMap<>();

    private final String key = UUID.randomUUID().toString();
    private final Stack stack;
    private final MiniCluster cluster;
    private final Source<RowData, ?, ?> source;
    private final RowType type;
    private final Map<String, String> settings =
            StackTest.map(
                    "execution.checkpointing.interval",
                    "1000d",
                    "pipeline.object-reuse",
                    "true",
                    "restart-strategy.type",
                    "fixed-delay",
                    "restart-strategy.fixed-delay.attempts",
                    "3",
                    "restart-strategy.fixed-delay.delay",
                    "0s");
    private final List<RowData> rows = Collections.synchronizedList(new ArrayList<>());
    private final Queue<Optional<Long>> timestamps = new ConcurrentLinkedQueue<>();
    private final AtomicInteger passed = new AtomicInteger();
    private final AtomicBoolean crash = new AtomicBoolean();
    private final AtomicInteger starts = new AtomicInteger();
    private volatile int slowFrom = Integer.MAX_VALUE;
    private volatile long nanosPerRow = 300_000;
    private volatile int checkpointed;
    private JobID id;

    public <S extends Source<RowData, ?, ?> & ResultTypeQueryable<RowData>> Recording(
            Stack stack, S source) {
        this(stack, source, ((InternalTypeInfo<RowData>) source.getProducedType()).toRowType());
    }

    /** For a source of any connector. */
    public Recording(Stack stack, Source<RowData, ?, ?> source, RowType type) {
        this.stack = stack;
        this.cluster = stack.flink().cluster();
        this.source = source;
        this.type = type;
        ALL.put(key, this);
        // The JobManager's own memory takes only 5 MB of state.
        settings.put(
                "execution.checkpointing.dir",
                stack.directory().resolve("checkpoints").toUri().toString());
    }

    public static <S extends Source<RowData, ?, ?> & ResultTypeQueryable<RowData>>
            List<Row> bounded(Stack stack, S source) throws Exception {
        return new Recording(stack, source).launch(2).awaitEnd();
    }

    /** Slows the readers down after that many rows, so that a checkpoint finds them near there. */
    public Recording slowFrom(int count) {
        slowFrom = count;
        return this;
    }

    /** The same with 10 ms for each row, as a call to another service would take. */
    public Recording crawlFrom(int count) {
        nanosPerRow = Duration.ofMillis(10).toNanos();
        return slowFrom(count);
    }

    public Recording from(String savepoint) {
        settings.put("execution.savepoint.path", savepoint);
        return this;
    }

    @SuppressWarnings("deprecation")
    public Recording launch(int parallelism) throws Exception {
        StreamExecutionEnvironment env =
                stack.flink().environment(settings).setParallelism(parallelism);
        env.fromSource(source, WatermarkStrategy.noWatermarks(), "source")
                .uid("source")
                .map(new Brake(key), InternalTypeInfo.of(type))
                .global()
                .addSink(new Keeper(key))
                .setParallelism(1)
                .uid("keeper");
        id = env.executeAsync().getJobID();
        return this;
    }

    /** Launches the job, and waits until it runs and has slowed down if it is to. */
    public Recording start(int parallelism) throws Exception {
        launch(parallelism);
        await().pollInterval(Duration.ofMillis(10)).until(() -> stack.flink().isRunning(id));
        await().until(() -> slowFrom == Integer.MAX_VALUE || passed.get() >= slowFrom);
        return this;
    }

    public JobID id() {
        return id;
    }

    /** Returns how many rows the checkpoint holds. */
    public int checkpoint() throws Exception {
        cluster.triggerCheckpoint(id).get();
        return checkpointed;
    }

    public String stop() throws Exception {
        return cluster.stopWithSavepoint(
                        id,
                        stack.directory().resolve("savepoints").toUri().toString(),
                        false,
                        SavepointFormatType.CANONICAL)
                .get();
    }

    /** Fails a reader at its next row, and lets the job run at full speed after that. */
    public void crash() throws Exception {
        disturb(() -> crash.set(true));
    }

    public void disturb(ThrowingRunnable<Exception> failure) throws Exception {
        int before = starts.get();
        failure.run();
        await().until(() -> stack.flink().isRunning(id) && starts.get() > before);
        slowFrom = Integer.MAX_VALUE;
    }

    public List<Row> rows() {
        return new ArrayList<>(rows).stream().map(new Rows(type)::plain).collect(toList());
    }

    /** The record timestamp of each row that has arrived. A restore takes none back. */
    public List<Optional<Long>> timestamps() {
        return List.copyOf(timestamps);
    }

    /** Waits until the changelog so far is valid and amounts to these rows. */
    public void awaitRows(List<Row> expected) {
        await().pollInterval(Duration.ofMillis(50))
                .untilAsserted(
                        () -> {
                            if (cluster.getJobStatus(id).get() == JobStatus.FAILED) {
                                awaitEnd();
                            }
                            StackTest.assertSameRows(Rows.apply(rows()), expected);
                        });
    }

    public List<Row> awaitEnd() throws Exception {
        stack.flink().awaitEnd(id);
        return rows();
    }

    private static final class Brake implements MapFunction<RowData, RowData> {
        private static final long serialVersionUID = 1L;
        private final String key;

        Brake(String key) {
            this.key = key;
        }

        @Override
        public RowData map(RowData row) {
            Recording job = ALL.get(key);
            if (job.crash.compareAndSet(true, false)) {
                throw new FaultyFiles.Crash();
            }
            if (job.passed.incrementAndGet() >= job.slowFrom) {
                LockSupport.parkNanos(job.nanosPerRow);
            }
            return row;
        }
    }

    @SuppressWarnings("deprecation")
    private static final class Keeper implements PlainSink<RowData>, CheckpointedFunction {
        private static final long serialVersionUID = 1L;
        private final String key;
        private transient ListState<RowData> state;

        Keeper(String key) {
            this.key = key;
        }

        @Override
        public void initializeState(FunctionInitializationContext context) throws Exception {
            Recording job = ALL.get(key);
            state =
                    context.getOperatorStateStore()
                            .getListState(
                                    new ListStateDescriptor<>(
                                            "rows", InternalTypeInfo.of(job.type)));
            job.rows.clear();
            state.get().forEach(job.rows::add);
            job.starts.incrementAndGet();
        }

        @Override
        public void invoke(RowData row, Context context) {
            ALL.get(key).timestamps.add(Optional.ofNullable(context.timestamp()));
            ALL.get(key).rows.add(((BinaryRowData) row).copy());
        }

        @Override
        public void snapshotState(FunctionSnapshotContext context) throws Exception {
            Recording job = ALL.get(key);
            state.update(new ArrayList<>(job.rows));
            job.checkpointed = job.rows.size();
        }
    }
}
