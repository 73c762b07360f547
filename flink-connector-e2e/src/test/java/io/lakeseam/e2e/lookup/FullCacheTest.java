package io.lakeseam.e2e.lookup;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.JobMetrics;
import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.FaultyFiles;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.Rows;
import io.lakeseam.e2e.support.SqlJob;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.compat.Line;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.types.Row;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIf;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Lookup joins with {@code 'lookup.cache' = 'FULL'}. */
class FullCacheTest extends StackTest {
    private static final String COLUMNS = "k INT NOT NULL, p STRING NOT NULL, v INT";
    private static final String ONCE =
            "(SELECT x, PROCTIME() AS now FROM (VALUES (1), (2), (3), (CAST(NULL AS INT))) V (x)) o";
    private static final List<Integer> KEYS = List.of(1, 2, 3);

    private static TableShape keyed() {
        return TableShape.of(COLUMNS).key("k", "p").buckets(2, "k");
    }

    private static String cached(Object table, String... more) {
        List<String> options = new ArrayList<>(List.of("lookup.cache", "FULL"));
        options.addAll(List.of(more));
        return table + hint(options.toArray(String[]::new)) + " FOR SYSTEM_TIME AS OF o.now d";
    }

    private Probes probes(Model table, String joinHint, String... options) throws Exception {
        return new Probes(
                stack,
                streaming(),
                fluss(Probes.shape("INT")),
                "SELECT "
                        + joinHint
                        + " n, x, d.k, d.p, d.v FROM %s o LEFT JOIN "
                        + cached(table, options)
                        + " ON d.k = x");
    }

    private List<Row> once(String dimension, String condition) throws Exception {
        return sql.rows("SELECT d.* FROM " + ONCE + " JOIN " + dimension + " ON " + condition);
    }

    @Test
    void aStoredOptionServesJoinsAndLeavesScansAlone() throws Exception {
        Model table =
                fluss(keyed().option("lookup.cache", "full").option("scan.startup.mode", "latest"))
                        .put(1, "a", 1)
                        .tier()
                        .put(1, "b", 2)
                        .put(9, "a", 3)
                        .flush();
        String query =
                "SELECT d.v FROM "
                        + ONCE
                        + " JOIN "
                        + table
                        + " FOR SYSTEM_TIME AS OF o.now d ON d.k = x";

        for (Sql session : List.of(sql, streaming())) {
            assertSameRows(session.rows(query), List.of(Row.of(1), Row.of(2)));
            assertThat(session.explain(query))
                    .contains("LookupJoin(table=[" + table + ", engine=[cache]");
        }
        assertReads(table);
        assertThat(sql.explain("SELECT * FROM " + table + hint("scan.engine", "official")))
                .contains("engine=[official]");
    }

    @Test
    void everyFlatTypeCanBeAKey() throws Exception {
        RandomRows random = new RandomRows(31);
        Model table =
                fluss(
                        TableShape.of(
                                        "id INT NOT NULL, "
                                                + RandomRows.columns(RandomRows.FLAT_TYPES))
                                .key("id")
                                .buckets(2));
        for (int id = 0; id < 30; id++) {
            Row row = random.row(table.type());
            row.setField(0, id);
            table.write(row);
            if (id == 20) {
                table.tier();
            }
        }
        List<Row> rows = table.rows();
        List<String> joins = new ArrayList<>();
        List<Row> expected = new ArrayList<>();
        for (int column = 1; column < table.type().getFieldCount(); column++) {
            joins.add(
                    String.format(
                            "SELECT %d, o.id, d.id FROM o JOIN %s ON d.%s = o.%3$s",
                            column, cached(table), table.type().getFieldNames().get(column)));
            for (Row left : rows) {
                for (Row right : rows) {
                    if (isEqual(left.getField(column), right.getField(column))) {
                        expected.add(Row.of(column, left.getField(0), right.getField(0)));
                    }
                }
            }
        }
        sql.execute("CREATE TEMPORARY VIEW o AS SELECT *, PROCTIME() AS now FROM " + table);

        assertSameRows(sql.rows(String.join(" UNION ALL ", joins)), expected);
    }

    private static boolean isEqual(Object left, Object right) {
        boolean zeros =
                Stream.of(left, right)
                        .allMatch(
                                value ->
                                        (value instanceof Float || value instanceof Double)
                                                && ((Number) value).doubleValue() == 0);
        return left != null
                && (zeros || Rows.comparable(Row.of(left)).equals(Rows.comparable(Row.of(right))));
    }

