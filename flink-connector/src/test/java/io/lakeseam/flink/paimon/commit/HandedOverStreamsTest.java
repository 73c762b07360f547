package io.lakeseam.flink.paimon.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.paimon.commit.SharedTable.Kind;
import io.lakeseam.flink.paimon.repair.RepairedTables;
import io.lakeseam.flink.paimon.repair.StaleBuckets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.IOUtils;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.table.sink.StreamTableCommit;
import org.apache.paimon.table.sink.StreamTableWrite;
import org.apache.paimon.table.sink.StreamWriteBuilder;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.types.RowKind;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Two streams on Paimon's own writer, as Lakeseam hands them over, that write one partition. */
class HandedOverStreamsTest {
    @TempDir private Path warehouse;

    private SharedTable create(Kind kind, String... options) throws Exception {
        SharedTable table = new SharedTable(warehouse, kind);
        table.alter("write-only", "true");
        table.alter("commit.max-retries", "1");
        for (String option : options) {
            table.alter(option.split("=", -1)[0], option.split("=", -1)[1]);
        }
        return table;
    }

    private SharedTable oneBucket(Kind kind, String option) throws Exception {
        return create(kind, "bucket=1", option);
    }

    @Test
    void theFirstStreamRestartsAndTheSecondIsRefused() throws Exception {
        SharedTable table = oneBucket(Kind.DEDUPLICATE, "owner=me");
        try (Stream first = new Stream(table, "first");
                Stream second = new Stream(table, "second")) {
            first.commit(0, 1, 1);
            second.commit(0, 2, 3, 2, 1);
            assertThatThrownBy(() -> first.commit(0, 3, 1))
                    .hasMessageContaining("A restart loads it again")
                    .matches(error -> !Failures.isRefusal(error));
            try (Stream restarted = new Stream(table, "first")) {
                restarted.commit(0, 3, 1);
            }

            assertThatThrownBy(() -> second.commit(0, 4, 1))
                    .hasMessageContainingAll("shop.t", "another stream", "sequence.field")
                    .matches(Failures::isRefusal);
        }
        table.assertExact();
    }

    @Test
    void dynamicBucketsAreSharedByAWholePartition() throws Exception {
        SharedTable table = create(Kind.DYNAMIC);
        try (Stream first = new Stream(table, "first")) {
            first.commit(0, 1, 1);
            try (Stream second = new Stream(table, "second")) {
                second.commit(1, 2, 7);
            }

            assertThatThrownBy(() -> first.commit(0, 3, 7))
                    .hasMessageContaining("A restart loads it again");
        }
        table.assertExact();
    }

    @ParameterizedTest
    @CsvSource({
        "DEDUPLICATE, sequence.field=v, 1",
        "PARTIAL_UPDATE, owner=me, 8",
        "SUMMING, owner=me, 1"
    })
    void streamsWhoseOrderDoesNotMatterGoOn(Kind kind, String option, int otherKey)
            throws Exception {
        SharedTable table = oneBucket(kind, option);
        try (Stream first = new Stream(table, "first");
                Stream second = new Stream(table, "second")) {
            for (int value = 1; value < 6; value += 2) {
                first.commit(0, value, 1);
                second.commit(0, value + 1, 9, otherKey);
            }
        }
        table.assertExact();
    }

    private SharedTable withVectors() throws Exception {
        return create(Kind.DELETION_VECTORS, "bucket=1", "write-only=false");
    }

    /** Rewrites the first bucket's files under new names. */
    private void compact(SharedTable table, String user, long identifier) throws Exception {
        StreamWriteBuilder job = table.paimon().newStreamWriteBuilder().withCommitUser(user);
        try (IOManager disk = IOManager.create(warehouse.toString());
                StreamTableWrite write = job.newWrite();
                StreamTableCommit commit = job.newCommit()) {
            write.withIOManager(disk);
            write.compact(BinaryRow.singleColumn(0), 0, true);
            commit.commit(identifier, write.prepareCommit(true, identifier));
        }
    }

    /** Leaves a large file and a small one, which only a full compaction joins. */
    private static void fill(Stream stream, int value) throws Exception {
        stream.commit(0, value, IntStream.range(0, 2000).toArray());
        stream.commit(0, value + 1, 1);
    }

    private static void assertRestarts(ThrowingCallable step) {
        assertThat(ownError(step))
                .hasMessageContaining("restart")
                .matches(error -> !Failures.isRefusal(error));
    }

