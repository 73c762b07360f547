package io.lakeseam.flink.paimon.commit;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.compat.ErrorTexts;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.paimon.bookmark.BookmarkFiles;
import io.lakeseam.flink.paimon.bookmark.BookmarkMove;
import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.paimon.write.ReloadNotice;
import io.lakeseam.flink.paimon.write.SinkTable;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.UnaryOperator;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.util.IOUtils;
import org.apache.paimon.Snapshot;
import org.apache.paimon.flink.metrics.FlinkMetricRegistry;
import org.apache.paimon.metrics.MetricRegistry;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Commits each {@link Commit} exactly once, or stops the job. A twin is a second job that was
 * restored from the same state. docs/writing.md explains the protocol.
 */
@Internal
public final class TableCommitter implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(TableCommitter.class);

    private final SinkTable table;
    private final @Nullable Map<String, String> overwrite;
    private final long restored;
    private final @Nullable UnaryOperator<String> successor;
    private final String[] spillDirectories;
    private final String job;

    private final Map<String, SnapshotWriter> users = new HashMap<>();
    private final Set<BucketId> recovered = new HashSet<>();
    private boolean restarted;
    private @Nullable MetricRegistry metrics;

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

    /** Commits a move with no rows, outside any job. */
    public static void commitAlone(SinkTable table, BookmarkMove move) throws Exception {
        String id = UUID.randomUUID().toString();
        Commit nothing =
                new Commit(
                        new Commit.Run(table.commitUserPrefix() + id, id, 0),
                        Long.MAX_VALUE,
                        id,
                        0,
                        Commit.NO_WATERMARK,
                        Commit.Ending.ONLY,
                        new FileChanges(List.of()));
        String[] spill = {System.getProperty("java.io.tmpdir")};
        try (TableCommitter committer = new TableCommitter(table, id, null, 0, null, spill)) {
            committer.commit(nothing.moving(List.of(move)));
        }
    }

    /** Says that an earlier attempt of this task may have committed. */
    public void afterRestart() {
        restarted = true;
    }

    /** Reports Paimon's commit metrics there. Call it before the first commit. */
    public void reportTo(MetricGroup operator) {
        metrics = new FlinkMetricRegistry(operator);
    }

    /** False if the table had the commit already. */
    public boolean commit(Commit commit) throws Exception {
        boolean recovers = commit.ending != Commit.Ending.ONLY && commit.identifier <= restored;
        String user = commit.run.user;
        SnapshotWriter snapshots =
                users.computeIfAbsent(
                        recovers && successor != null ? successor.apply(user) : user,
                        name -> open(name, commit));
        while (true) {
            snapshots.guard.beforeDeciding();
            try {
                boolean fresh =
                        recovers
                                ? commitRestored(commit, snapshots)
                                : commit.ending == Commit.Ending.ONLY
                                        ? commitOnly(commit, snapshots)
                                        : commitLive(commit, snapshots);
                if (!commit.moves.isEmpty()) {
                    tidyBookmarks();
                }
                return fresh;
            } catch (CommitGuard.Outdated e) {
                LOG.info(
                        "Another attempt of this job may have committed to {} meanwhile. Looking again.",
                        table);
                Failures.checkInterrupted();
            }
        }
    }

    private void tidyBookmarks() {
        try {
            new BookmarkFiles(table, table.forCommits()).landed();
        } catch (IOException | RuntimeException e) {
            LOG.warn("The next run will tidy up the bookmarks of {}.", table, e);
        }
    }

    private boolean commitRestored(Commit commit, SnapshotWriter snapshots) throws Exception {
        Optional<SnapshotStamp> last = snapshots.latest();
        if (last.isPresent() && last.get().identifier() > restored) {
            throw stop(
                    restored,
                    "the table already holds checkpoint %d of this job, so its rows since would be written twice",
                    last.get().identifier());
        }
        if (last.isEmpty()) {
            checkNotOutdated(commit, snapshots);
            TableChecks.checkSameTable(table);
        }
        checkLineage(commit, last);
        boolean fresh =
                successor == null ? recover(commit, snapshots, last) : accept(commit, snapshots);
        if (commit.identifier == restored || commit.ending == Commit.Ending.LAST) {
            compactAgain(commit, snapshots);
            snapshots.recordProgress(restored);
            snapshots.mark(commit, restored);
            if (table.hasDynamicBuckets()) {
                // The assigners have waited for the marker.
                snapshots
                        .latest()
                        .ifPresent(marker -> snapshots.indexes.startFrom(marker.indexManifest()));
            }
        }
        return fresh;
    }

    /**
     * Refuses an old checkpoint whose successors' snapshots have expired. Snapshots are also
     * missing after a rollback, but then the restore of the matching savepoint must go on.
     */
    private void checkNotOutdated(Commit commit, SnapshotWriter snapshots) throws IOException {
        long reached = snapshots.progress().map(progress -> progress.checkpoint).orElse(0L);
        if (reached > restored && haveExpiredSince(commit)) {
            throw stop(
                    restored,
                    "this job went on to checkpoint %d, whose snapshots have expired, so its rows since would be written twice",
                    reached);
        }
    }

    private boolean haveExpiredSince(Commit commit) {
        Long earliest = table.unwrap().snapshotManager().earliestSnapshotId();
        return earliest != null && earliest > commit.baseSnapshot + 1;
    }

    private boolean commitLive(Commit commit, SnapshotWriter snapshots) throws Exception {
        if (!needsSnapshot(commit, snapshots)) {
            snapshots.expire();
            return true;
        }
        Optional<SnapshotStamp> last = snapshots.latest();
        checkLineage(commit, last);
        // After a rollback, the newest snapshot may be one of the job that this one was restored
        // from.
        if (last.isPresent()
                && last.get().isNot(SnapshotStamp.JOB, job)
                && snapshots.progress().filter(progress -> progress.job.equals(job)).isEmpty()) {
            throw twin(commit, last.get());
        }
        if (last.isEmpty()) {
            checkNoSuccessor(commit, snapshots);
            TableChecks.checkSameTable(table);
        }
        snapshots.recordProgress(commit.identifier);
        // Only a twin can have reached the identifier since the check.
        if (!snapshots.filterAndCommit(commit, commit.changes, null, false)) {
            throw twin(commit, snapshots.latest().orElseThrow());
        }
        compactAgain(commit, snapshots);
        return true;
    }

    /**
     * Stops a committer that has slept until all snapshots of its twin or successor have expired.
     */
    private void checkNoSuccessor(Commit commit, SnapshotWriter snapshots) throws IOException {
        Progress last = snapshots.progress().orElse(null);
        if (last == null) {
            return;
        }
        boolean overtaken =
                last.checkpoint >= commit.identifier && !last.committer.equals(snapshots.guard.id);
        if (overtaken || !last.job.equals(job)) {
            throw stop(
                    commit.identifier,
                    "another job that was restored from the same state has reached checkpoint %d, so rows would be written twice",
                    last.checkpoint);
        }
    }

    private boolean needsSnapshot(Commit commit, SnapshotWriter snapshots) {
        if (!commit.changes.isEmpty()
                || !commit.moves.isEmpty()
                || snapshots.wantsEmptySnapshot()) {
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
    private boolean commitOnly(Commit commit, SnapshotWriter snapshots) throws Exception {
        if (restarted && !commit.changes.isEmpty()) {
            TableChecks.checkEarlierAttemptShows(table, snapshots);
        }
        TableChecks.checkSameTable(table);
        if (commitFirstTry(commit, snapshots)) {
            return true;
        }
        Optional<SnapshotStamp> last = snapshots.latest();
        if (last.isPresent() && !last.get().isExpiry() && !last.get().has(SnapshotStamp.ONLY)) {
            throw twin(commit, last.get());
        }
        if (last.isEmpty() && overwrite != null) {
            snapshots.filterAndCommit(commit, commit.changes, overwrite, false);
            compactAgain(commit, snapshots);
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
        if ((rows.isEmpty() && commit.moves.isEmpty())
                || !exact
                || !snapshots.filterAndCommit(commit, rows, overwrite, false)) {
            return false;
        }
        if (overwrite == null) {
            recovered.addAll(commit.changes.buckets());
            finishCompaction(commit, snapshots, false);
        }
        compactAgain(commit, snapshots);
        return true;
    }

    private boolean recover(Commit commit, SnapshotWriter snapshots, Optional<SnapshotStamp> last)
            throws Exception {
        if (commit.changes.isEmpty()) {
            return true;
        }
        if (last.isEmpty() && haveExpiredSince(commit)) {
            throw stop(
                    restored,
                    "the snapshots after %d have expired, so it cannot be told whether checkpoint %d was committed",
                    commit.baseSnapshot,
                    commit.identifier);
        }
        try {
            return finish(commit, snapshots, last, true);
        } catch (RuntimeException e) {
            if (isGoneOrCommitted(e)) {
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
            throws Exception {
        recovered.addAll(commit.changes.buckets());
        Optional<SnapshotStamp> reached =
                last.filter(stamp -> stamp.identifier() >= commit.identifier);
        snapshots.compactionDropped |=
                last.filter(stamp -> stamp.has(ReloadNotice.COMPACTION_DROPPED)).isPresent();
        if (reached.isPresent() && reached.get().ends(commit.identifier)) {
            return false;
        }
        FileChanges appends = commit.changes.appends();
        // Paimon's own filter is not enough: a late partition expiry can set the user's newest
        // identifier back.
        if (reached.isEmpty()
                && (!appends.isEmpty() || commit.changes.isEmpty() || !commit.moves.isEmpty())) {
            if (checkFiles) {
                checkNotInTheTable(commit, snapshots);
            }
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
                        && !(TableChecks.areWhole(table, compactions)
                                && snapshots.tryCompaction(commit, compactions)))) {
            LOG.info(
                    "Leaving out a compaction of {}: the table has changed since it was made.",
                    table);
            snapshots.compactionDropped = true;
        }
    }

    /** For sink.accept-restore-from: commits the rows that the table may lack, under a new user. */
    private boolean accept(Commit commit, SnapshotWriter snapshots) throws Exception {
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
            checkNotInTheTable(commit, snapshots);
            return snapshots.filterAndCommit(commit, appends, null, true);
        } catch (RuntimeException e) {
            if (!isGoneOrCommitted(e)) {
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

    /** Looks for the commit's token, since its files may have been compacted or written again. */
    private void checkNotInTheTable(Commit commit, SnapshotWriter snapshots) {
        if (SnapshotStamp.isInAnotherUsers(table, commit, snapshots.user())) {
            throw new Conflicts.AlreadyCommitted();
        }
    }

    private static boolean isGoneOrCommitted(RuntimeException error) {
        return error instanceof Conflicts.AlreadyCommitted
                || ErrorTexts.isCommitOfDeletedFiles(error)
                || ErrorTexts.isCommitConflict(error);
    }

    /** Redoes the dropped compactions, if the table needs them, and ends the commit. */
    private void compactAgain(Commit commit, SnapshotWriter snapshots) throws Exception {
        Set<BucketId> owed = new HashSet<>(snapshots.stale);
        if (snapshots.compactionDropped && Recompaction.isNeededBy(table)) {
            owed.addAll(recovered);
            // An earlier attempt may have written the rows again, into other buckets of their
            // partitions.
            owed.addAll(StoredBuckets.latest(table, recovered).withUncompactedFiles(0));
        }
        snapshots.compactionDropped = false;
        snapshots.owesCompaction = false;
        if (!owed.isEmpty()) {
            new Recompaction(table, commit, snapshots, spillDirectories).run(owed);
        }
        snapshots.stale.clear();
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

    private SnapshotWriter open(String user, Commit first) {
        // The one commit of a job without checkpoints relies on Paimon's filter.
        boolean madeUp =
                restored == 0 && first.run.restoredFrom == 0 && first.ending != Commit.Ending.ONLY;
        SnapshotWriter snapshots = new SnapshotWriter(table, user, madeUp, job, spillDirectories);
        if (metrics != null) {
            snapshots.reportTo(metrics);
        }
        if (restored == 0 && table.hasDynamicBuckets()) {
            snapshots.indexes.startFrom(table.plannedIndex());
        }
        return snapshots;
    }

    @Override
    public void close() throws Exception {
        IOUtils.closeAll(users.values());
    }
}
