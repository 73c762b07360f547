package io.lakeseam.e2e.oneword;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.compat.Line;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import org.apache.flink.types.Row;
import org.apache.paimon.schema.SchemaChange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * UPDATE, DELETE and overwrites leave the rows that SQL says, or are refused and change nothing.
 */
class ChangedRowsTest extends StackTest {
    private static final String KEYED =
            "k INT, v INT, s INT, note STRING, PRIMARY KEY (k) NOT ENFORCED";
    private static final String CROSS = "k INT, p STRING, PRIMARY KEY (k) NOT ENFORCED";
    private static final String NAMED_NULL = "__DEFAULT_PARTITION__";

    private String table;

    private void create(String columns, String partition, String... options) {
        table = "lake.shop." + newName();
        sql.execute(
                "CREATE TABLE %s (%s) %s WITH (%s)",
                table,
                columns,
                partition.isEmpty() ? "" : "PARTITIONED BY (" + partition + ")",
                Sql.with(map(options)));
    }

    private void run(String... statements) throws Exception {
        for (String statement : statements) {
            sql.run(statement.replace("@", table));
        }
    }

    private void compact() throws Exception {
        sql.tables().getConfig().set("table.dml-sync", "true");
        run("CALL lake.sys.compact(`table` => '" + table.substring("lake.".length()) + "')");
    }

    private void assertHas(Row... rows) throws Exception {
        assertSameRows(sql.rows("SELECT * FROM " + table), List.of(rows));
    }

    private void assertChangesNothing(String statement, String... words) throws Exception {
        List<Row> before = sql.rows("SELECT * FROM " + table);
        assertRefused(() -> run(statement), words);
        assertHas(before.toArray(new Row[0]));
    }

    @Test
    void anUpdateLeavesTheSumsOfASequenceGroup() throws Exception {
        create(
                KEYED,
                "",
                "bucket",
                "1",
                "merge-engine",
                "partial-update",
                "fields.s.sequence-group",
                "v",
                "fields.v.aggregate-function",
                "sum");
        run("INSERT INTO @ VALUES (1, 10, 1, 'a'), (1, 5, 2, 'b')", "UPDATE @ SET note = 'z'");
        assertHas(Row.of(1, 15, 2, "z"));
        assertChangesNothing("UPDATE @ SET v = 3", "'v'", "partial-update");
        assertChangesNothing("UPDATE @ SET s = 1", "'s'");
        run("UPDATE @ SET s = s + 1");
        assertHas(Row.of(1, 15, 3, "z"));
    }

    @Test
    void aPartialUpdateTakesANullOnlyWhereItHasOne() throws Exception {
        create(KEYED, "", "bucket", "1", "merge-engine", "partial-update");
        run(
                "INSERT INTO @ (k, v) VALUES (1, 10), (2, CAST(NULL AS INT))",
                "UPDATE @ SET v = v + 1");
        assertHas(Row.of(1, 11, null, null), Row.of(2, null, null, null));
        assertChangesNothing("UPDATE @ SET v = NULLIF(v, 11)", "'v'", "partial-update");
    }

    @ParameterizedTest
    @CsvSource({"ascending, 6, 4", "descending, 4, 6"})
    void aSequenceFieldOnlyMovesOn(String order, int later, int earlier) throws Exception {
        create(KEYED, "", "bucket", "1", "sequence.field", "s", "sequence.field.sort-order", order);
        run("INSERT INTO @ VALUES (1, 10, 5, 'a')");
        assertChangesNothing("UPDATE @ SET v = 0, s = " + earlier, "sequence.field");
        run("UPDATE @ SET v = 0, s = " + later);
        assertHas(Row.of(1, 0, later, "a"));
    }

    @Test
    void theCompactionOfPostponedBucketsUndoesNothing() throws Exception {
        create(
                "k INT, p STRING, op STRING, PRIMARY KEY (k, p) NOT ENFORCED",
                "p",
                "bucket",
                "-2",
                "rowkind.field",
                "op",
                "postpone.batch-write-fixed-bucket",
                "false");
        assertChangesNothing("INSERT INTO @ VALUES (1, '', '+I')", "never show");
        run("INSERT INTO @ VALUES (1, 'a', '+I'), (2, 'a', '+I')");
        compact();
        assertChangesNothing("UPDATE @ SET op = '-D'", "rowkind.field");
        run("DELETE FROM @ WHERE k = 1");
        compact();
        assertHas(Row.of(2, "a", "+I"));
    }

    @Test
    void aRowKindFieldDoesNotUndoADelete() throws Exception {
        create(KEYED, "", "bucket", "1", "rowkind.field", "note");
        run("INSERT INTO @ VALUES (1, 1, 1, '+I'), (2, 2, 2, '+I')", "DELETE FROM @ WHERE k = 1");
        assertHas(Row.of(2, 2, 2, "+I"));
    }

