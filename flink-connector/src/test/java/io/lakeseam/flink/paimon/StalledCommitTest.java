package io.lakeseam.flink.paimon;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.paimon.commit.Commit;
import io.lakeseam.flink.paimon.commit.TableCommitter;
import io.lakeseam.flink.testing.LocalTable;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.util.function.ThrowingRunnable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * A committer stalls at each of its calls to the store in turn, while its successor recovers and
 * goes on.
 */
class StalledCommitTest {
    @TempDir private Path folder;

    @AfterEach
    void reset() {
        DiskStore.beforeLookUp = () -> {};
    }

    private TableCommitter committer(LocalTable local, long restored) {
        return new TableCommitter(
                local.table, "job", null, restored, null, new String[] {folder.toString()});
    }

    private static Commit adding(LocalTable local, Commit.Run run, long checkpoint, int value)
            throws Exception {
        return new Commit(
                run,
                checkpoint,
                UUID.randomUUID().toString(),
                local.table.latestSnapshotId(),
                Commit.NO_WATERMARK,
                Commit.Ending.MORE,
                local.write("user", checkpoint, GenericRowData.of((int) checkpoint, value)));
    }

    @Test
    void repeatsNoCommit() throws Exception {
        AtomicInteger callsLeft = new AtomicInteger();
        int stall = 0;
        while (callsLeft.get() <= 0) {
            LocalTable local =
                    new LocalTable(
                            folder.resolve(stall + "/strict"),
                            "s3disk:",
                            Map.of(
                                    "merge-engine",
                                    "aggregation",
                                    "fields.v.aggregate-function",
                                    "sum",
                                    "write-only",
                                    "true",
                                    "commit.min-retry-wait",
                                    "1 ms"));
            Commit pending = adding(local, new Commit.Run("user", "first", 0), 1, 5);
            callsLeft.set(++stall);
            DiskStore.beforeLookUp =
                    ThrowingRunnable.unchecked(
                            () -> {
                                if (callsLeft.decrementAndGet() == 0) {
                                    try (TableCommitter successor = committer(local, 1)) {
                                        successor.commit(pending);
                                        successor.commit(
                                                adding(
                                                        local,
                                                        new Commit.Run("user", "second", 1),
                                                        2,
                                                        7));
                                    }
                                }
                            });
            try (TableCommitter stalled = committer(local, 0)) {
                stalled.commit(pending);
            } catch (LakeseamException stopped) {
                assertThat(stopped).hasMessageContaining("rows would be written twice");
            }
            reset();

            assertThat(local.readByPaimon())
                    .as("after a stall at call %d", stall)
                    .isEqualTo(callsLeft.get() > 0 ? List.of("1=5") : List.of("1=5", "2=7"));
        }
        assertThat(stall).isGreaterThan(5);
    }
}
