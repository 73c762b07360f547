package io.lakeseam.e2e.support;

import static java.util.stream.Collectors.toList;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.PlainSink;
import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.Stack;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.factories.DynamicTableFactory.Context;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.awaitility.core.ConditionFactory;
import org.awaitility.core.ThrowingRunnable;

/** A streaming query whose result lies in its state, so that a restore takes back later changes. */
public final class SqlJob implements AutoCloseable {
    private static final Map<String, SqlJob> ALL = new ConcurrentHashMap<>();

    private final String name = UUID.randomUUID().toString();
    private final Stack stack;
    private final MiniCluster cluster;
    private final List<String> key;
    private final List<Row> changes = Collections.synchronizedList(new ArrayList<>());
    private final AtomicBoolean crash = new AtomicBoolean();
    private final AtomicInteger starts = new AtomicInteger();
    private final JobID id;

    /** Takes upserts by that key, or retractions if there is none. */
    public SqlJob(Stack stack, Sql session, String query, String... key) throws Exception {
        this.stack = stack;
        this.cluster = stack.flink().cluster();
        this.key = List.of(key);
        ALL.put(name, this);
        Table result = session.tables().sqlQuery(query);
        DataStream<Row> stream =
                key.length == 0
                        ? session.tables().toChangelogStream(result)
                        : session.tables()
                                .toChangelogStream(
                                        result,
                                        Schema.newBuilder().primaryKey(key).build(),
                                        ChangelogMode.upsert());
        stream.global().addSink(new Keeper(name, stream.getType())).setParallelism(1).uid("keeper");
        this.id = session.environment().executeAsync().getJobID();
    }

    public JobID id() {
        return id;
    }

    /** What the changes so far amount to. */
    public List<Row> rows() {
        List<Row> all = new ArrayList<>(changes);
        if (key.isEmpty()) {
            return Rows.apply(all);
        }
        Map<List<Object>, Row> newest = new HashMap<>();
        for (Row change : all) {
            newest.put(key.stream().map(change::getField).collect(toList()), change);
        }
        return newest.values().stream()
                .filter(
                        row ->
                                row.getKind() == RowKind.INSERT
                                        || row.getKind() == RowKind.UPDATE_AFTER)
                .map(row -> Rows.withKind(RowKind.INSERT, row))
                .collect(toList());
    }

    public SqlJob awaitRows(List<Row> expected) {
        return awaitThat(() -> StackTest.assertSameRows(rows(), expected));
    }

    /** Waits until a check passes, and throws what made the job fail if it does. */
    public SqlJob awaitThat(ThrowingRunnable check) {
        soon().untilAsserted(
                        () -> {
                            stack.flink().isRunning(id);
                            check.run();
                        });
        return this;
    }

    public SqlJob awaitEnd() throws Exception {
        soon().until(() -> cluster.getJobStatus(id).get().isGloballyTerminalState());
        stack.flink().awaitEnd(id);
        return this;
    }

    public SqlJob awaitRunning() {
        soon().until(() -> stack.flink().isRunning(id));
        return this;
    }

    public SqlJob checkpoint() {
        awaitRunning();
        // Flink gives a checkpoint up if a task ends just then.
        soon().until(() -> hasEnded() || succeeds(cluster.triggerCheckpoint(id)));
        return this;
    }

    /** Fails the job at its next checkpoint, and waits until it runs again. */
    public SqlJob crash() {
        awaitRunning();
        int before = starts.get();
        crash.set(true);
        soon().until(
                        () ->
                                !crash.get()
                                        || hasEnded()
                                        || (!succeeds(cluster.triggerCheckpoint(id))
                                                && !crash.get()));
        soon().until(() -> hasEnded() || (stack.flink().isRunning(id) && starts.get() > before));
        return this;
    }

    /** Takes a savepoint, and ends the job. Gives null if the job has ended by itself. */
    public String stop() {
        AtomicReference<String> path = new AtomicReference<>();
        String folder = stack.directory().resolve("savepoints").toUri().toString();
        awaitRunning();
        soon().until(
                        () ->
                                hasEnded()
                                        || succeeds(
                                                cluster.triggerSavepoint(
                                                                id,
                                                                folder,
                                                                false,
                                                                SavepointFormatType.CANONICAL)
                                                        .thenAccept(path::set)));
        close();
        return path.get();
    }

    /** A query over nothing but bounded tables, or with a condition that never holds, ends. */
    private boolean hasEnded() throws Exception {
        return stack.flink().isRunning(id) && cluster.getJobStatus(id).get() == JobStatus.FINISHED;
    }

    private static boolean succeeds(CompletableFuture<?> action) {
        return action.handle((result, error) -> error == null).join();
    }

    private static ConditionFactory soon() {
        return await().pollInSameThread()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(25))
                .atMost(Duration.ofSeconds(30));
    }

    @Override
    public void close() {
        cluster.cancelJob(id).exceptionally(ended -> null).join();
        cluster.requestJobResult(id).join();
        ALL.remove(name);
    }

    @SuppressWarnings("deprecation")
    private static final class Keeper implements PlainSink<Row>, CheckpointedFunction {
        private static final long serialVersionUID = 1L;

        private final String name;
        private final TypeInformation<Row> type;
        private transient ListState<Row> state;

        Keeper(String name, TypeInformation<Row> type) {
            this.name = name;
            this.type = type;
        }

        @Override
        public void initializeState(FunctionInitializationContext context) throws Exception {
            SqlJob job = ALL.get(name);
            state =
                    context.getOperatorStateStore()
                            .getListState(new ListStateDescriptor<>("changes", type));
            List<Row> restored = new ArrayList<>();
            state.get().forEach(restored::add);
            synchronized (job.changes) {
                job.changes.clear();
                job.changes.addAll(restored);
            }
            job.starts.incrementAndGet();
        }

        @Override
        public void invoke(Row row, Context context) {
            ALL.get(name).changes.add(Row.copy(row));
        }

        @Override
        public void snapshotState(FunctionSnapshotContext context) throws Exception {
            SqlJob job = ALL.get(name);
            if (job.crash.compareAndSet(true, false)) {
                throw new FaultyFiles.Crash();
            }
            state.update(new ArrayList<>(job.changes));
        }
    }
}
