package io.lakeseam.e2e.rules;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.StackTest;
import java.math.BigDecimal;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;

/**
 * Which filters and aggregates run in the readers, and that each gives the rows of Flink's own
 * operators.
 */
class ReaderStepsTest extends StackTest {
    private static final BigDecimal HUGE = new BigDecimal("9".repeat(38));

    private void view(TableShape shape, List<Row> rows) throws Exception {
        sql.execute("CREATE TEMPORARY VIEW t AS SELECT * FROM lake.shop.%s", paimon(shape, rows));
    }

    private void numbers(int count) throws Exception {
        view(
                TableShape.of("i INT, j INT, d DECIMAL(15, 2), x DOUBLE, s STRING"),
                IntStream.range(0, count)
                        .mapToObj(
                                i ->
                                        Row.of(
                                                i,
                                                i % 7 == 0 ? null : i % 50,
                                                BigDecimal.valueOf(i % 1000, 2),
                                                i / 4.0,
                                                "s" + i % 9))
                        .collect(toList()));
    }

    /** Gives the execution plan, once the rows have been found equal to those without the rules. */
    private String planOf(String query) throws Exception {
        sql.tables().getConfig().set("lakeseam.optimizer.enabled", "false");
        List<Row> expected = sql.rows(query);
        sql.tables().getConfig().set("lakeseam.optimizer.enabled", "true");
        assertSameRows(sql.rows(query), expected);
        return sql.explain(query).split("== Optimized Execution Plan ==", -1)[1];
    }

    private void assertAggregatedInReaders(String query) throws Exception {
        assertThat(planOf(query)).as(query).contains("aggregates=[").doesNotContain("Local");
    }

    @Test
    void filtersAreNotHandedBack() throws Exception {
        numbers(1000);
        for (String condition :
                List.of(
                        "i IN (3, 5, 8)",
                        "i NOT BETWEEN 3 AND 900",
                        "s LIKE '%3' AND NOT s LIKE 's_x'",
                        "NOT (i < j OR d * 2 > 5)",
                        "j IS NULL OR x > 200.5")) {
            assertThat(planOf("SELECT * FROM t WHERE " + condition))
                    .as(condition)
                    .contains("where=")
                    .doesNotContain("Calc");
        }
        assertThat(planOf("SELECT * FROM t WHERE i < 10 AND REVERSE(s) = '1s'"))
                .contains("where=[<(i, 10)]")
                .containsPattern("Calc.*REVERSE");
    }

    @Test
    void aFilterComesAfterTheMask() throws Exception {
        Model table =
                fluss(TableShape.of("id INT NOT NULL, v INT, w INT").key("id"))
                        .put(0, 4, i -> Row.of(i, 1, 2))
                        .tier()
                        .put(1, 3, 2)
                        .delete(2, 1, 2)
                        .put(9, 1, 2)
                        .flush();

        assertSameRows(
                sql.rows("SELECT id FROM " + table + " WHERE v < w"),
                List.of(Row.of(0), Row.of(3), Row.of(9)));
        assertThat(sql.explain("SELECT id FROM " + table + " WHERE v < w"))
                .contains("where=[<(v, w)]");
    }

    @Test
    void aggregatesTakeAWhereArithmeticAndDecimals() throws Exception {
        numbers(1000);
        assertAggregatedInReaders(
                "SELECT s, COUNT(*), COUNT(j), SUM(d * (1 - d)), AVG(d), AVG(j), SUM(x / 2E0), MIN(i + j), MAX(d) FROM t WHERE i > j GROUP BY s");
        assertAggregatedInReaders(
                "SELECT MOD(i, 3), MAX(s), SUM(d / 3), COUNT(*) FILTER (WHERE j > 4) FROM t WHERE CHAR_LENGTH(s) = 2 GROUP BY MOD(i, 3)");
        assertAggregatedInReaders(
                "SELECT COUNT(*), SUM(d), AVG(d), MIN(s) FROM t WHERE i < j - 100");
        assertAggregatedInReaders("SELECT MOD(i, 2), COUNT(*), AVG(j) FROM t GROUP BY MOD(i, 2)");
        assertAggregatedInReaders("SELECT DISTINCT s, j FROM t");
        assertAggregatedInReaders("SELECT COUNT(*) FROM t");
    }

