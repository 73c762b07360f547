package io.lakeseam.e2e.tables;

import static io.lakeseam.e2e.tables.CastsTest.HANDED_OVER;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.compat.Line;
import java.time.LocalDateTime;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.function.ThrowingRunnable;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.utils.UserDefinedSeqComparator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The faults of Paimon's reader and of ORC reach neither Lakeseam's work nor what it hands over.
 */
class ReaderFaultsTest extends StackTest {
    private static final LocalDateTime LAST_SECOND =
            LocalDateTime.parse("1969-12-31T23:59:59.500001");
    private static final String THEIR_SINK = hint("sink.operator-uid.suffix", "theirs");

    @AfterEach
    void forgetComparators() throws Exception {
        PaimonRows.forgetComparators();
    }

    private static List<Row> rows(int count, IntFunction<Row> row) {
        return IntStream.range(0, count).mapToObj(row).collect(toList());
    }

    private List<Row> handedOver(String columns, String name, String clause) throws Exception {
        return sql.rows(
                "SELECT " + columns + " FROM lake.shop." + name + HANDED_OVER + " " + clause);
    }

    @Test
    void aFilterOnADottedName() throws Exception {
        String name = paimon(TableShape.of("`a.b` INT"), rows(3, Row::of));

        assertSameRows(handedOver("*", name, "WHERE `a.b` = 1"), List.of(Row.of(1)));
    }

    @Test
    void aFilterOnABucketKeyOfAWiderType() throws Exception {
        String name = paimon(TableShape.of("k INT").buckets(16, "k"), rows(100, k -> Row.of(-k)));
        sql.execute("ALTER TABLE lake.shop.%s MODIFY k BIGINT", name);

        assertSameRows(
                handedOver("*", name, "WHERE k IN (-1, -2, -3)"), rows(3, k -> Row.of(-1L - k)));
    }

