package io.lakeseam.flink.paimon.commit;

import static io.lakeseam.flink.error.Failures.unavailable;

import io.lakeseam.flink.compat.ErrorTexts;
import io.lakeseam.flink.compat.PaimonHooks;
import io.lakeseam.flink.paimon.TableCopies;
import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.paimon.write.NewUser;
import io.lakeseam.flink.paimon.write.ReloadNotice;
import io.lakeseam.flink.paimon.write.SinkTable;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import javax.annotation.Nullable;
import org.apache.paimon.manifest.ManifestCommittable;
import org.apache.paimon.metrics.MetricRegistry;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.TableCommitImpl;
import org.slf4j.LoggerFactory;

/** Makes the snapshots of one commit user, each with the properties of a {@link SnapshotStamp}. */
final class SnapshotWriter implements AutoCloseable {
    private static final int ATTEMPTS = 30;
    private static final long MAX_SEQUENCE_GAP = 1 << 24;
    private static final long MANIFEST_CACHE_BYTES = 16 << 20;

    private final SinkTable table;
    private final String user;
    private final NewUser newUser;
    private final String job;
    private final TableCommitImpl paimon;
    private final Rewriter rewriter;
    final HashIndexes indexes;
    final CommitGuard guard;

    /**
     * The buckets of the present commit that another job has changed. Their compactions have been
     * left out.
     */
    final Set<BucketId> stale = new HashSet<>();

    /** Whether the stale buckets are yet to be compacted again. */
    boolean owesCompaction;

    /**
     * Whether a compaction has been left out. Later ones may build on it, so they are left out too.
     */
    boolean compactionDropped;

    /** The last identifier that was given to Paimon. */
    private long lastIdentifier;

    /**
     * @param madeUp whether this job has made the user up
     */
    SnapshotWriter(
            SinkTable table, String user, boolean madeUp, String job, String[] spillDirectories) {
        this.newUser = new NewUser(table, user, madeUp);
        this.table = table;
        this.user = user;
        this.job = job;
        FileStoreTable stored = table.forCommits();
        // Each commit is checked against the manifests of its partitions, most of which the last
        // one read too.
        TableCopies.cacheManifests(stored, MANIFEST_CACHE_BYTES);
        this.paimon = stored.newCommit(user);
        this.indexes = new HashIndexes(stored);
        this.rewriter = new Rewriter(table, user, indexes, spillDirectories);
        this.guard = new CommitGuard(table, stored, user, indexes);
        PaimonHooks.beforeEachAttempt(paimon, guard::check);
        PaimonHooks.setNextRowIds(paimon, guard::bookmarksOf);
    }

    void reportTo(MetricRegistry metrics) {
        paimon.withMetricRegistry(metrics);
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
            boolean checkFiles)
            throws Exception {
        FileChanges left = changes;
        boolean rewritten = false;
        for (int attempt = 1; attempt <= ATTEMPTS; attempt++) {
            guard.expect(left, overwrite != null, stale);
            guard.expect(commit.moves);
            try {
                ManifestCommittable next = committable(commit, commit.identifier, left);
                paimon.withOverwrite(overwrite)
                        .ignoreEmptyCommit(!changes.isEmpty() && commit.moves.isEmpty());
                int made = 1;
                if (newUser.hasNoSnapshot() && TableChecks.areWhole(table, left)) {
                    // There is nothing to filter by, and the guard stops a twin that comes first.
                    paimon.commitMultiple(List.of(next), checkFiles);
                } else {
                    made = paimon.filterAndCommitMultiple(List.of(next), checkFiles);
                }
                guard.finished();
                if (made > 0) {
                    indexes.landed(left);
                }
                return made > 0;
            } catch (CommitGuard.Overtaken e) {
                Conflicts conflicts = e.conflicts;
                if (guard.hasAppended()) {
                    indexes.landed(left);
                    leaveOut(left.compactions().buckets());
                    return true;
                }
                if (conflicts != null) {
                    leaveOut(conflicts.stale);
                    // A long rewrite would never catch up with a stream, unless it leaves room for
                    // the stream's rows.
                    long gap = rewritten ? Math.min(4 * conflicts.lead, MAX_SEQUENCE_GAP) : 0;
                    Set<BucketId> before = left.buckets();
                    left = rewriter.resolve(left, conflicts, commit.identifier, gap);
                    stale.addAll(left.only(bucket -> !before.contains(bucket)).buckets());
                    rewritten |= !conflicts.misplaced.isEmpty();
                }
            } catch (RuntimeException e) {
                // The guard does not see every void compaction, as in a table without buckets.
                if (left.compactions().isEmpty()
                        || !ErrorTexts.isCommitConflict(e)
                        || !(guard.hasAppended() || left.appends().isEmpty())) {
                    throw e;
                }
                guard.finished();
                indexes.landed(left);
                leaveOut(left.compactions().buckets());
                return true;
            }
        }
        throw unavailable(
                null,
                "Cannot commit to %s: other jobs have changed the same buckets first, %d times in a row. Nothing of this commit is in the table, and a restart tries again. Let fewer jobs write these buckets at once.",
                table,
                ATTEMPTS);
    }

