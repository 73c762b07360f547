package io.lakeseam.e2e.read;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.Rows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.compat.Line;
import io.lakeseam.flink.source.LakeseamSource;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.types.Row;
import org.apache.paimon.schema.SchemaChange;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.FieldSource;

/** Which of a key's rows is kept, and which values are one key. */
class OrderAndIdentityTest extends StackTest {
    @AfterEach
    void forgetComparators() throws Exception {
        PaimonRows.forgetComparators();
    }

    private static TableShape sequenced(String order) {
        return TableShape.of("k INT NOT NULL, v INT")
                .key("k")
                .buckets(1)
                .option("sequence.field", "v")
                .option("sequence.field.sort-order", order);
    }

    @ParameterizedTest
    @CsvSource({"ascending, descending, 2", "descending, ascending, 8"})
    void aSequenceKeepsItsDirectionWhateverTheJvmDidBefore(String before, String order, int kept)
            throws Exception {
        PaimonRows.forgetComparators();
        stored(paimon(sequenced(before), List.of(Row.of(1, 1)), List.of(Row.of(1, 2))));
        List<Row> rows = List.of(Row.of(1, 5), Row.of(1, 2), Row.of(1, 8), Row.of(1, 4));

        String buffered = paimon(sequenced(order));
        sink(buffered, rows);
        assertSameRows(stored(buffered), List.of(Row.of(1, kept)));

        for (String options :
                List.of(
                        "write-only=true",
                        "full-compaction.delta-commits=1",
                        "deletion-vectors.enabled=true")) {
            String name = paimon(sequenced(order).options(map(options.split("="))));
            for (Row row : rows) {
                sink(name, List.of(row));
            }
            assertSelects("*", name, "", List.of(Row.of(1, kept)));
            assertSelects("k", name, "", List.of(Row.of(1)));
        }
    }

    @Test
    void aDescendingTableDoesNotTurnPaimonsOwnOrderAround() throws Exception {
        PaimonRows.forgetComparators();
        sink(paimon(sequenced("descending")), List.of(Row.of(1, 1), Row.of(1, 2)));
        assertSameRows(
                stored(
                        paimon(
                                sequenced("ascending"),
                                List.of(Row.of(1, 8)),
                                List.of(Row.of(1, 2)))),
                List.of(Row.of(1, 8)));
    }

    @ParameterizedTest
    @FieldSource("ENGINES")
    void nanIsRefusedInAKeyAndInASequenceField(String engine) throws Exception {
        String keyed = paimon(TableShape.of("k DOUBLE NOT NULL").key("k").buckets(1));
        assertRefused(
                () ->
                        sink(
                                keyed,
                                List.of(Row.of(3d), Row.of(Double.NaN), Row.of(1d), Row.of(2d)),
                                "sink.engine",
                                engine),
                keyed,
                "'k' is NaN");
        assertThat(stored(keyed)).isEmpty();
        String ordered =
                paimon(
                        TableShape.of("k INT NOT NULL, s FLOAT")
                                .key("k")
                                .option("sequence.field", "s"));
        assertRefused(
                () -> sink(ordered, List.of(Row.of(1, Float.NaN)), "sink.engine", engine),
                ordered,
                "'s' is NaN");
    }

    @ParameterizedTest
    @CsvSource({"columnar, 1", "sdk, 1", "columnar, 7", "columnar, -1"})
    void bothZerosAreOneKeyWherePaimonEquatesThem(String engine, int buckets) throws Exception {
        String name =
                paimon(TableShape.of("k DOUBLE NOT NULL, v DOUBLE").key("k").buckets(buckets));
        sink(name, List.of(Row.of(0d, 1d), Row.of(-0d, -0d)), "sink.engine", engine);
        assertSameRows(
                stored(name),
                Line.PAIMON.startsWith("1.")
                        ? List.of(Row.of(0d, -0d))
                        : List.of(Row.of(0d, 1d), Row.of(-0d, -0d)));
        assertSelects("*", name, "", stored(name));
    }

