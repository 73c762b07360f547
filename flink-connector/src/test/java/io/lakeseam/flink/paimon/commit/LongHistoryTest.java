package io.lakeseam.flink.paimon.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeseam.flink.paimon.write.Bundle;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.paimon.write.SinkTable;
import io.lakeseam.flink.paimon.write.route.RowRouter;
import io.lakeseam.flink.paimon.write.writer.TableWriter;
import io.lakeseam.flink.paimon.write.writer.WriterSetup;
import io.lakeseam.flink.testing.LocalTable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.data.GenericRowData;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A new stream does not read the snapshots from before it. One of them is damaged, to show that.
 */
class LongHistoryTest {
    private static final Commit.Run NEW = new Commit.Run("new", "run", 0);

    @TempDir private Path warehouse;
    private LocalTable local;
    private SinkTable planned;

    @BeforeEach
    void create() throws Exception {
        local =
                new LocalTable(
                        warehouse,
                        Map.of(
                                "write-only",
                                "true",
                                "merge-engine",
                                "aggregation",
                                "fields.v.aggregate-function",
                                "sum"));
        for (int checkpoint = 1; checkpoint <= 5; checkpoint++) {
            commit(
                    local.table,
                    new Commit.Run("old", "run", 0),
                    checkpoint,
                    local.write("old", checkpoint, GenericRowData.of(1, 1)));
        }
        Files.writeString(warehouse.resolve("shop.db/t/snapshot/snapshot-3"), "damaged");
        planned = local.planAgain();
    }

    private void commit(SinkTable table, Commit.Run run, long checkpoint, FileChanges files)
            throws Exception {
        try (TableCommitter committer =
                new TableCommitter(
                        table, "job", null, 0, null, new String[] {warehouse.toString()})) {
            committer.commit(
                    new Commit(
                            run,
                            checkpoint,
                            "token",
                            table.latestSnapshotId(),
                            Commit.NO_WATERMARK,
                            Commit.Ending.MORE,
                            files));
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void neitherItsWriterNorItsCommitterDoes(boolean columnar) throws Exception {
        List<Bundle> bundles = new ArrayList<>();
        RowRouter router = new RowRouter(planned, List.of("k", "v"), 1, bundles::add);
        router.add(GenericRowData.of(1, 10));
        router.flush();
        try (TableWriter writer =
                new TableWriter(
                        new WriterSetup(planned, "new").madeUpUser(true).columnar(columnar))) {
            writer.write(bundles.get(0));
            FileChanges files = writer.prepare(1, false);
            assertThat(writer.prepare(2, false).isEmpty()).isTrue();
            commit(planned, NEW, 1, files);
        }
        assertThat(local.readByPaimon()).containsExactly("1=15");
    }

    @Test
    void itsFirstCommitStillLandsOnlyOnce() throws Exception {
        FileChanges files = local.write("new", 1, GenericRowData.of(1, 10));
        commit(planned, NEW, 1, files);
        assertThatThrownBy(() -> commit(planned, NEW, 1, files))
                .hasMessageContaining("written twice");
        assertThat(local.readByPaimon()).containsExactly("1=15");
    }
}
