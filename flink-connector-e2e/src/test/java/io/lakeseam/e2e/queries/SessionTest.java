package io.lakeseam.e2e.queries;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.JobMetrics;
import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.FaultyFiles;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.e2e.support.Warnings;
import io.lakeseam.flink.compat.Line;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.api.ExplainDetail;
import org.apache.flink.table.api.PlanReference;
import org.apache.flink.table.api.Table;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Statements as users type them into a session, with the catalogs and defaults that it has. */
class SessionTest extends StackTest {
    @Test
    void twoBranchesPruneByDifferentColumns() throws Exception {
        Model facts =
                fluss(TableShape.of("id INT, a STRING, b STRING").partitionedBy("a", "b"))
                        .put(0, 4, i -> Row.of(i, "p" + i % 2, "p" + i / 2))
                        .flush();
        Model names = fluss(TableShape.of("id INT, p STRING")).put(0, "p0").put(1, "p1").flush();
        String branch =
                "SELECT f.id, f.a, f.b FROM "
                        + facts
                        + hint("scan.parallelism", "3")
                        + " f JOIN "
                        + names
                        + " n ON n.id = 1 AND n.p = f.";
        String query = branch + "a UNION ALL " + branch + "b";

        assertThat(sql.explain(query)).contains("DynamicFilteringDataCollector");
        assertSameRows(
                sql.rows(query),
                List.of(
                        Row.of(1, "p1", "p0"),
                        Row.of(3, "p1", "p1"),
                        Row.of(2, "p0", "p1"),
                        Row.of(3, "p1", "p1")));
    }

    @ParameterizedTest
    @ValueSource(strings = {"INT|2", "DATE|DATE '2026-01-02'"})
    void aNullPartitionIsPrunedByAKeyThatIsNotNull(String typeAndValue) throws Exception {
        String[] day = typeAndValue.split("\\|");
        String facts =
                "lake.shop." + paimon(TableShape.of("id INT, d " + day[0]).partitionedBy("d"));
        String days =
                "lake.shop." + paimon(TableShape.of("d " + day[0] + " NOT NULL, name STRING"));
        sql.run("INSERT INTO %s VALUES (1, CAST(NULL AS %s)), (2, %s)", facts, day[0], day[1]);
        sql.run("INSERT INTO %s VALUES (%s, 'int')", days, day[1]);
        String query =
                "SELECT id FROM "
                        + facts
                        + " f JOIN "
                        + days
                        + " n ON f.d = n.d WHERE name = 'int'";

        assertThat(sql.explain(query)).contains("DynamicFilteringDataCollector");
        assertSameRows(sql.rows(query), List.of(Row.of(2)));
    }

    @Test
    void twoConditionalAggregatesOfOneColumn() throws Exception {
        String table =
                paimon(
                        TableShape.of("k INT, v STRING"),
                        List.of(Row.of(1, "a"), Row.of(2, "b"), Row.of(3, "b"), Row.of(4, null)));
        String query =
                "SELECT COUNT(CASE WHEN v = 'a' THEN 1 END), COUNT(CASE WHEN v = 'b' THEN 1 END) FROM lake.shop."
                        + table;

        for (String rules : List.of("true", "false")) {
            sql.tables().getConfig().set("lakeseam.optimizer.enabled", rules);
            assertSameRows(sql.rows(query), List.of(Row.of(1L, 2L)));
        }
    }

    @Test
    void aPrefixWithAnEscapeSelectsPartitions() throws Exception {
        List<String> names = List.of("a_c", "a_cd", "abc", "a%c", "a\\c", "a!c");
        String table =
                paimon(
                        TableShape.of("k INT, s STRING").partitionedBy("s"),
                        names.stream().map(name -> Row.of(1, name)).collect(toList()));
        Map<String, List<String>> matches =
                Map.of(
                        "'a\\_c%' ESCAPE '\\'", List.of("a_c", "a_cd"),
                        "'a\\%%' ESCAPE '\\'", List.of("a%c"),
                        "'a\\\\%' ESCAPE '\\'", List.of("a\\c"),
                        "'a!!%' ESCAPE '!'", List.of("a!c"),
                        "'a!%' ESCAPE '!'", List.of(),
                        "'a_c%' ESCAPE '!'", names);

        for (String pattern : matches.keySet()) {
            assertSameRows(
                    sql.rows("SELECT s FROM lake.shop." + table + " WHERE s LIKE " + pattern),
                    matches.get(pattern).stream().map(Row::of).collect(toList()));
        }
    }

    @Test
    void aPrunedScanIsUsedAgainInALaterStatement() throws Exception {
        Model facts =
                fluss(TableShape.of("id INT, a STRING, b STRING").partitionedBy("a", "b"))
                        .put(0, 4, i -> Row.of(i, "p" + i % 2, "p" + i / 2))
                        .flush();
        String branch =
                "SELECT f.id, f.a, f.b FROM "
                        + facts
                        + " f JOIN "
                        + fluss(TableShape.of("id INT, p STRING")).put(1, "p1").flush()
                        + " n ON n.id = 1 AND n.p = f.";
        Table first = sql.tables().sqlQuery(branch + "a");
        first.explain(ExplainDetail.JSON_EXECUTION_PLAN);

        assertThat(first.unionAll(sql.tables().sqlQuery(branch + "b")).execute().collect())
                .toIterable()
                .extracting(row -> row.getField(0))
                .containsExactlyInAnyOrder(1, 3, 2, 3);
    }

