package io.lakeseam.flink.paimon.commit;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.compat.PaimonHooks;
import io.lakeseam.flink.paimon.PaimonTable;
import io.lakeseam.flink.paimon.TableCopies;
import io.lakeseam.flink.paimon.TableSnapshots;
import io.lakeseam.flink.paimon.repair.RepairedTables;
import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.paimon.write.SinkTable;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.IOUtils;
import org.apache.paimon.Snapshot;
import org.apache.paimon.manifest.ManifestCommittable;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.sink.TableCommitImpl;

/**
 * Commits to the lake of a Fluss table. Each attempt lands right after a snapshot that the caller
 * has looked at, or not at all, so the caller's checks are part of the compare-and-set.
 */
@Internal
public final class LakeCommit {
    private final SinkTable table;
    private final FileStoreTable stored;
    private final String user;
    private final Map<String, String> properties;
    private @Nullable Snapshot attempted;
    private boolean inDoubt;

    public LakeCommit(PaimonTable lake, String user, Map<String, String> properties) {
        // Paimon's retry would take a twin's snapshot for its own, as all rounds have one user and
        // one identifier. Expiry must wait until Fluss knows the new snapshot.
        this.table =
                SinkTable.ofLake(lake, Map.of("commit.max-retries", "0", "write-only", "true"));
        this.stored = table.forCommits();
        this.user = user;
        this.properties = properties;
    }

    /**
     * Makes a snapshot, even of no changes. Empty if another commit has come first.
     *
     * @param changes either new files or compactions
     * @param lastCheck gets the snapshot when all but its own file is written, and may throw
     */
    public Optional<Snapshot> after(
            Optional<Snapshot> base, FileChanges changes, Consumer<Snapshot> lastCheck) {
        return attempt(stored, null, base, changes, lastCheck);
    }

    /**
     * As {@link #after}, in place of the files of some partitions.
     *
     * @param matching values for some partition columns, or null to replace the partitions that the
     *     changes have files for
     */
    public Optional<Snapshot> overwriteAfter(
            Optional<Snapshot> base,
            FileChanges changes,
            @Nullable Map<String, String> matching,
            Consumer<Snapshot> lastCheck) {
        return attempt(
                TableCopies.with(
                        stored,
                        Map.of("dynamic-partition-overwrite", Boolean.toString(matching == null))),
                requireNonNullElse(matching, Map.of()),
                base,
                changes,
                lastCheck);
    }

    private Optional<Snapshot> attempt(
            FileStoreTable target,
            @Nullable Map<String, String> overwrite,
            Optional<Snapshot> base,
            FileChanges changes,
            Consumer<Snapshot> lastCheck) {
        ManifestCommittable committable =
                new ManifestCommittable(BatchWriteBuilder.COMMIT_IDENTIFIER);
        changes.all().forEach(committable::addFileCommittable);
        properties.forEach(committable::addProperty);
        attempted = null;
        TableCommitImpl paimon = target.newCommit(user);
        try {
            PaimonHooks.beforeEachAttempt(
                    paimon,
                    newest -> {
                        if (attempted == null && !nameOf(newest).equals(nameOf(base))) {
                            throw new CommitGuard.Overtaken(null);
                        }
                    });
            PaimonHooks.beforeEachSnapshot(
                    paimon,
                    snapshot -> {
                        lastCheck.accept(snapshot);
                        attempted = snapshot;
                        inDoubt = true;
                    });
            paimon.withOverwrite(overwrite)
                    .ignoreEmptyCommit(!changes.compactions().isEmpty())
                    .commit(committable);
            return Optional.of(requireNonNull(attempted));
        } catch (CommitGuard.Overtaken e) {
            return Optional.empty();
        } catch (RuntimeException e) {
            return outcome(e);
        } finally {
            IOUtils.closeQuietly(paimon);
        }
    }

    /** Finds out what has become of an attempt that has ended in an error. */
    private Optional<Snapshot> outcome(RuntimeException error) {
        Snapshot own = attempted;
        Optional<Snapshot> taken =
                own == null ? Optional.empty() : TableSnapshots.kept(stored, own.id());
        if (taken.isEmpty()) {
            throw ExceptionUtils.findThrowable(error, LakeseamException.class)
                    .map(RuntimeException.class::cast)
                    .orElse(error);
        }
        inDoubt = nameOf(taken).equals(nameOf(Optional.ofNullable(own)));
        return inDoubt ? taken : Optional.empty();
    }

    /** An id alone comes again after a rollback. */
    private static String nameOf(Optional<Snapshot> snapshot) {
        return snapshot.map(Snapshot::deltaManifestList).orElse("");
    }

    /** The buckets that another job has changed since their writers loaded them. */
    public Set<BucketId> changedByOthers(Optional<Snapshot> base, FileChanges changes) {
        return conflicts(base, changes).stale;
    }

    /** Whether another job's rows would win over new rows with the same keys. */
    public boolean wouldLoseRows(Optional<Snapshot> base, FileChanges changes) {
        return table.layout().hasPrimaryKey() && !conflicts(base, changes).misplaced.isEmpty();
    }

    private Conflicts conflicts(Optional<Snapshot> base, FileChanges changes) {
        return new Conflicts(
                table,
                changes,
                new StoredBuckets(stored, base, changes.buckets()),
                new HashIndexes(stored));
    }

    /** Whether a snapshot has landed, or may still. */
    public boolean isInDoubt() {
        return inDoubt;
    }

    /** Deletes the files that the changes have written, unless a snapshot of them may land. */
    public void discard(FileChanges changes) {
        if (!inDoubt) {
            UnusedFiles.delete(stored, changes);
        }
    }

    /** Runs Paimon's expiry of snapshots, partitions, tags and consumers, and makes due tags. */
    public void maintain() throws Exception {
        Map<String, String> options =
                Map.of("write-only", "false", "snapshot.expire.execution-mode", "sync");
        // Fluss's job fails for good on a snapshot of its user that has no seams, as an expiry's.
        try (TableCommitImpl paimon =
                RepairedTables.of(TableCopies.with(stored, options))
                        .newCommit("lakeseam-maintenance")) {
            paimon.ignoreEmptyCommit(true)
                    .commit(new ManifestCommittable(BatchWriteBuilder.COMMIT_IDENTIFIER));
        }
    }
}