    private void leaveOut(Set<BucketId> buckets) {
        LoggerFactory.getLogger(SnapshotWriter.class)
                .info(
                        "Another job has changed {} of the buckets of {} that this one writes.",
                        buckets.size(),
                        table);
        stale.addAll(buckets);
        owesCompaction = Recompaction.isNeededBy(table);
    }

    /**
     * Commits the COMPACT half of an identifier that the user may have reached. False if it
     * conflicts with the table.
     */
    boolean tryCompaction(Commit commit, FileChanges compactions) {
        guard.expect(compactions, false, stale);
        try {
            submit(committable(commit, commit.identifier, compactions), true);
            guard.finished();
            return true;
        } catch (RuntimeException e) {
            if (e instanceof CommitGuard.Overtaken || ErrorTexts.isCommitConflict(e)) {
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
        guard.expect(new FileChanges(List.of()), false, stale);
        submit(marker, false);
    }

    /**
     * Lets Paimon expire snapshots, partitions and tags, as it does after each commit. It takes no
     * new identifier, since an expiry's snapshot would then look like a checkpoint's.
     */
    void expire() {
        submit(new ManifestCommittable(lastIdentifier), true);
    }

    private void submit(ManifestCommittable changes, boolean unlessEmpty) {
        paimon.withOverwrite(null)
                .ignoreEmptyCommit(unlessEmpty)
                .commitMultiple(List.of(changes), false);
    }

    private ManifestCommittable committable(Commit commit, long identifier, FileChanges changes) {
        lastIdentifier = identifier;
        // As in Paimon's sink, the watermark is never null. Some of Paimon's procedures fail on
        // that.
        ManifestCommittable committable = new ManifestCommittable(identifier, commit.watermark);
        changes.all().forEach(committable::addFileCommittable);
        committable.addProperty(SnapshotStamp.RUN, commit.run.id);
        committable.addProperty(SnapshotStamp.TOKEN, commit.token);
        committable.addProperty(SnapshotStamp.JOB, job);
        if (commit.ending == Commit.Ending.ONLY) {
            committable.addProperty(SnapshotStamp.ONLY, "true");
        }
        committable.addProperty(SnapshotStamp.COMMITTER, guard.id);
        if (compactionDropped || owesCompaction) {
            committable.addProperty(ReloadNotice.COMPACTION_DROPPED, "true");
        }
        if (!stale.isEmpty() && commit.ending == Commit.Ending.MORE) {
            committable.addProperty(ReloadNotice.STALE, ReloadNotice.list(stale));
        }
        return committable;
    }

    void recordProgress(long checkpoint) throws IOException {
        new Progress(checkpoint, job, guard.id).write(table, user);
    }

    Optional<Progress> progress() throws IOException {
        return Progress.read(table, user);
    }

    String user() {
        return user;
    }

    Optional<SnapshotStamp> latest() {
        return newUser.hasNoSnapshot() ? Optional.empty() : SnapshotStamp.latest(table, user);
    }

    @Override
    public void close() throws Exception {
        paimon.close();
    }
}
