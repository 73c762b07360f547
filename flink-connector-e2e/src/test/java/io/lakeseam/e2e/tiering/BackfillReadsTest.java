package io.lakeseam.e2e.tiering;

import static io.lakeseam.e2e.tiering.BackfillTest.lake;
import static io.lakeseam.e2e.tiering.BackfillTest.rows;
import static io.lakeseam.e2e.tiering.BackfillTest.values;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.SqlJob;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What past reads, ranges, bookmarks and streams see of a backfill: all of it, or an error. */
class BackfillReadsTest extends TieringTest {
    private static final List<Row> OLD = rows("old", 0, 5, 9);

    private Model create(boolean keyed) throws Exception {
        return fluss((keyed ? keyed() : log()).partitionedBy("p"))
                .put(0, 10, k -> Row.of(k, "now", 0))
                .tier();
    }

    private static List<Row> withOld(List<Row> rows) {
        return Stream.concat(rows.stream(), OLD.stream()).collect(toList());
    }

    private void backfill(Model table) throws Exception {
        sql.run("INSERT INTO %s %s", lake(table), values(OLD));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aPastTimeHasItFromItsCommitOn(boolean keyed) throws Exception {
        Model table = create(keyed).put(10, "now", 1);
        Instant before = table.mark();
        List<Row> then = table.rows();
        backfill(table);
        Instant running =
                Instant.ofEpochMilli(lakeOf(table).latestSnapshot().orElseThrow().timeMillis() - 1);
        Instant after = table.mark();
        table.put(11, "now", 2).tier();
        sql.run("INSERT OVERWRITE %s PARTITION (p = 'old') VALUES (1, 1)", lake(table));

        assertSameRows(
                sql.rows("SELECT * FROM " + table + at(before) + (keyed ? "" : " WHERE p = 'now'")),
                then);
        if (keyed) {
            assertSameRows(sql.rows("SELECT * FROM " + table + at(running)), then);
            assertSameRows(sql.rows("SELECT * FROM " + table + at(after)), withOld(then));
        } else {
            assertRefused(
                    () -> sql.rows("SELECT * FROM " + table + at(after)),
                    "partition old",
                    "in place of");
        }
    }

    @Test
    void aLogTablesPastEndsWhereTheStatementBegan() throws Exception {
        Model table = create(false);
        Instant before = table.mark();
        backfill(table);
        long committed = lakeOf(table).latestSnapshot().orElseThrow().timeMillis();
        List<Row> then = table.rows();
        table.put(11, "now", 2).tier();
        PaimonRows.compact(lakeOf(table), true);
        table.put(12, "now", 2).tier();

        assertSameRows(sql.rows("SELECT * FROM " + table + at(before)), then);
        assertRefused(
                () -> sql.rows("SELECT * FROM " + table + at(Instant.ofEpochMilli(committed - 1))),
                "running then");
        assertSameRows(
                sql.rows("SELECT * FROM " + table + at(Instant.ofEpochMilli(committed))),
                withOld(then));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aBookmarkStopsAtItAlsoAfterItsSnapshotHasExpired(boolean keyed) throws Exception {
        Model table = create(keyed);
        String target = paimon(TableShape.of(COLUMNS));
        String run = "INSERT INTO lake.shop.%s SELECT k, p, v FROM fresh.shop.`%s$changelog`%s";
        String bookmark = hint("scan.bookmark", "b");
        sql.run(run, target, table.live().name(), bookmark);
        backfill(table);
        table.put(10, "now", 1).tier();
        expireAllButTheLastSnapshot(table);

        assertRefused(
                () -> sql.run(run, target, table.live().name(), bookmark),
                table.name(),
                "partition old was backfilled",
                "reset_bookmark",
                "scan.ignore-backfills");
        sql.run(
                run,
                target,
                table.live().name(),
                hint("scan.bookmark", "b", "scan.ignore-backfills", "true"));
        table.put(11, "now", 1).flush();
        sql.run(run, target, table.live().name(), bookmark);
        assertSameRows(stored(target), table.rows());

        // A first run has all rows.
        String whole = paimon(TableShape.of(COLUMNS));
        sql.run(run, whole, table.live().name(), bookmark);
        assertSameRows(stored(whole), withOld(table.rows()));
    }

    @Test
    void aRangeStopsAtItOnlyIfItHasIt() throws Exception {
        Model table = create(true);
        String before =
                hint(
                        "scan.startup.mode",
                        "timestamp",
                        "scan.startup.timestamp",
                        "" + table.mark().toEpochMilli());
        backfill(table);
        String after =
                hint(
                        "scan.startup.mode",
                        "timestamp",
                        "scan.startup.timestamp",
                        "" + table.mark().toEpochMilli());
        table.put(10, "now", 1).flush();
        String changes = "SELECT k FROM fresh.shop.`" + table.live().name() + "$changes`";
        assertRefused(() -> sql.rows(changes + before), "backfilled");
        assertThat(sql.rows(changes + before + " WHERE p = 'now'")).containsExactly(Row.of(10));
        assertThat(sql.rows(changes + after)).containsExactly(Row.of(10));
        assertThat(sql.rows(changes)).hasSize(16);
    }

    @Test
    void aStreamStopsAtItUnlessItIsToldToGoOn() throws Exception {
        Model table = fluss(log()).put(0, 10, k -> Row.of(k, "now", 0)).flush();
        Instant before = table.mark();
        String often = "scan.partition.discovery.interval";
        String query = "SELECT * FROM " + table + hint(often, "50ms");
        String ignoring =
                "SELECT * FROM " + table + hint(often, "50ms", "scan.ignore-backfills", "true");
        String savepoint =
                new SqlJob(stack, streaming("parallelism.default", "1"), query)
                        .awaitRows(table.rows())
                        .stop();
        try (SqlJob running =
                        new SqlJob(stack, streaming("parallelism.default", "1"), query)
                                .awaitRows(table.rows());
                SqlJob told =
                        new SqlJob(stack, streaming("parallelism.default", "1"), ignoring)
                                .awaitRows(table.rows())) {
            backfill(table);
            assertRefused(
                    () -> stack.flink().awaitEnd(running.id()),
                    "Cannot follow",
                    "backfilled",
                    "afresh");
            told.awaitRows(table.put(10, "now", 1).rows());
        }
        SqlJob restored =
                new SqlJob(
                        stack,
                        streaming(
                                "parallelism.default",
                                "1",
                                "execution.state-recovery.path",
                                savepoint),
                        query);
        assertRefused(() -> stack.flink().awaitEnd(restored.id()), "backfilled");
        assertRefused(
                () ->
                        streaming()
                                .rows(
                                        "SELECT * FROM "
                                                + table
                                                + hint(
                                                        "scan.timestamp-millis",
                                                        "" + before.toEpochMilli(),
                                                        "scan.bounded.mode",
                                                        "unbounded")),
                "backfilled");

        // One that starts afresh has the rows, also after a restore.
        try (SqlJob afresh =
                new SqlJob(stack, streaming("parallelism.default", "1"), query)
                        .awaitRows(withOld(table.rows()))) {
            afresh.awaitRows(withOld(table.put(11, "now", 1).tier().rows()));
            savepoint = afresh.stop();
        }
        try (SqlJob again =
                new SqlJob(
                        stack,
                        streaming(
                                "parallelism.default",
                                "1",
                                "execution.state-recovery.path",
                                savepoint),
                        query)) {
            again.awaitRows(withOld(table.put(12, "now", 1).tier().rows())).checkpoint();
        }
    }

    @Test
    void aKeyTablesPastIsRefusedOnlyWhereItNeedsAnExpiredBackfill() throws Exception {
        Model table = create(true);
        Instant before = table.mark();
        List<Row> then = table.rows();
        backfill(table);
        table.mark();
        table.put(11, "now", 2).tier();
        expireAllButTheLastSnapshot(table);
        assertSameRows(sql.rows("SELECT * FROM " + table + at(before)), then);

        Instant after = table.put(99, "old", 1).mark();
        table.put(12, "now", 2).tier();
        expireAllButTheLastSnapshot(table);
        assertRefused(
                () -> sql.rows("SELECT * FROM " + table + at(after)),
                "partition old was backfilled");
    }

    private static String between(Instant from, Instant to) {
        return hint(
                "scan.startup.mode",
                "timestamp",
                "scan.startup.timestamp",
                "" + from.toEpochMilli(),
                "scan.bounded.mode",
                "timestamp",
                "scan.bounded.timestamp",
                "" + to.toEpochMilli());
    }

    @Test
    void aLogTablesRangeStopsAtItAndAtALaterOverwriteOfItsRows() throws Exception {
        Model table = create(false);
        Instant first = table.mark();
        Instant second = table.put(1, "gone", 1).tier().mark();
        backfill(table);
        Instant third = table.mark();
        assertThat(sql.rows("SELECT p FROM " + table + between(first, second)))
                .containsExactly(Row.of("gone"));
        assertRefused(
                () -> sql.rows("SELECT * FROM " + table + between(second, third)),
                "partition old was backfilled");

        table.live().dropPartition(Map.of("p", "gone"));
        sql.run("INSERT OVERWRITE %s PARTITION (p = 'gone') VALUES (1, 2)", lake(table));
        assertRefused(
                () -> sql.rows("SELECT * FROM " + table + between(first, second)),
                "partition gone was backfilled");
    }
}