    @Test
    void aDeleteIsIgnoredOnlyWhereTheTableAsksForThat() throws Exception {
        create(KEYED, "", "bucket", "1", "ignore-delete", "true");
        run("INSERT INTO @ VALUES (1, 1, 1, 'a')");
        run("DELETE FROM @ WHERE k = 1");
        assertHas(Row.of(1, 1, 1, "a"));
        run("DELETE FROM @");
        assertHas();

        create(
                KEYED,
                "",
                "bucket",
                "1",
                "merge-engine",
                "partial-update",
                "fields.s.sequence-group",
                "v",
                "partial-update.remove-record-on-sequence-group",
                "s");
        run("INSERT INTO @ (k, s) VALUES (1, 1), (2, CAST(NULL AS INT))");
        assertChangesNothing("DELETE FROM @ WHERE k = 2", "would keep");
        run("DELETE FROM @ WHERE k = 1");
        assertHas(Row.of(2, null, null, null));
    }

    @Test
    void aDeletedSumDoesNotComeBackWithItsKey() throws Exception {
        create(
                "k INT, v INT, PRIMARY KEY (k) NOT ENFORCED",
                "",
                "bucket",
                "1",
                "merge-engine",
                "aggregation",
                "fields.v.aggregate-function",
                "sum",
                "aggregation.remove-record-on-delete",
                "true",
                "num-sorted-run.compaction-trigger",
                "2");
        PaimonRows.write(
                stack.warehouse().table(table.substring("lake.shop.".length())),
                IntStream.range(0, 20_000)
                        .mapToObj(k -> Row.of(k, k * 7919 + 100))
                        .collect(toList()));
        // Only a base that has left level 0 stays out of the next compactions.
        compact();
        run("DELETE FROM @ WHERE k = 0", "INSERT INTO @ VALUES (0, 5)");
        assertSameRows(sql.rows("SELECT v FROM " + table + " WHERE k = 0"), List.of(Row.of(5)));

        run(
                "ALTER TABLE @ SET ('sink.engine' = 'official')",
                "DELETE FROM @ WHERE k = 1",
                "INSERT INTO @ VALUES (1, 5)",
                "ALTER TABLE @ RESET ('sink.engine')");
        assertThat(sql.rows("SELECT v FROM " + table + " WHERE k = 1"))
                .as("what Paimon's sink alone leaves")
                .containsExactly(Row.of(Line.PAIMON.startsWith("1.") ? 8019 + 5 : 2 * 8019 + 5));

        run("ALTER TABLE @ SET ('write-only' = 'true')");
        assertRefused(() -> run("DELETE FROM @ WHERE k = 0"), "write-only");
    }

    @Test
    void anUpdateWritesNoDefault() throws Exception {
        create(KEYED, "", "bucket", "1");
        run("INSERT INTO @ (k, v) VALUES (1, 1)");
        for (String column : List.of("v", "s")) {
            stack.warehouse()
                    .alter(
                            table.substring("lake.shop.".length()),
                            SchemaChange.updateColumnDefaultValue(new String[] {column}, "7"));
        }
        run("UPDATE @ SET v = NULLIF(v, 1)");
        assertHas(Row.of(1, null, null, null));
    }

    @Test
    void rowsThatWaitForACompactionAreNotWrittenOver() throws Exception {
        create(
                "k INT, p STRING, v INT, PRIMARY KEY (k, p) NOT ENFORCED",
                "p",
                "bucket",
                "1",
                "deletion-vectors.enabled",
                "true",
                "write-only",
                "true");
        run("INSERT INTO @ VALUES (1, 'a', 1), (1, 'b', 1)");
        compact();
        run("INSERT INTO @ VALUES (1, 'a', 10)");
        assertChangesNothing("UPDATE @ SET v = v + 1", "sys.compact");
        assertChangesNothing("DELETE FROM @ WHERE v = 10", "sys.compact");
        run("UPDATE @ SET v = v + 1 WHERE p = 'b'");
        compact();
        assertHas(Row.of(1, "a", 10), Row.of(1, "b", 2));
    }

    @Test
    void theRowsOfAnOldSnapshotAreNotWrittenBack() throws Exception {
        create(KEYED, "", "bucket", "1");
        run(
                "INSERT INTO @ VALUES (1, 1, 1, 'a')",
                "INSERT INTO @ VALUES (1, 2, 2, 'b')",
                "ALTER TABLE @ SET ('scan.snapshot-id' = '1')");
        assertRefused(() -> run("UPDATE @ SET s = 0"), "scan.snapshot-id");
        run("ALTER TABLE @ RESET ('scan.snapshot-id')");
        assertHas(Row.of(1, 2, 2, "b"));
    }

