package io.lakeseam.e2e.move;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.JobMetrics;
import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.StackTest;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.JobID;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A stream goes on from a savepoint of Paimon's sink, and each of its rows lands exactly once. */
class MovedSinkTest extends StackTest {
    private Model source;
    private String target;
    private int parallelism = 2;

    /** Every kind of table shows a row that is written twice. */
    private void create(String kind) throws Exception {
        source =
                fluss(
                        TableShape.of("id INT NOT NULL, v INT")
                                .buckets(2, "id")
                                .option("table.datalake.enabled", "false"));
        TableShape shape = TableShape.of("id INT NOT NULL, v INT");
        if (!kind.equals("append")) {
            shape.key("id")
                    .buckets(kind.equals("dynamic") ? -1 : kind.equals("one bucket") ? 1 : 2)
                    .option("merge-engine", "aggregation")
                    .option("fields.v.aggregate-function", "sum");
        }
        target =
                paimon(
                        kind.equals("vectors")
                                ? shape.option("deletion-vectors.enabled", "true")
                                : shape);
    }

    /** Adds 1 to each of 50 keys, and waits until a new job has read that. */
    private JobID feed(String live, String history, String savepoint, String... settings)
            throws Exception {
        return feed(
                Sessions.of(stack, live, history, savepoint, settings),
                "INSERT INTO history.shop." + target + " SELECT * FROM " + source.name());
    }

    private JobID feed(Sql session, String statement) throws Exception {
        source.put(0, 50, i -> Row.of(i, 1)).flush();
        session.tables().getConfig().set("parallelism.default", "" + parallelism);
        session.execute(statement);
        JobID job = session.lastJob();
        await().until(
                        () ->
                                stack.flink().isRunning(job)
                                        && JobMetrics.sum(job, "currentOffset")
                                                == source.rows().size() - 2);
        return job;
    }

    private String folder() {
        return stack.directory().resolve("savepoints").toUri().toString();
    }

    private String stop(JobID job) throws Exception {
        return stack.flink().stop(job, folder());
    }

    private void assertEachKeyHas(int total) throws Exception {
        Map<Object, Integer> sums = new HashMap<>();
        stored(target)
                .forEach(row -> sums.merge(row.getField(0), (int) row.getField(1), Integer::sum));
        assertThat(sums).hasSize(50).allSatisfy((key, sum) -> assertThat(sum).isEqualTo(total));
    }

    /** Stops a job once a checkpoint has shown that the rows which it has fetched are emitted. */
    private String stopAt(JobID job, int total) throws Exception {
        await().untilAsserted(
                        () -> {
                            stack.flink().cluster().triggerCheckpoint(job).get();
                            assertEachKeyHas(total);
                        });
        return stop(job);
    }

    @ParameterizedTest
    @CsvSource({
        "fixed, true, 2",
        "fixed, false, 1",
        "dynamic, false, 2",
        "vectors, false, 2",
        "append, false, 1"
    })
    void itsPendingCommitsLandOnce(String kind, boolean stopped, int tasks) throws Exception {
        create(kind);
        parallelism = tasks;
        MiniCluster cluster = stack.flink().cluster();
        JobID official = feed("fluss", "paimon", null);
        String savepoint;
        if (stopped) {
            savepoint = stop(official);
        } else {
            // Such a savepoint commits nothing.
            savepoint =
                    cluster.triggerSavepoint(
                                    official, folder(), true, SavepointFormatType.CANONICAL)
                            .get();
            cluster.requestJobResult(official).get();
            assertThat(stored(target)).isEmpty();
        }

        savepoint = stopAt(feed("lakeseam", "lakeseam", savepoint), 2);
        assertEachKeyHas(2);
        savepoint = stopAt(feed("lakeseam", "lakeseam", savepoint), 3);
        if (stopped) {
            // The way back.
            stopAt(
                    feed(
                            "fluss",
                            "paimon",
                            savepoint,
                            "execution.savepoint.ignore-unclaimed-state",
                            "true"),
                    4);
        }
        assertEachKeyHas(stopped ? 4 : 3);
    }

    /** The last aggregate comes after the short query's last operator in Flink's numbering. */
    @Test
    void aStatementSetWithALongQueryMovesItsSourcesAlone() throws Exception {
        create("append");
        String total = paimon(TableShape.of("k INT NOT NULL, v INT").key("k").buckets(2));
        String query = "SELECT id AS k, v FROM " + source.name();
        for (int groups : List.of(20, 10, 5, 2, 1)) {
            query =
                    "SELECT MOD(k, "
                            + groups
                            + ") AS k, SUM(v) AS v FROM ("
                            + query
                            + ") GROUP BY MOD(k, "
                            + groups
                            + ")";
        }
        String set =
                "EXECUTE STATEMENT SET BEGIN INSERT INTO history.shop."
                        + target
                        + " SELECT * FROM "
                        + source.name()
                        + "; INSERT INTO history.shop."
                        + total
                        + " "
                        + query
                        + "; END";
        String savepoint = stopAt(feed(Sessions.of(stack, "fluss", "paimon", null), set), 1);

        assertThatThrownBy(() -> feed(Sessions.of(stack, "lakeseam", "lakeseam", savepoint), set))
                .hasStackTraceContaining("Cannot map checkpoint/savepoint state");
        Sql session = Sessions.of(stack, "lakeseam", "lakeseam", savepoint);
        session.execute("ALTER CATALOG history SET ('sink.engine' = 'official')");
        stopAt(feed(session, set), 3);
        assertSameRows(stored(total), List.of(Row.of(0, 150)));
    }

    @Test
    void aSavepointThatTheOldJobHasPassedIsRefused() throws Exception {
        create("fixed");
        JobID official = feed("fluss", "paimon", null);
        String outdated =
                stack.flink()
                        .cluster()
                        .triggerSavepoint(official, folder(), false, SavepointFormatType.CANONICAL)
                        .get();
        source.put(0, 50, i -> Row.of(i, 1)).flush();
        stopAt(official, 2);

        assertRefused(
                () -> feed("lakeseam", "lakeseam", outdated),
                target,
                "written twice",
                "sink.accept-restore-from");
    }

    @Test
    void oneWriterBehindSeveralTasksNeedsAFlagAndASecondStartIsStopped() throws Exception {
        create("one bucket");
        JobID official = feed("fluss", "paimon", null);
        String savepoint =
                stack.flink()
                        .cluster()
                        .triggerSavepoint(official, folder(), true, SavepointFormatType.CANONICAL)
                        .get();
        assertRefused(
                () -> feed("lakeseam", "lakeseam", savepoint), target, "--allowNonRestoredState");
        String[] flag = {"execution.savepoint.ignore-unclaimed-state", "true"};
        stopAt(feed("lakeseam", "lakeseam", savepoint, flag), 3);

        JobID again = feed("lakeseam", "lakeseam", savepoint, flag);
        await().until(
                        () ->
                                stack.flink()
                                        .cluster()
                                        .triggerCheckpoint(again)
                                        .handle((path, error) -> error != null)
                                        .get());
        assertRefused(() -> stack.flink().awaitEnd(again), target, "written twice");
        assertEachKeyHas(3);
    }
}
