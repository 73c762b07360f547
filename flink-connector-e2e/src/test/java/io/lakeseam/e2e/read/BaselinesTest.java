package io.lakeseam.e2e.read;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.StackTest;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.types.Row;
import org.apache.fluss.metadata.TableChange;
import org.apache.paimon.schema.SchemaChange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Where a bucket's older rows come from, and how its tail masks them. */
class BaselinesTest extends StackTest {
    private static TableShape keyed() {
        return TableShape.of("id INT NOT NULL, v STRING").key("id").buckets(2);
    }

    private List<Row> baselines(Model table) throws Exception {
        return sql.rows("SELECT DISTINCT baseline FROM fresh.shop.`%s$seams`", table.live().name());
    }

    @Test
    void readsAKvSnapshotAndThenItsTail() throws Exception {
        Model table = fluss(keyed()).put(0, 500, i -> Row.of(i, "old"));
        assertThat(baselines(table.flush())).containsExactly(Row.of("none"));
        table.live().snapshotKv();
        table.put(450, 550, i -> Row.of(i, "new"))
                .delete(7, null)
                .addColumn("added", new IntType())
                .put(8, "wide", 1);
        assertReads(table);
        assertThat(baselines(table)).containsExactly(Row.of("kv_snapshot"));
    }

    @Test
    void leavesTheLakeWhenTieringIsTurnedOff() throws Exception {
        Model table = fluss(keyed()).put(0, 50, i -> Row.of(i, "old")).tier();
        assertThat(baselines(table)).containsExactly(Row.of("lake"));
        table.live().alter(TableChange.set("table.datalake.enabled", "false"));
        table.put(40, 60, i -> Row.of(i, "new")).live().snapshotKv();
        assertReads(table.delete(1, null));
        assertThat(baselines(table)).containsExactly(Row.of("kv_snapshot"));
    }

    @Test
    void masksTheLakeRowsOfARecreatedPartition() throws Exception {
        Model table =
                fluss(
                                TableShape.of("id INT NOT NULL, p STRING NOT NULL, v STRING")
                                        .key("id", "p")
                                        .partitionedBy("p")
                                        .buckets(2))
                        .put(0, 30, i -> Row.of(i, "a", "lake"))
                        .tier();
        table.live().dropPartition(Map.of("p", "a"));
        table.live().recreatePartition(Map.of("p", "a"));
        table.put(10, 20, i -> Row.of(i, "a", "kv")).live().snapshotKv();
        assertReads(table.put(15, 40, i -> Row.of(i, "a", "tail")));
    }

    @Test
    void spillsALongTailAndRemovesTheFiles() throws Exception {
        Model table =
                fluss(keyed())
                        .put(0, 20_000, i -> Row.of(i, "lake"))
                        .tier()
                        .put(0, 20_000, i -> Row.of(2 * i, "round"))
                        .tier()
                        .put(0, 60_000, i -> Row.of(3 * i % 50_000, "tail" + i));
        List<Row> expected = table.rows();
        assertSameRows(sql.rows("SELECT * FROM " + table + hint("scan.memory", "64kb")), expected);
        assertThat(sql.metric("bytesSpilled")).isPositive();
        await().untilAsserted(
                        () ->
                                assertThat(stack.flinkTemp())
                                        .isDirectoryNotContaining("glob:**/lakeseam-*"));
    }

    @Test
    void sharesOneBucketBetweenReaders() throws Exception {
        Model table =
                fluss(keyed().buckets(1).option("paimon.target-file-size", "4kb"))
                        .put(0, 8000, i -> Row.of(i, "lake" + i))
                        .tier()
                        .put(0, 900, i -> Row.of(9 * i, "round"))
                        .delete(2, null)
                        .put(1, "x")
                        .tier()
                        .put(0, 500, i -> Row.of(17 * i, "tail"));
        List<Row> expected = table.rows();
        assertSameRows(
                sql.rows("SELECT * FROM " + table + hint("source.split.target-size", "1kb")),
                expected);
        assertThat(
                        stack.flink()
                                .cluster()
                                .getArchivedExecutionGraph(sql.lastJob())
                                .get()
                                .getVerticesTopologically()
                                .iterator()
                                .next()
                                .getParallelism())
                .isEqualTo(2);
    }

    @Test
    void needsNoSystemColumnsInTheLake() throws Exception {
        Model table =
                fluss(keyed())
                        .put(0, 30, i -> Row.of(i, "lake"))
                        .tier()
                        .put(20, 40, i -> Row.of(i, "tail"));
        for (String column : List.of("__bucket", "__offset", "__timestamp")) {
            stack.warehouse().alter(table.live().name(), SchemaChange.dropColumn(column));
        }
        assertReads(table);
    }

    @ParameterizedTest
    @ValueSource(strings = {"orc", "avro"})
    void readsOtherFileFormats(String format) throws Exception {
        Model table =
                fluss(keyed().option("paimon.file.format", format))
                        .put(0, 30, i -> Row.of(i, "lake"))
                        .tier()
                        .put(5, "round")
                        .tier()
                        .put(20, 40, i -> Row.of(i, "tail"));
        List<Row> expected = table.rows();
        assertSameRows(sql.rows("SELECT * FROM " + table), expected);
        assertThat(sql.metric(format.equals("orc") ? "columnarRowsRead" : "sdkRowsRead"))
                .isEqualTo(20);
        assertThat(sql.metric("fallbacks")).isEqualTo(format.equals("orc") ? 0 : 2);
    }

    @Test
    void readsWhatAVersionedTableKept() throws Exception {
        Model table =
                fluss(
                                TableShape.of("id INT NOT NULL, v INT")
                                        .key("id")
                                        .option("table.merge-engine", "versioned")
                                        .option("table.merge-engine.versioned.ver-column", "v"))
                        .merging(
                                (old, next) ->
                                        next.<Integer>getFieldAs(1) >= old.<Integer>getFieldAs(1)
                                                ? next
                                                : old);
        assertReads(table.put(0, 10, i -> Row.of(i, 5)).tier().put(0, 10, i -> Row.of(i, 9 - i)));
    }

    @Test
    void readsWhatAnAggregatingTableSummed() throws Exception {
        Model table =
                fluss(TableShape.of("id INT NOT NULL, v INT").key("id").summing("v"))
                        .merging(
                                (old, next) ->
                                        Row.of(
                                                old.getField(0),
                                                old.<Integer>getFieldAs(1)
                                                        + next.<Integer>getFieldAs(1)));
        assertReads(table.put(0, 30, i -> Row.of(i % 10, i)).tier().put(0, 12, i -> Row.of(i, i)));
    }

    @Test
    void readsPartialUpdates() throws Exception {
        Model table =
                fluss(TableShape.of("id INT NOT NULL, a INT, b INT").key("id"))
                        .put(1, 10, 100)
                        .put(2, 20, 200)
                        .tier();
        table.live().update(GenericRowData.of(1, null, 101), "id", "b");
        table.flush().live().update(GenericRowData.of(3, 30, null), "id", "a");
        assertReads(
                table.flush(),
                "",
                List.of(Row.of(1, 10, 101), Row.of(2, 20, 200), Row.of(3, 30, null)));
    }
}
