package io.lakeseam.e2e.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.Stack;
import io.lakeseam.e2e.support.FaultyFiles;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.Engine;
import io.lakeseam.flink.sink.LakeseamSink;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.checkpoint.AbstractCheckpointStats;
import org.apache.flink.runtime.executiongraph.AccessExecutionGraph;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.types.Row;
import org.apache.flink.util.function.ThrowingRunnable;
import org.apache.paimon.table.FileStoreTable;
import org.awaitility.core.ConditionFactory;

/** A streaming write whose rows, checkpoints and failures a test decides. */
final class WriteJob {
    final Script script = new Script();
    private final Stack stack;
    private final MiniCluster cluster;
    private final Kind kind;
    private final String table;
    private final Map<String, String> options = new HashMap<>();
    private final Map<String, String> settings =
            StackTest.map(
                    "execution.checkpointing.interval",
                    "1000d",
                    "execution.checkpointing.max-concurrent-checkpoints",
                    "5",
                    "execution.checkpointing.tolerable-failed-checkpoints",
                    "1000",
                    "restart-strategy.type",
                    "fixed-delay",
                    "restart-strategy.fixed-delay.attempts",
                    "100",
                    "restart-strategy.fixed-delay.delay",
                    "0s",
                    "pipeline.max-parallelism",
                    "8");
    private IntFunction<List<Row>> expected;
    private JobID id;

    WriteJob(Stack stack, Kind kind, String table, Engine engine) {
        this.stack = stack;
        this.cluster = stack.flink().cluster();
        this.kind = kind;
        this.expected = kind::after;
        this.table = table;
        options.putAll(
                stack.warehouse().options().size() > 1
                        ? stack.warehouse().prefixed()
                        : FaultyFiles.sinkOptions(stack.warehouse()));
        options.put("sink.engine", engine.name());
    }

    WriteJob option(String key, String value) {
        options.put(key, value);
        return this;
    }

    WriteJob beside(SecondWriter other) {
        expected = other::after;
        return this;
    }

    WriteJob setting(String key, String value) {
        settings.put(key, value);
        return this;
    }

    WriteJob withoutInterval() {
        settings.remove("execution.checkpointing.interval");
        return this;
    }

    WriteJob from(String savepoint, int rows) {
        script.limit = rows;
        return setting("execution.savepoint.path", savepoint);
    }

    WriteJob start(int parallelism) throws Exception {
        StreamExecutionEnvironment env =
                stack.flink().environment(settings).setParallelism(parallelism);
        DataStream<RowData> rows =
                env.addSource(
                                new ScriptedSource(script.id),
                                InternalTypeInfo.of(kind.shape().rowType()))
                        .uid("rows");
        rows.sinkTo(LakeseamSink.builder().table("shop." + table).options(options).build())
                .uid("sink");
        rows.global()
                .transform("Acknowledge", rows.getType(), new SlowAcknowledger(script.id))
                .setParallelism(1)
                .uid("acknowledge")
                .sinkTo(new DiscardingSink<>())
                .setParallelism(1)
                .uid("discard");
        id = env.executeAsync().getJobID();
        return this;
    }

    JobID id() {
        return id;
    }

    FileStoreTable table() throws Exception {
        return stack.warehouse().table(table);
    }

    private AccessExecutionGraph graph() throws Exception {
        return cluster.getExecutionGraph(id).get();
    }

    /** Waits until every task runs, so that recovery is over, and the source has caught up. */
    WriteJob settle() throws Exception {
        soon().until(() -> stack.flink().isRunning(id));
        soon().until(
                        () ->
                                IntStream.range(0, Script.LANES)
                                        .allMatch(
                                                lane ->
                                                        script.positions.get(lane)
                                                                >= script.limitOf(lane)));
        return this;
    }

    WriteJob emit(int rows) throws Exception {
        script.limit += rows;
        return settle();
    }

    CompletableFuture<String> trigger() {
        return cluster.triggerCheckpoint(id);
    }

    /**
     * Starts a checkpoint, and returns once the sink has done its part. The result lets it
     * complete, or declines it.
     */
    CompletableFuture<Boolean> holdCheckpoint() throws Exception {
        CompletableFuture<Boolean> acknowledgement = new CompletableFuture<>();
        script.acknowledgement = acknowledgement;
        long before =
                graph().getCheckpointStatsSnapshot().getHistory().getCheckpoints().stream()
                        .mapToLong(AbstractCheckpointStats::getCheckpointId)
                        .max()
                        .orElse(0);
        trigger();
        soon().until(
                        () ->
                                graph()
                                        .getCheckpointStatsSnapshot()
                                        .getHistory()
                                        .getCheckpoints()
                                        .stream()
                                        .anyMatch(
                                                stats ->
                                                        stats.getCheckpointId() > before
                                                                && stats
                                                                                .getNumberOfAcknowledgedSubtasks()
                                                                        == stats
                                                                                        .getNumberOfSubtasks()
                                                                                - 1));
        script.acknowledgement = CompletableFuture.completedFuture(true);
        return acknowledgement;
    }

    /** Takes a checkpoint, and waits until the table holds exactly the rows so far. */
    WriteJob commit() throws Exception {
        trigger().get();
        soon().atMost(Duration.ofSeconds(30)).untilAsserted(this::assertExact);
        return this;
    }

    void assertExact() throws Exception {
        StackTest.assertSameRows(PaimonRows.read(table()), expected.apply(script.limit));
    }

    /** Runs an action that should fail the job that many times, and waits for the recovery. */
    WriteJob failing(int times, ThrowingRunnable<Exception> action) throws Exception {
        int expected = script.attempt.get() + times;
        action.run();
        soon().until(() -> script.attempt.get() >= expected);
        settle();
        assertThat(script.attempt.get())
                .as("restarts, none of them deliberate")
                .isEqualTo(expected);
        return this;
    }

    WriteJob crash() throws Exception {
        return failing(1, () -> script.crash.set(true));
    }

    String savepoint() throws Exception {
        return cluster.triggerSavepoint(id, savepoints(), false, SavepointFormatType.CANONICAL)
                .get();
    }

    String stop(boolean drain) throws Exception {
        return cluster.stopWithSavepoint(id, savepoints(), drain, SavepointFormatType.CANONICAL)
                .get();
    }

    private String savepoints() {
        return stack.directory().resolve("savepoints").toUri().toString();
    }

    void cancel() throws Exception {
        cluster.cancelJob(id).get();
        cluster.requestJobResult(id).get();
    }

    /** Ends the input, and checks the table. */
    void finish() throws Exception {
        script.ending = Integer.MAX_VALUE;
        awaitEnd();
        assertExact();
    }

    void awaitEnd() throws Exception {
        stack.flink().awaitEnd(id);
    }

    static ConditionFactory soon() {
        return await().pollDelay(Duration.ZERO).pollInterval(Duration.ofMillis(20));
    }
}