    @Test
    void manyGroupsAreHandedOnInParts() throws Exception {
        numbers(150_000);
        assertAggregatedInReaders(
                "SELECT MOD(i, 70000), SUM(d), MAX(s) FROM t GROUP BY MOD(i, 70000)");
        assertThat(sql.metric("lakeRows")).isEqualTo(150_000);
    }

    @Test
    void decimalsOverflowAsInFlink() throws Exception {
        view(
                TableShape.of("g INT, d DECIMAL(38, 0), l DECIMAL(18, 0)"),
                IntStream.range(0, 30)
                        .mapToObj(
                                i ->
                                        Row.of(
                                                i < 2 ? 0 : i < 5 ? 1 : 2,
                                                i < 5 ? HUGE : BigDecimal.valueOf(Long.MAX_VALUE),
                                                new BigDecimal("9".repeat(18))))
                        .collect(toList()));
        sql.tables().getConfig().set("parallelism.default", "1");

        assertAggregatedInReaders(
                "SELECT g, SUM(d), SUM(l), SUM(l * l), COUNT(d + 1), MAX(d * 2), AVG(l) FROM t GROUP BY g");
        assertThat(sql.rows("SELECT g, SUM(d) FROM t GROUP BY g")).contains(Row.of(0, null));
    }

    @Test
    void floatsGroupByTheirBitsAndFlinkFindsTheirExtremes() throws Exception {
        view(
                TableShape.of("x DOUBLE, f FLOAT"),
                IntStream.range(0, 40)
                        .mapToObj(
                                i ->
                                        Row.of(
                                                List.of(0.0, -0.0, Double.NaN, 1.5).get(i % 4),
                                                Float.MAX_VALUE / 8))
                        .collect(toList()));

        assertAggregatedInReaders("SELECT x, SUM(x), SUM(f), AVG(f), COUNT(*) FROM t GROUP BY x");
        assertThat(planOf("SELECT MIN(x) FROM t WHERE x > 0.5"))
                .contains("where=")
                .doesNotContain("aggregates=");
    }

    @Test
    void optionsKeepThemInFlink() throws Exception {
        String table = "lake.shop." + paimon(TableShape.of("i INT, j INT"), List.of(Row.of(1, 2)));

        assertThat(planOf("SELECT SUM(i) FROM " + table + hint("scan.push-aggregates", "false")))
                .doesNotContain("aggregates=[");
        sql.tables().getConfig().set("table.optimizer.source.predicate-pushdown-enabled", "false");
        assertThat(planOf("SELECT * FROM " + table + " WHERE i < j")).contains("Calc");
    }

    @Test
    void scansThatComputeOtherThingsAreNotTakenForOne() throws Exception {
        numbers(100);
        assertThat(
                        planOf(
                                "SELECT i FROM t WHERE i < j + 1 UNION ALL SELECT j FROM t WHERE i < j + 1 AND x > 3E0 UNION ALL SELECT i FROM t WHERE i < j + 1 "
                                        + "UNION ALL SELECT SUM(i + 1) FROM t UNION ALL SELECT SUM(i + 2) FROM t UNION ALL SELECT CAST(d AS INT) FROM t WHERE i < j + 1"))
                .contains("Reused");
    }

    @Test
    void mergedScansTakeNoOtherScansHint() throws Exception {
        String table =
                "lake.shop."
                        + paimon(
                                TableShape.of("i INT, j INT"),
                                List.of(Row.of(1, 2)),
                                List.of(Row.of(3, 4)));

        assertSameRows(
                sql.rows(
                        "SELECT i FROM %s UNION ALL SELECT j FROM %1$s UNION ALL SELECT -i FROM %1$s%s",
                        table, hint("scan.snapshot-id", "1")),
                List.of(Row.of(1), Row.of(2), Row.of(3), Row.of(4), Row.of(-1)));
    }
}
