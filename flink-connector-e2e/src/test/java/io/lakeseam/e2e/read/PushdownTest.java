package io.lakeseam.e2e.read;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.Rows;
import io.lakeseam.e2e.support.StackTest;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.flink.table.api.ExplainDetail;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Each pushdown gives what the same query gives without it, and reads less. */
class PushdownTest extends StackTest {
    private static final int ROWS = 3000;

    private Model table;

    @BeforeEach
    void load() throws Exception {
        table =
                fluss(
                        TableShape.of(
                                        "id INT NOT NULL, p INT NOT NULL, s STRING, d DECIMAL(10, 2), big DECIMAL(30, 2), ts TIMESTAMP(6), ltz TIMESTAMP_LTZ(3), ok BOOLEAN, dt DATE, tiny TINYINT, r ROW<a INT, b ROW<c STRING, e INT>>")
                                .key("id", "p")
                                .partitionedBy("p")
                                .buckets(3)
                                .option("paimon.parquet.page.row.count.limit", "40"));
        table.put(0, ROWS, i -> row(i, i)).tier().put(0, 100, i -> row(29 * i, ROWS - i)).flush();
    }

    private static Row row(int id, int n) {
        Instant time = Instant.parse("2026-01-01T00:00:00Z").plusSeconds(60L * n);
        return Row.of(
                id,
                id % 2,
                n % 11 == 0 ? null : "s" + n,
                BigDecimal.valueOf(n, 2),
                BigDecimal.valueOf(n - 1500, 2),
                LocalDateTime.ofInstant(time, ZoneOffset.UTC),
                time,
                n % 3 == 0,
                LocalDate.ofEpochDay(n),
                (byte) (n / 30),
                n % 7 == 0 ? null : Row.of(n, Row.of("c" + n, -n)));
    }

    private long rowsRead() {
        return sql.metric("lakeRows") + sql.metric("tailRows");
    }

    @Test
    void filtersChangeNoResult() throws Exception {
        List<String> conditions =
                List.of(
                        "id = 58",
                        "100 > id",
                        "id < 5000000000",
                        "id > 2900.5",
                        "s LIKE 's29%'",
                        "s LIKE 's_9'",
                        "s IS NULL",
                        "s <> 's5'",
                        "s >= 's990'",
                        "d BETWEEN 1.5 AND 2",
                        "d = 1.005",
                        "big < -14.5",
                        "ts > TIMESTAMP '2026-01-02 23:00:00'",
                        "ltz <= CAST(TIMESTAMP '2026-01-01 10:00:00' AS TIMESTAMP_LTZ(3))",
                        "ok",
                        "NOT ok",
                        "dt = DATE '1970-03-01'",
                        "tiny = 7",
                        "r IS NULL",
                        "r.a < 9",
                        "p = 1 AND (id < 9 OR s = 's2999')",
                        "p = 0 OR MOD(id, 100) = 1",
                        "id NOT IN (1, 2) AND id < 9");
        String query =
                IntStream.range(0, conditions.size())
                        .mapToObj(
                                i ->
                                        "SELECT "
                                                + i
                                                + ", id FROM "
                                                + table
                                                + "@ WHERE "
                                                + conditions.get(i))
                        .collect(joining(" UNION ALL "));
        Map<String, String> settings =
                map(
                        "execution.runtime-mode",
                        "BATCH",
                        "table.local-time-zone",
                        "Asia/Tokyo",
                        "parallelism.default",
                        "1");
        Sql pushing = stack.sql(settings);
        settings.put("table.optimizer.source.predicate-pushdown-enabled", "false");
        List<Row> expected = stack.sql(settings).rows(query.replace("@", ""));
        for (String engine : ENGINES) {
            assertSameRows(pushing.rows(query.replace("@", hint("scan.engine", engine))), expected);
        }
    }

    @Test
    void filtersSkipPartitionsBucketsAndPages() throws Exception {
        assertThat(sql.rows("SELECT id FROM %s WHERE p = 1", table)).hasSize(ROWS / 2);
        assertThat(rowsRead()).isEqualTo(ROWS / 2);
        assertThat(sql.explain("SELECT id FROM %s WHERE p = 1", table))
                .contains("filter=[=(p, 1)]", "project=[id]");
        assertThat(sql.rows("SELECT s FROM %s WHERE id = 100", table))
                .containsExactly(Row.of("s100"));
        assertThat(sql.metric("tailRows")).isLessThan(60);
        // Parquet's pages hold at least 100 rows, and one is read in each partition.
        assertThat(sql.metric("lakeRows")).isLessThanOrEqualTo(200);
    }