    private static void assertRefused(ThrowingCallable step, String... words) {
        assertThat(ownError(step)).hasMessageContainingAll(words).matches(Failures::isRefusal);
    }

    private static Throwable ownError(ThrowingCallable step) {
        Throwable error = catchThrowable(step);
        return ExceptionUtils.findThrowable(error, LakeseamException.class)
                .orElseThrow(() -> new AssertionError("No error of Lakeseam's", error));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void deletionVectorsAreNotBuiltOnReplacedFiles(boolean continuous) throws Exception {
        SharedTable table = withVectors();
        table.alter("num-sorted-run.compaction-trigger", "5");
        try (Stream stream = new Stream(table, "stream")) {
            fill(stream, 1);
            compact(table, "compactor", continuous ? 1 : Long.MAX_VALUE);
            assertRestarts(() -> stream.prepare(0, 3, 2));
        }
        try (Stream restarted = new Stream(table, "stream")) {
            restarted.commit(0, 3, 2);
            compact(table, "compactor", continuous ? 2 : Long.MAX_VALUE);
            if (continuous) {
                assertRefused(() -> restarted.prepare(0, 4, 3), "shop.t", "Set write-only");
            } else {
                assertRestarts(() -> restarted.prepare(0, 4, 3));
            }
        }
        table.assertExact();
    }

    @Test
    void aCompactionWithoutNewRowsIsCheckedToo() throws Exception {
        SharedTable table = withVectors();
        table.alter("num-sorted-run.compaction-trigger", "5");
        try (Stream stream = new Stream(table, "stream")) {
            fill(stream, 1);
            compact(table, "compactor", Long.MAX_VALUE);
            stream.write.compact(BinaryRow.singleColumn(0), 0, true);

            assertRestarts(() -> stream.prepare(0, 3));
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aCompactionThatWasOvertakenAfterItsCheckpointIsDropped(boolean replayed) throws Exception {
        SharedTable table = withVectors();
        table.alter("num-sorted-run.compaction-trigger", "5");

        try (Stream first = new Stream(table, "first")) {
            first.commit(0, 1, IntStream.range(0, 2000).toArray());
            List<CommitMessage> held = first.prepare(0, 4, 7);
            try (Stream second = new Stream(table, "second")) {
                second.commit(0, 3, 8);
            }
            if (replayed) {
                assertRestarts(() -> first.restore(4, held));
            } else {
                assertRestarts(() -> first.commit.commit(4, held));
            }
            assertThat(first.restore(4, held)).isZero();
            first.apply(4, 7);
        }
        compact(table, "first", 5);
        table.assertExact();
    }

    @Test
    void aLoneStreamReplaysItsCompaction() throws Exception {
        SharedTable table = withVectors();
        try (Stream stream = new Stream(table, "stream")) {
            stream.commit(0, 1, 1);
            stream.restore(2, stream.prepare(0, 2, 1));
            stream.apply(2, 1);
        }
        table.assertExact();
    }

    @Test
    void anAssignerMayBeOlderThanItsWritersFirstBucket() throws Exception {
        SharedTable table = create(Kind.DYNAMIC);
        try (Stream first = new Stream(table, "first");
                Stream second = new Stream(table, "second")) {
            second.commit(1, 1, 7);

            assertRestarts(() -> first.prepare(0, 2, 7));
        }
    }

    @Test
    void aKeyThatMovesBetweenPartitionsMayBeInAnyOfThem() throws Exception {
        SharedTable table = create(Kind.DYNAMIC);
        table.create(DataTypes.INT(), "k");
        try (Stream first = new Stream(table, "first");
                Stream second = new Stream(table, "second")) {
            second.partition = 1;
            second.commit(0, 1, 7);

            assertRestarts(() -> first.prepare(0, 2, 7));
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aCheckpointThatPutsAKeyIntoASecondBucketIsRefused(boolean replayed) throws Exception {
        SharedTable table = create(Kind.DYNAMIC);
        try (Stream first = new Stream(table, "first");
                Stream second = new Stream(table, "second")) {
            List<CommitMessage> held = first.prepare(0, 2, 7);
            second.commit(1, 1, 7);

            assertRefused(
                    replayed ? () -> first.restore(2, held) : () -> first.commit.commit(2, held),
                    "shop.t",
                    "earlier checkpoint");
        }
        table.assertExact();
    }

    @ParameterizedTest
    @CsvSource({"0, false", "0, true", "1, false"})
    void aCheckpointKeepsTheKeysThatAnotherJobHasIndexed(int bucket, boolean replayed)
            throws Exception {
        SharedTable table = create(Kind.DYNAMIC);
        try (Stream first = new Stream(table, "first");
                Stream second = new Stream(table, "second")) {
            List<CommitMessage> held = first.prepare(0, 2, 7);
            second.commit(bucket, 1, 8);
            if (replayed) {
                first.restore(2, held);
            } else {
                first.commit.commit(2, held);
            }
            first.apply(2, 7);
        }
        table.assertExact();
        assertThat(
                        table.paimon().store().newIndexFileHandler().scanEntries().stream()
                                .mapToLong(index -> index.indexFile().rowCount())
                                .sum())
                .isEqualTo(2);
    }

    private SharedTable crossPartition(Kind kind) throws Exception {
        SharedTable table = new SharedTable(warehouse, kind);
        table.create(DataTypes.INT(), "k");
        table.alter("bucket", "-1");
        table.alter("commit.max-retries", "1");
        return table;
    }

    private static void commitElsewhere(SharedTable table, int partition, int bucket, int... keys)
            throws Exception {
        try (Stream other = new Stream(table, "other")) {
            other.partition = partition;
            other.commit(bucket, 1, keys);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "DYNAMIC, 1, 0, false",
        "DYNAMIC, 0, 1, false",
        "DYNAMIC, 1, 0, true",
        "DYNAMIC_DELETION_VECTORS, 1, 0, false",
        "FIRST_ROW, 1, 0, false",
        "PARTIAL_UPDATE, 1, 0, false",
        "SUMMING_BY_LOOKUP, 1, 0, false"
    })
    void aCheckpointThatPutsACrossPartitionKeyIntoASecondPlaceIsRefused(
            Kind kind, int partition, int bucket, boolean replayed) throws Exception {
        SharedTable table = crossPartition(kind);
        try (Stream stream = new Stream(table, "stream")) {
            List<CommitMessage> held = stream.prepare(0, 2, 6, 7);
            commitElsewhere(table, partition, bucket, 7, 8);

            // A restored job is planned anew, after the other job's commit.
            try (Stream restored = new Stream(table, "stream")) {
                assertRefused(
                        replayed
                                ? () -> restored.restore(2, held)
                                : () -> stream.commit.commit(2, held),
                        "shop.t",
                        "earlier checkpoint");
            }
        }
        table.assertExact();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aKeyThatCameWhileTheTasksStartedIsRefusedInAnyLaterCheckpoint(boolean restarted)
            throws Exception {
        SharedTable table = crossPartition(Kind.DYNAMIC);
        StreamWriteBuilder job = Stream.plan(table, "stream");
        if (restarted) {
            try (Stream earlier = new Stream(table, job)) {
                earlier.commit(0, 1, 1);
            }
        }
        commitElsewhere(table, 1, 0, 7);

        try (Stream stream = new Stream(table, job)) {
            stream.commit(0, 2, 6);
            assertRefused(() -> stream.commit(0, 3, 7), "shop.t", "earlier checkpoint");
        }
        table.assertExact();
    }

    @Test
    void theLastKeyOfALargeCheckpointIsCheckedToo() throws Exception {
        SharedTable table = crossPartition(Kind.DYNAMIC);
        try (Stream stream = new Stream(table, "stream")) {
            List<CommitMessage> held =
                    stream.prepare(0, 2, IntStream.rangeClosed(0, 200_000).toArray());
            commitElsewhere(table, 1, 0, 200_000);

            assertRefused(() -> stream.commit.commit(2, held), "earlier checkpoint");
        }
    }

    @ParameterizedTest
    @CsvSource({"DYNAMIC, false", "DYNAMIC, true", "DYNAMIC_DELETION_VECTORS, false"})
    void keysThatOneStreamMovesAreNotRefused(Kind kind, boolean replayed) throws Exception {
        SharedTable table = crossPartition(kind);
        StreamWriteBuilder job = Stream.plan(table, "stream");
        commitElsewhere(table, 0, 0, IntStream.range(0, 2000).toArray());
        try (Stream stream = new Stream(table, job)) {
            // Key 5 moves in one checkpoint, and is updated in the next, in which key 7 moves.
            stream.move(5, 1);
            stream.commit(0, 2, 5);
            stream.partition = 0;
            stream.move(7, 1);
            List<CommitMessage> held = stream.prepare(0, 3, 5, 7);
            if (kind == Kind.DYNAMIC) {
                commitElsewhere(table, 2, 0, 3000);
            }
            if (replayed) {
                stream.restore(3, held);
            } else {
                stream.commit.commit(3, held);
            }
            stream.apply(3, 5, 7);
        }
        table.assertExact();
    }

    @Test
    void aLoneStreamReadsNoDataFile() throws Exception {
        SharedTable table = crossPartition(Kind.DYNAMIC);
        commitElsewhere(table, 1, 0, 7);
        try (Stream stream = new Stream(table, "stream")) {
            List<CommitMessage> held = stream.prepare(0, 2, 6, 8);
            DataFileMeta file =
                    ((CommitMessageImpl) held.get(0)).newFilesIncrement().newFiles().get(0);
            Files.writeString(warehouse.resolve("shop.db/t/p=0/bucket-0/" + file.fileName()), "");
            stream.commit.commit(2, held);
        }
        assertThat(table.paimon().snapshot(2).commitUser()).isEqualTo("stream");
    }

    @Test
    void aLateRowFromAnotherPartitionsStreamOnlyRestarts() throws Exception {
        SharedTable table = oneBucket(Kind.DEDUPLICATE, "owner=me");
        try (Stream first = new Stream(table, "first");
                Stream second = new Stream(table, "second")) {
            second.partition = 1;
            second.commit(0, 1, 1);
            first.commit(0, 2, 1);
            second.partition = 0;
            second.commit(0, 3, 1);

            assertRestarts(() -> first.prepare(0, 4, 1));
        }
    }

    @Test
    void streamsOfPartialUpdatesAreToldOfSequenceGroups() throws Exception {
        SharedTable table = oneBucket(Kind.PARTIAL_UPDATE, "owner=me");
        try (Stream first = new Stream(table, "first");
                Stream second = new Stream(table, "second")) {
            second.commit(0, 1, 1);
            first.commit(0, 2, 1);
            second.commit(0, 3, 9);

            assertRefused(() -> first.prepare(0, 4, 1), "sequence group", "UNION ALL");
        }
    }

    private static final class Stream implements AutoCloseable {
        final StreamTableWrite write;
        final StreamTableCommit commit;
        int partition;
        private final SharedTable table;
        private final StreamWriteBuilder job;
        private final IOManager disk;

        Stream(SharedTable table, String user) {
            this(table, plan(table, user));
        }

        Stream(SharedTable table, StreamWriteBuilder job) {
            this.job = job;
            this.table = table;
            this.disk = IOManager.create(table.warehouse.toString());
            this.write = job.newWrite();
            this.commit = job.newCommit();
            write.withIOManager(disk);
        }

        static StreamWriteBuilder plan(SharedTable table, String user) {
            return StaleBuckets.watching(RepairedTables.of(table.paimon()))
                    .newStreamWriteBuilder()
                    .withCommitUser(user);
        }

        /**
         * Deletes a key, as Paimon's assigner does before it writes the key to another partition.
         */
        void move(int key, int to) throws Exception {
            write.write(GenericRow.ofKind(RowKind.DELETE, partition, key, 0), 0);
            table.model.removeIf(row -> row.get(1) == key);
            partition = to;
        }

        /** Makes one checkpoint, whose id is also the value of its rows. */
        void commit(int bucket, int value, int... keys) throws Exception {
            commit.commit(value, prepare(bucket, value, keys));
            apply(value, keys);
        }

        List<CommitMessage> prepare(int bucket, int value, int... keys) throws Exception {
            for (int key : keys) {
                write.write(GenericRow.of(partition, key, value), bucket);
            }
            return write.prepareCommit(true, value);
        }

        /** Gives a checkpoint to a new committer. The result is 0 if the table has it already. */
        int restore(long checkpoint, List<CommitMessage> held) throws Exception {
            try (StreamTableCommit restored = job.newCommit()) {
                return restored.filterAndCommit(Map.of(checkpoint, held));
            }
        }

        void apply(int value, int... keys) {
            for (int key : keys) {
                table.apply(List.of(GenericRowData.of(partition, key, value)));
            }
        }

        @Override
        public void close() throws Exception {
            IOUtils.closeAll(write, commit, disk);
        }
    }
}
