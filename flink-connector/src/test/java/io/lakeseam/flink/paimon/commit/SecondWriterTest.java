package io.lakeseam.flink.paimon.commit;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.lakeseam.flink.paimon.commit.SharedTable.Kind;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.IOUtils;
import org.apache.paimon.Snapshot;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.StreamTableCommit;
import org.apache.paimon.table.sink.StreamTableWrite;
import org.apache.paimon.table.sink.StreamWriteBuilder;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.utils.InstantiationUtil;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Whatever other jobs do to a bucket, the table holds what its commits give when they are applied
 * in turn.
 */
class SecondWriterTest {
    private static final int STEPS = 30;

    @TempDir private Path warehouse;

    private static List<RowData> rows(int value, int... keys) {
        return IntStream.of(keys)
                .<RowData>mapToObj(key -> GenericRowData.of(0, key, value))
                .collect(toList());
    }

    private static void batch(SharedTable table, boolean overwrite, List<RowData> rows)
            throws Exception {
        try (SteppedJob job = new SteppedJob(table, true, overwrite)) {
            job.write(rows).end().commit();
        }
    }

    @ParameterizedTest
    @EnumSource
    void aStreamsLaterRowsFollowABatchJobs(Kind kind) throws Exception {
        SharedTable table = new SharedTable(warehouse, kind);
        try (SteppedJob stream = new SteppedJob(table, true, false)) {
            stream.write(rows(1, 1, 2, 3, 4)).checkpoint().commit();
            batch(table, false, rows(2, 9, 8, 7, 6, 5, 4, 3, 2, 1));
            stream.write(rows(3, 1, 2, 9)).checkpoint().commit();
            table.assertExact();
        }
    }

