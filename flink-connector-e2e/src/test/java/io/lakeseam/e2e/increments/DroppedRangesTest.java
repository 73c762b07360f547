package io.lakeseam.e2e.increments;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The changes of a dropped partition come from the lake, whole or not at all. */
class DroppedRangesTest extends IncrementsTest {
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void droppedPartitionsGiveWhatWasTiered(boolean keyed) throws Exception {
        Model table = fluss((keyed ? keyed() : expiring()).partitionedBy("p"));
        String start = freeze(table.put(1, "known", "before").put(1, "again", "before").tier());
        Instant time = table.mark();
        table.put(2, "known", "x").put(2, "passing", "x").put(2, "again", "x").tier();
        for (String name : List.of("known", "passing", "again")) {
            table.live().dropPartition(Map.of("p", name));
        }
        table.live().recreatePartition(Map.of("p", "again"));
        table.put(2, "again", "y").tier();
        List<Row> expected =
                new ArrayList<>(
                        List.of(
                                Row.of(2, "known", "x"),
                                Row.of(2, "passing", "x"),
                                Row.of(2, "again", "y")));
        if (!keyed) {
            expected.add(Row.of(2, "again", "x"));
        }
        String query = "SELECT k, p, v FROM " + shown(table, keyed ? "$changes" : "");

        assertSameRows(sql.rows(query + hint("scan.after-context", start)), expected);
        assertSameRows(sql.rows(query + between(time, table.mark())), expected);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aDroppedPartitionIsFoundThoughItsRowsDoNotShowTheRange(boolean deleted) throws Exception {
        Model table =
                fluss(keyed().buckets(1, "k").partitionedBy("p"))
                        .put(1, "a", "before")
                        .put(1, "b", "stays")
                        .tier();
        Instant start = table.mark();
        Instant end = (deleted ? table.delete(1, "a", null) : table.put(1, "a", "within")).mark();
        (deleted ? table : table.put(1, "a", "after")).tier();
        PaimonRows.compact(paimonTable(table.live().name()), true);
        table.live().dropPartition(Map.of("p", "a"));

        assertThat(sql.rows("SELECT * FROM " + shown(table, "$changes") + between(start, end)))
                .containsExactly(
                        deleted ? Row.of("-D", 1, "a", "before") : Row.of("+I", 1, "a", "within"));
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 8})
    void aPredecessorIsNotPassedOverOnceItsSuccessorsLogHasExpired(int buckets) throws Exception {
        Model table =
                fluss(keyed().buckets(buckets, "k").partitionedBy("p")).put(1, "b", "stays").tier();
        String start = freeze(table);
        table.put(2, "a", "first").tier().live().dropPartition(Map.of("p", "a"));
        table.live().recreatePartition(Map.of("p", "a"));
        table.put(3, "a", "second").tier().live().retireSegments();

        assertRefused(() -> sql.rows(changesAfter(table, start)), "partition a");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aPartitionThatWasDroppedTwiceIsRefused(boolean keyed) throws Exception {
        Model table = fluss((keyed ? keyed() : expiring()).partitionedBy("p"));
        String start = freeze(table.put(1, "a", "before").tier());
        table.live().dropPartition(Map.of("p", "a"));
        table.live().recreatePartition(Map.of("p", "a"));
        table.put(2, "a", "between").tier().live().dropPartition(Map.of("p", "a"));

        assertRefused(
                () ->
                        sql.rows(
                                "SELECT * FROM "
                                        + shown(table, "$changelog")
                                        + hint("scan.after-context", start)),
                "partition a");
    }

    @Test
    void aDroppedPartitionWithOnlyAnExpiredKvRoundIsRefused() throws Exception {
        Model table = fluss(keyed().buckets(1, "k").partitionedBy("p"));
        String start = freeze(table.put(1, "b", "before").tier());
        table.put(1, "a", "x").flush().live().snapshotKv();
        table.tier().live().dropPartition(Map.of("p", "a"));
        table.put(2, "b", "x").tier();
        expireSnapshots(table.live().name(), 1);

        assertRefused(() -> sql.rows(changesAfter(table, start)), "partition a");
    }

    @Test
    void aCompactedKvRoundIsNotTakenForADroppedPartitions() throws Exception {
        Model table = fluss(keyed().buckets(1, "k").partitionedBy("p")).put(1, "b", "x").tier();
        table.live().dropPartition(Map.of("p", "b"));
        table.live().recreatePartition(Map.of("p", "b"));
        String start = freeze(table.put(2, "b", "x").tier());
        table.put(1, "a", "x").flush().live().snapshotKv();
        table.tier().put(2, "a", "x").tier();
        PaimonRows.compact(paimonTable(table.live().name()), true);

        assertThat(
                        sql.rows(
                                "SELECT k FROM "
                                        + shown(table, "$changelog")
                                        + hint("scan.after-context", start)))
                .containsExactly(Row.of(1), Row.of(2));
    }

    /** A compaction of a table without a bucket key mixes both partitions in one file. */
    @Test
    void aSuccessorsRowsAreNotTakenForItsPredecessors() throws Exception {
        Model table = fluss(expiring().buckets(8).partitionedBy("p"));
        table.put(1, "a", "old").tier().live().dropPartition(Map.of("p", "a"));
        String start = freeze(table);
        String target = appendTable();
        sql.run(increment(target, table));
        table.put(1, "passing", "x").tier().live().dropPartition(Map.of("p", "passing"));
        table.live().recreatePartition(Map.of("p", "a"));
        table.put(2, "a", "new").tier();
        PaimonRows.compact(paimonTable(table.live().name()), true);

        sql.run(increment(target, table));
        assertSameRows(stored(target), table.rows());
        List<Row> read = new ArrayList<>();
        Throwable refusal =
                catchThrowable(
                        () ->
                                read.addAll(
                                        sql.rows(
                                                "SELECT * FROM "
                                                        + table
                                                        + hint("scan.after-context", start))));
        if (refusal == null) {
            assertThat(read)
                    .containsExactlyInAnyOrder(Row.of(1, "passing", "x"), Row.of(2, "a", "new"));
        } else {
            assertThat(refusal).hasStackTraceContaining("partition a bucket");
        }
    }
}