    @Test
    void stringsInVersion2Pages() throws Exception {
        String name =
                paimon(
                        TableShape.of("k INT NOT NULL, s STRING")
                                .key("k")
                                .buckets(1)
                                .option("read.batch-size", "50"));
        List<Row> rows = rows(300, k -> Row.of(k, "a shared prefix " + k));
        PaimonRows.write(
                stack.warehouse()
                        .table(name)
                        .copy(
                                map(
                                        "parquet.writer.version",
                                        "v2",
                                        "parquet.enable.dictionary",
                                        "false")),
                rows);

        assertSameRows(handedOver("*", name, ""), rows);
        sink(name, rows.subList(0, 1), "full-compaction.delta-commits", "1");
        assertSameRows(stored(name), rows);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void switchedDeletionVectors(boolean on) throws Exception {
        String vectors = "deletion-vectors.enabled";
        List<Row> rows = rows(1000, k -> Row.of(k, "text " + k * k * 31));
        String name =
                paimon(
                        TableShape.of("k INT NOT NULL, s STRING")
                                .key("k")
                                .buckets(1)
                                .option(vectors, "" + !on),
                        rows);
        PaimonRows.compact(stack.warehouse().table(name), true);
        PaimonRows.write(
                stack.warehouse()
                        .table(name)
                        .copy(on ? map("compaction.force-up-level-0", "true") : map()),
                List.of(Row.ofKind(RowKind.DELETE, 0, ""), Row.of(1, "new")));
        rows.set(1, Row.of(1, "new"));
        stack.warehouse().alter(name, SchemaChange.setOption(vectors, "" + on));
        sql.tables().getConfig().set("table.dml-sync", "true");

        String remedy = vectors + "=" + !on;
        assertRefused(() -> handedOver("*", name, ""), name, remedy);
        assertRefused(() -> sql.rows("SELECT * FROM lake.shop.`%s$audit_log`", name), name, remedy);
        assertRefused(
                () -> sql.run("UPDATE lake.shop.%s SET s = 'x' WHERE k = 2", name), name, remedy);
        assertRefused(
                () -> sql.rows("CALL lake.sys.compact(`table` => 'shop.%s')", name), name, remedy);

        sql.rows(
                "CALL lake.sys.compact(`table` => 'shop.%s', compact_strategy => 'full', options => '%s')",
                name, remedy);
        assertSameRows(handedOver("*", name, ""), rows.subList(1, 1000));
    }

    private String sequenced(String order) throws Exception {
        return paimon(
                TableShape.of("k INT NOT NULL, n BIGINT")
                        .key("k")
                        .buckets(1)
                        .options(map("sequence.field", "n", "sequence.field.sort-order", order)),
                List.of(Row.of(1, 1L)),
                List.of(Row.of(1, 2L)));
    }

    @Test
    void oppositeSequenceOrdersInOneProcess() throws Exception {
        String rising = sequenced("ascending");
        String falling = sequenced("descending");

        assertSameRows(handedOver("*", rising, ""), List.of(Row.of(1, 2L)));
        assertSameRows(handedOver("*", falling, ""), List.of(Row.of(1, 1L)));
        assertSameRows(handedOver("k", falling, ""), List.of(Row.of(1)));
    }

    @ParameterizedTest
    @ValueSource(strings = {"columnar", "sdk"})
    void aDescendingComparatorThatAnotherJobLeftBehind(String engine) throws Exception {
        String name =
                paimon(
                        TableShape.of("k BIGINT NOT NULL, v INT").key("k").buckets(1),
                        rows(9, k -> Row.of((long) k, 0)),
                        rows(5, k -> Row.of(k + 3L, 1)));
        List<Row> expected = rows(9, k -> Row.of((long) k, k == 0 ? 2 : k >= 3 && k < 8 ? 1 : 0));
        PaimonRows.forgetComparators();
        // This is what Paimon's connector makes for SELECT n, where n is a descending sequence
        // field.
        UserDefinedSeqComparator.create(
                org.apache.paimon.types.RowType.of(DataTypes.BIGINT().notNull()),
                new int[] {0},
                false);

        assertSelects("COUNT(v), SUM(v)", name, "", List.of(Row.of(9L, 5)));
        sink(
                name,
                expected.subList(0, 1),
                "sink.engine",
                engine,
                "full-compaction.delta-commits",
                "1");
        PaimonRows.forgetComparators();
        assertThat(stored(name)).isEqualTo(expected);
    }

    @ParameterizedTest
    @ValueSource(strings = {"columnar", "sdk"})
    void aNegativeZeroKeyOfAnotherWriter(String engine) throws Exception {
        String name =
                paimon(
                        TableShape.of("k DOUBLE NOT NULL, v INT").key("k").buckets(16),
                        List.of(Row.of(-0d, 1)));
        sink(name, List.of(Row.of(1d, 1)), "sink.engine", engine);
        ThrowingRunnable<Exception> write =
                () -> sink(name, List.of(Row.of(0d, 2)), "sink.engine", engine);

        if (Line.PAIMON.startsWith("2.")) {
            // There they are two keys.
            write.run();
            assertSelects("v", name, "", List.of(Row.of(1), Row.of(1), Row.of(2)));
            return;
        }
        assertRefused(write::run, name, "-0.0", "INSERT OVERWRITE");
        sql.run(
                "INSERT OVERWRITE lake.shop.%s%s SELECT * FROM lake.shop.%1$s",
                name, hint("sink.engine", engine));
        write.run();
        assertSelects("*", name, "", List.of(Row.of(0d, 2), Row.of(1d, 1)));
    }

    @Test
    void oddKeysAreNotHandedToPaimonsSink() throws Exception {
        for (double key :
                Line.PAIMON.startsWith("2.") ? List.of(Double.NaN) : List.of(Double.NaN, -0d)) {
            String name = paimon(TableShape.of("k DOUBLE NOT NULL").key("k").buckets(16));
            String source = paimon(TableShape.of("k DOUBLE NOT NULL"), List.of(Row.of(key)));

            assertRefused(
                    () ->
                            sql.run(
                                    "INSERT INTO lake.shop.%s%s SELECT * FROM lake.shop.%s",
                                    name, THEIR_SINK, source),
                    name,
                    "is " + key);
        }
    }

    @Test
    void anOrcColumnWithABacktickIsReadAndNotWritten() throws Exception {
        List<Row> rows = List.of(Row.of(1, Row.of(2)));
        String name =
                paimon(
                        TableShape.of("`tick``tock` INT, r ROW<`x``y` INT>")
                                .option("file.format", "orc"),
                        rows);

        assertSelects("*", name, "WHERE `tick``tock` = 1", rows);
        assertSameRows(handedOver("*", name, "WHERE `tick``tock` = 1"), rows);
        assertRefused(() -> sink(name, rows), name, "backtick");
        assertRefused(
                () ->
                        sql.run(
                                "INSERT INTO lake.shop.%s%s SELECT * FROM lake.shop.%1$s",
                                name, THEIR_SINK),
                name,
                "backtick");
    }

    @Test
    void orcColumnsThatTheReaderConfusesAreRefused() throws Exception {
        String name =
                paimon(
                        TableShape.of("`a``b` INT, a INT").option("file.format", "orc"),
                        List.of(Row.of(1, 2)));

        for (String hint : List.of("", hint("scan.engine", "sdk"))) {
            assertRefused(
                    () -> sql.rows("SELECT a FROM lake.shop." + name + hint), name, "backtick");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"TIMESTAMP(6)", "ARRAY<TIMESTAMP(6)>"})
    void orcIsNotGivenTheLastSecondBefore1970(String type) throws Exception {
        String name = paimon(TableShape.of("t " + type).option("file.format", "orc"));
        Function<LocalDateTime, Row> row =
                time -> Row.of(type.startsWith("ARRAY") ? new LocalDateTime[] {time} : time);
        String source = paimon(TableShape.of("t " + type), List.of(row.apply(LAST_SECOND)));

        for (String hint : List.of("", THEIR_SINK)) {
            assertRefused(
                    () ->
                            sql.run(
                                    "INSERT INTO lake.shop.%s%s SELECT * FROM lake.shop.%s",
                                    name, hint, source),
                    name,
                    "'t'",
                    "1970");
        }
        List<Row> neighbours =
                Stream.of(
                                LAST_SECOND.minusSeconds(1),
                                LAST_SECOND.plusSeconds(1),
                                LAST_SECOND.withNano(999_000))
                        .map(row)
                        .collect(toList());
        sink(name, neighbours);
        assertSelects("*", name, "", neighbours);
    }

    @Test
    void orcIsNotGivenAStringThatItWouldCut() throws Exception {
        String name = paimon(TableShape.of("s VARCHAR(3)").option("file.format", "orc"));

        assertRefused(() -> sink(name, List.of(Row.of("abcd"))), name, "'s'", "longer");
        sink(name, List.of(Row.of("żół")));
        assertSelects("*", name, "", List.of(Row.of("żół")));
    }

    @Test
    void aCompactionDoesNotCarryThatSecondIntoOrc() throws Exception {
        List<Row> rows = List.of(Row.of(1, LAST_SECOND), Row.of(2, null));
        String name =
                paimon(TableShape.of("k INT NOT NULL, t TIMESTAMP(6)").key("k").buckets(1), rows);
        sql.execute("ALTER TABLE lake.shop.%s SET ('file.format' = 'orc')", name);

        assertRefused(
                () -> sink(name, rows.subList(1, 2), "full-compaction.delta-commits", "1"),
                name,
                "1970");
        assertSelects("*", name, "", rows);
    }
}
