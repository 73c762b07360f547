package io.lakeseam.e2e.join;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.Recording;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.compute.aggregate.Aggregation;
import io.lakeseam.flink.compute.expression.FieldValue;
import io.lakeseam.flink.config.Session;
import io.lakeseam.flink.join.BucketJoinSource;
import io.lakeseam.flink.join.declared.DeclaredJoin;
import io.lakeseam.flink.join.declared.JoinedTables;
import io.lakeseam.flink.plan.AggregateNode;
import io.lakeseam.flink.table.Filter;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** An aggregate that the readers compute equals the one that Flink computes over the same join. */
class JoinAggregateTest extends StackTest {
    private static final int ROWS = 60_000;
    private static final BigDecimal LARGEST = new BigDecimal("9999999999999999.99");

    /** Sums overflow a long, some groups have only nulls, and a null key lies beside a key of 0. */
    @BeforeEach
    void declareTheJoin() throws Exception {
        String left =
                paimon(
                        TableShape.of("k INT, i INT, l BIGINT, d DECIMAL(18, 2), f DOUBLE, t DATE")
                                .buckets(2, "k"));
        String right = paimon(TableShape.of("k INT, g INT, s STRING").buckets(2, "k"));
        Random random = new Random(1);
        PaimonRows.write(
                stack.warehouse().table(left),
                IntStream.range(0, ROWS)
                        .mapToObj(
                                k ->
                                        k % 5 == 4
                                                ? Row.of(k, null, null, null, null, null)
                                                : Row.of(
                                                        k,
                                                        random.nextInt(),
                                                        random.nextLong(),
                                                        k % 5 < 2 ? LARGEST : LARGEST.negate(),
                                                        random.nextInt(100) / 4.0,
                                                        LocalDate.ofEpochDay(random.nextInt(999))))
                        .collect(toList()));
        PaimonRows.write(
                stack.warehouse().table(right),
                IntStream.range(0, 500)
                        .mapToObj(k -> Row.of(k, k % 5 == 1 ? null : k % 5, "s".repeat(k % 11)))
                        .collect(toList()));
        sql.execute(
                "CREATE TABLE joined (k INT, i INT, l BIGINT, d DECIMAL(18, 2), f DOUBLE, t DATE, g INT, s STRING) WITH (%s)",
                Sql.with(
                        map(
                                "connector",
                                "lakeseam-join",
                                "join.type",
                                "left",
                                "left.table",
                                "shop." + left,
                                "right.table",
                                "shop." + right,
                                "paimon.warehouse",
                                stack.warehouse().path())));
    }

    private void assertAsFlink(String query, boolean pushed) throws Exception {
        String option = "table.optimizer.source.aggregate-pushdown-enabled";
        sql.tables().getConfig().set(option, "false");
        List<Row> expected = sql.rows(query);
        sql.tables().getConfig().set(option, "true");
        String plan = sql.explain(query);
        assertThat(plan.contains("aggregates=[")).as(plan).isEqualTo(pushed);
        assertSameRows(sql.rows(query), expected);
    }

    @Test
    void pushesSumsCountsAndExtremes() throws Exception {
        assertAsFlink(
                "SELECT g, COUNT(*), COUNT(i), SUM(i), SUM(l), SUM(d), SUM(f) FROM joined GROUP BY g",
                true);
        assertAsFlink(
                "SELECT g, s, MIN(i), MAX(l), MIN(d), MAX(t), AVG(i),  AVG(f) FROM joined GROUP BY s, g",
                true);
        assertAsFlink("SELECT SUM(d), COUNT(s) FROM joined", true);
        assertAsFlink("SELECT COUNT(*) FROM joined", true);
        assertAsFlink("SELECT s, SUM(k), MIN(k), MAX(g), COUNT(k) FROM joined GROUP BY s", true);
    }

    @Test
    void handsGroupsOnWhenThereAreMany() throws Exception {
        assertAsFlink(
                "SELECT COUNT(*), SUM(total) FROM (SELECT k, l, t, s, f, SUM(i) AS total FROM joined GROUP BY k, l, t, s, f)",
                true);
    }

    @Test
    void needsThePlannerRulesForTheRest() throws Exception {
        for (boolean rules : List.of(true, false)) {
            sql.tables().getConfig().set("lakeseam.optimizer.enabled", "" + rules);
            assertAsFlink("SELECT MOD(g, 2) AS g, COUNT(*) FROM joined GROUP BY MOD(g, 2)", rules);
            assertAsFlink("SELECT COUNT(NULLIF(g, 2)) FROM joined", rules);
            assertAsFlink("SELECT g, SUM(i) FROM joined WHERE i > 0 GROUP BY g", rules);
            assertAsFlink("SELECT g, MAX(f), SUM(i) FROM joined GROUP BY g", false);
        }
    }

    @Test
    void averagesDecimalsWithNoOption() throws Exception {
        Map<String, String> options =
                new HashMap<>(
                        sql.tables()
                                .getCatalog("default_catalog")
                                .orElseThrow()
                                .getTable(new ObjectPath("default_database", "joined"))
                                .getOptions());
        options.remove("scan.push-aggregates");
        sql.execute("CREATE TABLE amounts (g INT, d DECIMAL(18, 2)) WITH (%s)", Sql.with(options));
        assertAsFlink("SELECT g, AVG(d) FROM amounts GROUP BY g", true);
        sql.execute("CREATE TABLE numbers (g INT, i INT) WITH (%s)", Sql.with(options));
        assertAsFlink("SELECT g, AVG(i) FROM numbers GROUP BY g", true);
        assertAsFlink(
                "SELECT a, SUM(b), MAX(c) FROM (SELECT g AS a, g AS b, i AS c FROM numbers) GROUP BY a",
                true);
        assertAsFlink("SELECT MIN(i), SUM(g) FROM (SELECT i, g FROM numbers)", true);
    }

    @Test
    void resumesBetweenTwoSetsOfGroups() throws Exception {
        int keys = 60_000;
        String table = paimon(TableShape.of("k INT, v BIGINT").buckets(1, "k"));
        PaimonRows.write(
                stack.warehouse().table(table),
                IntStream.range(0, 2 * keys)
                        .mapToObj(i -> Row.of(i % keys, (long) i))
                        .collect(toList()));
        JoinedTables tables =
                BucketJoinSource.builder()
                        .left("shop." + table)
                        .right("shop." + table)
                        .warehouse(stack.warehouse().path())
                        .lookUp(Session.dataStream());
        RowType type = TableShape.of("k INT, left_v BIGINT").rowType();
        Aggregation sums =
                new Aggregation(
                        List.of(
                                new FieldValue(0, type.getTypeAt(0)),
                                new FieldValue(1, type.getTypeAt(1))),
                        new int[] {0},
                        List.of(new Aggregation.Call(Aggregation.Kind.SUM, 1)),
                        type);

        DeclaredJoin join = new DeclaredJoin(tables, type, Filter.ALL);
        // SQL pushes aggregates only in batch jobs, which take no checkpoints.
        Recording job =
                new Recording(
                                stack,
                                new BucketJoinSource(new AggregateNode(join.plan(), sums), join))
                        .slowFrom(1)
                        .start(1);
        assertThat(job.checkpoint()).isBetween(1, keys);
        job.crash();

        long[] totals = new long[keys];
        job.awaitEnd()
                .forEach(row -> totals[row.<Integer>getFieldAs(0)] += row.<Long>getFieldAs(1));
        assertThat(totals)
                .isEqualTo(LongStream.range(0, keys).map(k -> 2 * (2 * k + keys)).toArray());
    }
}
