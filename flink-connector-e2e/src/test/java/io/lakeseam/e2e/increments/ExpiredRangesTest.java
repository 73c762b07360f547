package io.lakeseam.e2e.increments;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.Recording;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.context.ReadContexts;
import io.lakeseam.flink.source.LakeseamSource;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.CloseableIterator;
import org.apache.fluss.metadata.TableChange;
import org.apache.paimon.options.ExpireConfig;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.types.DataTypes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Ranges that the log no longer has come from the lake, whole or not at all. */
class ExpiredRangesTest extends IncrementsTest {
    private static Model batch(Model table, int from, int to, String value) {
        return table.put(from, to, i -> Row.of(i, i % 2 == 0 ? "a" : "b", value));
    }

    private static TableShape shape(String kind) {
        switch (kind) {
            case "keyless":
                return expiring().buckets(3);
            case "keyed log":
                return expiring().buckets(2, "k").partitionedBy("p");
            case "avro log":
                return expiring().buckets(2).option("paimon.file.format", "avro");
            case "vectors":
                return keyed().option("paimon.deletion-vectors.enabled", "true");
            case "orc":
                return keyed().partitionedBy("p").option("paimon.file.format", "orc");
            case "wal":
                return keyed().option("table.changelog.image", "WAL")
                        .option("paimon.file.format", "avro");
            default:
                return keyed();
        }
    }

