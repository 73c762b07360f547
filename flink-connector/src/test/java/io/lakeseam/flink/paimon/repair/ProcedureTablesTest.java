package io.lakeseam.flink.paimon.repair;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.paimon.PaimonCatalog;
import io.lakeseam.flink.paimon.SafeCommits;
import java.util.List;
import java.util.Map;
import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.flink.procedure.MigrateTableProcedure;
import org.apache.paimon.operation.FileStoreCommit;
import org.apache.paimon.options.Options;
import org.apache.paimon.table.FileStoreTable;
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
        try (Catalog guarded = PaimonCatalog.bare(Options.fromMap(catalog.options()), false)) {
            FileStoreTable watched = (FileStoreTable) guarded.getTable(NAME);
            SafeCommits.watchRewrites(watched);
            write(false, 1);
            try (FileStoreCommit commit = watched.store().newCommit("compaction", watched)) {
                commit.dropPartitions(List.of(Map.of("v", "1")), 1);
            }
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
}
