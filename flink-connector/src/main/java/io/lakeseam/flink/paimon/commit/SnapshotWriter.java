package io.lakeseam.flink.paimon.commit;

import io.lakeseam.flink.compat.ErrorTexts;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.paimon.write.SinkTable;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import javax.annotation.Nullable;
import org.apache.paimon.manifest.ManifestCommittable;
import org.apache.paimon.table.sink.TableCommitImpl;

/** Makes the snapshots of one commit user, each with the properties of a {@link SnapshotStamp}. */
final class SnapshotWriter implements AutoCloseable {
    private final SinkTable table;
    private final String user;
    private final String job;
    private final TableCommitImpl paimon;

    /**
     * Whether a compaction has been left out. Later ones may build on it, so they are left out too.
     */
    boolean compactionDropped;

    /** The last identifier that was given to Paimon. */
    private long lastIdentifier;

    SnapshotWriter(SinkTable table, String user, String job) {
        this.table = table;
        this.user = user;
        this.job = job;
        this.paimon = table.forCommits().newCommit(user);
    }

    /** Whether the table wants a snapshot even of no changes, as automatic tags do. */
    boolean wantsEmptySnapshot() {
        return paimon.withOverwrite(null).forceCreatingSnapshot();
    }

    /**
     * Commits, and returns false if the user had already committed this identifier or a later one.
     *
     * @param checkFiles whether to make sure that the table does not have the new files
     */
    boolean filterAndCommit(
            Commit commit,
            FileChanges changes,
            @Nullable Map<String, String> overwrite,
            boolean checkFiles) {
        return paimon.withOverwrite(overwrite)
                        .ignoreEmptyCommit(!changes.isEmpty())
                        .filterAndCommitMultiple(
                                List.of(committable(commit, commit.identifier, changes)),
                                checkFiles)
                > 0;
    }

    /**
     * Commits the COMPACT half of an identifier that the user may have reached. False if it
     * conflicts with the table.
     */
    boolean tryCompaction(Commit commit, FileChanges compactions) {
        try {
            paimon.withOverwrite(null)
                    .ignoreEmptyCommit(true)
                    .commitMultiple(
                            List.of(committable(commit, commit.identifier, compactions)), false);
            return true;
        } catch (RuntimeException e) {
            if (ErrorTexts.isCommitConflict(e)) {
                return false;
            }
            throw e;
        }
    }

    /**
     * Writes the recovery marker: an empty snapshot that tells the writers that recovery has ended,
     * and stops any twin. A job that restarts from one checkpoint many times writes it once.
     */
    void mark(Commit last, long checkpoint) {
        if (latest().filter(stamp -> stamp.marks(checkpoint) && stamp.is(SnapshotStamp.JOB, job))
                .isPresent()) {
            lastIdentifier = checkpoint;
            expire();
            return;
        }
        ManifestCommittable marker = committable(last, checkpoint, new FileChanges(List.of()));
        marker.addProperty(SnapshotStamp.MARKER, "true");
        paimon.withOverwrite(null).ignoreEmptyCommit(false).commitMultiple(List.of(marker), false);
    }

    /**
     * Lets Paimon expire snapshots, partitions and tags, as it does after each commit. It takes no
     * new identifier, since an expiry's snapshot would then look like a checkpoint's.
     */
    void expire() {
        paimon.withOverwrite(null)
                .ignoreEmptyCommit(true)
                .commitMultiple(List.of(new ManifestCommittable(lastIdentifier)), false);
    }

    private ManifestCommittable committable(Commit commit, long identifier, FileChanges changes) {
        lastIdentifier = identifier;
        ManifestCommittable committable =
                new ManifestCommittable(
                        identifier,
                        // As Paimon's sink, this never leaves it null. Some of Paimon's procedures
                        // fail on that.
                        commit.watermark);
        changes.messages().forEach(committable::addFileCommittable);
        committable.addProperty(SnapshotStamp.RUN, commit.run.id);
        committable.addProperty(SnapshotStamp.TOKEN, commit.token);
        committable.addProperty(SnapshotStamp.JOB, job);
        if (commit.ending == Commit.Ending.ONLY) {
            committable.addProperty(SnapshotStamp.ONLY, "true");
        }
        if (compactionDropped) {
            committable.addProperty(SnapshotStamp.COMPACTION_DROPPED, "true");
        }
        return committable;
    }

    Optional<SnapshotStamp> latest() {
        return SnapshotStamp.latest(table, user);
    }

    @Override
    public void close() throws Exception {
        paimon.close();
    }
}
