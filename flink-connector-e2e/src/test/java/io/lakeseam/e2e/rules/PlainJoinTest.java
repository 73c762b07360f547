package io.lakeseam.e2e.rules;

import static java.util.stream.Collectors.toList;
import static org.apache.flink.table.api.Expressions.$;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.FaultyFiles;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.compat.Line;
import io.lakeseam.flink.context.ReadContexts;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.flink.table.api.ExplainDetail;
import org.apache.flink.table.api.PlannerConfig;
import org.apache.flink.table.api.StatementSet;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.types.Row;
import org.apache.paimon.schema.SchemaChange;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Which plain joins become the bucket join, and that each gives the rows of Flink's own. */
class PlainJoinTest extends StackTest {
    private static final String COLUMNS = "k BIGINT, v INT, s STRING";

    private String a;

    @BeforeEach
    void load() throws Exception {
        a = table("a", TableShape.of(COLUMNS).buckets(4, "k"), 300);
        table("b", TableShape.of(COLUMNS).buckets(2, "k"), 200);
    }

    /** Makes a Paimon table with some null keys, and a view of it. */
    private String table(String view, TableShape shape, int rows) throws Exception {
        String name =
                paimon(
                        shape,
                        IntStream.range(0, rows)
                                .mapToObj(
                                        i ->
                                                Row.of(
                                                        i % 17 == 0
                                                                ? null
                                                                : (long) i / 2 + rows / 7,
                                                        i % 10,
                                                        "s" + i % 3))
                                .collect(toList()));
        sql.execute("CREATE TEMPORARY VIEW %s AS SELECT * FROM lake.shop.%s", view, name);
        return name;
    }

    /** Gives the execution plan, once the rows have been found equal to those without the rules. */
    private String planOf(String query) throws Exception {
        sql.tables().getConfig().set("lakeseam.optimizer.enabled", "false");
        assertThat(sql.explain(query)).doesNotContain("bucketJoin", "bucket join");
        List<Row> expected = sql.rows(query);
        sql.tables().getConfig().set("lakeseam.optimizer.enabled", "true");
        assertSameRows(sql.rows(query), expected);
        return sql.explain(query).split("== Optimized Execution Plan ==", -1)[1];
    }

    private void assertByBucket(String query) throws Exception {
        assertThat(planOf(query)).as(query).contains("bucketJoin=").doesNotContain("joinType=");
    }

    private void assertFlinks(String query, String reason) throws Exception {
        assertThat(planOf(query))
                .as(query)
                .doesNotContain("bucketJoin=[", "smallSideJoin=[")
                .containsPattern("no bucket join: (shop\\.\\w+ )?" + reason);
    }

    @Test
    void takesEveryWayToWriteAJoin() throws Exception {
        for (String type : List.of("INNER", "LEFT", "RIGHT", "FULL")) {
            assertByBucket(
                    "SELECT * FROM a "
                            + type
                            + " JOIN b ON a.k = b.k AND a.v < b.v AND REVERSE(a.s) <> '1s'");
            assertByBucket("SELECT k, a.v FROM a " + type + " JOIN b USING (k)");
        }
        assertByBucket("SELECT a.s, b.v FROM a, b WHERE b.k = a.k AND a.v > 2");
        assertByBucket("SELECT * FROM a WHERE k IN (SELECT k FROM b)");
        assertByBucket(
                "SELECT * FROM b WHERE EXISTS (SELECT 1 FROM a WHERE a.k = b.k AND a.v <> b.v)");
        assertByBucket(
                "SELECT * FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE a.k = b.k AND a.v <> b.v)");
        assertByBucket(
                "SELECT * FROM (SELECT k, UPPER(s) AS u, v * 2 AS w FROM a WHERE MOD(v, 2) = 0) x FULL JOIN b ON x.k = b.k");
        assertByBucket(
                "SELECT a.v, b.v, c.s FROM a LEFT JOIN b ON a.k = b.k FULL JOIN a c ON b.k = c.k AND b.v = c.v");
    }

