package io.lakeseam.e2e.read;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.StackTest;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.types.DataTypes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Files keep the hash and the merge rules that they were written with, whatever an ALTER says
 * later.
 */
class AlteredTableTest extends StackTest {
    private static final String VECTORS = "deletion-vectors.enabled";

    private static List<Row> rows(int from, int to, IntFunction<Row> row) {
        return IntStream.range(from, to).mapToObj(row).collect(toList());
    }

    private void set(String name, String key, String value) throws Exception {
        stack.warehouse().alter(name, SchemaChange.setOption(key, value));
    }

    private void compact(String name, String options) throws Exception {
        sql.tables().getConfig().set("table.dml-sync", "true");
        sql.rows(
                "CALL paimon.sys.compact(`table` => 'shop.%s', compact_strategy => 'full', options => '%s')",
                name, options);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aBucketKeyOfAWiderType(boolean compacted) throws Exception {
        String left =
                paimon(
                        TableShape.of("k INT").buckets(4, "k"),
                        rows(-500, 0, Row::of),
                        rows(0, 500, Row::of));
        stack.warehouse().alter(left, SchemaChange.updateColumnType("k", DataTypes.BIGINT()));
        if (compacted) {
            PaimonRows.compact(
                    stack.warehouse().table(left).copy(map("compaction.min.file-num", "2")), true);
        }
        List<Row> all = rows(-500, 500, k -> Row.of((long) k));
        String right = paimon(TableShape.of("k BIGINT").buckets(4, "k"), all);
        declareJoined(left, right, "k BIGINT");

        assertSameRows(sql.rows("SELECT * FROM joined"), all);
        for (long k = -4; k < 0; k++) {
            assertSelects("*", left, "WHERE k = " + k, List.of(Row.of(k)));
        }
    }

    /**
     * Keys 0 to 1000 at the last level, the first ten again at the level above, and key 0 a third
     * time at level 0.
     */
    private String layered(TableShape shape) throws Exception {
        String name =
                paimon(
                        shape.key("k").buckets(1),
                        rows(0, 1000, k -> Row.of(k, 1L, "text " + k * k * 31)));
        PaimonRows.compact(stack.warehouse().table(name), true);
        PaimonRows.write(
                stack.warehouse().table(name).copy(map("compaction.force-up-level-0", "true")),
                rows(0, 10, k -> Row.of(k, 10L, "")));
        PaimonRows.write(stack.warehouse().table(name), List.of(Row.of(0, 100L, "")));
        assertThat(PaimonRows.files(stack.warehouse().table(name))).hasSize(3);
        return name;
    }

    private static TableShape shape(String engine) {
        TableShape shape =
                TableShape.of("k INT NOT NULL, v BIGINT, s STRING").option("merge-engine", engine);
        return engine.equals("aggregation")
                ? shape.option("fields.v.aggregate-function", "sum")
                : shape;
    }

    @ParameterizedTest
    @ValueSource(strings = {"deduplicate", "aggregation"})
    void deletionVectorsTurnedOnOverOverlappingFiles(String engine) throws Exception {
        String name = layered(shape(engine));
        List<Row> before = stored(name);
        set(name, VECTORS, "true");

        assertSelects("*", name, "", before);
        for (long v : List.of(1L, 11L)) {
            assertSelects(
                    "*",
                    name,
                    "WHERE v = " + v,
                    before.stream().filter(row -> row.getField(1).equals(v)).collect(toList()));
        }
        assertSelects("COUNT(*)", name, "", List.of(Row.of(1000L)));

        // A lookup would mark only the upper of a key's two rows.
        assertRefused(
                () -> sink(name, List.of(Row.of(2000, 1L, ""))),
                name,
                "sys.compact",
                VECTORS + "=false");
        compact(name, VECTORS + "=false");
        sink(name, List.of(Row.of(2000, 1L, "")));
        before.add(Row.of(2000, 1L, ""));
        assertSameRows(stored(name), before);
        assertSelects("*", name, "", before);
    }

    @Test
    void deletionVectorsTurnedOff() throws Exception {
        String name =
                paimon(
                        shape("deduplicate").key("k").buckets(1).option(VECTORS, "true"),
                        rows(0, 1000, k -> Row.of(k, 1L, "text " + k * k * 31)),
                        List.of(Row.ofKind(RowKind.DELETE, 5, 1L, "")));
        List<Row> before = stored(name);
        set(name, VECTORS, "false");

        assertThat(before).hasSize(999);
        assertSelects("*", name, "", before);
        assertRefused(
                () -> sink(name, before.subList(0, 1)), name, "sys.compact", VECTORS + "=true");
        compact(name, VECTORS + "=true");
        sink(name, before.subList(0, 1));
        assertSameRows(stored(name), before);
    }

    @Test
    void lookupCompactionTurnedOnOverPartialSums() throws Exception {
        String name = layered(shape("aggregation"));
        List<Row> before = stored(name);
        set(name, "changelog-producer", "lookup");

        assertRefused(
                () -> sql.rows("SELECT * FROM lake.shop." + name), name, "changelog-producer=none");
        assertRefused(
                () -> sink(name, List.of(Row.of(1, 1L, ""))), name, "changelog-producer=none");
        compact(name, "changelog-producer=none");
        assertSelects("*", name, "", before);
    }

    @Test
    void deletionVectorsTurnedOnOverLevelZero() throws Exception {
        String name =
                paimon(
                        shape("deduplicate").key("k").buckets(1),
                        rows(0, 1000, k -> Row.of(k, 1L, "text " + k * k * 31)));
        PaimonRows.compact(stack.warehouse().table(name), true);
        PaimonRows.write(stack.warehouse().table(name), List.of(Row.of(0, 100L, "")));
        set(name, VECTORS, "true");

        // The refusal comes at once, and not at a later restart when the file has moved down.
        assertRefused(() -> sink(name, List.of(Row.of(2000, 1L, ""))), name, VECTORS + "=false");
    }

    @Test
    void aStreamLeavesSmallFilesWithAColumnThatItDoesNotKnow() throws Exception {
        String name =
                paimon(
                        TableShape.of("k INT, p INT")
                                .partitionedBy("p")
                                .option("compaction.min.file-num", "2"));
        Sql stream = streaming("execution.checkpointing.interval", "100 ms");
        stream.execute(
                "CREATE TABLE nothing (k INT) WITH ('connector' = 'datagen', 'rows-per-second' = '1')");
        stream.execute("INSERT INTO lake.shop.%s SELECT k, 3 FROM nothing WHERE k * 0.0 = 1", name);
        FileStoreTable before = stack.warehouse().table(name);
        stack.warehouse().alter(name, SchemaChange.addColumn("added", DataTypes.INT()));
        for (int k = 0; k < 3; k++) {
            PaimonRows.write(stack.warehouse().table(name), List.of(Row.of(k, 1, 7)));
        }
        for (int k = 0; k < 3; k++) {
            PaimonRows.write(before, List.of(Row.of(k, 2)));
        }

        // The compactor has passed the earlier files once it has merged the later ones.
        await().until(
                        () ->
                                PaimonRows.files(before).stream()
                                                .filter(file -> file.schemaId() == 0)
                                                .count()
                                        < 3);
        assertSelects("added", name, "WHERE p = 1", rows(0, 3, k -> Row.of(7)));
    }

    @Test
    void aStreamLeavesSmallFilesWhoseVectorsAreOff() throws Exception {
        String name =
                paimon(
                        TableShape.of("k INT, p INT")
                                .partitionedBy("p")
                                .option(VECTORS, "true")
                                .option("compaction.min.file-num", "2"),
                        List.of(Row.of(1, 1), Row.of(2, 1), Row.of(3, 2)),
                        List.of(Row.of(4, 1), Row.of(5, 2)));
        PaimonRows.deleteFirstRow(stack.warehouse().table(name), "p", "1");
        set(name, VECTORS, "false");
        List<Row> before = List.of(Row.of(2, 1), Row.of(3, 2), Row.of(4, 1), Row.of(5, 2));

        Sql stream = streaming("execution.checkpointing.interval", "100 ms");
        stream.execute(
                "CREATE TABLE nothing (k INT) WITH ('connector' = 'datagen', 'rows-per-second' = '1')");
        stream.execute("INSERT INTO lake.shop.%s SELECT k, 3 FROM nothing WHERE k * 0.0 = 1", name);
        await().until(() -> PaimonRows.files(stack.warehouse().table(name)).size() < 4);

        assertSelects("*", name, "", before);
        assertRefused(() -> sink(name, List.of(Row.of(6, 1))), name, "INSERT OVERWRITE");
        sql.run("INSERT OVERWRITE lake.shop.%s SELECT * FROM lake.shop.%1$s", name);
        assertSameRows(stored(name), before);
        sink(name, List.of(Row.of(6, 1)));
    }
}
