package io.lakeseam.e2e.tiering;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.stack.TieringJob;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.flink.types.Row;
import org.apache.fluss.metadata.TableChange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Inserts into {@code t$lake}: what they take, what they refuse, and who sees them. */
class BackfillTest extends TieringTest {
    private final List<Row> backfilled = new ArrayList<>();

    static String lake(Model table) {
        return "fresh.shop.`" + table.live().name() + "$lake`";
    }

    static String values(List<Row> rows) {
        return rows.stream()
                .map(
                        row ->
                                "("
                                        + row.getField(0)
                                        + ", '"
                                        + row.getField(1)
                                        + "', "
                                        + row.getField(2)
                                        + ")")
                .collect(joining(", ", "VALUES ", ""));
    }

    static List<Row> rows(String partition, int from, int to, int value) {
        return IntStream.range(from, to)
                .mapToObj(k -> Row.of(k, partition, value))
                .collect(toList());
    }

    private void backfill(Model table, List<Row> rows) throws Exception {
        sql.run("INSERT INTO %s %s", lake(table), values(rows));
        backfilled.addAll(rows);
    }

    private void assertHasAll(Model table) throws Exception {
        List<Row> expected = table.rows();
        expected.addAll(backfilled);
        assertBothRead(table, expected);
    }

    private static TableShape shape(String kind) {
        switch (kind) {
            case "log":
                return log();
            case "keyless":
                // Fluss's union read hangs on an empty bucket.
                return TableShape.of(COLUMNS).buckets(1).partitionedBy("p");
            case "vectors":
                return keyed().partitionedBy("p").option("paimon.deletion-vectors.enabled", "true");
            default:
                return keyed().partitionedBy("p");
        }
    }

    @ParameterizedTest
    @CsvSource({
        "log,FLUSS",
        "keyless,LAKESEAM",
        "keyed,FLUSS",
        "keyed,LAKESEAM",
        "vectors,FLUSS",
        "vectors,LAKESEAM"
    })
    void theRowsShowAtOnceAndStayThroughTiering(String kind, TieringJob job) throws Exception {
        stack.tierWith(() -> Set.of(job));
        Model table = fluss(shape(kind)).put(0, 20, k -> Row.of(k, "now", 0)).flush();
        backfill(table, rows("old", 0, 30, 1));
        assertHasAll(table);

        table.tier().put(10, 30, k -> Row.of(k, "now", 2)).flush();
        PaimonRows.compact(lakeOf(table), true);
        backfill(table, rows("older", 0, 30, 3));
        assertHasAll(table);

        table.tier().put(25, 40, k -> Row.of(k, "now", 4)).flush();
        assertHasAll(table);
        PaimonRows.compact(lakeOf(table), true);
        table.tier();
        assertHasAll(table);
        assertThat(orphans(table)).isEmpty();
        assertThat(stored(table.live().name()))
                .filteredOn(row -> !row.getField(1).equals("now"))
                .hasSize(60)
                .allMatch(row -> row.getField(3).equals(-1) && row.getField(4).equals(-1L));
    }

    @ParameterizedTest
    @ValueSource(strings = {"keyless", "keyed", "vectors"})
    void anOverwriteCorrectsAndErasesADroppedPartition(String kind) throws Exception {
        Model table = fluss(shape(kind));
        table.put(0, 20, k -> Row.of(k, k % 2 == 0 ? "now" : "old", 0)).tier();
        PaimonRows.compact(lakeOf(table), true);
        table.put(20, "now", 0).tier().live().dropPartition(Map.of("p", "old"));
        if (!kind.equals("keyless")) {
            assertRefused(
                    () -> sql.run("DELETE FROM %s WHERE k = 1 AND p = 'old'", table),
                    "INSERT OVERWRITE",
                    "$lake");
        }

        sql.run(
                "INSERT OVERWRITE %s PARTITION (p = 'old') SELECT k, 7 FROM %s WHERE p = 'old' AND k <> 1",
                lake(table), table);
        backfilled.addAll(
                table.rows(row -> row.getField(1).equals("old") && !row.getField(0).equals(1)));
        backfilled.replaceAll(row -> Row.of(row.getField(0), "old", 7));
        table.forget(row -> row.getField(1).equals("old"));
        assertHasAll(table);

        // Without a PARTITION clause, it replaces the partitions that it has rows for.
        sql.run("INSERT OVERWRITE %s %s", lake(table), values(rows("other", 0, 3, 8)));
        backfilled.addAll(rows("other", 0, 3, 8));
        assertHasAll(table);

        sql.run(
                "INSERT OVERWRITE %s PARTITION (p = 'old') SELECT k, v FROM %s WHERE k < 0",
                lake(table), table);
        backfilled.removeIf(row -> row.getField(1).equals("old"));
        assertHasAll(table);
        assertThat(orphans(table)).isEmpty();
    }

    @Test
    void aLaterBackfillOfAKeyReplacesTheEarlier() throws Exception {
        Model table = fluss(shape("keyed"));
        backfill(table, rows("old", 0, 10, 1));
        backfilled.removeIf(row -> row.<Integer>getFieldAs(0) >= 5);
        backfill(table, rows("old", 5, 15, 2));
        assertHasAll(table);
    }

