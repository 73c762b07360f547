package io.lakeseam.e2e.stream;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.SqlJob;
import io.lakeseam.e2e.support.StackTest;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A key table's changes stay right under projections, declared keys, metadata and a new query. */
class ChangelogTest extends StackTest {
    private static final String COLUMNS = "k INT NOT NULL, v INT NOT NULL";

    private Model keyed() throws Exception {
        return fluss(TableShape.of(COLUMNS).key("k").buckets(2))
                .put(0, 20, k -> Row.of(k, k))
                .tier();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aProjectionUnderAParallelismOfItsOwn(boolean keyFirst) throws Exception {
        Model table =
                fluss(
                        TableShape.of(
                                        keyFirst
                                                ? "k INT NOT NULL, junk INT, v INT"
                                                : "junk INT, v INT, k INT NOT NULL")
                                .key("k")
                                .buckets(2));
        SqlJob job =
                new SqlJob(
                                stack,
                                streaming(
                                        "parallelism.default",
                                        "3",
                                        "execution.checkpointing.interval",
                                        "1 s",
                                        "execution.checkpointing.unaligned.enabled",
                                        "true"),
                                "SELECT v, k FROM " + table + hint("scan.parallelism", "2"),
                                "k")
                        .awaitRunning();

        table.put(0, 5000, i -> keyFirst ? Row.of(i % 50, 0, i) : Row.of(0, i, i % 50)).flush();

        job.awaitRows(
                IntStream.range(4950, 5000).mapToObj(i -> Row.of(i, i % 50)).collect(toList()));
    }

    @Test
    void theChangesSinceAKvSnapshotAreReplayedOnlyOnRequest() throws Exception {
        Model table = fluss(TableShape.of(COLUMNS).key("k").buckets(1)).put(1, 1).put(1, 2).flush();
        table.live().snapshotKv();
        Sql stream = streaming();
        new SqlJob(stack, streaming(), "SELECT * FROM " + table)
                .awaitRows(table.rows())
                .awaitRows(table.put(1, 3).put(2, 1).delete(2, 1).rows())
                .close();

        declare(stream, "declared", table, COLUMNS);

        assertThat(first(5, stream, table + hint("scan.kv.snapshot.replay", "true")))
                .containsExactly("+I[1, 2]", "-U[1, 2]", "+U[1, 3]", "+I[2, 1]", "-D[2, 1]");
        assertThat(first(1, stream, table.toString())).containsExactly("+I[1, 3]");
        assertThat(first(1, stream, "declared")).containsExactly("+I[1, 3]");
    }

    @Test
    void aReplayedChangeIsNeverLate() throws Exception {
        String shape = "k INT NOT NULL, seconds INT NOT NULL";
        // The log is long, so that the watermark would move before its last record.
        Model table = fluss(TableShape.of(shape).key("k").buckets(1)).put(0, 1).put(1, 2).flush();
        table.live().snapshotKv();
        table.put(2, 60_000, k -> Row.of(k, 100)).delete(0, 1).flush();
        Sql stream = streaming("pipeline.auto-watermark-interval", "1 ms");
        declare(
                stream,
                "timed",
                table,
                shape + ", ts AS TO_TIMESTAMP_LTZ(seconds, 0), WATERMARK FOR ts AS ts");
        String replayed =
                "timed"
                        + hint(
                                "scan.kv.snapshot.replay",
                                "true",
                                "client.scanner.log.max-poll-records",
                                "1");

        assertThat(
                        first(
                                1,
                                stream,
                                "(SELECT COUNT(*) FROM "
                                        + replayed
                                        + " GROUP BY TUMBLE(ts, INTERVAL '10' SECOND))"))
                .containsExactly("+I[1]");
    }

    @Test
    void theChangesSinceALakeSnapshotAreNeverReplayed() throws Exception {
        Model table =
                fluss(TableShape.of(COLUMNS).key("k").buckets(1))
                        .put(1, 1)
                        .tier()
                        .put(1, 2)
                        .flush();

        assertThat(first(1, streaming(), table + hint("scan.kv.snapshot.replay", "true")))
                .containsExactly("+I[1, 2]");
    }

    private static List<String> first(int changes, Sql stream, String table) throws Exception {
        try (CloseableIterator<Row> rows = stream.execute("SELECT * FROM " + table).collect()) {
            return Stream.generate(rows::next).limit(changes).map(Row::toString).collect(toList());
        }
    }

    @Test
    void aDeclaredKeyThatIsWiderThanTheTables() throws Exception {
        Model table = keyed();
        Sql stream = streaming();
        declare(stream, "wide", table, COLUMNS + ", PRIMARY KEY (k, v) NOT ENFORCED");
        SqlJob job =
                new SqlJob(stack, stream, "SELECT k, v FROM wide", "k", "v")
                        .awaitRows(table.rows());

        job.awaitRows(table.put(0, 10, k -> Row.of(k, 100)).rows());
    }

    @Test
    void aSinkWithAWiderKeyTakesNoUpdates() throws Exception {
        String name = paimon(TableShape.of(COLUMNS).key("k").buckets(2));
        Model table = keyed();
        Sql stream = streaming("execution.checkpointing.interval", "1 s");
        stream.execute(
                "CREATE TABLE wide (%s, PRIMARY KEY (k, v) NOT ENFORCED) WITH ('connector' = 'lakeseam', 'table' = 'shop.%s', 'paimon.warehouse' = '%s')",
                COLUMNS, name, stack.warehouse().path());

        assertRefused(
                () -> stream.explain("INSERT INTO wide SELECT * FROM " + table),
                name,
                "its own key [k]");
    }

    @Test
    void aRetractionHasTheOriginOfItsRow() throws Exception {
        Model table = keyed();
        Sql stream = streaming();
        String columns = COLUMNS + ", origin STRING METADATA VIRTUAL";
        declare(stream, "keyed", table, columns + ", PRIMARY KEY (k) NOT ENFORCED");
        SqlJob job =
                new SqlJob(stack, stream, "SELECT origin, COUNT(*) FROM keyed GROUP BY origin")
                        .awaitRows(List.of(Row.of("lake", 20L)));

        table.put(0, 5, k -> Row.of(k, 100)).delete(19, 0).flush();

        job.awaitRows(List.of(Row.of("lake", 14L), Row.of("log", 5L)));
        String source = " FROM keyed" + hint("scan.uid", "source");
        String savepoint = new SqlJob(stack, stream, "SELECT k, CAST(v AS STRING)" + source).stop();
        Sql restored = streaming("execution.savepoint.path", savepoint);
        declare(restored, "keyed", table, columns + ", PRIMARY KEY (k) NOT ENFORCED");
        assertRefused(
                () -> new SqlJob(stack, restored, "SELECT k, origin" + source).awaitEnd(),
                table.name(),
                "'origin'");
        declare(stream, "keyless", table, columns);
        assertRefused(
                () -> stream.explain("SELECT origin FROM keyless"),
                table.name(),
                "Declare PRIMARY KEY [k]");
    }

    @Test
    void aRestoreUnderAnotherWhereStops() throws Exception {
        Model table = keyed();
        String query = "SELECT k, v FROM " + table + hint("scan.uid", "source") + " WHERE k = ";
        String savepoint =
                new SqlJob(stack, streaming(), query + 1).awaitRows(List.of(Row.of(1, 1))).stop();

        assertRefused(
                () ->
                        new SqlJob(
                                        stack,
                                        streaming("execution.savepoint.path", savepoint),
                                        query + 2)
                                .awaitEnd(),
                table.name(),
                "WHERE",
                "scan.uid");
        table.put(1, 5).flush();
        new SqlJob(stack, streaming("execution.savepoint.path", savepoint), query + 1)
                .awaitRows(List.of(Row.of(1, 5)));
    }

    @Test
    void aLogPastItsHistoryGoesOnUnderAnotherFilter() throws Exception {
        Model table =
                fluss(TableShape.of(COLUMNS).buckets(2, "k")).put(0, 20, k -> Row.of(k, k)).tier();
        String query = "SELECT k, v FROM " + table + hint("scan.uid", "source") + " WHERE v < ";
        SqlJob first = new SqlJob(stack, streaming(), query + 1).awaitRows(List.of(Row.of(0, 0)));
        table.put(0, 20, k -> Row.of(k, k == 7 ? 0 : 9)).flush();
        String savepoint = first.awaitRows(List.of(Row.of(0, 0), Row.of(7, 0))).stop();
        table.put(30, 1).flush();

        new SqlJob(stack, streaming("execution.savepoint.path", savepoint), query + 2)
                .awaitRows(List.of(Row.of(0, 0), Row.of(7, 0), Row.of(30, 1)));
    }
}