    @ParameterizedTest
    @EnumSource
    void ofTwoBatchJobsAtOnceTheLaterCommitIsTheLater(Kind kind) throws Exception {
        SharedTable table = new SharedTable(warehouse, kind);
        try (SteppedJob slow = new SteppedJob(table, false, false)) {
            slow.write(rows(1, 1, 2, 9)).end();
            batch(table, false, rows(2, 9, 8, 7, 6, 5, 4, 3, 2, 1));
            slow.commit();
            table.assertExact();
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aWriterLoadsItsBucketsAgainAndCompactsOn(boolean columnar) throws Exception {
        SharedTable table = new SharedTable(warehouse, Kind.DEDUPLICATE);
        try (SteppedJob stream = new SteppedJob(table, columnar, false)) {
            stream.write(rows(1, 1, 2, 3, 4)).checkpoint().commit();
            batch(table, true, rows(2, 1, 2, 3, 4, 1, 2, 3, 4));
            for (int value = 3; value < 6; value++) {
                stream.write(rows(value, 1, 2, 3, 4)).checkpoint().commit();
            }
        }
        Snapshot newest = table.paimon().latestSnapshot().orElseThrow();
        assertThat(newest.properties()).doesNotContainKey("lakeseam.stale-buckets");
        assertThat(newest.commitKind()).isEqualTo(Snapshot.CommitKind.COMPACT);
        table.assertExact();
    }

    @ParameterizedTest
    @EnumSource
    void aJobThatIsAloneIsNeverFoundStale(Kind kind) throws Exception {
        SharedTable table = new SharedTable(warehouse, kind);
        batch(table, false, rows(1, 1, 2, 3, 4, 5, 6));
        for (boolean columnar : List.of(true, false)) {
            try (SteppedJob stream = new SteppedJob(table, columnar, false)) {
                stream.write(rows(2, 1, 7)).checkpoint().write(rows(3, 1, 8)).abortCheckpoint();
                stream.write(rows(4, 1, 2)).checkpoint().commit().commit();
            }
        }
        table.paimon()
                .snapshotManager()
                .snapshots()
                .forEachRemaining(
                        snapshot ->
                                assertThat(snapshot.properties())
                                        .doesNotContainKey("lakeseam.stale-buckets"));
    }

    @Test
    void aWriterThatMustLoadARescaledBucketStops() throws Exception {
        SharedTable table = new SharedTable(warehouse, Kind.DEDUPLICATE);
        try (SteppedJob stream = new SteppedJob(table, true, false)) {
            stream.write(rows(1, 1, 2, 3, 4));
            table.alter("bucket", "3");
            batch(table, true, rows(2, 1));
            stream.checkpoint().commit().checkpoint();

            assertThatThrownBy(() -> stream.write(rows(3, 1)))
                    .hasStackTraceContaining("rescaled from 2 to 3 buckets");
            stream.restart();
            stream.write(rows(3, 1)).checkpoint().commit();
            table.assertExact();
        }
    }

    @Test
    void aTableThatWasCreatedAgainWithOtherColumnsIsRefused() throws Exception {
        SharedTable table = new SharedTable(warehouse, Kind.APPEND);
        try (SteppedJob stream = new SteppedJob(table, true, false)) {
            stream.write(rows(1, 1)).checkpoint().commit();
            table.create(DataTypes.STRING());
            stream.write(rows(2, 2)).checkpoint();

            assertThatThrownBy(stream::commit)
                    .hasMessageContainingAll("shop.t", "dropped and created again");
            assertThat(table.paimon().latestSnapshot()).isEmpty();
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"DEDUPLICATE", "DELETION_VECTORS", "DYNAMIC", "APPEND"})
    void aBatchJobOnPaimonsSinkIsRefusedIfItsIndexesAreStale(Kind kind) throws Exception {
        SharedTable table = new SharedTable(warehouse, kind);
        batch(table, false, rows(1, 1, 2, 3, 4));
        BatchWriteBuilder job =
                handedOver(table, Map.of("write-only", "" + !kind.name().startsWith("DELETION")))
                        .newBatchWriteBuilder();
        try (IOManager disk = IOManager.create(warehouse.toString());
                BatchTableWrite write = job.newWrite();
                BatchTableCommit commit = job.newCommit()) {
            write.withIOManager(disk);
            if (kind == Kind.DYNAMIC) {
                write.write(GenericRow.of(0, 20, 2), 5);
            } else {
                write.write(GenericRow.of(0, 20, 2));
            }
            List<CommitMessage> files = write.prepareCommit();
            batch(table, false, rows(3, 1, 2, 3, 4, kind == Kind.DEDUPLICATE ? 5 : 20));

            if (kind == Kind.DEDUPLICATE || kind == Kind.APPEND) {
                commit.commit(files);
                table.apply(rows(2, 20));
            } else {
                assertThatThrownBy(() -> commit.commit(files))
                        .hasStackTraceContaining("Cannot commit to shop.t")
                        .hasStackTraceContaining("keys would appear twice. Nothing was committed");
            }
        }
        table.assertExact();
    }

    /** Paimon's own sink, as a job that is planned after all earlier commits has it. */
    private static FileStoreTable handedOver(SharedTable table, Map<String, String> options)
            throws Exception {
        long done = System.currentTimeMillis();
        await().pollInterval(Duration.ofMillis(1)).until(() -> System.currentTimeMillis() > done);
        // Its table is serialized, as it is for a job.
        return InstantiationUtil.clone(table.plan(options).unwrap())
                .copy(Map.of("commit.max-retries", "0"));
    }

    @Test
    void paimonsOverwriteIsNoConflictForItsOwnCompaction() throws Exception {
        SharedTable table = new SharedTable(warehouse, Kind.DELETION_VECTORS);
        batch(table, false, rows(1, 1, 2, 3, 4));
        BatchWriteBuilder job = handedOver(table, Map.of()).newBatchWriteBuilder().withOverwrite();
        try (IOManager disk = IOManager.create(warehouse.toString());
                BatchTableWrite write = job.newWrite();
                BatchTableCommit commit = job.newCommit()) {
            write.withIOManager(disk);
            for (int key = 1; key <= 4; key++) {
                write.write(GenericRow.of(0, key, 2));
            }
            commit.commit(write.prepareCommit());
        }
        table.apply(rows(2, 1, 2, 3, 4));
        table.assertExact();
    }

    @Test
    void paimonsStreamIsNoConflictForItsOwnLastCommit() throws Exception {
        SharedTable table = new SharedTable(warehouse, Kind.DYNAMIC);
        StreamWriteBuilder job = handedOver(table, Map.of()).newStreamWriteBuilder();
        try (StreamTableWrite write = job.newWrite();
                StreamTableCommit commit = job.newCommit()) {
            write.write(GenericRow.of(0, 1, 1), 0);
            commit.commit(1, write.prepareCommit(true, 1));
            write.write(GenericRow.of(0, 2, 1), 0);
            commit.commit(Long.MAX_VALUE, write.prepareCommit(true, Long.MAX_VALUE));
        }
        table.apply(rows(1, 1, 2));
        table.assertExact();
    }

    @Test
    void paimonsWriteOnlyBatchRunsBesideACompactor() throws Exception {
        SharedTable table = new SharedTable(warehouse, Kind.DELETION_VECTORS);
        table.alter("bucket", "1");
        table.alter("write-only", "true");
        batch(table, false, rows(1, 1, 2));
        BatchWriteBuilder job = handedOver(table, Map.of()).newBatchWriteBuilder();
        try (BatchTableWrite write = job.newWrite();
                BatchTableCommit commit = job.newCommit()) {
            write.write(GenericRow.of(0, 2, 2));
            List<CommitMessage> files = write.prepareCommit();
            compact(table);
            commit.commit(files);
        }
        compact(table);
        table.apply(rows(2, 2));
        table.assertExact();
    }

    private void compact(SharedTable table) throws Exception {
        BatchWriteBuilder job =
                table.paimon().copy(Map.of("write-only", "false")).newBatchWriteBuilder();
        try (IOManager disk = IOManager.create(warehouse.toString());
                BatchTableWrite write = job.newWrite();
                BatchTableCommit commit = job.newCommit()) {
            write.withIOManager(disk);
            write.compact(BinaryRow.singleColumn(0), 0, true);
            commit.commit(write.prepareCommit());
        }
    }

    @Test
    void aBucketThatIsStaleAtEveryCommitIsStillCompacted() throws Exception {
        SharedTable table = new SharedTable(warehouse, Kind.DEDUPLICATE);
        table.alter("bucket", "1");
        try (SteppedJob compacting = new SteppedJob(table, true, false)) {
            table.alter("write-only", "true");
            try (SteppedJob other = new SteppedJob(table, true, false)) {
                for (int value = 1; value < 8; value++) {
                    compacting.write(rows(value, 1, 2));
                    other.write(rows(value, 8, 9)).checkpoint().commit();
                    compacting.checkpoint().commit();
                }
            }
        }
        assertThat(table.paimon().store().newScan().plan().files()).hasSizeLessThan(8);
        table.assertExact();
    }

    static IntStream seeds() {
        int first = Integer.getInteger("lakeseam.seed", 0);
        Integer rounds = Integer.getInteger("lakeseam.rounds");
        // A seed chooses its kind of table by its number.
        return rounds != null
                ? IntStream.range(first, first + rounds)
                : Stream.of(Kind.DEDUPLICATE, Kind.DYNAMIC_DELETION_VECTORS, Kind.BUCKETED_APPEND)
                        .mapToInt(Kind::ordinal);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void twoStreamsAndAnOperator(int seed) throws Exception {
        Random random = new Random(seed * 7919L);
        SharedTable table = new SharedTable(warehouse, Kind.values()[seed % Kind.values().length]);
        List<SteppedJob> streams =
                List.of(
                        new SteppedJob(table, true, false),
                        new SteppedJob(table, random.nextBoolean(), false));
        TreeMap<Long, List<List<Integer>>> past = new TreeMap<>();
        List<String> steps = new ArrayList<>();
        try {
            for (int step = 0; step < STEPS; step++) {
                int which = random.nextInt(2);
                steps.add(
                        random.nextInt(4) > 0
                                ? which
                                        + " "
                                        + stepOfAStream(
                                                streams.get(which), draw(random, table), random)
                                : stepOfAnOperator(table, streams, past, random));
                table.assertExact();
                table.paimon()
                        .latestSnapshot()
                        .ifPresent(newest -> past.put(newest.id(), List.copyOf(table.model)));
            }
        } catch (Exception | AssertionError e) {
            throw new AssertionError("Seed " + seed + " on " + table.kind + ", after " + steps, e);
        } finally {
            IOUtils.closeAll(streams);
        }
    }

    private static List<RowData> draw(Random random, SharedTable table) {
        return Stream.<RowData>generate(
                        () ->
                                GenericRowData.ofKind(
                                        table.kind.takesDeletes() && random.nextInt(4) == 0
                                                ? RowKind.DELETE
                                                : RowKind.INSERT,
                                        random.nextInt(4) / 3,
                                        random.nextInt(14),
                                        random.nextInt(1000)))
                .limit(1 + random.nextInt(12))
                .collect(toList());
    }

    private static String stepOfAStream(SteppedJob stream, List<RowData> rows, Random random)
            throws Exception {
        stream.write(rows);
        switch (random.nextInt(10)) {
            case 0:
                return "writes";
            case 1:
                stream.abortCheckpoint();
                return "aborts a checkpoint";
            case 2:
                stream.restart();
                return "restarts";
            case 3:
            case 4:
                stream.checkpoint();
                return "checkpoints";
            default:
                stream.checkpoint();
                do {
                    stream.commit();
                } while (!stream.pending.isEmpty() && random.nextInt(4) > 0);
                return "commits";
        }
    }

    private static String stepOfAnOperator(
            SharedTable table,
            List<SteppedJob> streams,
            TreeMap<Long, List<List<Integer>>> past,
            Random random)
            throws Exception {
        List<RowData> rows = draw(random, table);
        int choice = random.nextInt(6);
        if (choice == 0 && !past.isEmpty()) {
            long target = List.copyOf(past.keySet()).get(random.nextInt(past.size()));
            // An older snapshot may have another bucket count, which is refused as ever.
            if (table.paimon().snapshot(target).schemaId() == table.paimon().schema().id()) {
                table.paimon().rollbackTo(target);
                table.model.clear();
                table.model.addAll(past.get(target));
                past.tailMap(target, false).clear();
                return "rollback to " + target;
            }
        }
        if (choice == 1) {
            try (BatchTableCommit commit = table.paimon().newBatchWriteBuilder().newCommit()) {
                commit.truncatePartitions(List.of(Map.of("p", "0")));
            }
            table.model.removeIf(row -> row.get(0) == 0);
            return "drop partition";
        }
        if (choice == 2 && table.paimon().bucketMode() == BucketMode.HASH_FIXED) {
            for (SteppedJob stream : streams) {
                stream.write(draw(random, table)).checkpoint();
            }
            table.alter("bucket", "" + (1 + random.nextInt(3)));
            // Both partitions get rows, and so the new count.
            batch(
                    table,
                    true,
                    IntStream.range(0, 8)
                            .<RowData>mapToObj(i -> GenericRowData.of(i % 2, i, i))
                            .collect(toList()));
            for (SteppedJob stream : streams) {
                stream.restart();
            }
            return "rescale";
        }
        batch(table, choice == 3, rows);
        return choice == 3 ? "overwrite" : "insert";
    }
}
