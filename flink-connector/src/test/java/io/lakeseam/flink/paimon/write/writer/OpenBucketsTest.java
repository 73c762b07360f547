package io.lakeseam.flink.paimon.write.writer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.testing.LocalTable;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.apache.flink.table.data.GenericRowData;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.table.sink.StreamTableCommit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** How long a writer waits for its own commit before it loads a stale bucket again. */
class OpenBucketsTest {
    private static final BucketId BUCKET = new BucketId(BinaryRow.EMPTY_ROW, 0);

    @Test
    void theWaitGrowsWhileCommitsAreSlow(@TempDir Path warehouse) throws Exception {
        LocalTable local = LocalTable.summing(warehouse);
        FileChanges rows = local.write("user", 1, GenericRowData.of(1, 1));
        OpenBuckets open =
                new OpenBuckets(
                        new WriterSetup(local.table, "user").commitWait(Duration.ofMillis(20)),
                        local.table.unwrap().snapshotManager());

        for (long millis : List.of(20, 40, 80, 160, 160)) {
            assertThat(open.nextWait()).hasMillis(millis);
            assertThat(reload(open, rows)).isGreaterThanOrEqualTo(Duration.ofMillis(millis - 1));
        }
        try (StreamTableCommit commit = local.table.unwrap().newCommit("user")) {
            commit.commit(1, rows.messages());
        }
        // On a busy machine, one look at the table can outlast the wait.
        await().untilAsserted(
                        () -> {
                            reload(open, rows);
                            assertThat(open.nextWait()).hasMillis(20);
                        });
    }

    /** Closes the bucket as stale after a checkpoint, and gives how long its next row waits. */
    private static Duration reload(OpenBuckets open, FileChanges rows) {
        open.describe(rows.messages(), 1);
        open.keep(Set.of(), Set.of(BUCKET));
        long start = System.nanoTime();
        open.awaitCommit(BUCKET);
        return Duration.ofNanos(System.nanoTime() - start);
    }
}