    @Test
    void zerosThatPaimonWroteAreMergedAsItMergesThem() throws Exception {
        String name =
                paimon(
                        TableShape.of("k FLOAT NOT NULL, v INT").key("k").buckets(1),
                        List.of(Row.of(0f, 1), Row.of(1f, 1)),
                        List.of(Row.of(-0f, 2)));
        assertThat(stored(name)).hasSize(Line.PAIMON.startsWith("1.") ? 2 : 3);
        assertSelects("*", name, "", stored(name));
    }

    @Test
    void floatJoinKeysMatchAsInFlinksHashJoin() throws Exception {
        TableShape shape = TableShape.of("k DOUBLE, v INT").buckets(8, "k");
        String left = paimon(shape);
        String right = paimon(shape);
        sink(left, List.of(Row.of(Double.NaN, 1), Row.of(0d, 2), Row.of(-0d, 3), Row.of(1d, 4)));
        // The NaN that x86 gives for 0 / 0 has its sign bit set.
        sink(
                right,
                List.of(
                        Row.of(Double.longBitsToDouble(0xFFF8L << 48), 5),
                        Row.of(0d, 6),
                        Row.of(1d, 7)),
                "sink.engine",
                "sdk");
        declareJoined(left, right, "left_v INT, right_v INT");
        List<Row> expected =
                sql.rows(
                        "SELECT /*+ SHUFFLE_HASH(b) */ a.v, b.v FROM paimon.shop.%s a JOIN paimon.shop.%s b ON a.k = b.k",
                        left, right);
        assertThat(expected).contains(Row.of(1, 5), Row.of(4, 7));
        assertSameRows(sql.rows("SELECT * FROM joined"), expected);
    }

    @Test
    void aDotInAColumnsName() throws Exception {
        String name =
                paimon(
                        TableShape.of("`a.b` INT, s STRING"),
                        List.of(Row.of(1, "x"), Row.of(2, "y"), Row.of(null, "z")));
        assertSelects("*", name, "WHERE `a.b` = 1", List.of(Row.of(1, "x")));
        assertSelects("s", name, "WHERE `a.b` IS NOT NULL AND s > 'x'", List.of(Row.of("y")));
        stack.warehouse().alter(name, SchemaChange.renameColumn("a.b", "c"));
        assertSelects("*", name, "WHERE c = 1", List.of(Row.of(1, "x")));
    }

    @Test
    void aPartitionsValueIsSpeltAsInPaimon() throws Exception {
        TableShape shape =
                TableShape.of("flag BOOLEAN, s STRING, v INT").partitionedBy("flag", "s");
        String name =
                paimon(
                        shape,
                        List.of(
                                Row.of(true, "a$b", 1),
                                Row.of(false, "a$b", 2),
                                Row.of(true, "c", 3)));
        assertSameRows(partition(name, map("flag", "YES")), List.of(Row.of(1), Row.of(3)));
        assertSameRows(partition(name, map("flag", "0", "s", "a$b")), List.of(Row.of(2)));
        assertRefused(() -> partition(name, map("flag", "maybe")), name, "'maybe'", "BOOLEAN");

        String file = newFile();
        sql.rows("CALL lake.sys.freeze('shop.%s', '%s', '', 'flag=yes')", name, file);
        assertSameRows(
                sql.rows(
                        "SELECT v FROM lake.shop."
                                + name
                                + hint("scan.context", file)
                                + " WHERE flag"),
                List.of(Row.of(1), Row.of(3)));
    }

    private List<Row> partition(String name, Map<String, String> values) throws Exception {
        LakeseamSource source =
                LakeseamSource.builder()
                        .table("shop." + name)
                        .warehouse(stack.warehouse().path())
                        .partition(values)
                        .columns("v")
                        .build();
        return stack
                .flink()
                .environment(Map.of())
                .fromSource(source, WatermarkStrategy.noWatermarks(), name)
                .executeAndCollect(10)
                .stream()
                .map(new Rows(source.rowType())::plain)
                .collect(toList());
    }
}