    @Test
    void saysWhyItLeavesAJoinToFlink() throws Exception {
        table("tiny", TableShape.of(COLUMNS).buckets(4, "k"), 5);
        table("odd", TableShape.of(COLUMNS).buckets(3, "k"), 100);
        table("unhashed", TableShape.of(COLUMNS), 100);
        table(
                "by_mod",
                TableShape.of(COLUMNS).buckets(4, "k").option("bucket-function.type", "mod"),
                0);
        sql.tables().createTemporaryFunction("own", Negation.class);
        assertThat(planOf("SELECT * FROM a JOIN tiny USING (k)")).contains("smallSideJoin=");
        sql.tables().getConfig().set("table.optimizer.join.broadcast-threshold", "-1");
        // The adaptive joins of Flink 2 cannot load a function from the class path.
        sql.tables().getConfig().set("table.optimizer.adaptive-broadcast-join.strategy", "none");
        sql.tables().getConfig().set("table.optimizer.skewed-join-optimization.strategy", "none");

        assertFlinks(
                "SELECT * FROM a JOIN b ON a.v = b.v AND a.s = b.s",
                "the join keys do not cover the bucket keys");
        assertFlinks(
                "SELECT * FROM a JOIN b ON a.k + 1 = b.k",
                "the join keys do not cover the bucket keys");
        assertFlinks("SELECT * FROM a JOIN unhashed USING (k)", "has no fixed bucket key");
        assertFlinks("SELECT * FROM a LEFT JOIN by_mod USING (k)", "the bucket functions differ");
        assertFlinks(
                "SELECT * FROM a WHERE k NOT IN (SELECT k FROM b)", "it has no plain equality");
        assertFlinks(
                "SELECT * FROM a JOIN b ON a.k IS NOT DISTINCT FROM b.k",
                "its equality is null-safe");
        assertFlinks(
                "SELECT /*+ SHUFFLE_MERGE(a) */ * FROM a JOIN b USING (k)", "the join has a hint");

        assertFlinks("SELECT * FROM a JOIN odd USING (k)", "its buckets give 1 splits, too few");
        assertFlinks(
                "SELECT * FROM a LEFT JOIN b ON a.k = b.k AND own(a.v + b.v) < -5",
                "it needs a function");
        assertFlinks(
                "SELECT * FROM a JOIN (SELECT k FROM b UNION ALL SELECT k + 1 FROM b) USING (k)",
                "a side is no plain scan");
        assertFlinks(
                "SELECT * FROM a JOIN (SELECT DISTINCT v FROM b) USING (v)",
                "a side groups by no bucket key");

        // A side that keeps its unmatched rows cannot be broadcast.
        assertByBucket("SELECT * FROM a RIGHT JOIN tiny USING (k)");
        sql.tables().getConfig().set("parallelism.default", "1");
        assertByBucket("SELECT * FROM a JOIN odd USING (k)");
    }

    @Test
    void joinsTablesThatAreBucketedAlikeFirst() throws Exception {
        sql.tables().getConfig().set("table.optimizer.join.broadcast-threshold", "-1");
        String keyed =
                paimon(
                        TableShape.of("k BIGINT NOT NULL, v INT").key("k").buckets(4),
                        LongStream.range(0, 200)
                                .mapToObj(k -> Row.of(k, (int) k % 10))
                                .collect(toList()));
        String query =
                "SELECT * FROM b, lake.shop."
                        + keyed
                        + " o, a WHERE b.v = o.v AND o.k = a.k AND a.s <> b.s";

        assertThat(planOf(query)).contains("bucketJoin=").containsOnlyOnce("joinType=");
    }

    @Test
    void movesNoConditionThatCanThrowBelowTheJoinThatGuardsIt() throws Exception {
        String values =
                paimon(
                        TableShape.of("k BIGINT NOT NULL, ty STRING, val STRING")
                                .key("k")
                                .buckets(4),
                        LongStream.range(0, 200)
                                .mapToObj(
                                        k ->
                                                k % 2 == 0
                                                        ? Row.of(k, "int", "5")
                                                        : Row.of(k, "text", "five"))
                                .collect(toList()));
        String types =
                paimon(TableShape.of("ty STRING, least_value INT"), List.of(Row.of("int", 0)));
        String query =
                "SELECT o.k FROM lake.shop."
                        + types
                        + " t JOIN lake.shop."
                        + values
                        + " o ON t.ty = o.ty JOIN a ON o.k = a.k AND ";

        assertThat(planOf(query + "CAST(o.val AS INT) > a.v"))
                .containsSubsequence("bucketJoin=", "smallSideJoin=");
        sql.tables().getConfig().set("table.optimizer.join.broadcast-threshold", "-1");
        assertThat(planOf(query + "CAST(o.val AS INT) > a.v")).doesNotContain("bucketJoin=");
    }