    @Test
    void whatFlussHasIsRefusedBeforeAnyCommit() throws Exception {
        Model keyed = fluss(shape("keyed")).put(1, "now", 0).tier();
        Model logged = fluss(shape("keyless")).put(1, "now", 0).tier();
        String mixed = " VALUES (2, 'old', 0), (3, 'now', 0)";
        assertRefused(
                () -> sql.run("INSERT INTO " + lake(keyed) + mixed),
                keyed.name(),
                "partition now",
                "table itself");
        assertRefused(
                () ->
                        sql.explain(
                                "INSERT INTO "
                                        + lake(keyed)
                                        + " PARTITION (p = 'now') VALUES (3, 0)"),
                "partition now");
        assertRefused(
                () -> sql.run("INSERT OVERWRITE " + lake(logged) + mixed),
                logged.name(),
                "partition now",
                "drop it");
        assertRefused(
                () ->
                        sql.run(
                                "INSERT OVERWRITE "
                                        + lake(logged)
                                        + hint("dynamic-partition-overwrite", "false")
                                        + " VALUES (2, 'old', 0)"),
                "partition now");
        assertRefused(
                () -> sql.run("INSERT INTO " + lake(logged) + " VALUES (2, 'a$b', 0)"),
                "a$b",
                "NULL or a $");
        for (Model table : List.of(keyed, logged)) {
            assertThat(PaimonRows.snapshots(lakeOf(table))).hasSize(1);
            assertThat(orphans(table)).isEmpty();
        }
    }

    @Test
    void whatIsNoBackfillIsRefusedAtOnce() throws Exception {
        Model table = fluss(log());
        String row = " VALUES (1, 'a', 1)";
        assertRefused(
                () -> sql.explain("INSERT INTO " + lake(fluss(keyed())) + row),
                "without partitions");
        assertRefused(
                () -> sql.explain("INSERT OVERWRITE " + lake(table) + row),
                "no partitions",
                "INSERT INTO");
        assertRefused(() -> streaming().explain("INSERT INTO " + lake(table) + row), "BATCH");
        assertRefused(
                () -> sql.explain("INSERT INTO " + lake(table) + hint("bucket", "7") + row),
                "bucket");
        assertRefused(() -> sql.run("DELETE FROM " + lake(table) + " WHERE v = 1"), "only inserts");
        assertRefused(() -> sql.run("UPDATE " + lake(table) + " SET v = 1"), "only inserts");
        assertRefused(() -> sql.execute("TRUNCATE TABLE " + lake(table)), "only inserts");
        assertRefused(
                () ->
                        sql.run(
                                "INSERT INTO %s SELECT * FROM %s%s",
                                lake(table), fluss(log()), hint("scan.bookmark", "b")),
                "bookmark",
                "backfill");
        table.put(1, "a", 1)
                .tier()
                .live()
                .alter(TableChange.set("table.datalake.enabled", "false"));
        assertRefused(
                () -> sql.explain("INSERT INTO " + lake(table) + row), "table.datalake.enabled");
    }

    @Test
    void rowsAreNotAddedToAFilledPartitionWithDeletionVectors() throws Exception {
        Model table = fluss(shape("vectors"));
        backfill(table, rows("old", 0, 10, 1));
        assertRefused(
                () -> sql.run("INSERT INTO %s %s", lake(table), values(rows("old", 5, 15, 2))),
                "INSERT OVERWRITE");
        assertHasAll(table);
        assertThat(orphans(table)).isEmpty();
    }

    @Test
    void aKeyTableWhoseLogHasLostItsStartWaitsForItsFirstRound() throws Exception {
        Model table =
                fluss(
                        shape("keyed")
                                .option("table.datalake.enabled", "false")
                                .option("table.log.ttl", "1ms")
                                .option("table.log.tiered.local-segments", "1"));
        table.put(0, 20, k -> Row.of(k, "now", 0)).mark();
        table.live().retireSegments();
        table.live().alter(TableChange.set("table.datalake.enabled", "true"));
        assertRefused(
                () -> sql.run("INSERT INTO %s VALUES (1, 'old', 1)", lake(table)),
                "finish a round");
        table.tier();
        backfill(table, rows("old", 0, 3, 1));
        assertHasAll(table);
    }

    @Test
    void lookupsAndDeletionsKnowTheRowsThatFlussLacks() throws Exception {
        Model table = fluss(shape("keyed")).put(1, "now", 0).flush();
        backfill(table, rows("old", 0, 3, 1));
        assertRefused(
                () -> sql.run("DELETE FROM %s WHERE k = 1", table),
                "partition old",
                "INSERT OVERWRITE");
        table.live().createPartition(Map.of("p", "old"));
        String lookup =
                "SELECT t.* FROM (SELECT *, PROCTIME() AS at_time FROM (VALUES (1, 'old'), (1, 'now')) V (k, p)) o"
                        + " JOIN %s FOR SYSTEM_TIME AS OF o.at_time t ON t.k = o.k AND t.p = o.p";
        assertSameRows(sql.rows(lookup, table), List.of(Row.of(1, "old", 1), Row.of(1, "now", 0)));

        table.live().alter(TableChange.set("table.datalake.enabled", "false"));
        assertThat(sql.rows("SELECT v FROM %s WHERE k = 2 AND p = 'old'", table))
                .containsExactly(Row.of(1));
        assertThat(sql.rows("SELECT * FROM %s", table)).hasSize(4);
    }

    @Test
    void aTableThatMergesItsRowsMustBeToldThatABackfillDoesNot() throws Exception {
        Model table = fluss(shape("keyed").option("table.merge-engine", "first_row"));
        String row = " VALUES (1, 'old', 1)";
        assertRefused(
                () -> sql.explain("INSERT INTO " + lake(table) + row), "first_row", "deduplicate");
        sql.run("INSERT INTO " + lake(table) + hint("merge-engine", "deduplicate") + row);
        assertBothRead(table, List.of(Row.of(1, "old", 1)));
    }
}
