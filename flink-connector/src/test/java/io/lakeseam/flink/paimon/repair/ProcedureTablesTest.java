package io.lakeseam.flink.paimon.repair;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeseam.flink.paimon.IndexConflicts;
import java.util.List;
import java.util.Map;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.flink.procedure.MigrateTableProcedure;
import org.apache.paimon.operation.FileStoreCommit;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.StreamTableCommit;
import org.apache.paimon.table.sink.StreamTableWrite;
import org.apache.paimon.table.sink.StreamWriteBuilder;
import org.apache.paimon.types.DataTypes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What Paimon's procedures do with the tables and the catalog that they get. */
class ProcedureTablesTest extends OneTableTest {
    @Test
    void aCompactionJobExpiresPartitionsThatOthersHaveWritten() throws Exception {
        create(
                DataTypes.INT(),
                "bucket-key=k",
                "partition=v",
                "partition.expiration-time=1 d",
                "write-only=true");
        FileStoreTable watched = RepairedTables.of(RewriteConflicts.watching(table()));
        write(false, 1);
        try (FileStoreCommit commit = watched.store().newCommit("compaction", watched)) {
            commit.dropPartitions(List.of(Map.of("v", "1")), 1);
        }

        assertThat(table().newScan().plan().splits()).isEmpty();
    }

    @Test
    void migrationKeepsTheCatalogThatItKnowsByClass() {
        MigrateTableProcedure procedure = new MigrateTableProcedure();

        assertThat(ProcedureCatalog.giveTo(procedure.withCatalog(catalog), catalog))
                .extracting("catalog")
                .isSameAs(catalog);
    }

    @ParameterizedTest
    @ValueSource(strings = {"primary-key=k", "bucket-key=k"})
    void aCompactionOfALakeKeepsTheSnapshotOfItsSeams(String key) throws Exception {
        create(
                DataTypes.INT(),
                key,
                "fluss.table.datalake.enabled=true",
                "snapshot.num-retained.min=1",
                "snapshot.num-retained.max=1");
        StreamWriteBuilder tiering =
                table().copy(Map.of("write-only", "true"))
                        .newStreamWriteBuilder()
                        .withCommitUser("__fluss_lake_tiering");
        try (StreamTableWrite write = tiering.newWrite();
                StreamTableCommit commit = tiering.newCommit()) {
            for (int round = 1; round <= 3; round++) {
                write.write(GenericRow.of(1, round, 0));
                commit.commit(round, write.prepareCommit(true, round));
            }
        }
        write(true);

        assertThat(table().snapshotManager().latestSnapshotId()).isEqualTo(4);
        assertThat(table().snapshotManager().earliestSnapshotId()).isEqualTo(3);
    }

    /** This catalog's file system has no guard, and neither has a REST catalog's. */
    @Test
    void aRewriteDoesNotUndoAnotherJobsRows() throws Exception {
        create(DataTypes.INT(), "bucket-key=k");
        write(false, 1);
        FileStoreTable watched =
                RepairedTables.of(RewriteConflicts.watching(table()))
                        .copy(Map.of("commit.max-retries", "0"));
        write(false, 2);

        try (BatchTableCommit commit = watched.newBatchWriteBuilder().withOverwrite().newCommit()) {
            assertThatThrownBy(() -> commit.commit(List.of()))
                    .hasStackTraceContaining("would undo that");
        }
        assertThat(read(table().newReadBuilder(), row -> row.getInt(1))).containsExactly(1, 2);
    }

    @Test
    void withoutAGuardedFileSystemStaleDeletionVectorsAreRefusedToo() throws Exception {
        create(
                DataTypes.INT(),
                "primary-key=k,v",
                "deletion-vectors.enabled=true",
                "commit.max-retries=0");
        write(false, 1, 2);
        BatchWriteBuilder job = IndexConflicts.watching(table()).newBatchWriteBuilder();
        try (IOManager disk = IOManager.create(warehouse.toString());
                BatchTableWrite write = job.newWrite();
                BatchTableCommit commit = job.newCommit()) {
            write.withIOManager(disk);
            write.write(GenericRow.of(1, 1, 7));
            List<CommitMessage> files = write.prepareCommit();
            write(false, 2);

            assertThatThrownBy(() -> commit.commit(files))
                    .hasStackTraceContaining("Cannot commit to shop.t")
                    .hasStackTraceContaining("keys would appear twice");
        }
    }

    @Test
    void aStatementIsRefusedIfAnotherJobMayHavePutItsKeyIntoAnotherPartition() throws Exception {
        create(
                DataTypes.INT(),
                "primary-key=k",
                "partition=v",
                "bucket=-1",
                "commit.max-retries=0");
        BatchWriteBuilder job = IndexConflicts.watching(table()).newBatchWriteBuilder();
        insert(table().newBatchWriteBuilder(), 1);

        assertThatThrownBy(() -> insert(job, 2)).hasStackTraceContaining("keys would appear twice");
    }

    private static void insert(BatchWriteBuilder job, int partition) throws Exception {
        try (BatchTableWrite write = job.newWrite();
                BatchTableCommit commit = job.newCommit()) {
            write.write(GenericRow.of(1, partition, 0), 0);
            commit.commit(write.prepareCommit());
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"deletion-vectors.enabled=true", "merge-engine=first-row"})
    void aRewriteDoesNotDropRowsThatPaimonsScanLeavesOut(String option) throws Exception {
        create(DataTypes.INT(), "primary-key=k", "write-only=true", "commit.max-retries=0", option);
        write(false, 1);
        FileStoreTable watched = RepairedTables.of(RewriteConflicts.watching(table()));

        try (BatchTableCommit commit = watched.newBatchWriteBuilder().withOverwrite().newCommit()) {
            assertThatThrownBy(() -> commit.commit(List.of()))
                    .hasStackTraceContaining("Call sys.compact first");
        }
    }
}
