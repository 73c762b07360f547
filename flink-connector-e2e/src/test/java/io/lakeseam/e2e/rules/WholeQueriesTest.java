package io.lakeseam.e2e.rules;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.StackTest;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.flink.table.api.ExplainDetail;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** How much of a query runs in the readers, and that it gives the rows of Flink's own operators. */
class WholeQueriesTest extends StackTest {
    private static final int SALES = 30_000;

    private String sales;
    private String items;

    /** A star: sales by order, and their items and shops. Some sales have no item. */
    @BeforeEach
    void load() throws Exception {
        sales =
                view(
                        "sales",
                        TableShape.of(
                                        "id BIGINT NOT NULL, line INT NOT NULL, item INT, shop INT, price DECIMAL(9, 2)")
                                .key("id", "line")
                                .buckets(4, "id"),
                        SALES,
                        i ->
                                Row.of(
                                        (long) i / 3,
                                        i % 3,
                                        i % 101 == 0 ? null : i * 7 % 2100,
                                        i % 20,
                                        BigDecimal.valueOf(i % 997, 2)));
        items =
                view(
                        "items",
                        TableShape.of("item INT NOT NULL, kind STRING, size INT")
                                .key("item")
                                .buckets(2),
                        2000,
                        i -> Row.of(i, "kind " + i % 13, i % 50));
        view(
                "shops",
                TableShape.of("shop INT, town STRING"),
                25,
                i -> Row.of(i == 3 ? null : i, "town " + i % 4));
    }

    private String view(String view, TableShape shape, int rows, IntFunction<Row> row)
            throws Exception {
        String name =
                "lake.shop."
                        + paimon(shape, IntStream.range(0, rows).mapToObj(row).collect(toList()));
        sql.execute("CREATE TEMPORARY VIEW %s AS SELECT * FROM %s", view, name);
        return name;
    }

    /** Gives the execution plan, once the rows have been found equal to those without the rules. */
    private String planOf(String query) throws Exception {
        sql.tables().getConfig().set("lakeseam.optimizer.enabled", "false");
        List<Row> expected = sql.rows(query);
        sql.tables().getConfig().set("lakeseam.optimizer.enabled", "true");
        assertSameRows(sql.rows(query), expected);
        return sql.explain(query).split("== Optimized Execution Plan ==", -1)[1];
    }

    private void assertInReaders(String query, String step) throws Exception {
        assertThat(planOf(query)).as(query).contains(step).doesNotContain("Exchange");
    }

    @Test
    void aStarIsOrderedAndJoinedInTheReaders() throws Exception {
        String query =
                "SELECT town, SUM(price) FROM items i, shops p, sales s WHERE s.item = i.item AND s.shop = p.shop AND size = 7 GROUP BY town";
        assertThat(planOf(query))
                .doesNotContain("joinType=", "on=[true]")
                .containsSubsequence(
                        "fragment=[\n",
                        "  mergeGroups=[town, ",
                        "`- groupBy=[town], aggregates=[SUM[price]]\n",
                        "`- smallSideJoin=[INNER]",
                        "|- ",
                        "smallSideJoin=[INNER]",
                        "scan=[lake, shop, ");
        assertThat(sql.metric("rowsFilteredByJoins")).isGreaterThan(SALES * 9 / 10);
        assertThat(sql.metric("lakeRows"))
                .as("each small side is read once")
                .isLessThanOrEqualTo(SALES + 2000 + 25);
        sql.tables().getConfig().set("table.optimizer.join-reorder-enabled", "false");
        assertThat(planOf(query)).contains("on=[true]");
    }

    @Test
    void flinkGetsTheColumnsStatistics() {
        sql.tables().getConfig().set("table.optimizer.join.broadcast-threshold", "-1");
        String plan =
                sql.tables()
                        .explainSql(
                                "SELECT town FROM sales s JOIN shops p ON s.shop = p.shop WHERE id < 100",
                                ExplainDetail.ESTIMATED_COST);
        assertThat(plan).containsPattern("TableSourceScan.*id, 100.*rowcount = (29|30)\\d\\.");
    }