    @Test
    void temporaryTablesInAFlussCatalog() throws Exception {
        String hidden = fluss(TableShape.of("k INT, v INT")).put(7, 7).flush().live().name();
        String name = paimon(TableShape.of("k INT, v INT"), List.of(Row.of(1, 2)));
        sql.execute("USE CATALOG fresh");
        sql.execute(
                "CREATE TEMPORARY TABLE %s (k INT, v INT) WITH ('connector' = 'lakeseam', 'table' = 'shop.%s', 'paimon.warehouse' = '%s')",
                hidden, name, stack.warehouse().path());
        sql.execute(
                "CREATE TEMPORARY TABLE made (k INT, v INT) WITH ('connector' = 'datagen', 'number-of-rows' = '3')");
        sql.execute("CREATE TEMPORARY TABLE nowhere (k INT) WITH ('connector' = 'blackhole')");

        assertSameRows(
                sql.rows("SELECT k FROM %s UNION ALL SELECT v FROM %1$s", hidden),
                List.of(Row.of(1), Row.of(2)));
        assertThat(sql.rows("SELECT k FROM made UNION ALL SELECT v FROM made")).hasSize(6);
        sql.run("INSERT INTO nowhere SELECT k FROM made");
    }

    @Test
    void valuesInADefaultSession() throws Exception {
        String name = paimon(TableShape.of("k INT"));

        streaming().run("INSERT INTO lake.shop.%s VALUES (1)", name);
        streaming().run("INSERT INTO lake.shop.%s VALUES (2), (3)", name);

        assertSameRows(stored(name), List.of(Row.of(1), Row.of(2), Row.of(3)));
    }

    @Test
    void aRefusedCreateTableAsLeavesNoTable() throws Exception {
        Model table = fluss(TableShape.of("k INT"));
        String name = newName();

        assertRefused(
                () ->
                        streaming()
                                .execute(
                                        "CREATE TABLE lake.shop.%s AS SELECT * FROM %s",
                                        name, table),
                name,
                "checkpoint");
        assertRefused(
                () ->
                        sql.execute(
                                "CREATE TABLE lake.shop.%s WITH ('write-buffer-size' = '0 mb') AS SELECT * FROM %s",
                                name, table),
                name,
                "write-buffer-size");

        assertThat(sql.rows("SHOW TABLES FROM lake.shop")).doesNotContain(Row.of(name));
    }

    @Test
    void aRefusedInsertLeavesItsNewTable() throws Exception {
        Model table = fluss(TableShape.of("k INT"));
        String name = newName();
        Sql stream = streaming();
        stream.execute("CREATE TABLE lake.shop.%s (k INT)", name);

        assertRefused(
                () -> stream.execute("INSERT INTO lake.shop.%s SELECT * FROM %s", name, table),
                name,
                "checkpoint");

        assertThat(stored(name)).isEmpty();
    }

    @Test
    void aCompiledPlanTakesTheCatalogsOptions() throws Exception {
        String name = paimon(TableShape.of("k INT"));
        String catalog =
                "CREATE CATALOG guarded WITH ('type' = 'lakeseam', "
                        + Sql.with(FaultyFiles.options(stack.warehouse()))
                        + ")";
        Sql compiling = streaming();
        Sql running = streaming();
        compiling.execute(catalog);
        running.execute(catalog);

        String plan =
                compiling
                        .tables()
                        .compilePlanSql("INSERT INTO guarded.shop." + name + " VALUES (1)")
                        .asJsonString();
        running.tables().executePlan(PlanReference.fromJsonString(plan)).await();

        assertThat(plan).doesNotContain(FaultyFiles.PASSWORD);
        assertSameRows(stored(name), List.of(Row.of(1)));
    }

    @Test
    void aCompiledPlanKeepsTheHintsOfItsSink() throws Exception {
        String name = paimon(TableShape.of("k INT"));
        Sql stream = streaming();
        String plan =
                stream.tables()
                        .compilePlanSql(
                                "INSERT INTO lake.shop."
                                        + name
                                        + hint("commit.user-prefix", "hinted")
                                        + " VALUES (1)")
                        .asJsonString();

        stream.tables().executePlan(PlanReference.fromJsonString(plan)).await();

        // Flink 1.20 leaves hints out of a plan.
        assertThat(stack.warehouse().table(name).snapshot(1).commitUser().startsWith("hinted"))
                .isEqualTo(Line.PLANS_KEEP_HINTS);
    }

    @Test
    void aCommitterLogsNoNameCollision() throws Exception {
        String name = paimon(TableShape.of("k INT"));
        Model table = fluss(TableShape.of("k INT"));
        Sql stream = streaming("execution.checkpointing.interval", "50ms");

        try (Warnings warnings = new Warnings()) {
            stream.execute("INSERT INTO lake.shop.%s SELECT * FROM %s", name, table);
            for (int k = 0; k < 3; k++) {
                table.put(k).flush();
                await().untilAsserted(() -> assertSameRows(stored(name), table.rows()));
            }
            assertThat(warnings.lines()).noneMatch(line -> line.contains("Name collision"));
        }
        assertThat(JobMetrics.exists(stream.lastJob(), "pendingCommittables")).isTrue();
    }
}