    @ParameterizedTest
    @ValueSource(strings = {"DOUBLE", "FLOAT"})
    void leavesFlinkTheKeysThatCanBeNaNOrNegativeZero(String type) throws Exception {
        String zero = "CAST(k - k AS " + type + ")";
        String name =
                "lake.shop."
                        + paimon(
                                TableShape.of("k BIGINT, x " + type + ", s STRING")
                                        .buckets(2, "k"));
        // A computed NaN has other bits than a parsed one.
        sql.run(
                "INSERT INTO %s SELECT k, CASE MOD(v, 4) WHEN 0 THEN %s WHEN 1 THEN -%2$s WHEN 2 THEN %2$s / %2$s ELSE CAST(SUBSTRING('NaN' || s, 1, 3) AS %s) END, s FROM a",
                name, zero, type);
        String join =
                "SELECT l.k, l.s, r.s FROM " + name + " l JOIN " + name + " r ON l.k = r.k AND ";

        sql.tables().getConfig().set("table.exec.disabled-operators", "HashJoin, SortMergeJoin");
        assertFlinks(join + "l.x = r.x", "a key is a floating-point number");
        sql.tables().getConfig().set("table.exec.disabled-operators", "");
        assertFlinks(join + "l.x = r.x", "a key is a floating-point number");
        assertThat(planOf(join + "ARRAY[l.x] = ARRAY[r.x]")).doesNotContain("bucketJoin=");
        for (String key : List.of("x", "x / x", "x * 1E0 - 0E0", "CAST(x AS DOUBLE)", "ARRAY[x]")) {
            planOf("SELECT COUNT(*) FROM " + name + " GROUP BY " + key);
        }
        // Flink sorts these groups, and takes the two zeros for one where they meet.
        planOf("SELECT COUNT(*), MAX(s) FROM " + name + " WHERE x = 0E0 GROUP BY x");
    }

    @Test
    void keepsEachSidesHintsAndTellsJoinsApartByThem() throws Exception {
        PaimonRows.write(stack.warehouse().table(a), List.of(Row.of(60L, 99, "new")));
        String join = "SELECT x.v, b.v FROM lake.shop." + a + "%s x JOIN b ON x.k = b.k";
        String both =
                String.format(join, hint("scan.snapshot-id", "1"))
                        + " UNION ALL "
                        + String.format(join, hint("scan.snapshot-id", "2"));

        assertByBucket(both);
        assertThat(sql.rows(both)).filteredOn(row -> row.getField(0).equals(99)).hasSize(2);
    }

    @Test
    void keepsASidesContextAndTheJobsCut() throws Exception {
        Model live =
                fluss(TableShape.of("k BIGINT NOT NULL, v INT").key("k").buckets(4))
                        .put(0, 100, i -> Row.of((long) i, 1))
                        .tier()
                        .put(7L, 2)
                        .flush();
        String context = newFile();
        ReadContexts.save(ReadContexts.capture(live.name(), stack.fluss()), context);
        live.put(7L, 3).delete(8L, 1).put(200L, 1).flush();
        String diff =
                "SELECT k, x.v, y.v FROM "
                        + live
                        + hint("scan.context", context)
                        + " x FULL JOIN "
                        + live
                        + " y USING (k) WHERE x.v IS DISTINCT FROM y.v";

        assertByBucket(diff);
        assertSameRows(
                sql.rows(diff),
                List.of(Row.of(7L, 2, 3), Row.of(8L, 1, null), Row.of(200L, null, 1)));
    }

    @Test
    void joinsPartitionsWhoseBucketCountsHaveChanged() throws Exception {
        String parts =
                paimon(
                        TableShape.of("k BIGINT, p INT").partitionedBy("p").buckets(3, "k"),
                        LongStream.range(0, 200).mapToObj(k -> Row.of(k, 1)).collect(toList()));
        stack.warehouse().alter(parts, SchemaChange.setOption("bucket", "4"));
        PaimonRows.write(
                stack.warehouse().table(parts),
                LongStream.range(0, 200).mapToObj(k -> Row.of(k, 2)).collect(toList()));

        assertByBucket("SELECT * FROM a JOIN lake.shop." + parts + " USING (k)");
    }

    @Test
    void leavesFlinkAJoinWhosePartitionsItCanPruneAtRunTime() throws Exception {
        String parts =
                paimon(
                        TableShape.of("k BIGINT, p INT").partitionedBy("p").buckets(4, "k"),
                        LongStream.range(0, 200)
                                .mapToObj(k -> Row.of(k, (int) k % 10))
                                .collect(toList()));
        table("days", TableShape.of(COLUMNS), 20);
        String query =
                "SELECT x.k, a.v FROM lake.shop."
                        + parts
                        + " x JOIN a ON x.k = a.k JOIN days d ON x.p = d.v";
        assertThat(planOf(query)).contains("bucketJoin=");
        assertThat(planOf(query + " WHERE d.s = 's1'"))
                .contains("DynamicFilteringDataCollector", "pruned at run time");
    }