    /** Flink takes these conditions for independent, and expects one row where there are 1,500. */
    @Test
    void aLowEstimateDoesNotTurnAJoinOnKeysIntoNestedLoops() throws Exception {
        String ranked =
                "(SELECT id, line, shop, ROW_NUMBER() OVER (PARTITION BY shop ORDER BY id, line) n FROM sales)";
        String query =
                "SELECT %s a.id, b.id FROM "
                        + ranked
                        + " a JOIN "
                        + ranked
                        + " b ON a.shop = b.shop AND a.n = b.n + 1"
                        + " WHERE MOD(a.n * 2, 2) = 0 AND MOD(a.n * 3, 3) = 0 AND MOD(a.n * 4, 4) = 0"
                        + " AND MOD(a.n * 5, 5) = 0 AND MOD(a.n * 6, 6) = 0 AND a.shop = 7";
        assertThat(planOf(String.format(query, ""))).doesNotContain("NestedLoopJoin");
        assertThat(sql.explain(String.format(query, "/*+ NEST_LOOP(a) */")))
                .contains("NestedLoopJoin");
        sql.tables().getConfig().set("table.exec.disabled-operators", "HashJoin, SortMergeJoin");
        assertThat(sql.explain(String.format(query, ""))).contains("NestedLoopJoin");
    }

    /** Flink's other joins cannot compare maps, and tell the two zeros apart. */
    @Test
    void keysThatOnlyNestedLoopsCanMatchKeepThem() throws Exception {
        view(
                "odd",
                TableShape.of("id INT, d DOUBLE, m MAP<INT, INT>"),
                200,
                i -> Row.of(i, i % 2 == 0 ? 0.0 : -0.0, Map.of(i % 3, 1)));
        for (String key : List.of("d", "m")) {
            String query =
                    "SELECT id FROM odd JOIN (SELECT %1$s AS k FROM odd ORDER BY id LIMIT 1) x ON %1$s = k";
            assertThat(planOf(String.format(query, key))).contains("NestedLoopJoin");
        }
    }

    @Test
    void aSideIsGroupedBeforeAJoinThatStaysFlinks() throws Exception {
        sql.tables().getConfig().set("table.optimizer.join.broadcast-threshold", "-1");
        String query =
                "SELECT kind, %s FROM items i %s JOIN sales s ON s.item = i.item GROUP BY kind";
        for (String join : List.of("INNER", "LEFT", "RIGHT", "FULL")) {
            assertThat(planOf(String.format(query, "COUNT(shop), SUM(price), MIN(id)", join)))
                    .contains("joinType=", "groupBy=[item]");
        }
        assertThat(planOf(String.format(query, "COUNT(*)", "RIGHT"))).contains("groupBy=[item]");
        assertThat(planOf(String.format(query, "COUNT(*)", "LEFT")))
                .doesNotContain("groupBy=[item]");
        assertThat(planOf(String.format(query, "SUM(price), SUM(size)", "INNER")))
                .doesNotContain("groupBy=[item]");
    }

    @Test
    void aSideIsNotGroupedWhereThatCouldChangeTheResult() throws Exception {
        sql.tables().getConfig().set("table.optimizer.join.broadcast-threshold", "-1");
        view(
                "odd",
                TableShape.of("n INT, d DOUBLE, m MAP<INT, INT>"),
                400,
                i -> Row.of(i % 4, i % 2 == 0 ? 0.0 : Double.NaN, Map.of(i % 3, 1)));
        String count = "SELECT town, COUNT(*) FROM shops JOIN odd ON %s GROUP BY town";

        assertThat(planOf(String.format(count, "n = shop"))).contains("groupBy=[n]");
        assertThat(planOf(String.format(count, "m[shop] IS NOT NULL")))
                .doesNotContain("groupBy=[m]");
        assertThat(sql.explain(String.format(count, "n = shop AND RAND() < n * shop")))
                .doesNotContain("groupBy=[n]");
        assertThat(sql.explain("SELECT MAX(d) FROM shops JOIN odd ON n = shop"))
                .doesNotContain("groupBy=[n]");
        assertThat(sql.explain("SELECT COUNT(a.n) FROM odd a JOIN odd b ON a.d = b.d"))
                .doesNotContain("groupBy=[d]");
    }

