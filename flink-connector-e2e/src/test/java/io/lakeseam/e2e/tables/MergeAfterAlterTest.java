package io.lakeseam.e2e.tables;

import static io.lakeseam.e2e.tables.CastsTest.HANDED_OVER;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.Rows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.paimon.repair.UnrepairedWrites;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Merge functions over nested values: after an ALTER of their type, and at a count-limit. */
class MergeAfterAlterTest extends StackTest {

    private void assertEveryRead(String columns, String name, Row... rows) throws Exception {
        assertSelects(columns, name, "", List.of(rows));
        assertSameRows(
                sql.rows("SELECT " + columns + " FROM lake.shop." + name + HANDED_OVER),
                List.of(rows));
    }

    /** Writes the key 9, which has only NULLs, and compacts. */
    private void compact(String name, String by) throws Exception {
        sql.tables().getConfig().set("table.dml-sync", "true");
        if (by.equals("database")) {
            sql.run("INSERT INTO lake.shop.%s (k) VALUES (9)", name);
            sql.rows(
                    "CALL lake.sys.compact_database(including_databases => 'shop', mode => 'combined', including_tables => 'shop.%s')",
                    name);
        } else if (by.equals("procedure")) {
            sql.run("INSERT INTO lake.shop.%s (k) VALUES (9)", name);
            sql.rows("CALL lake.sys.compact(`table` => 'shop.%s')", name);
        } else {
            // Paimon 2.0 refuses periodic full compactions beside lookups.
            boolean looksUp = stack.warehouse().table(name).coreOptions().needLookup();
            sql.run(
                    "INSERT INTO lake.shop.%s%s (k) VALUES (9)",
                    name,
                    hint(
                            by.equals("theirs") ? "sink.operator-uid.suffix" : "sink.engine",
                            by,
                            looksUp
                                    ? "num-sorted-run.compaction-trigger"
                                    : "full-compaction.delta-commits",
                            "1"));
        }
    }

    private String collecting(String producer) throws Exception {
        // Level 0 keeps both files, so that a lookup compaction merges them too.
        String name =
                paimon(
                        TableShape.of("k INT NOT NULL, a ARRAY<INT>")
                                .key("k")
                                .buckets(1)
                                .options(
                                        map(
                                                "merge-engine",
                                                "aggregation",
                                                "fields.a.aggregate-function",
                                                "collect",
                                                "changelog-producer",
                                                producer,
                                                "write-only",
                                                "true")),
                        List.of(Row.of(1, new Integer[] {1, 2}), Row.of(10, null)),
                        List.of(Row.of(1, new Integer[] {3})));
        sql.execute("ALTER TABLE lake.shop.%s MODIFY a ARRAY<BIGINT>", name);
        sql.execute("ALTER TABLE lake.shop.%s RESET ('write-only')", name);
        return name;
    }

    @Test
    void everyReadCollects() throws Exception {
        String name = collecting("none");

        assertEveryRead("*", name, Row.of(1, new Long[] {1L, 2L, 3L}), Row.of(10, null));
        assertSameRows(
                sql.rows("SELECT a FROM lake.shop.`%s$audit_log` WHERE k = 1", name),
                List.of(Row.of((Object) new Long[] {1L, 2L, 3L})));
    }

    @ParameterizedTest
    @ValueSource(strings = {"AUTO", "FULL"})
    void aLookupJoinCasts(String cache) throws Exception {
        String name =
                paimon(
                        TableShape.of("k INT NOT NULL, t TIMESTAMP(3)")
                                .key("k")
                                .buckets(1)
                                .option("lookup.cache", cache),
                        List.of(Row.of(1, LocalDateTime.parse("1965-03-04T10:00"))));
        sql.execute("ALTER TABLE lake.shop.%s MODIFY t DATE", name);

        assertSameRows(
                sql.rows(
                        "SELECT d.t FROM (SELECT k, PROCTIME() AS now FROM lake.shop.%s) p JOIN lake.shop.%1$s FOR SYSTEM_TIME AS OF p.now AS d ON p.k = d.k",
                        name),
                List.of(Row.of(LocalDate.parse("1965-03-04"))));
    }

    @ParameterizedTest
    @CsvSource({
        "columnar, none",
        "columnar, lookup",
        "sdk, full-compaction",
        "theirs, none",
        "theirs, lookup",
        "procedure, none",
        "database, none"
    })
    void everyCompactionCollects(String by, String producer) throws Exception {
        String name = collecting(producer);
        compact(name, by);

        List<Row> rows =
                List.of(Row.of(1, new Long[] {1L, 2L, 3L}), Row.of(9, null), Row.of(10, null));
        assertThat(PaimonRows.files(stack.warehouse().table(name))).hasSize(1);
        assertSameRows(stored(name), rows);
        if (!producer.equals("none")) {
            assertSameRows(Rows.apply(PaimonRows.changelog(stack.warehouse().table(name))), rows);
        }
    }

    @Test
    void aProcedureThatCannotBeRepairedIsRefusedWhileOldFilesExist() throws Exception {
        String name = collecting("none");
        assertRefused(
                () -> UnrepairedWrites.check("compact", stack.warehouse().table(name), map()),
                name,
                "'a' as ARRAY<INT>",
                "INSERT OVERWRITE");

        sql.run("INSERT OVERWRITE lake.shop.%s SELECT * FROM lake.shop.%1$s", name);
        UnrepairedWrites.check("compact", stack.warehouse().table(name), map());
        assertSameRows(stored(name), List.of(Row.of(1, new Long[] {1L, 2L, 3L}), Row.of(10, null)));
    }

