package io.lakeseam.flink.paimon.commit;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.paimon.commit.SharedTable.Kind;
import io.lakeseam.flink.paimon.repair.RepairedTables;
import io.lakeseam.flink.paimon.repair.StaleBuckets;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.util.IOUtils;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.table.sink.StreamTableCommit;
import org.apache.paimon.table.sink.StreamTableWrite;
import org.apache.paimon.table.sink.StreamWriteBuilder;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Two streams on Paimon's own writer, as Lakeseam hands them over, that write one partition. */
class HandedOverStreamsTest {
    @TempDir private Path warehouse;

    private SharedTable create(Kind kind, String... options) throws Exception {
        SharedTable table = new SharedTable(warehouse, kind);
        table.alter("write-only", "true");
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
        try (Stream first = new Stream(table, "first");
                Stream second = new Stream(table, "second")) {
            first.commit(0, 1, 1);
            second.commit(1, 2, 7);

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

    private static final class Stream implements AutoCloseable {
        private final SharedTable table;
        private final StreamTableWrite write;
        private final StreamTableCommit commit;

        Stream(SharedTable table, String user) {
            StreamWriteBuilder job =
                    StaleBuckets.watching(RepairedTables.of(table.paimon()))
                            .newStreamWriteBuilder()
                            .withCommitUser(user);
            this.table = table;
            this.write = job.newWrite();
            this.commit = job.newCommit();
        }

        /** Makes one checkpoint, whose id is also the value of its rows. */
        void commit(int bucket, int value, int... keys) throws Exception {
            for (int key : keys) {
                write.write(GenericRow.of(0, key, value), bucket);
            }
            commit.commit(value, write.prepareCommit(true, value));
            for (int key : keys) {
                table.apply(List.of(GenericRowData.of(0, key, value)));
            }
        }

        @Override
        public void close() throws Exception {
            IOUtils.closeAll(write, commit);
        }
    }
}