    @Test
    void takesEveryKindOfJoinWithASmallTable() throws Exception {
        assertInReaders(
                "SELECT id, kind FROM sales s LEFT JOIN items i ON s.item = i.item AND s.shop < i.size",
                "smallSideJoin=[LEFT]");
        assertInReaders(
                "SELECT id, kind FROM items i RIGHT JOIN sales s ON s.item = i.item",
                "smallSideJoin=");
        assertInReaders(
                "SELECT id FROM sales WHERE item IN (SELECT item FROM items WHERE size < 9)",
                "smallSideJoin=[SEMI]");
        assertInReaders(
                "SELECT id FROM sales s WHERE NOT EXISTS (SELECT 1 FROM shops p WHERE s.shop = p.shop)",
                "smallSideJoin=[ANTI]");
        assertInReaders(
                "SELECT id FROM sales WHERE shop NOT IN (SELECT shop FROM shops WHERE town = 'town 1')",
                "smallSideJoin=[ANTI]");
        assertInReaders(
                "SELECT id FROM sales WHERE shop NOT IN (SELECT shop FROM shops)",
                "smallSideJoin=[ANTI]");
        assertInReaders(
                "SELECT id, town FROM sales s JOIN shops p ON s.item < p.shop",
                "smallSideJoin=[INNER]");
        assertInReaders(
                "SELECT id FROM sales WHERE price > (SELECT AVG(size) / 3 FROM items)",
                "in one split");
        assertInReaders(
                "SELECT kind, town FROM items i FULL JOIN shops p ON i.size = p.shop",
                "join=[FULL]");
        assertThat(
                        planOf(
                                "SELECT /*+ SHUFFLE_HASH(i) */ id, kind FROM sales s JOIN "
                                        + items
                                        + " i ON s.item = i.item"))
                .doesNotContain("fragment=");
    }

    @Test
    void aSmallSideOrAnAggregateThatOutgrowsItsMemorySpills() throws Exception {
        String little = hint("scan.memory", "4kb");
        assertInReaders(
                "SELECT id, kind FROM sales s LEFT JOIN "
                        + items
                        + little
                        + " i ON s.item = i.item",
                "smallSideJoin=");
        assertThat(sql.metric("bytesSpilled")).isPositive();
        assertInReaders(
                "SELECT id, AVG(price), COUNT(item) FROM " + sales + little + " GROUP BY id",
                "finalAggregates=");
        assertThat(sql.metric("bytesSpilled")).isPositive();
    }

    @Test
    void aFewKeysSkipThePagesBetweenThem() throws Exception {
        view(
                "paged",
                TableShape.of("k INT, v INT")
                        .option("parquet.page.row.count.limit", "100")
                        .option("parquet.page.size.row.check.min", "1"),
                20_000,
                i -> Row.of(i, -i));
        assertInReaders(
                "SELECT v FROM paged JOIN shops ON k = shop * 700 WHERE town = 'town 1'",
                "smallSideJoin=");
        assertThat(sql.metric("lakeRows")).isLessThan(1000);
    }

    @Test
    void groupsByTheBucketKeyAreFinal() throws Exception {
        String large =
                "(SELECT id, SUM(price) AS total FROM sales GROUP BY id HAVING SUM(price) > 29)";
        assertInReaders("SELECT * FROM " + large, "finalAggregates=");
        assertInReaders(
                "SELECT s.line, total FROM sales s JOIN " + large + " l ON s.id = l.id",
                "bucketJoin=");
        assertInReaders(
                "SELECT id, COUNT(DISTINCT shop), AVG(line) FROM sales GROUP BY id", "expand=");
        assertThat(planOf("SELECT shop, COUNT(DISTINCT id) FROM sales GROUP BY shop"))
                .containsSubsequence("aggregates=[COUNT", "finalAggregates=");
        assertThat(planOf("SELECT * FROM " + large + " ORDER BY total DESC, id LIMIT 5"))
                .containsSubsequence("top=[5]", "finalAggregates=");
        assertThat(planOf("SELECT shop, COUNT(DISTINCT item), SUM(price) FROM sales GROUP BY shop"))
                .contains("expand=")
                .doesNotContain("Expand");
    }

    @Test
    void aKeyThatAnOuterJoinHasPaddedMakesNoFinalGroups() throws Exception {
        assertThat(
                        planOf(
                                "SELECT b.id, COUNT(*) FROM sales a LEFT JOIN sales b ON a.id = b.id AND b.shop = 1 GROUP BY b.id"))
                .contains("bucketJoin=")
                .doesNotContain("finalAggregates=");
    }

    @Test
    void aSmallFilteredTableNarrowsAnAggregateThatStaysFlinks() throws Exception {
        sql.tables().getConfig().set("table.optimizer.join.broadcast-threshold", "100000");
        assertThat(
                        planOf(
                                "SELECT id FROM sales s, items i WHERE s.item = i.item AND size = 7 AND price < (SELECT AVG(price) FROM sales t WHERE t.item = i.item)"))
                .containsSubsequence("aggregates=[AVG[price]]", "smallSideJoin=[SEMI]");
    }