    @Test
    void takesATableWithAUidTwice() throws Exception {
        String table = "lake.shop." + a + hint("scan.uid", "u");
        planOf("SELECT SUM(v) FROM " + table + " UNION ALL SELECT MAX(v) FROM " + table);
        assertByBucket(
                "SELECT x.v FROM "
                        + table
                        + " x JOIN b USING (k) UNION ALL SELECT x.v FROM "
                        + table
                        + " x JOIN a USING (k)");
    }

    @Test
    void tellsAggregatesApartByTheTypesInTheirArguments() throws Exception {
        String most =
                "(SELECT MAX(JSON_VALUE('{\"x\":' || CAST(v * 3 AS STRING) || '}', '$.x' %s)) FROM a)";
        planOf(
                "SELECT * FROM "
                        + String.format(most, "RETURNING INTEGER")
                        + ", "
                        + String.format(most, ""));
    }

    @Test
    void showsNoSecret() throws Exception {
        sql.execute(
                "CREATE CATALOG guarded WITH ('type' = 'lakeseam', %s)",
                Sql.with(FaultyFiles.options(stack.warehouse())));
        String query = "SELECT * FROM guarded.shop." + a + " JOIN b USING (k)";

        assertByBucket(query);
        assertThat(sql.tables().explainSql(query, ExplainDetail.JSON_EXECUTION_PLAN))
                .doesNotContain(FaultyFiles.PASSWORD);
    }

    @Test
    void worksInTheTableApiAndInStatementSets() throws Exception {
        Table joined =
                sql.tables()
                        .from("lake.shop." + a)
                        .join(sql.tables().from("b").as("k2", "v2", "s2"), $("k").isEqual($("k2")))
                        .select($("k"), $("v2"), $("s"));
        List<Row> expected = sql.rows("SELECT a.k, b.v, a.s FROM a JOIN b ON a.k = b.k");
        List<String> copies =
                List.of(paimon(TableShape.of(COLUMNS)), paimon(TableShape.of(COLUMNS)));
        StatementSet inserts = sql.tables().createStatementSet();
        copies.forEach(copy -> inserts.addInsert("lake.shop." + copy, joined));

        assertThat(inserts.explain()).contains("bucketJoin=");
        inserts.execute().await();
        for (String copy : copies) {
            assertSameRows(stored(copy), expected);
        }
    }

    @Test
    void leavesAUsersPlannerConfigInPlace() {
        PlannerConfig own = new PlannerConfig() {};
        Sql session = stack.batch();
        session.tables().getConfig().setPlannerConfig(own);

        assertThat(
                        session.explain(
                                "SELECT * FROM lake.shop.%s x JOIN lake.shop.%1$s y USING (k)", a))
                .doesNotContain("bucketJoin=");
        assertThat(session.tables().getConfig().getPlannerConfig()).isSameAs(own);
    }

    /** A user's function. */
    public static final class Negation extends ScalarFunction {
        private static final long serialVersionUID = 1L;

        public Integer eval(Integer value) {
            return value == null ? null : -value;
        }
    }

    /** A compiled plan makes its sources anew, so it must have no work that a rule has moved. */
    @Test
    void aCompiledPlanKeepsFlinksOperators() throws Exception {
        String query = "SELECT a.s, SUM(b.v) FROM a JOIN b USING (k) WHERE a.v > 2 GROUP BY a.s";
        assertThat(planOf(query)).contains("bucketJoin=", "where=", "aggregates=");
        String target = paimon(TableShape.of("s STRING, v INT"));
        String file = newFile();
        String compile =
                String.format(
                        "COMPILE PLAN '%s' FOR INSERT INTO lake.shop.%s %s", file, target, query);
        if (Line.FLINK.startsWith("1.")) {
            assertThatThrownBy(() -> sql.execute(compile)).hasMessageContaining("batch mode");
            return;
        }
        // Flink cannot write a plan that has its multiple-input operator, with any connector.
        sql.tables().getConfig().set("table.optimizer.multiple-input-enabled", "false");
        sql.execute(compile);
        sql.tables().executeSql("EXECUTE PLAN '" + file + "'").await();
        assertSameRows(stored(target), sql.rows(query));
    }
}