    @Test
    void anUpdateCompactsFilesOfTheOldType() throws Exception {
        String name =
                paimon(
                        TableShape.of("k INT NOT NULL, t TIMESTAMP(3), v INT").key("k").buckets(1),
                        List.of(
                                Row.of(1, LocalDateTime.parse("1965-03-04T10:00"), 0),
                                Row.of(2, null, 0)));
        sql.execute("ALTER TABLE lake.shop.%s MODIFY t DATE", name);
        sql.execute("ALTER TABLE lake.shop.%s SET ('full-compaction.delta-commits' = '1')", name);
        sql.run("UPDATE lake.shop.%s SET v = 1 WHERE k = 2", name);

        assertThat(PaimonRows.files(stack.warehouse().table(name))).hasSize(1);
        assertSameRows(
                stored(name),
                List.of(Row.of(1, LocalDate.parse("1965-03-04"), 0), Row.of(2, null, 1)));
    }

    @Test
    void theRowsOfOneArrayStayApart() throws Exception {
        String name =
                paimon(
                        TableShape.of("a ARRAY<ROW<x INT>>"),
                        List.of(Row.of((Object) new Row[] {Row.of(1), Row.of(2)})));
        sql.execute("ALTER TABLE lake.shop.%s MODIFY a ARRAY<ROW<x BIGINT, y INT>>", name);

        assertEveryRead("a[1], a[2]", name, Row.of(Row.of(1L, null), Row.of(2L, null)));
    }

    @Test
    void aRowWhoseFieldsWereAllReplacedIsARowOfNulls() throws Exception {
        String name =
                paimon(
                        TableShape.of("k INT, r ROW<x INT>"),
                        List.of(Row.of(1, Row.of(5)), Row.of(2, null)));
        sql.execute("ALTER TABLE lake.shop.%s MODIFY r ROW<x INT, y INT>", name);
        sql.execute("ALTER TABLE lake.shop.%s MODIFY r ROW<y INT>", name);

        assertEveryRead("*", name, Row.of(1, new Row(1)), Row.of(2, null));
    }

    private static Row order(int k, int... idsAndAmounts) {
        return Row.of(
                k,
                IntStream.range(0, idsAndAmounts.length / 2)
                        .mapToObj(i -> Row.of(idsAndAmounts[2 * i], idsAndAmounts[2 * i + 1]))
                        .toArray(Row[]::new));
    }

    private static TableShape limited() {
        return TableShape.of("k INT NOT NULL, a ARRAY<ROW<id INT, amount INT>>")
                .key("k")
                .buckets(1)
                .options(
                        map(
                                "merge-engine",
                                "aggregation",
                                "fields.a.aggregate-function",
                                "nested_update",
                                "fields.a.nested-key",
                                "id",
                                "fields.a.count-limit",
                                "2"));
    }

    private static List<Row> elements(List<Row> orders) {
        return elements(orders, 1);
    }

    private static List<Row> elements(List<Row> orders, int key) {
        return orders.stream()
                .filter(row -> row.getField(0).equals(key))
                .flatMap(row -> Stream.of(row.<Row[]>getFieldAs(1)))
                .collect(toList());
    }

    @ParameterizedTest
    @ValueSource(strings = {"columnar", "sdk", "theirs", "procedure"})
    void aFullNestedTableTakesUpdatesAndNoNewKeys(String by) throws Exception {
        String name =
                paimon(
                        limited(),
                        List.of(order(1, 1, 10, 2, 20), order(10, 1, 1)),
                        List.of(order(1, 3, 30, 1, 11)));
        List<Row> expected = List.of(Row.of(1, 11), Row.of(2, 20));

        String read =
                by.equals("theirs")
                        ? HANDED_OVER
                        : hint("scan.engine", by.replace("procedure", "auto"));
        assertSameRows(elements(sql.rows("SELECT * FROM lake.shop." + name + read)), expected);
        compact(name, by);
        assertSameRows(elements(stored(name)), expected);
    }

    @Test
    void anUpdateAfterNewKeysInOneCommitIsKept() throws Exception {
        String name = paimon(limited(), List.of(order(1, 1, 10, 2, 20)));
        List<Row> rows =
                List.of(
                        order(1, 3, 30),
                        order(1, 4, 40),
                        order(1, 5, 50),
                        order(1, 1, 11),
                        order(2, 7, 0),
                        order(2, 8, 0),
                        order(2, 9, 0));

        assertRefused(
                () -> sink(name, rows, "sink.engine", "sdk"), name, "count-limit", "columnar");
        sink(name, rows);

        assertSameRows(
                elements(sql.rows("SELECT * FROM lake.shop." + name)),
                List.of(Row.of(1, 11), Row.of(2, 20)));
        assertSameRows(elements(stored(name), 2), List.of(Row.of(7, 0), Row.of(8, 0)));
    }

    @Test
    void aCompactionOfTheNewerFilesKeepsAnUpdate() throws Exception {
        List<Row> large =
                IntStream.range(1, 5000)
                        .mapToObj(k -> order(k, 1, 10, 2, k == 1 ? 20 : k * k))
                        .collect(toList());
        String name = paimon(limited().option("num-sorted-run.compaction-trigger", "3"), large);
        PaimonRows.compact(stack.warehouse().table(name), true);
        sink(name, List.of(order(1, 3, 30, 4, 40)));
        sink(name, List.of(order(1, 1, 11)));

        assertThat(PaimonRows.files(stack.warehouse().table(name))).hasSizeLessThan(3);
        assertSameRows(
                elements(sql.rows("SELECT * FROM lake.shop." + name)),
                List.of(Row.of(1, 11), Row.of(2, 20)));
    }
}