    @Test
    void aGroupWindowStaysFlinks() throws Exception {
        view(
                "events",
                TableShape.of("k INT, ts TIMESTAMP(3)").buckets(4, "k"),
                200,
                i -> Row.of(i % 5, LocalDateTime.of(2026, 1, 1, 0, 0).plusMinutes(i)));
        String hours =
                "SELECT k, COUNT(*) AS c%s FROM events GROUP BY k, TUMBLE(ts, INTERVAL '1' HOUR)";
        planOf(String.format(hours, ""));
        planOf(
                "SELECT town, c, began FROM shops JOIN ("
                        + String.format(hours, ", TUMBLE_START(ts, INTERVAL '1' HOUR) AS began")
                        + ") ON k = shop");
    }

    /** Flink's estimator divides by a column's range, and compares its ends with any literal. */
    @Test
    void noStatisticKeepsAQueryFromBeingPlanned() throws Exception {
        view(
                "days",
                TableShape.of("k INT, same INT, d DATE"),
                50,
                i -> Row.of(i, 7, LocalDate.of(2026, 1, 1).plusDays(i)));
        sql.tables().getConfig().set("table.optimizer.join.broadcast-threshold", "-1");
        planOf("SELECT a.k FROM days a JOIN days b ON a.k = b.k WHERE a.same BETWEEN 0 AND 9");
        planOf("SELECT a.k FROM days a JOIN days b ON a.d = b.d WHERE a.d = '2026-01-31'");
        planOf(
                "SELECT a.k FROM days a JOIN days b ON a.d = b.d WHERE a.d < '2026-01-31' AND b.k > 1E0");
    }

    @Test
    void fragmentsThatOnlyNameTheirColumnsApartAreNotTakenForOne() throws Exception {
        String groups =
                "SELECT id, SUM(x), MAX(y) FROM (SELECT id, item AS %s, shop AS %s FROM sales WHERE id < 50) GROUP BY id";
        planOf(String.format(groups, "x", "y") + " UNION ALL " + String.format(groups, "y", "x"));
    }

    @Test
    void aSumOverAJoinKeepsAllItsDigits() throws Exception {
        view(
                "amounts",
                TableShape.of("shop INT, amount DECIMAL(38, 12)"),
                5000,
                i -> Row.of(i % 20, BigDecimal.valueOf(i, 12)));
        sql.tables().getConfig().set("table.optimizer.join.broadcast-threshold", "-1");
        assertThat(
                        sql.rows(
                                "SELECT SUM(amount) FROM amounts a JOIN sales s ON a.shop = s.shop WHERE id < 200"))
                .containsExactly(Row.of(BigDecimal.valueOf(4999L * 5000 / 2 * 30, 12)));
    }

    @Test
    void groupsAreMergedWithoutFlinkUnlessAJoinReliesOnItsShuffle() throws Exception {
        String byItem =
                "SELECT item, AVG(price) AS p, MAX(CAST(id AS STRING)) FROM "
                        + sales
                        + hint("scan.memory", "4kb")
                        + " GROUP BY item";
        assertInReaders(byItem, "mergeGroups=");
        assertThat(sql.metric("bytesSpilled")).isPositive();
        sql.tables().getConfig().set("table.optimizer.join.broadcast-threshold", "-1");
        assertThat(planOf("SELECT kind, p FROM items i JOIN (" + byItem + ") g ON i.item = g.item"))
                .contains("isMerge=[true]");
    }

    /** Flink then shuffles the groups by the partition alone, and not again for the sink. */
    @Test
    void groupsAreNotMergedUnderASinkThatWantsEachPartitionInOneTask(@TempDir Path folder)
            throws Exception {
        sql.tables().getConfig().set("table.optimizer.shuffle-by-partial-key-enabled", "true");
        sql.execute(
                "CREATE TEMPORARY TABLE totals (total STRING, shop INT) PARTITIONED BY (shop) WITH ('connector' = 'filesystem', 'format' = 'raw', 'path' = '%s', 'sink.shuffle-by-partition.enable' = 'true')",
                folder.toUri());
        String insert =
                "INSERT INTO totals SELECT CAST(SUM(price) AS STRING), shop FROM sales GROUP BY shop, line";

        assertThat(sql.explain(insert))
                .contains("groupBy=[shop, line], aggregates=", "hash[shop]]")
                .doesNotContain("mergeGroups=");
    }
}