    /** The log is the oracle: each query must give from the lake what it gave from there. */
    @ParameterizedTest
    @ValueSource(strings = {"keyless", "keyed log", "avro log", "key", "vectors", "orc", "wal"})
    void theLakeGivesWhatTheLogGave(String kind) throws Exception {
        Model table = batch(fluss(shape(kind)), 0, 30, "before").tier();
        boolean keyed = table.live().info().hasPrimaryKey();
        String first = freeze(batch(table, 10, 40, "also before"));
        Instant start = table.mark();
        batch(table, 0, 20, "first").tier();
        if (keyed) {
            table.delete(4, "a", null)
                    .delete(99, "a", null)
                    .delete(5, "b", null)
                    .put(5, "b", "back");
        }
        String second = freeze(batch(table, 15, 50, "second"));
        Instant end = table.mark();
        batch(table, 0, 10, "after").tier();
        Map<String, List<Row>> expected = new LinkedHashMap<>();
        for (String form : keyed ? List.of("$changelog", "$changes") : List.of("$changelog", "")) {
            for (String range :
                    List.of(
                            hint("scan.after-context", first),
                            hint(
                                    "scan.after-context",
                                    first,
                                    "scan.context",
                                    second,
                                    "scan.engine",
                                    "sdk"),
                            between(start, end),
                            between(start, end) + " WHERE v = 'first' AND k < 9")) {
                expected.put("SELECT * FROM " + shown(table, form) + range, List.of());
            }
        }
        batch(table, 45, 55, "in the log").flush();
        for (String query : expected.keySet()) {
            expected.put(query, sql.rows(query));
            assertThat(expected.get(query)).as(query).isNotEmpty();
            assertThat(sql.metric("lakeRows")).isZero();
        }
        PaimonRows.compact(paimonTable(table.live().name()), true);
        table.tier().live().retireSegments();

        for (String query : expected.keySet()) {
            assertSameRows(sql.rows(query), expected.get(query));
            assertThat(sql.metric("lakeRows")).as(query).isPositive();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"keyless", "keyed log", "key"})
    void aStreamStartsAtATimeInTheLakeAndGoesOnInTheLog(String kind) throws Exception {
        Model table = fluss(shape(kind)).put(1, "a", "before").put(2, "b", "before");
        boolean keyed = table.live().info().hasPrimaryKey();
        Instant start = table.mark();
        table.put(1, "a", "expired").put(3, "b", "expired").tier().live().retireSegments();
        table.put(4, "a", "in the log").flush();
        List<Row> expected =
                new ArrayList<>(List.of(Row.of(3, "b", "expired"), Row.of(4, "a", "in the log")));
        if (keyed) {
            expected.add(Row.ofKind(RowKind.UPDATE_BEFORE, 1, "a", "before"));
        }
        expected.add(Row.ofKind(keyed ? RowKind.UPDATE_AFTER : RowKind.INSERT, 1, "a", "expired"));

        try (CloseableIterator<Row> stream =
                streaming()
                        .execute(
                                "SELECT * FROM "
                                        + table
                                        + hint(
                                                "scan.startup.mode",
                                                "timestamp",
                                                "scan.startup.timestamp",
                                                "" + start.toEpochMilli()))
                        .collect()) {
            assertThat(Stream.generate(stream::next).limit(expected.size()))
                    .containsExactlyInAnyOrderElementsOf(expected);
            table.put(5, "b", "new").flush();
            assertThat(stream.next()).isEqualTo(Row.of(5, "b", "new"));
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void withoutALakeTheRangeIsRefused(boolean keyed) throws Exception {
        Model table =
                fluss((keyed ? keyed() : expiring()).option("table.datalake.enabled", "false"));
        String start = freeze(table);
        Instant time = table.mark();
        table.put(1, "a", "lost").live().retireSegments();

        assertRefused(
                () ->
                        sql.rows(
                                "SELECT * FROM "
                                        + shown(table, "$changelog")
                                        + hint("scan.after-context", start)),
                "expired from its log",
                "start afresh");
        assertRefused(
                () ->
                        streaming()
                                .rows(
                                        "SELECT * FROM "
                                                + table
                                                + hint(
                                                        "scan.startup.mode",
                                                        "timestamp",
                                                        "scan.startup.timestamp",
                                                        "" + time.toEpochMilli())),
                "expired from its log",
                "'earliest'");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aKeyTableNeedsTheChangelogOfEveryRound(boolean longLived) throws Exception {
        TableShape shape = keyed().buckets(1, "k");
        Model table =
                fluss(longLived ? shape.option("paimon.changelog.time-retained", "7 d") : shape);
        String start = freeze(table.put(1, "a", "before").tier());
        String middle = freeze(table.put(2, "a", "first").tier());
        table.put(3, "a", "second").tier().live().retireSegments();
        paimonTable(table.live().name()).createTag("kept", 2);
        FileStoreTable lake = paimonTable(table.live().name());
        lake.newExpireSnapshots()
                .config(
                        ExpireConfig.builder()
                                .snapshotRetainMin(1)
                                .snapshotRetainMax(1)
                                .changelogRetainMax(longLived ? 100 : 1)
                                .build())
                .expire();
        String keys = "SELECT k FROM " + shown(table, "$changes");

        assertThat(sql.rows(keys + hint("scan.after-context", middle))).containsExactly(Row.of(3));
        if (longLived) {
            assertThat(sql.rows(keys + hint("scan.after-context", start)))
                    .containsExactlyInAnyOrder(Row.of(2), Row.of(3));
        } else {
            assertRefused(
                    () -> sql.rows(keys + hint("scan.after-context", start)),
                    "snapshot.time-retained");
        }
    }

    @Test
    void aRoundFromAKvSnapshotHasNoChanges() throws Exception {
        Model table = fluss(keyed().buckets(1, "k")).put(1, "a", "deleted");
        String start = freeze(table);
        table.delete(1, "a", null).put(2, "a", "kept").live().snapshotKv();
        table.tier().live().retireSegments();

        assertRefused(
                () -> sql.rows(changesAfter(table, start)),
                "no lake can be shown to have them all");
    }

    @Test
    void aLogTablesLakeThatLacksRowsIsRefused() throws Exception {
        Model table = fluss(expiring().partitionedBy("p")).put(1, "a", "before");
        String start = freeze(table);
        table.put(2, "a", "removed").tier();
        try (BatchTableCommit commit =
                paimonTable(table.live().name()).newBatchWriteBuilder().newCommit()) {
            commit.truncatePartitions(List.of(Map.of("p", "a")));
        }
        table.put(3, "a", "kept").tier().live().retireSegments();

        assertRefused(
                () -> sql.rows("SELECT * FROM " + table + hint("scan.after-context", start)),
                "partition a bucket 0 from offset 1 to offset 3");
    }

    @ParameterizedTest
    @ValueSource(strings = {"columnar", "sdk"})
    void stampsInMicrosecondsAreGivenInMilliseconds(String engine) throws Exception {
        Model table = fluss(expiring());
        stack.warehouse()
                .alter(
                        table.live().name(),
                        SchemaChange.updateColumnType(
                                "__timestamp", DataTypes.TIMESTAMP_WITH_LOCAL_TIME_ZONE(6)));
        String start = freeze(table.put(1, "a", "before"));
        String query =
                "SELECT * FROM "
                        + shown(table, "$changelog")
                        + hint("scan.after-context", start, "scan.engine", engine);
        table.put(2, "a", "wanted").flush();
        List<Row> fromTheLog = sql.rows(query);
        table.tier().live().retireSegments();

        assertThat(sql.rows(query)).hasSize(1).isEqualTo(fromTheLog);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aNewBucketsKvSnapshotIsItsNetChange(boolean dropped) throws Exception {
        Model table = fluss(keyed().buckets(1, "k").partitionedBy("p")).put(1, "b", "stays").tier();
        String mirror = mirror();
        String run = increment(mirror, shown(table, "$changes"));
        sql.run(run);
        table.put(1, "a", "deleted")
                .put(2, "a", "old")
                .put(3, "a", "kept")
                .delete(1, "a", null)
                .flush()
                .live()
                .snapshotKv();
        table.tier().put(2, "a", "new").tier().live().retireSegments();
        if (dropped) {
            table.live().dropPartition(Map.of("p", "a"));
        }

        sql.run(run);
        assertSameRows(mirrored(mirror), table.rows());
    }

    @Test
    void aLakeWhoseSnapshotIdsWereUsedAgainIsRefused() throws Exception {
        Model table = fluss(keyed().buckets(1, "k")).put(1, "a", "x").tier();
        String start = freeze(table.put(2, "a", "x").tier());
        FileStoreTable lake = paimonTable(table.live().name());
        lake.rollbackTo(1);
        table.put(3, "a", "x").tier().put(4, "a", "x").tier().live().retireSegments();

        assertRefused(() -> sql.rows(changesAfter(table, start)), table.name());
    }

    @ParameterizedTest
    @CsvSource({"$changes, 1000", "$changes, 9000", "$changelog, 1000", "$changelog, 13000"})
    void aReaderGoesOnInTheMiddleOfTheLakesRecordsOrOfTheLog(String form, int crashAt)
            throws Exception {
        Model table = fluss(keyed().buckets(1, "k")).put(0, "a", "before").tier();
        ReadContext start = ReadContexts.load(freeze(table));
        batch(batch(table, 0, 6000, "first").tier(), 4000, 8000, "second")
                .tier()
                .live()
                .retireSegments();
        batch(table, 7000, 12_000, "in the log").flush();
        LakeseamSource source =
                LakeseamSource.builder()
                        .table(table.name() + form)
                        .options(stack.fluss())
                        .afterContext(start)
                        .build();
        List<Row> undisturbed = Recording.bounded(stack, source);

        Recording job = new Recording(stack, source).crawlFrom(crashAt).start(1);
        await().until(() -> job.rows().size() >= crashAt);
        assertThat(job.checkpoint()).isBetween(crashAt, undisturbed.size() - 1);
        job.crash();
        assertSameRows(job.awaitEnd(), undisturbed);
        assertThat(undisturbed).hasSize(form.equals("$changes") ? 12_000 : 18_001);
    }

    @Test
    void aKvSnapshotFromAfterTheEndIsNotGiven() throws Exception {
        Model table = fluss(keyed().buckets(1, "k").option("table.datalake.enabled", "false"));
        String start = freeze(table);
        table.put(1, "a", "expired").live().retireSegments();
        Instant end = table.put(2, "a", "in the log").mark();
        table.put(3, "a", "too late").flush().live().snapshotKv();
        table.live().alter(TableChange.set("table.datalake.enabled", "true"));
        table.tier();

        assertRefused(
                () ->
                        sql.rows(
                                "SELECT * FROM "
                                        + shown(table, "$changes")
                                        + hint(
                                                "scan.after-context",
                                                start,
                                                "scan.bounded.mode",
                                                "timestamp",
                                                "scan.bounded.timestamp",
                                                "" + end.toEpochMilli())),
                "expired from its log");
    }
}
