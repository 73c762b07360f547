package io.lakeseam.flink.paimon.commit;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.paimon.commit.SharedTable.Kind;
import io.lakeseam.flink.paimon.repair.RepairedTables;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.table.data.GenericRowData;
import org.apache.paimon.Snapshot.CommitKind;
import org.apache.paimon.manifest.BucketEntry;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.TableCommitImpl;
import org.apache.paimon.table.sink.TableWriteImpl;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A writer with a backlog compacts the result of a compaction that it has not yet committed. */
class ChainedCompactionsTest {
    private static final int BACKLOG = 5;

    @TempDir private Path folder;

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void bothLandAsOne(boolean columnar) throws Exception {
        SharedTable table = withABacklog(columnar);

        try (SteppedJob job = new SteppedJob(table, columnar, false)) {
            job.compact().compact().checkpoint().commit();

            assertLandedAsOne(table);
        }
    }

    @Test
    void alsoInAHandedOverWrite() throws Exception {
        SharedTable table = withABacklog(false);
        FileStoreTable repaired = RepairedTables.of(table.paimon());
        BucketEntry bucket = repaired.newSnapshotReader().bucketEntries().get(0);

        try (TableWriteImpl<?> write = repaired.newWrite("paimons-sink");
                TableCommitImpl commit = repaired.newCommit("paimons-sink")) {
            write.compact(bucket.partition(), bucket.bucket(), false);
            write.compact(bucket.partition(), bucket.bucket(), false);
            commit.commit(1, write.prepareCommit(true, 1));

            assertLandedAsOne(table);
        }
    }

    private SharedTable withABacklog(boolean columnar) throws Exception {
        SharedTable table = new SharedTable(folder, Kind.BUCKETED_APPEND);
        table.alter("bucket", "1");
        table.alter("write-only", "true");
        try (SteppedJob job = new SteppedJob(table, columnar, false)) {
            for (int key = 0; key < BACKLOG; key++) {
                job.write(List.of(GenericRowData.of(0, key, 0))).checkpoint().commit();
            }
        }
        table.alter("write-only", "false");
        return table;
    }

    private void assertLandedAsOne(SharedTable table) throws Exception {
        assertThat(table.paimon().latestSnapshot().orElseThrow().commitKind())
                .isEqualTo(CommitKind.COMPACT);
        try (Stream<Path> files = Files.walk(folder)) {
            assertThat(files.filter(file -> file.getFileName().toString().startsWith("data-")))
                    .hasSize(BACKLOG + 1);
        }
        table.assertExact();
    }
}
