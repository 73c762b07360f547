package io.lakeseam.flink.paimon.commit;

import static io.lakeseam.flink.error.Failures.refuse;
import static io.lakeseam.flink.error.Failures.unavailable;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.compat.ErrorTexts;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.paimon.write.SinkTable;
import io.lakeseam.flink.paimon.write.writer.TableWriter;
import io.lakeseam.flink.paimon.write.writer.WriterSetup;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.IOUtils;
import org.apache.paimon.Snapshot;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Commits each {@link Commit} exactly once, or stops the job. A twin is a second job that was
 * restored from the same state. docs/writing.md explains the protocol.
 */
@Internal
public final class TableCommitter implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(TableCommitter.class);
    private static final int COMPACTION_ATTEMPTS = 5;

    private final SinkTable table;
    private final @Nullable Map<String, String> overwrite;
    private final long restored;
    private final @Nullable UnaryOperator<String> successor;
    private final String[] spillDirectories;
    private final String job;

    private final Map<String, SnapshotWriter> users = new HashMap<>();
    private final Set<BucketId> recovered = new HashSet<>();

    /**
     * @param job stays the same through failovers, and differs between jobs
     * @param overwrite the static partition to replace, or null to add
     * @param restored the checkpoint that the job was restored from, or 0
     * @param successor gives the next commit user, if this restore is to be accepted whatever the
     *     table holds
     */
    public TableCommitter(
            SinkTable table,
            String job,
            @Nullable Map<String, String> overwrite,
            long restored,
            @Nullable UnaryOperator<String> successor,
            String[] spillDirectories) {
        this.table = table;
        this.job = job;

        this.overwrite = overwrite;
        this.restored = restored;
        this.successor = successor;
        this.spillDirectories = spillDirectories.clone();
    }

    /** False if the table had the commit already. */
    public boolean commit(Commit commit) throws Exception {
        if (commit.ending == Commit.Ending.ONLY) {
            return commitOnly(commit);
        }
        if (commit.identifier > restored) {
            return commitLive(commit);
        }
        SnapshotWriter snapshots =
                snapshots(successor == null ? commit.run.user : successor.apply(commit.run.user));
        Optional<SnapshotStamp> last = snapshots.latest();
        if (last.isPresent() && last.get().identifier() > restored) {
            throw stop(
                    restored,
                    "the table already holds checkpoint %d of this job, so its rows since would be written twice",
                    last.get().identifier());
        }
        checkLineage(commit, last);
        boolean fresh =
                successor == null ? recover(commit, snapshots, last) : accept(commit, snapshots);
        if (commit.identifier == restored || commit.ending == Commit.Ending.LAST) {
            compactAgain(commit, snapshots);
            snapshots.mark(commit, restored);
        }
        return fresh;
    }

    private boolean commitLive(Commit commit) {
        SnapshotWriter snapshots = snapshots(commit.run.user);
        if (!needsSnapshot(commit, snapshots)) {
            snapshots.expire();
            return true;
        }
        Optional<SnapshotStamp> last = snapshots.latest();
        checkLineage(commit, last);
        if (last.isPresent() && last.get().isNot(SnapshotStamp.JOB, job)) {
            throw twin(commit, last.get());
        }
        if (CompactionChecks.markExpiredFiles(table, commit.changes)) {
            throw unavailable(
                    null,
                    "Cannot commit to %s: a partition has expired while rows were being written to it. A restart tries again and loses nothing. Filter out rows of expired partitions, or raise partition.expiration-time.",
                    table);
        }
        // Only a twin can have reached the identifier since the check.
        if (!snapshots.filterAndCommit(commit, commit.changes, null, false)) {
            throw twin(commit, snapshots.latest().orElseThrow());
        }

        return true;
    }

    private boolean needsSnapshot(Commit commit, SnapshotWriter snapshots) {
        if (!commit.changes.isEmpty() || snapshots.wantsEmptySnapshot()) {
            return true;
        }
        // No later commit will carry the last watermark.
        if (commit.ending == Commit.Ending.MORE) {
            return false;
        }
        Optional<Long> stored = table.unwrap().latestSnapshot().map(Snapshot::watermark);
        return commit.watermark > stored.orElse(Commit.NO_WATERMARK);
    }

    /**
     * Commits a job without checkpoints. A restart comes here again, with other files for the same
     * rows.
     */
    private boolean commitOnly(Commit commit) throws Exception {
        SnapshotWriter snapshots = snapshots(commit.run.user);
        if (commitFirstTry(commit, snapshots)) {
            return true;
        }
        Optional<SnapshotStamp> last = snapshots.latest();
        if (last.isPresent() && !last.get().isExpiry() && !last.get().has(SnapshotStamp.ONLY)) {
            throw twin(commit, last.get());
        }
        if (last.isEmpty() && overwrite != null) {
            snapshots.filterAndCommit(commit, commit.changes, overwrite, false);
            return true;
        }
        if (!needsSnapshot(commit, snapshots)) {
            return true;
        }
        boolean fresh = finish(commit, snapshots, last, false);
        compactAgain(commit, snapshots);
        return fresh;
    }

    /**
     * Commits new rows if their user has no snapshot yet. Finding that out reads every snapshot, so
     * it is left to Paimon's filter where that is exact: in a batch job, whose user has one
     * identifier, and where no partition expiry can set the user's newest identifier back.
     */
    private boolean commitFirstTry(Commit commit, SnapshotWriter snapshots) throws Exception {
        FileChanges rows = overwrite == null ? commit.changes.appends() : commit.changes;
        boolean exact =
                commit.identifier == Long.MAX_VALUE
                        || table.unwrap().coreOptions().partitionExpireTime() == null;
        if (rows.isEmpty()
                || !exact
                || !snapshots.filterAndCommit(commit, rows, overwrite, false)) {
            return false;
        }
        if (overwrite == null) {
            recovered.addAll(commit.changes.buckets());
            finishCompaction(commit, snapshots, false);
            compactAgain(commit, snapshots);
        }
        return true;
    }

    private boolean recover(Commit commit, SnapshotWriter snapshots, Optional<SnapshotStamp> last)
            throws IOException {
        if (commit.changes.isEmpty()) {
            return true;
        }
        Long earliest = table.unwrap().snapshotManager().earliestSnapshotId();
        if (last.isEmpty() && earliest != null && earliest > commit.baseSnapshot + 1) {
            throw stop(
                    restored,
                    "the snapshots after %d have expired, so it cannot be told whether checkpoint %d was committed",
                    commit.baseSnapshot,
                    commit.identifier);
        }
        try {
            return finish(commit, snapshots, last, true);
        } catch (RuntimeException e) {
            if (ErrorTexts.isCommitOfDeletedFiles(e) || ErrorTexts.isCommitConflict(e)) {
                LakeseamException stop =
                        stop(
                                restored,
                                "the files of checkpoint %d have been deleted, or are in the table already",
                                commit.identifier);
                stop.addSuppressed(e);
                throw stop;
            }
            throw e;
        }
    }

    /**
     * Commits the APPEND and the COMPACT snapshot of a commit, if the table lacks them. They go one
     * at a time, so that a compaction that no longer applies can be left out.
     */
    private boolean finish(
            Commit commit,
            SnapshotWriter snapshots,
            Optional<SnapshotStamp> last,
            boolean checkFiles)
            throws IOException {
        recovered.addAll(commit.changes.buckets());
        Optional<SnapshotStamp> reached =
                last.filter(stamp -> stamp.identifier() >= commit.identifier);
        snapshots.compactionDropped |=
                last.filter(stamp -> stamp.has(SnapshotStamp.COMPACTION_DROPPED)).isPresent();
        if (reached.filter(
                        stamp ->
                                stamp.identifier() > commit.identifier
                                        || stamp.has(SnapshotStamp.MARKER)
                                        || stamp.isCompaction())
                .isPresent()) {
            return false;
        }
        FileChanges appends = commit.changes.appends();
        // Paimon's own filter is not enough: a late partition expiry can set the user's newest
        // identifier back.
        if (reached.isEmpty() && (!appends.isEmpty() || commit.changes.isEmpty())) {
            snapshots.filterAndCommit(commit, appends, null, checkFiles);
        }
        finishCompaction(
                commit,
                snapshots,
                reached.filter(stamp -> !stamp.is(SnapshotStamp.TOKEN, commit.token)).isPresent());
        return reached.isEmpty();
    }

    /**
     * @param otherFiles whether the table has the commit's rows in the files of an earlier attempt
     */
    private void finishCompaction(Commit commit, SnapshotWriter snapshots, boolean otherFiles)
            throws IOException {
        FileChanges compactions = commit.changes.compactions();
        if (otherFiles
                || (!compactions.isEmpty()
                        && !snapshots.compactionDropped
                        && !(CompactionChecks.areWhole(table, compactions)
                                && !CompactionChecks.markExpiredFiles(table, compactions)
                                && snapshots.tryCompaction(commit, compactions)))) {
            LOG.info(
                    "Leaving out a compaction of {}: the table has changed since it was made.",
                    table);
            snapshots.compactionDropped = true;
        }
    }

    /** For sink.accept-restore-from: commits the rows that the table may lack, under a new user. */
    private boolean accept(Commit commit, SnapshotWriter snapshots) {
        recovered.addAll(commit.changes.buckets());
        snapshots.compactionDropped = true;
        FileChanges appends = commit.changes.appends();
        if (appends.isEmpty()
                || SnapshotStamp.latest(table, commit.run.user)
                        .filter(stamp -> stamp.identifier() >= commit.identifier)
                        .isPresent()) {
            return appends.isEmpty();
        }
        try {
            return snapshots.filterAndCommit(commit, appends, null, true);
        } catch (RuntimeException e) {
            if (!ErrorTexts.isCommitOfDeletedFiles(e) && !ErrorTexts.isCommitConflict(e)) {
                throw e;
            }
            LOG.warn(
                    "Leaving checkpoint {} out of {}: its files are gone, or in the table already.",
                    commit.identifier,
                    table,
                    e);
            return false;
        }
    }

    /** Redoes a dropped compaction, if the table shows rows or their changelog only after one. */
    private void compactAgain(Commit commit, SnapshotWriter snapshots) throws Exception {
        boolean needed =
                snapshots.compactionDropped
                        && (table.compactsByLookup() || table.fullCompactionPeriod(1) > 0);
        for (int attempt = 1; needed; attempt++) {
            try (TableWriter writer =
                    new TableWriter(
                            new WriterSetup(table, commit.run.user)
                                    .spill(spillDirectories, bytes -> {}))) {
                writer.resume(recovered);
                FileChanges compactions = writer.prepare(commit.identifier, true);
                needed = !compactions.isEmpty() && !snapshots.tryCompaction(commit, compactions);
            }
            if (needed && attempt == COMPACTION_ATTEMPTS) {
                throw unavailable(
                        null,
                        "Cannot recover %s: its last rows need a compaction, and another job's has come first %d times. A restart tries again and loses nothing. Let one job compact the table, and set write-only in the others.",
                        table,
                        attempt);
            }
            Failures.checkInterrupted();
        }
        snapshots.compactionDropped = false;
        recovered.clear();
    }

    /** Refuses to go on if another run has committed under this user since this run's restore. */
    private void checkLineage(Commit commit, Optional<SnapshotStamp> last) {
        if (last.isPresent()
                && last.get().identifier() > commit.run.restoredFrom
                && last.get().isNot(SnapshotStamp.RUN, commit.run.id)) {
            throw twin(commit, last.get());
        }
    }

    private LakeseamException twin(Commit commit, SnapshotStamp other) {
        return stop(
                Math.max(restored, commit.identifier),
                "snapshot %d was made by another job that was restored from the same state, so rows would be written twice",
                other.snapshotId());
    }

    private LakeseamException stop(long checkpoint, String cause, Object... args) {
        return refuse(
                "Cannot go on writing %s from checkpoint %d: %s. Restore the newest checkpoint of the one job that should run. To go on from this one all the same, restore it with 'sink.accept-restore-from' = '%d'.",
                table, checkpoint, String.format(Locale.ROOT, cause, args), checkpoint);
    }

    private SnapshotWriter snapshots(String user) {
        return users.computeIfAbsent(user, absent -> new SnapshotWriter(table, user, job));
    }

    @Override
    public void close() throws Exception {
        IOUtils.closeAll(users.values());
    }
}
