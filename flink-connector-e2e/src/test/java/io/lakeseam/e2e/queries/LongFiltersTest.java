package io.lakeseam.e2e.queries;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.StackTest;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.apache.flink.table.api.PlanReference;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Conditions with as many values as a program would put into them. */
class LongFiltersTest extends StackTest {

    private String table;

    @BeforeEach
    void load() throws Exception {
        table =
                paimon(
                        TableShape.of("k INT NOT NULL, p STRING, s STRING")
                                .partitionedBy("p")
                                .buckets(2, "k"),
                        IntStream.range(0, 200)
                                .mapToObj(k -> Row.of(k, "p" + k % 4, "s" + k))
                                .collect(toList()));
    }

    private static String evens(int count, String each, String between) {
        return IntStream.range(0, count)
                .mapToObj(i -> each.replace("#", "" + 2 * i))
                .collect(joining(between));
    }

    private void assertKeeps(String condition, IntPredicate keys) throws Exception {
        assertSameRows(
                sql.rows("SELECT k FROM lake.shop." + table + " WHERE " + condition), rows(keys));
    }

    private static List<Row> rows(IntPredicate keys) {
        return IntStream.range(0, 200).filter(keys).mapToObj(Row::of).collect(toList());
    }

    @Test
    void veryLongLists() throws Exception {
        assertKeeps("k IN (" + evens(10_000, "#", ", ") + ")", k -> k % 2 == 0);
        assertKeeps("k NOT IN (" + evens(1000, "#", ", ") + ")", k -> k % 2 == 1);
        assertKeeps("s NOT IN (" + evens(1000, "'s#'", ", ") + ")", k -> k % 2 == 1);
        assertKeeps("k NOT IN (CAST(NULL AS INT), " + evens(1000, "#", ", ") + ")", k -> false);
        assertKeeps("k = 4 AND k IN (" + evens(1000, "#", ", ") + ")", k -> k == 4);
        assertKeeps(
                "k IN (SELECT k FROM lake.shop."
                        + table
                        + " WHERE p IN ("
                        + evens(2000, "'p#'", ", ")
                        + "))",
                k -> k % 2 == 0);
    }

    @Test
    void aVeryLongListInACompiledStream() throws Exception {
        String copy = paimon(TableShape.of("k INT"));
        Sql stream = streaming();
        stream.execute(
                "CREATE TABLE ends (k INT NOT NULL) WITH ('connector' = 'lakeseam', 'table' = 'shop.%s', 'paimon.warehouse' = '%s', 'scan.bounded.mode' = 'latest-offset')",
                table, stack.warehouse().path());
        String insert =
                "INSERT INTO lake.shop."
                        + copy
                        + " SELECT k FROM ends WHERE k IN ("
                        + evens(3000, "#", ", ")
                        + ")";
        String plan = stream.tables().compilePlanSql(insert).asJsonString();
        stream.tables().executePlan(PlanReference.fromJsonString(plan)).await();

        assertSameRows(stored(copy), rows(k -> k % 2 == 0));
    }

    /** Without the planner rules, Flink pushes a list of any length down. */
    @Test
    void aLongListThatIsPushedDown() throws Exception {
        sql.tables().getConfig().set("lakeseam.optimizer.enabled", "false");

        assertKeeps("s IN (" + evens(1000, "'s#'", ", ") + ")", k -> k % 2 == 0);
        assertKeeps("p IN (" + evens(1000, "'p#'", ", ") + ")", k -> k % 2 == 0);
        assertThat(sql.metric("lakeRows")).as("the rows of two partitions").isEqualTo(100);
        assertKeeps(evens(40, "k = # OR s = 's#0'", " OR "), k -> k % (k < 80 ? 2 : 20) == 0);
    }

    @Test
    void aLongListThatIsPushedIntoADeclaredJoin() throws Exception {
        sql.tables().getConfig().set("lakeseam.optimizer.enabled", "false");
        declareJoined(table, table, "k INT NOT NULL, left_s STRING");

        assertSameRows(
                sql.rows(
                        "SELECT k FROM joined WHERE left_s IN (" + evens(1000, "'s#'", ", ") + ")"),
                rows(k -> k % 2 == 0));
    }
}