    @Test
    void projectsNestedFields() throws Exception {
        assertThat(sql.explain("SELECT r.b.e, id FROM " + table)).contains("project=[r_b_e, id]");
        for (String engine : ENGINES) {
            assertSameRows(
                    sql.rows("SELECT r.b.e, id FROM " + table + hint("scan.engine", engine)),
                    table.rows().stream()
                            .map(
                                    row ->
                                            Row.of(
                                                    row.getField(10) == null
                                                            ? null
                                                            : row.<Row>getFieldAs(10)
                                                                    .<Row>getFieldAs(1)
                                                                    .getField(1),
                                                    row.getField(0)))
                            .collect(toList()));
        }
    }

    @Test
    void stopsAtALimit() throws Exception {
        assertThat(sql.rows("SELECT id, s FROM %s LIMIT 5", table))
                .hasSize(5)
                .map(Rows::comparable)
                .isSubsetOf(
                        table.rows().stream()
                                .map(row -> Row.project(row, new int[] {0, 2}))
                                .collect(toList()));
        assertThat(rowsRead()).isLessThan(ROWS / 2);
    }

    @Test
    void countsInTheSource() throws Exception {
        table.delete(0, 0, null, null, null, null, null, null, null, null, null).flush();
        String pushed = table.toString();
        assertThat(sql.explain("SELECT COUNT(*) FROM " + pushed)).contains("aggregates=[");
        assertThat(sql.rows("SELECT COUNT(*) FROM " + pushed)).containsExactly(Row.of(ROWS - 1L));
        assertThat(
                        sql.rows(
                                "SELECT COUNT(*) FROM %s WHERE p = 1",
                                table + hint("scan.engine", "sdk")))
                .containsExactly(Row.of(ROWS / 2L));
        assertThat(sql.rows("SELECT COUNT(*) FROM %s WHERE p = 5", pushed))
                .containsExactly(Row.of(0L));
        assertThat(sql.rows("SELECT COUNT(*) FROM %s WHERE id < 10", pushed))
                .containsExactly(Row.of(9L));
    }

    @Test
    void tellsThePlannerItsSize() {
        assertThat(sql.tables().explainSql("SELECT * FROM " + table, ExplainDetail.ESTIMATED_COST))
                .contains("rowcount = 3200.0");
    }

    @Test
    void prunesPartitionsByTheOtherSideOfAJoin() throws Exception {
        String dimension = paimon(TableShape.of("p INT, name STRING"));
        PaimonRows.write(
                stack.warehouse().table(dimension), List.of(Row.of(0, "even"), Row.of(1, "odd")));
        String query =
                "SELECT id FROM "
                        + table
                        + " f JOIN paimon.shop."
                        + dimension
                        + " d ON f.p = d.p WHERE name = 'odd'";
        assertThat(sql.explain(query)).contains("DynamicFilteringTableSourceScan");
        assertThat(sql.rows(query)).hasSize(ROWS / 2);
        assertThat(rowsRead()).isEqualTo(ROWS / 2);
    }

    @Test
    void givesMetadataBesideSomeColumnsInAnyOrder() throws Exception {
        sql.execute(
                "CREATE TABLE m (o STRING METADATA FROM 'origin' VIRTUAL, s STRING, part STRING METADATA FROM 'partition' VIRTUAL, id INT, b INT METADATA FROM 'bucket' VIRTUAL) WITH ('connector' = 'lakeseam', 'table' = '%s', %s)",
                table.name(), Sql.with(stack.fluss()));
        assertSameRows(
                sql.rows("SELECT o, part, COUNT(id), COUNT(DISTINCT b) FROM m GROUP BY o, part"),
                List.of(
                        Row.of("lake", "0", 1450L, 3L),
                        Row.of("lake", "1", 1450L, 3L),
                        Row.of("log", "0", 50L, 3L),
                        Row.of("log", "1", 50L, 3L)));
    }

    @Test
    void averagesDecimalsWithTheOptionThatOnceFailedToPlanThem() throws Exception {
        Model table =
                fluss(TableShape.of("id INT, d DECIMAL(9, 2)"))
                        .put(0, 4, i -> Row.of(i, BigDecimal.valueOf(i, 2)))
                        .flush();
        assertThat(sql.rows("SELECT AVG(d) FROM " + table + hint("scan.push-aggregates", "true")))
                .containsExactly(Row.of(new BigDecimal("0.015000")));
        String count = "SELECT COUNT(*) FROM " + table;
        assertThat(sql.rows(count)).containsExactly(Row.of(4L));
        assertThat(sql.explain(count + hint("scan.push-aggregates", "true")))
                .contains("aggregates=[");
    }
}
