package io.lakeseam.e2e.increments;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDateTime;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** DELETE with any condition, TRUNCATE and {@code sys.restore} on Fluss's key tables. */
class RepairTest extends IncrementsTest {
    private static Model filled(Model table) throws Exception {
        table.put(0, 30, i -> Row.of(i, "p" + i % 3, "v" + i)).tier();
        return table.put(25, 40, i -> Row.of(i, "p" + i % 3, null)).flush();
    }

    private Row restore(Model table, String moment, Object value) throws Exception {
        return sql.rows(
                        "CALL fresh.sys.restore(table_name => '%s', %s => '%s')",
                        table.name(), moment, value)
                .get(0);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void deletesByAnyConditionAndTruncates(boolean partitioned) throws Exception {
        TableShape shape = keyed().option("sink.ignore-delete", "true");
        Model table = filled(fluss(partitioned ? shape.partitionedBy("p") : shape));

        sql.run("DELETE FROM %s WHERE v IS NULL OR k < 5", table);
        table.forget(row -> row.getField(2) == null || (int) row.getField(0) < 5);
        assertReads(table);
        sql.run("DELETE FROM %s WHERE k IN (SELECT MAX(k) FROM %1$s)", table);
        table.forget(row -> (int) row.getField(0) == 24);
        assertReads(table);
        sql.run("TRUNCATE TABLE %s", table);
        assertThat(sql.rows("SELECT * FROM " + table.tier())).isEmpty();
    }

    @Test
    void truncatesMoreKeysThanOneRequestHolds() throws Exception {
        Model table = fluss(keyed().option("table.datalake.enabled", "false"));
        table.put(0, 70_000, i -> Row.of(i, "a", null)).live().snapshotKv();

        sql.run("TRUNCATE TABLE %s", table);
        assertThat(sql.rows("SELECT k FROM " + table)).isEmpty();
    }

    @Test
    void rowsThatOnlyTheLakeHasAreDeletedOrRefused() throws Exception {
        Model table = filled(fluss(keyed().partitionedBy("p"))).tier();
        table.live().dropPartition(Map.of("p", "p0"));

        assertRefused(
                () -> sql.run("DELETE FROM %s WHERE k < 9", table),
                "partition p0",
                "Nothing was written");
        assertRefused(
                () -> sql.run("TRUNCATE TABLE %s", table), "partition p0", "Nothing was deleted");
        table.live().recreatePartition(Map.of("p", "p0"));
        assertRefused(() -> sql.run("DELETE FROM %s WHERE k < 9", table), "next round of tiering");
        assertReads(table);
        table.put(100, 110, i -> Row.of(i, "p0", "new")).tier();
        sql.run("DELETE FROM %s WHERE k < 9", table);
        table.forget(row -> (int) row.getField(0) < 9);
        assertReads(table);
        assertReads(table.tier());
    }

    @ParameterizedTest
    @ValueSource(strings = {"as_of", "path"})
    void restoreWritesOnlyTheDifferences(String moment) throws Exception {
        Model table = filled(fluss(keyed().partitionedBy("p")));
        List<Row> good = table.rows();
        Object value = moment.equals("path") ? freeze(table) : table.mark().toEpochMilli();
        table.put(1, "p1", "bad")
                .put(26, "p2", "was null")
                .put(2, "p2", "v2")
                .delete(3, "p0", null);
        table.tier().put(50, "p0", "added").put(51, "p9", "added").put(52, "p9", "added");
        String broken = freeze(table);

        assertThat(restore(table, moment, value)).isEqualTo(Row.of(1L, 2L, 3L));
        assertReads(table, "", good);
        assertThat(
                        sql.rows(
                                "SELECT COUNT(*) FROM "
                                        + shown(table, "$changes")
                                        + hint("scan.after-context", broken)))
                .containsExactly(Row.of(6L));
        assertThat(restore(table, moment, value)).isEqualTo(Row.of(0L, 0L, 0L));
    }

    @Test
    void restoreComparesEveryKindOfValue() throws Exception {
        Model table =
                fluss(
                        TableShape.of(
                                        "k DOUBLE NOT NULL, d DECIMAL(30, 2), t TIMESTAMP(9), a ARRAY<STRING>, r ROW<x INT, s STRING>, f FLOAT")
                                .key("k")
                                .option("table.datalake.enabled", "false"));
        BigDecimal number = new BigDecimal("12345678901234567890.12");
        LocalDateTime time = LocalDateTime.parse("2026-01-31T00:00:00.000000001");
        for (double key : new double[] {0.0, -0.0, 1, 2}) {
            table.put(
                    key,
                    number,
                    time,
                    new String[] {"a long enough text", null},
                    Row.of(null, "s"),
                    Float.NaN);
        }
        List<Row> good = table.rows();
        Instant before = table.mark();
        table.put(
                -0.0,
                number,
                time.plusNanos(1),
                new String[] {"a long enough text", null},
                Row.of(null, "s"),
                Float.NaN);
        table.addColumn("added", new IntType());
        table.put(
                        1.0,
                        number,
                        time,
                        new String[] {"a long enough text", null},
                        Row.of(null, "s"),
                        Float.NaN,
                        5)
                .flush();

        assertThat(restore(table, "as_of", before)).isEqualTo(Row.of(0L, 2L, 0L));
        assertReads(
                table, "", good.stream().map(row -> Row.join(row, new Row(1))).collect(toList()));
    }

    @Test
    void aContextOfSomePartitionsRestoresOnlyThose() throws Exception {
        Model table =
                fluss(keyed().partitionedBy("p")).put(1, "a", "good").put(1, "b", "good").flush();
        String file = newFile();
        sql.rows(
                "CALL fresh.sys.freeze(table_name => '%s', path => '%s', partition_specs => 'p=a')",
                table.name(), file);
        table.put(1, "a", "bad").put(1, "b", "later").flush();

        assertThat(restore(table, "path", file)).isEqualTo(Row.of(0L, 1L, 0L));
        assertReads(table, "", List.of(Row.of(1, "a", "good"), Row.of(1, "b", "later")));
    }

    @ParameterizedTest
    @CsvSource({
        "table.merge-engine, first_row, table.merge-engine",
        "table.delete.behavior, ignore, table.delete.behavior",
        "table.delete.behavior, disable, table.delete.behavior"
    })
    void aTableThatWouldNotGiveTheResultIsRefused(String key, String value, String words)
            throws Exception {
        Model table = fluss(keyed().option(key, value)).put(1, "a", "x");
        long time = table.mark().toEpochMilli();

        assertRefused(() -> restore(table, "as_of", time), table.name(), words);
        assertRefused(() -> sql.run("TRUNCATE TABLE %s", table), table.name(), words);
        if (value.equals("ignore")) {
            sql.run("DELETE FROM %s WHERE v = 'x'", table);
        } else {
            assertRefused(() -> sql.run("DELETE FROM %s WHERE v = 'x'", table), table.name());
        }
        assertReads(table);
    }

    @Test
    void aRestoreNeedsAKeyTableOfFlussAndOneMoment() throws Exception {
        Model log = fluss(expiring());

        assertRefused(() -> restore(log, "as_of", log.mark()), "log table");
        assertRefused(
                () -> sql.rows("CALL fresh.sys.restore(table_name => '%s')", log.name()),
                "one moment");
        assertRefused(
                () -> sql.rows("CALL lake.sys.restore('shop.%s', '2026-01-31')", mirror()),
                "sys.rollback_to");
    }

    /** A bucket that was never tiered may start from a KV snapshot, which has no deletions. */
    @Test
    void aPartitionThatCameAgainTakesDeletionsBucketByBucket() throws Exception {
        Model table =
                fluss(keyed().partitionedBy("p")).put(0, 10, i -> Row.of(i, "a", "old")).tier();
        table.live().dropPartition(Map.of("p", "a"));
        table.live().recreatePartition(Map.of("p", "a"));
        table.put(0, "a", "new").tier();
        String delete = "DELETE FROM " + table + " WHERE k < 9";

        assertRefused(() -> sql.run(delete), "INSERT", "next round of tiering");
        sql.run("INSERT INTO %s SELECT * FROM %1$s WHERE k < 9", table);
        table.tier();
        sql.run(delete);
        assertThat(sql.rows("SELECT k FROM " + table)).containsExactly(Row.of(9));
    }

    @Test
    void aDeclaredChangelogCannotBeTruncated() throws Exception {
        Model table = fluss(keyed()).put(1, "a", "x").flush();
        sql.execute(
                "CREATE TEMPORARY TABLE shown (k INT) WITH ('connector' = 'lakeseam', 'table' = '%s$changelog', %s)",
                table.name(), Sql.with(stack.fluss()));

        assertRefused(() -> sql.run("TRUNCATE TABLE shown"), table.name(), "only shows changes");
        assertReads(table);
    }
}