    @Test
    void aConstantKeyMayHaveAnotherTypeThanItsColumn() throws Exception {
        Model table =
                fluss(TableShape.of("k INT, a BIGINT, b DECIMAL(10, 2), c DOUBLE, e TINYINT"))
                        .put(1, 5L, new BigDecimal("1.50"), -0d, (byte) 44)
                        .put(1, 6L, new BigDecimal("0.15"), 1d, (byte) 1)
                        .flush();

        assertThat(once(cached(table), "k = x AND a = 5 AND b = 1.5 AND c = 0 AND e = 44"))
                .hasSize(1);
        assertThat(once(cached(table), "k = x AND e = 300")).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void itFollowsPartitionsAsTheyComeAndGo(boolean keyed) throws Exception {
        Model table =
                fluss((keyed ? keyed() : TableShape.of(COLUMNS).buckets(2)).partitionedBy("p"))
                        .put(1, "gone", 1)
                        .put(1, "a", 2)
                        .tier();
        table.live().dropPartition(Map.of("p", "gone"));
        try (Probes probes = probes(table, "")) {
            assertSameRows(probes.askOne(1), table.rows());
            probes.await(KEYS, table.put(2, "new", 3).put(3, "short", 4).rows());
            table.tier().live().dropPartition(Map.of("p", "a"));
            probes.await(KEYS, table.put(3, "new", 5).rows());
            assertThat(probes.metric("loadCount"))
                    .as("one load, seen by each subtask")
                    .isEqualTo(2);

            probes.await(KEYS, table.put(1, "short", 6).rows());
            table.live().dropPartition(Map.of("p", "short"));
            table.forget(row -> row.getField(2).equals(6));
            probes.await(KEYS, table.rows());

            table.live().recreatePartition(Map.of("p", "a"));
            List<Row> rows = table.put(1, "a", 7).rows();
            probes.await(KEYS, rows);
            sql.run("INSERT INTO fresh.shop.`%s$lake` VALUES (2, 'old', 8)", table.live().name());
            rows.add(Row.of(2, "old", 8));
            probes.await(KEYS, rows);
            assertThat(probes.metric("numRestarts")).isZero();
        }
    }

    @Test
    void itReportsItselfAndLeavesNoFile() throws Exception {
        Model table = fluss(keyed()).put(0, 100, k -> Row.of(k, "a", k)).flush();
        try (Probes probes = probes(table, "", "scan.memory", "1 kb")) {
            assertSameRows(probes.askOne(1), List.of(Row.of(1, "a", 1)));
            assertThat(probes.askOne(-1)).isEmpty();

            assertThat(
                            Stream.of(
                                            "hitCount",
                                            "missCount",
                                            "cacheOnDisk",
                                            "numCachedRecords",
                                            "numLoadFailure")
                                    .map(probes::metric))
                    .containsExactly(2L, 2L, 2L, 200L, 0L);
            assertThat(Stream.of("numCachedBytes", "latestLoadTime").map(probes::metric))
                    .allMatch(value -> value > 0);
            assertThat(probes.metric("cacheLagMillis")).isBetween(0L, 60_000L);
            assertThat(spillFolders()).as("the copy that both subtasks share").isOne();
            table.addColumn("w", new IntType()).put(1, "a", 7, 7).flush();
            probes.await(List.of(1), List.of(Row.of(1, "a", 7)));
        }
        await().atMost(Duration.ofSeconds(30)).ignoreExceptions().until(() -> spillFolders() == 0);
    }

    private long spillFolders() throws Exception {
        try (Stream<java.nio.file.Path> files = Files.walk(stack.flinkTemp())) {
            return files.filter(
                            file ->
                                    file.endsWith("CURRENT")
                                            && file.toString().contains("/lakeseam-")
                                            && file.getParent().endsWith("0"))
                    .count();
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aMissIsRetriedUntilItsRowComes(boolean async) throws Exception {
        Model table = fluss(keyed());
        String retry =
                "/*+ LOOKUP('table' = 'd', 'retry-predicate' = 'lookup_miss', 'retry-strategy' = 'fixed_delay', 'fixed-delay' = '20 ms', 'max-attempts' = '2000') */";
        String query =
                "SELECT "
                        + retry
                        + " d.v FROM "
                        + ONCE
                        + " JOIN "
                        + cached(table, "lookup.async", "" + async)
                        + " ON k = x AND p = 'a'";
        assertThat(streaming().explain(query).contains("async=[")).isEqualTo(async);
        try (SqlJob job = new SqlJob(stack, streaming(), query)) {
            job.awaitThat(() -> assertThat(JobMetrics.sum(job.id(), "missCount")).isGreaterThan(3));
            table.put(1, 4, k -> Row.of(k, "a", k)).flush();
            job.awaitRows(List.of(Row.of(1), Row.of(2), Row.of(3)));
        }
    }

    @Test
    void aContextOrATimeFixesTheTable() throws Exception {
        Model table = fluss(keyed()).put(1, "a", 1).tier().put(2, "a", 2);
        String then = "" + table.mark().toEpochMilli();
        String file = newFile();
        sql.rows("CALL fresh.sys.freeze('%s', '%s')", table.name(), file);
        List<Row> rows = table.rows();
        table.put(1, "a", 3).delete(2, "a", 2).put(3, "a", 4).tier();

        assertSameRows(once(cached(table, "scan.context", file), "k = x"), rows);
        assertSameRows(once(cached(table, "scan.timestamp-millis", then), "k = x"), rows);
        assertSameRows(once(cached(table), "k = x"), table.rows());
        try (Probes probes = probes(table, "", "scan.context", file)) {
            probes.await(KEYS, rows);
            assertThat(probes.metric("cacheLagMillis")).isZero();
        }
        assertRefused(
                () ->
                        once(
                                table
                                        + hint("scan.context", file)
                                        + " FOR SYSTEM_TIME AS OF o.now d",
                                "k = x"),
                "'lookup.cache' = 'FULL'");
    }

    @Test
    void aSlowLoadFailsNoCheckpoint() throws Exception {
        Model table = fluss(keyed()).put(1, "a", 1).tier();
        CountDownLatch stalled = new CountDownLatch(1);
        FaultyFiles.beforeRead(
                name -> {
                    if (name.endsWith(".parquet") && stalled.getCount() > 0) {
                        stalled.countDown();
                        long until = System.currentTimeMillis() + 2500;
                        await().until(() -> System.currentTimeMillis() > until);
                    }
                });
        String[] options =
                FaultyFiles.options(stack.warehouse()).entrySet().stream()
                        .flatMap(option -> Stream.of(option.getKey(), option.getValue()))
                        .toArray(String[]::new);
        Sql session =
                streaming(
                        "execution.checkpointing.interval",
                        "100 ms",
                        "execution.checkpointing.timeout",
                        "2 s");
        try (Probes probes =
                new Probes(
                        stack,
                        session,
                        fluss(Probes.shape("INT")),
                        "SELECT n, x, d.* FROM %s o LEFT JOIN "
                                + cached(table, options)
                                + " ON k = x")) {
            assertSameRows(probes.askOne(1), table.rows());
            probes.job.awaitThat(
                    () -> assertThat(probes.metric("numberOfCompletedCheckpoints")).isPositive());
            assertThat(stalled.getCount()).isZero();
            assertThat(probes.metric("numRestarts")).isZero();
        }
    }

    @Test
    void aDroppedTableFailsEvenAJobWithoutInput() throws Exception {
        Model table = fluss(keyed()).put(1, "a", 1).flush();
        Probes probes = probes(table, "");
        probes.askOne(1);
        table.live().drop();

        assertRefused(() -> stack.flink().awaitEnd(probes.job.id()), table.name());
    }

    static boolean shufflesLookups() {
        return !Line.FLINK.startsWith("1.");
    }

    @Test
    @EnabledIf("shufflesLookups")
    void aShuffleLeavesEachSubtaskItsOwnBuckets() throws Exception {
        Model table =
                fluss(keyed().buckets(3, "k"))
                        .put(0, 50, k -> Row.of(k, "a", k))
                        .tier()
                        .put(40, 60, k -> Row.of(k, "a", -k))
                        .flush();
        try (Probes probes = probes(table, "/*+ LOOKUP('table' = 'd', 'shuffle' = 'true') */")) {
            probes.await(IntStream.range(0, 70).boxed().collect(toList()), table.rows());
            assertThat(probes.metric("numCachedRecords")).isEqualTo(60);
        }
        Model wide =
                fluss(TableShape.of("k INT, a BIGINT").buckets(1, "k", "a"))
                        .put(1, 5L)
                        .put(2, 6L)
                        .flush();
        assertThat(
                        streaming()
                                .rows(
                                        "SELECT /*+ LOOKUP('table' = 'd', 'shuffle' = 'true') */ x FROM %s JOIN %s ON k = x AND a = 5",
                                        ONCE, cached(wide)))
                .containsExactly(Row.of(1));
    }

    @Test
    void whatItCannotHonourIsRefused() throws Exception {
        Model table = fluss(TableShape.of("k INT NOT NULL, a ARRAY<INT>").key("k"));
        String file = newFile();
        sql.rows("CALL fresh.sys.freeze('%s', '%s')", table.name(), file);

        assertRefused(
                () -> once(cached(table, "lookup.insert-if-not-exists", "true"), "k = x"),
                table.name(),
                "insert-if-not-exists");
        assertRefused(
                () -> once(cached(table, "lookup.partial-cache.max-rows", "5"), "k = x"),
                "partial-cache.max-rows");
        assertRefused(
                () ->
                        once(
                                cached(table, "lookup.full-cache.periodic-reload.interval", "1 h"),
                                "k = x"),
                "periodic-reload");
        assertRefused(
                () -> once(cached(table, "scan.engine", "official"), "k = x"),
                "lookup.cache",
                "official");
        assertRefused(
                () ->
                        streaming()
                                .explain(
                                        "SELECT * FROM %s JOIN %s ON k = x",
                                        ONCE, cached(table, "scan.after-context", file)),
                "range of changes");
        assertRefused(
                () ->
                        sql.rows(
                                "SELECT d.k FROM (SELECT *, PROCTIME() AS now FROM %s) o JOIN %s ON d.a = o.a",
                                table, cached(table)),
                "ARRAY<INT>");
    }

    @Test
    void joinsThatDifferOnlyInTheirMomentStayApart() throws Exception {
        Model table = fluss(keyed()).put(1, "a", 1);
        String first = "" + table.mark().toEpochMilli();
        String second = "" + table.put(1, "a", 2).mark().toEpochMilli();
        table.put(1, "a", 3).flush();
        List<String> joins =
                Stream.of(
                                cached(table, "scan.timestamp-millis", first),
                                cached(table, "scan.timestamp-millis", second),
                                cached(table))
                        .map(
                                dimension ->
                                        "SELECT d.v FROM "
                                                + ONCE
                                                + " JOIN "
                                                + dimension
                                                + " ON k = x")
                        .collect(toList());
        List<Row> expected = List.of(Row.of(1), Row.of(2), Row.of(3));

        assertSameRows(streaming().rows(String.join(" UNION ALL ", joins)), expected);
        assertSameRows(sql.rows(String.join(" UNION ALL ", joins)), expected);
        List<String> targets =
                List.of(
                        paimon(TableShape.of("v INT")),
                        paimon(TableShape.of("v INT")),
                        paimon(TableShape.of("v INT")));
        sql.run(
                "EXECUTE STATEMENT SET BEGIN %s END",
                IntStream.range(0, 3)
                        .mapToObj(
                                i ->
                                        "INSERT INTO lake.shop."
                                                + targets.get(i)
                                                + " "
                                                + joins.get(i)
                                                + ";")
                        .collect(joining()));
        for (int i = 0; i < 3; i++) {
            assertThat(stored(targets.get(i))).containsExactly(expected.get(i));
        }
        assertRefused(
                () ->
                        streaming()
                                .tables()
                                .compilePlanSql(
                                        "INSERT INTO lake.shop."
                                                + targets.get(0)
                                                + " "
                                                + joins.get(0)),
                table.name(),
                "Declare");
    }

    @Test
    void aPartitionThatAnotherProgramDropsFromTheLakeGoes() throws Exception {
        Model table = fluss(keyed().partitionedBy("p")).put(1, "gone", 1).put(1, "a", 2).tier();
        table.live().dropPartition(Map.of("p", "gone"));
        try (Probes probes = probes(table, "")) {
            probes.await(KEYS, table.rows());
            try (BatchTableCommit commit =
                    stack.warehouse()
                            .table(table.live().name())
                            .newBatchWriteBuilder()
                            .newCommit()) {
                commit.truncatePartitions(List.of(Map.of("p", "gone")));
            }
            table.forget(row -> row.getField(1).equals("gone"));
            probes.await(KEYS, table.put(2, "a", 3).tier().rows());
        }
    }
}
