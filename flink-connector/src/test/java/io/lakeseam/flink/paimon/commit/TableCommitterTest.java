package io.lakeseam.flink.paimon.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.testing.LocalTable;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.util.FileUtils;
import org.apache.paimon.table.sink.TableCommitImpl;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Each commit reaches a real table exactly once, or the job is stopped. This is also the canary for
 * the texts of Paimon's commit errors.
 */
class TableCommitterTest {
    private static final Commit.Run RUN = new Commit.Run("user", "first run", 0);
    @TempDir private Path warehouse;
    private LocalTable local;

    @BeforeEach
    void create() {
        local = LocalTable.summing(warehouse);
    }

    private Commit adding(Commit.Run run, long checkpoint, int value, Commit.Ending ending)
            throws Exception {
        FileChanges files = local.write(run.user, checkpoint, GenericRowData.of(1, value));
        return new Commit(
                run,
                checkpoint,
                UUID.randomUUID().toString(),
                local.table.latestSnapshotId(),
                Commit.NO_WATERMARK,
                ending,
                files);
    }

    private Commit adding(long checkpoint, int value) throws Exception {
        return adding(RUN, checkpoint, value, Commit.Ending.MORE);
    }

    private boolean commit(String job, long restored, Commit commit) throws Exception {
        try (TableCommitter committer =
                new TableCommitter(
                        local.table,
                        job,
                        null,
                        restored,
                        null,
                        new String[] {warehouse.toString()})) {
            return committer.commit(commit);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aRestoredCommitLandsOnceWhetherOrNotItHadLanded(boolean landed) throws Exception {
        Commit pending = adding(1, 5);
        if (landed) {
            commit("job", 0, pending);
        }
        assertThat(SnapshotStamp.isRecovered(local.table, "user", 1)).isFalse();
        assertThat(commit("job", 1, pending)).isEqualTo(!landed);
        assertThat(local.readByPaimon()).containsExactly("1=5");
        assertThat(SnapshotStamp.isRecovered(local.table, "user", 1)).isTrue();
    }

    @Test
    void aCrashLoopWritesOneMarker() throws Exception {
        Commit pending = adding(1, 5);
        commit("job", 1, pending);
        long snapshots = local.table.latestSnapshotId();
        commit("job", 1, pending);
        assertThat(local.table.latestSnapshotId()).isEqualTo(snapshots);
    }

    @Test
    void aRestoreFromAnOlderCheckpointStops() throws Exception {
        Commit first = adding(1, 5);
        commit("job", 0, first);
        commit("job", 0, adding(2, 7));
        assertThatThrownBy(() -> commit("job", 1, first))
                .hasMessageContainingAll(
                        "shop.t", "already holds checkpoint 2", "sink.accept-restore-from");
        assertThat(local.readByPaimon()).containsExactly("1=12");
    }

    @Test
    void aTwinStops() throws Exception {
        commit("job", 0, adding(1, 5));
        Commit twin = adding(new Commit.Run("user", "twin", 1), 2, 7, Commit.Ending.MORE);
        assertThatThrownBy(() -> commit("another job", 1, twin))
                .hasMessageContaining("made by another job");
        assertThat(local.readByPaimon()).containsExactly("1=5");
    }

    @Test
    void filesThatAnotherUserHasCommittedAreNotAddedAgain() throws Exception {
        Commit pending = adding(1, 5);
        commit(
                "another job",
                0,
                new Commit(
                        new Commit.Run("other", "run", 0),
                        1,
                        "token",
                        0,
                        Commit.NO_WATERMARK,
                        Commit.Ending.MORE,
                        pending.changes));
        assertThatThrownBy(() -> commit("job", 1, pending))
                .hasMessageContaining("are in the table already");
        assertThat(local.readByPaimon()).containsExactly("1=5");
    }

    @Test
    void filesThatAreGoneStopTheRestore() throws Exception {
        Commit pending = adding(1, 5);
        FileUtils.deleteDirectory(warehouse.resolve("shop.db/t/bucket-0").toFile());
        assertThatThrownBy(() -> commit("job", 1, pending))
                .isInstanceOf(LakeseamException.class)
                .hasMessageContaining("checkpoint 1 have been deleted");
    }

    @Test
    void aRestartedBatchJobCommitsItsRowsOnce() throws Exception {
        assertThat(commit("job", 0, adding(RUN, Long.MAX_VALUE, 5, Commit.Ending.ONLY))).isTrue();
        Commit again =
                adding(
                        new Commit.Run("user", "second run", 0),
                        Long.MAX_VALUE,
                        5,
                        Commit.Ending.ONLY);
        assertThat(commit("job", 0, again)).isFalse();
        assertThat(local.readByPaimon()).containsExactly("1=5");
    }

    @Test
    void aStreamWithoutCheckpointsStopsAtTheSnapshotOfASavepoint() throws Exception {
        commit("job", 0, adding(RUN, 1, 5, Commit.Ending.LAST));
        Commit again = adding(new Commit.Run("user", "second run", 0), 1, 6, Commit.Ending.ONLY);

        assertThatThrownBy(() -> commit("job", 0, again))
                .isInstanceOf(LakeseamException.class)
                .hasMessageContaining("rows would be written twice");
        assertThat(local.readByPaimon()).containsExactly("1=5");
    }

    /** Another user commits until all earlier snapshots have expired. */
    private void expireAll() throws Exception {
        try (TableCommitImpl other =
                local.table
                        .unwrap()
                        .copy(
                                Map.of(
                                        "snapshot.num-retained.min",
                                        "1",
                                        "snapshot.num-retained.max",
                                        "1"))
                        .newCommit("other")) {
            other.ignoreEmptyCommit(false).commit(1, List.of());
            other.commit(2, List.of());
        }
    }

    private Commit idle(long checkpoint) {
        return new Commit(
                RUN,
                checkpoint,
                "idle",
                local.table.latestSnapshotId(),
                Commit.NO_WATERMARK,
                Commit.Ending.MORE,
                new FileChanges(List.of()));
    }

    @Test
    void anOutdatedSavepointStopsAlthoughTheJobsSnapshotsHaveExpired() throws Exception {
        commit("job", 0, adding(1, 5));
        Commit outdated = idle(2);
        commit("job", 0, adding(3, 7));
        Commit newest = idle(4);
        expireAll();

        assertThatThrownBy(() -> commit("new job", 2, outdated))
                .hasMessageContainingAll("went on to checkpoint 3", "sink.accept-restore-from");
        commit("new job", 4, newest);
        assertThat(SnapshotStamp.isRecovered(local.table, "user", 4)).isTrue();
    }

    @Test
    void aSavepointGoesOnAfterARollbackToItsTime() throws Exception {
        expireAll();
        Commit saved = idle(1);
        commit("job", 0, adding(2, 7));
        local.table.unwrap().rollbackTo(saved.baseSnapshot);

        commit("new job", 1, saved);

        assertThat(SnapshotStamp.isRecovered(local.table, "user", 1)).isTrue();
    }

    @Test
    void aCommitterThatSleptUntilItsSuccessorsSnapshotsExpiredStops() throws Exception {
        Commit pending = adding(1, 5);
        commit("job", 1, pending);
        expireAll();

        assertThatThrownBy(() -> commit("job", 0, pending))
                .hasMessageContaining("rows would be written twice");
        assertThat(local.readByPaimon()).containsExactly("1=5");
    }

    @Test
    void aRestartedBatchJobStopsIfItsCommitMayHaveExpired() throws Exception {
        commit("job", 0, adding(RUN, Long.MAX_VALUE, 5, Commit.Ending.ONLY));
        expireAll();
        Commit again = adding(RUN, Long.MAX_VALUE, 5, Commit.Ending.ONLY);

        try (TableCommitter committer =
                new TableCommitter(
                        local.table, "job", null, 0, null, new String[] {warehouse.toString()})) {
            committer.afterRestart();
            assertThatThrownBy(() -> committer.commit(again))
                    .hasMessageContainingAll("shop.t", "has committed its rows already");
        }
        assertThat(local.readByPaimon()).containsExactly("1=5");
    }

    @Test
    void anIdleCheckpointMakesNoSnapshot() throws Exception {
        commit(
                "job",
                0,
                new Commit(RUN, 1, "token", 0, 99, Commit.Ending.MORE, new FileChanges(List.of())));
        assertThat(local.table.latestSnapshotId()).isZero();
    }
}
