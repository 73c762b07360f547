package io.lakeseam.e2e.oneword;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.SqlJob;
import io.lakeseam.e2e.support.StackTest;
import java.util.List;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.Test;

/** Reads of a Paimon table's changes are handed over, and give the rows that changed. */
class PaimonChangesTest extends StackTest {
    private static TableShape keyed() {
        return TableShape.of("k INT NOT NULL, v INT").key("k").buckets(1);
    }

    private List<Row> diff(String columns, String table, long start) throws Exception {
        long end =
                stack.warehouse()
                        .table(table.replaceFirst("\\$.*", ""))
                        .snapshotManager()
                        .latestSnapshotId();
        List<Row> rows =
                sql.rows(
                        "SELECT "
                                + columns
                                + " FROM lake.shop.`"
                                + table
                                + "`"
                                + hint(
                                        "incremental-between",
                                        start + "," + end,
                                        "incremental-between-scan-mode",
                                        "diff"));
        // Paimon's batch read shows the kind that a row was written with.
        rows.forEach(row -> row.setKind(RowKind.INSERT));
        return rows;
    }

    @Test
    void aStreamOfPostponedBucketsUnderAFilterOnTheKey() throws Exception {
        String name =
                paimon(TableShape.of("k INT NOT NULL, v INT").key("k").option("bucket", "-2"));
        streaming().run("INSERT INTO lake.shop.%s VALUES (4, 40), (5, 50), (6, 60)", name);
        new SqlJob(stack, streaming(), "SELECT v FROM lake.shop." + name + " WHERE k = 5")
                .awaitRows(List.of(Row.of(50)));
        new SqlJob(
                        stack,
                        streaming(),
                        "SELECT v FROM lake.shop.`" + name + "$audit_log` WHERE k IN (4, 5)")
                .awaitRows(List.of(Row.of(40), Row.of(50)));
    }

    @Test
    void aDiffAcrossAnOverwrite() throws Exception {
        String name =
                paimon(keyed(), List.of(Row.of(1, 1), Row.of(2, 2), Row.of(3, 3), Row.of(4, 4)));
        sql.run("INSERT OVERWRITE lake.shop.%s VALUES (3, 30), (4, 4), (5, 5)", name);
        assertSameRows(diff("v, k", name, 1), List.of(Row.of(30, 3), Row.of(5, 5)));
        assertSameRows(
                diff("k, rowkind", name + "$audit_log", 1),
                List.of(Row.of(1, "-D"), Row.of(2, "-D"), Row.of(3, "+I"), Row.of(5, "+I")));

        stack.warehouse().table(name).createTag("a", 1);
        stack.warehouse().table(name).createTag("b", 2);
        String tags = hint("incremental-between", "a,b");
        assertSameRows(
                sql.rows("SELECT COUNT(*) FROM lake.shop." + name + tags), List.of(Row.of(2L)));
        assertSameRows(
                sql.rows(
                        "SELECT rowkind FROM lake.shop.`"
                                + name
                                + "$audit_log`"
                                + tags
                                + " WHERE v = 3"),
                List.of());
    }

    @Test
    void aDiffGivesMergedRows() throws Exception {
        String sums =
                paimon(
                        keyed().options(
                                        map(
                                                "merge-engine",
                                                "aggregation",
                                                "fields.v.aggregate-function",
                                                "sum")),
                        List.of(Row.of(1, 10), Row.of(2, 2)),
                        List.of(Row.of(1, 5)));
        assertSameRows(diff("*", sums, 1), List.of(Row.of(1, 15)));

        String newest =
                paimon(
                        keyed().option("sequence.field", "v"),
                        List.of(Row.of(1, 10), Row.of(2, 2)),
                        List.of(Row.of(1, 5), Row.of(2, 3)));
        assertSameRows(diff("*", newest, 1), List.of(Row.of(2, 3)));
    }

    @Test
    void aDiffDoesNotMissWhatADeletionVectorRemoved() throws Exception {
        String name = paimon(keyed().option("deletion-vectors.enabled", "true"));
        sql.run("INSERT INTO lake.shop.%s VALUES (1, 1), (2, 2), (3, 3)", name);
        long start = stack.warehouse().table(name).snapshotManager().latestSnapshotId();
        sql.run("DELETE FROM lake.shop.%s WHERE k = 1", name);
        sql.run("UPDATE lake.shop.%s SET v = 20 WHERE k = 2", name);
        assertSameRows(diff("*", name, start), List.of(Row.of(2, 20)));
        assertSameRows(
                diff("k, rowkind = '-D'", name + "$audit_log", start),
                List.of(Row.of(1, true), Row.of(2, false)));
    }
}
