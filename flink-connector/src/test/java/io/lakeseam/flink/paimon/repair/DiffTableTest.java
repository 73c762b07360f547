package io.lakeseam.flink.paimon.repair;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.paimon.read.DiffTable;
import java.util.List;
import java.util.Map;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.types.DataTypes;
import org.junit.jupiter.api.Test;

/** The changes between two snapshots, as {@code incremental-between} reads them in diff mode. */
class DiffTableTest extends OneTableTest {
    @Test
    void aDiffSeesPastACompactionThatLandedLate() throws Exception {
        create(DataTypes.INT(), "primary-key=k");
        write(false, 5);
        write(false, 10);
        BatchWriteBuilder late = table().newBatchWriteBuilder();
        long start;
        try (BatchTableWrite write = late.newWrite();
                BatchTableCommit commit = late.newCommit()) {
            write.compact(BinaryRow.EMPTY_ROW, 0, true);
            List<CommitMessage> compaction = write.prepareCommit();
            write(false, 20);
            start = table().snapshotManager().latestSnapshotId();
            commit.commit(compaction);
        }
        write(false, 10);
        FileStoreTable range =
                table().copy(
                                Map.of(
                                        "incremental-between",
                                        start + "," + (start + 2),
                                        "incremental-between-scan-mode",
                                        "diff"));

        assertThat(
                        read(
                                new DiffTable(
                                                range,
                                                range.snapshot(start),
                                                range.snapshot(start + 2))
                                        .newReadBuilder(),
                                row -> row.getInt(1)))
                .containsExactly(10);
    }
}
