package io.lakeseam.e2e.oneword;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.StackTest;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.types.Row;
import org.apache.fluss.metadata.TableChange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A COUNT(*) and a LIMIT need no scan where the store can give the same answer. */
class CountAndLimitTest extends StackTest {
    private static final String COUNT = "lookup: a count that the store keeps";
    private static final String LIMIT = "lookup: a LIMIT with no lake";
    private static final String SCAN = "columnar: a plain scan";

    private static TableShape shape(boolean keyed) {
        TableShape shape =
                TableShape.of("k INT NOT NULL, p STRING NOT NULL, r ROW<v INT, w STRING>")
                        .buckets(3, "k")
                        .option("table.datalake.enabled", "false");
        return keyed ? shape.key("k", "p") : shape;
    }

    private static Row row(int key, int value) {
        return Row.of(key, "p" + key % 2, Row.of(value, "w" + value));
    }

    private void assertCounts(Model table, String engine) throws Exception {
        String query = "SELECT COUNT(*) FROM " + table;
        assertSameRows(sql.rows(query), List.of(Row.of((long) table.rows().size())));
        assertThat(Twins.engines(sql, query)).containsOnly(engine);
    }

    @ParameterizedTest
    @CsvSource({"true, true", "true, false", "false, true", "false, false"})
    void aCountFollowsEachChange(boolean keyed, boolean partitioned) throws Exception {
        Model table = fluss(partitioned ? shape(keyed).partitionedBy("p") : shape(keyed));
        assertCounts(table, COUNT);
        assertCounts(table.put(0, 50, i -> row(i, 0)).put(40, 60, i -> row(i, 1)).flush(), COUNT);
        if (keyed) {
            assertCounts(table.delete(1, "p1", null).delete(-2, "p0", null).flush(), COUNT);
        }
        if (partitioned) {
            table.live().dropPartition(Map.of("p", "p0"));
            table.forget(row -> row.getField(1).equals("p0"));
            assertCounts(table, COUNT);
        }
    }

    @Test
    void aLimitGivesRowsOfEachSchemaFromAsManyBucketsAsItTakes() throws Exception {
        Model table = fluss(shape(true).partitionedBy("p"));
        assertThat(sql.rows("SELECT * FROM " + table + " LIMIT 5")).isEmpty();
        table.put(0, 30, i -> row(i, i))
                .delete(3, "p1", null)
                .flush()
                .addColumn("x", new IntType());
        table.put(4, "p0", null, 7).flush();
        String query = "SELECT * FROM " + table + " LIMIT 20";
        assertThat(sql.rows(query)).hasSize(20).doesNotHaveDuplicates().isSubsetOf(table.rows());
        assertThat(Twins.engines(sql, query)).containsOnly(LIMIT);
        assertSameRows(
                sql.rows("SELECT x, r.w FROM " + table + " LIMIT 100"),
                sql.rows("SELECT x, r.w FROM " + table));
        assertThat(Twins.engines(sql, "SELECT * FROM " + table + " LIMIT 5000")).containsOnly(SCAN);
    }

    @Test
    void whatFlussCannotTellIsScannedFor() throws Exception {
        assertCounts(
                fluss(shape(true).option("table.changelog.image", "WAL"))
                        .put(0, 9, i -> row(i % 5, i))
                        .flush(),
                SCAN);
        Model once =
                fluss(shape(true).partitionedBy("p").option("table.datalake.enabled", "true"))
                        .put(0, 9, i -> row(i, i))
                        .tier();
        once.live().dropPartition(Map.of("p", "p0"));
        once.live().alter(TableChange.set("table.datalake.enabled", "false"));
        assertCounts(once, SCAN);
        assertSameRows(sql.rows("SELECT * FROM " + once + " LIMIT 100"), once.rows());
    }

    @ParameterizedTest
    @CsvSource({"false, false", "true, false", "true, true"})
    void aPaimonTableIsCountedFromItsManifestsUnlessItsFilesOverlap(boolean keyed, boolean vectors)
            throws Exception {
        TableShape shape =
                TableShape.of("k INT NOT NULL, p INT NOT NULL")
                        .partitionedBy("p")
                        .buckets(2, "k")
                        .option("deletion-vectors.enabled", "" + vectors);
        List<Row> rows = IntStream.range(0, 400).mapToObj(i -> Row.of(i, i % 4)).collect(toList());
        String name = paimon(keyed ? shape.key("k", "p") : shape, rows, rows.subList(0, 40));
        for (String condition : List.of("", " WHERE p > 2")) {
            String query = "SELECT COUNT(*) FROM lake.shop." + name + condition;
            assertSameRows(
                    sql.rows(query),
                    List.of(Row.of((keyed ? 400L : 440L) / (condition.isEmpty() ? 1 : 4))));
            assertThat(Twins.engines(sql, query)).containsOnly(keyed && !vectors ? SCAN : COUNT);
        }
    }

    @Test
    void aTableThatIsReplacedAfterThePlanningIsRefused() throws Exception {
        Model table = fluss(shape(true));
        Table query = sql.tables().sqlQuery("SELECT * FROM " + table + " LIMIT 5");
        query.explain();
        table.live().drop();
        new Model(stack.create(table.live().name(), shape(false)), shape(false))
                .write(row(1, 1))
                .flush();
        assertRefused(() -> query.execute().collect().next(), table.name(), "key");
    }

    @Test
    void aConditionATimeAndASecondScanNeedTheCut() throws Exception {
        Model table = fluss(shape(false)).put(0, 10, i -> row(i, i));
        String past = at(table.mark());
        table.put(10, 20, i -> row(i, i)).flush();
        Map<String, Row> queries =
                Map.of(
                        "SELECT COUNT(*) FROM " + table + " WHERE p = 'p1'", Row.of(10L),
                        "SELECT COUNT(*) FROM " + table + past, Row.of(10L),
                        "SELECT COUNT(*), (SELECT MAX(k) FROM " + table + ") FROM " + table,
                                Row.of(20L, 19));
        for (Map.Entry<String, Row> query : queries.entrySet()) {
            assertSameRows(sql.rows(query.getKey()), List.of(query.getValue()));
            assertThat(Twins.engines(sql, query.getKey())).doesNotContain(COUNT);
        }
    }
}