    @Test
    void theNameOfTheNullPartitionIsOnlyAValue() throws Exception {
        create(CROSS, "p", "dynamic-partition-overwrite", "false");
        run(
                "INSERT INTO @ VALUES (1, CAST(NULL AS STRING)), (2, '"
                        + NAMED_NULL
                        + "'), (3, ''), (4, ' ')");
        assertChangesNothing("ALTER TABLE @ DROP PARTITION (p = '" + NAMED_NULL + "')", "IS NULL");
        assertChangesNothing(
                "INSERT OVERWRITE @ PARTITION (p = '"
                        + NAMED_NULL
                        + "') SELECT k FROM @ WHERE k > 9",
                NAMED_NULL);
        run("DELETE FROM @ WHERE p = '" + NAMED_NULL + "'", "DELETE FROM @ WHERE p = ''");
        assertHas(Row.of(1, null), Row.of(4, " "));
        run(
                "DELETE FROM @ WHERE p = ' '",
                "ALTER TABLE @ DROP PARTITION (p = '" + NAMED_NULL + "')");
        assertHas();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "DATE | DATE '1969-12-31' | DATE '1970-01-02'",
                "TIMESTAMP(3) | TIMESTAMP '2026-01-31 10:00:00.000' | TIMESTAMP '2026-01-31 10:00:00.001'",
                "TIMESTAMP_LTZ(3) | TO_TIMESTAMP_LTZ(0, 3) | TO_TIMESTAMP_LTZ(19800000, 3)",
                "DECIMAL(5, 2) | 1.50 | 1.51"
            })
    void aDeleteFindsAPartitionOfAnyType(String type, String value, String other) throws Exception {
        sql.tables().getConfig().set("table.local-time-zone", "Asia/Kolkata");
        create("k INT, p " + type + ", PRIMARY KEY (k, p) NOT ENFORCED", "p", "bucket", "1");
        run(
                "INSERT INTO @ VALUES (1, " + value + "), (2, " + other + ")",
                "DELETE FROM @ WHERE p = " + value);
        assertSameRows(sql.rows("SELECT k FROM " + table), List.of(Row.of(2)));
    }

    @Test
    void aKeyLeavesAPartitionThatIsNotCompactedYet() throws Exception {
        create(CROSS, "p", "deletion-vectors.enabled", "true", "write-only", "true");
        run("INSERT INTO @ VALUES (1, 'a')", "INSERT INTO @ VALUES (1, 'b')");
        PaimonRows.compact(stack.warehouse().table(table.substring("lake.shop.".length())), true);
        assertHas(Row.of(1, "b"));
    }

    @Test
    void aKeyLeavesItsPartitionUnderARowKindField() throws Exception {
        create("op STRING, " + CROSS, "p", "rowkind.field", "op");
        run(
                "INSERT INTO @ VALUES ('+I', 1, 'a'), ('+I', 2, 'a')",
                "INSERT INTO @ VALUES ('+U', 1, 'b'), ('-D', 2, 'a')");
        assertHas(Row.of("+U", 1, "b"));
    }

    @Test
    void aKeyThatCannotLeaveItsPartitionIsRefused() throws Exception {
        create(CROSS, "p", "ignore-delete", "true");
        assertChangesNothing("INSERT INTO @ VALUES (1, 'a')", "ignore-delete", "twice");

        create(CROSS, "p", "merge-engine", "partial-update");
        run("INSERT INTO @ VALUES (1, 'a')");
        assertChangesNothing("UPDATE @ SET p = 'b'", "another partition");
    }

    @Test
    void anOverwriteDoesNotEmptyThePartitionThatAKeyLeaves() throws Exception {
        create(CROSS, "p");
        run("INSERT INTO @ VALUES (1, 'a'), (2, 'a'), (3, 'b')");
        assertChangesNothing("INSERT OVERWRITE @ VALUES (1, 'b')", "another partition");
        run("INSERT OVERWRITE @ VALUES (4, 'b')");
        assertHas(Row.of(1, "a"), Row.of(2, "a"), Row.of(4, "b"));
    }

    @ParameterizedTest
    @CsvSource({
        "table.merge-engine, first_row",
        "table.merge-engine, versioned",
        "table.merge-engine, aggregation",
        "table.delete.behavior, ignore",
        "table.delete.behavior, disable"
    })
    void flussRefusesWhatItWasNotAskedToIgnore(String option, String value) throws Exception {
        TableShape shape = TableShape.of("k INT NOT NULL, v INT").key("k").option(option, value);
        if (value.equals("versioned")) {
            shape.option("table.merge-engine.versioned.ver-column", "v");
        }
        table = fluss(shape).put(1, 5).flush().toString();
        String cause = option.endsWith("engine") ? value.toUpperCase(Locale.ROOT) : value;
        if (value.equals("ignore")) {
            run("DELETE FROM @ WHERE k = 1", "UPDATE @ SET v = 4");
            assertHas(Row.of(1, 4));
        } else {
            assertChangesNothing("DELETE FROM @ WHERE k = 1", cause);
            assertChangesNothing("UPDATE @ SET v = 4", cause);
        }
    }
}
