package io.lakeseam.flink.paimon.repair;

import static io.lakeseam.flink.error.Failures.refuse;
import static io.lakeseam.flink.error.Failures.unavailable;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compat.PaimonHooks;
import io.lakeseam.flink.paimon.TableSnapshots;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.paimon.Snapshot;
import org.apache.paimon.manifest.ManifestCommittable;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.table.sink.TableCommitImpl;

/**
 * Keeps a stream on Paimon's sink from giving a key twice when another job commits between a
 * checkpoint, at which {@link StaleBuckets} has checked the files, and their commit.
 *
 * <p>A checkpoint makes one snapshot for its rows and then one for its compactions. A restart skips
 * a checkpoint that has the first, so a failure of the second drops the compactions. The restarted
 * writers do them again, since they keep their open buckets in their state.
 */
final class StaleCheckpoints {
    private final FileStoreTable table;
    private final OtherJobs others;
    private final @Nullable CrossPartitionKeys crossPartitionKeys;

    /** The checkpoints in the restored state, which are older than anything in {@link #others}. */
    private @Nullable List<ManifestCommittable> restored;

    private List<CommitMessage> messages = List.of();
    private boolean replays;

    /** The snapshot against which the messages' keys were checked. */
    private long checked;

    private StaleCheckpoints(FileStoreTable table, String user) {
        this.table = table;
        this.others = new OtherJobs(table, user);
        this.crossPartitionKeys =
                table.bucketMode() == BucketMode.KEY_DYNAMIC
                        ? new CrossPartitionKeys(table, user, StaleBuckets.plannedAt(table))
                        : null;
    }

    static TableCommitImpl guarded(TableCommitImpl commit, FileStoreTable table, String user) {
        StaleCheckpoints guard =
                StaleBuckets.isWatched(table) ? new StaleCheckpoints(table, user) : null;
        if (guard != null && guard.others.keepsIndexes()) {
            PaimonHooks.beforeEachSnapshot(commit, guard::check);
            PaimonHooks.beforeEachCommit(commit, guard::begin);
            PaimonHooks.beforeEachFilter(commit, guard::restore);
        }
        return commit;
    }

    /**
     * Paimon filters the restored checkpoints when the task starts, and later only the last one.
     */
    private void restore(List<ManifestCommittable> checkpoints) {
        restored = restored == null ? checkpoints : restored;
    }

    private void begin(List<CommitMessage> next) {
        messages = next;
        replays =
                restored != null
                        && restored.stream().anyMatch(held -> held.fileCommittables().equals(next));
        checked = TableSnapshots.latestId(table);
        others.follow(checked);
        if (table.bucketMode() == BucketMode.HASH_DYNAMIC && checked > 0) {
            KeyIndexes.reconcile(
                    table,
                    table.snapshot(checked),
                    indexing().filter(message -> replays || !others.around(message).isEmpty()));
        }
        if (crossPartitionKeys != null && checked > 0) {
            crossPartitionKeys.check(
                    checked, indexing().collect(toList()), replays && others.exist());
        }
    }

    private Stream<CommitMessageImpl> those(Predicate<CommitMessageImpl> wanted) {
        return messages.stream().map(CommitMessageImpl.class::cast).filter(wanted);
    }

    /** The messages that may add keys. Cross-partition keys have no index files that tell. */
    private Stream<CommitMessageImpl> indexing() {
        return crossPartitionKeys == null
                ? those(message -> !message.newFilesIncrement().newIndexFiles().isEmpty())
                : those(message -> !message.newFilesIncrement().newFiles().isEmpty());
    }

    private void check(Snapshot snapshot) {
        others.follow(snapshot.id() - 1);
        if (snapshot.commitKind() == Snapshot.CommitKind.APPEND
                && indexing()
                        .flatMap(message -> others.around(message).stream())
                        .anyMatch(change -> change.snapshot > checked)) {
            throw unavailable(
                    null,
                    "Cannot commit to %s: another job has just written where the same keys may lie. A restart commits this checkpoint again and loses nothing.",
                    table.fullName());
        }
        if (snapshot.commitKind() == Snapshot.CommitKind.COMPACT
                && others.marksRows
                && mayBeOvertaken()) {
            String problem =
                    "Cannot commit a compaction to %s: another job may have replaced files of the same buckets since Paimon's sink built their deletion vectors, so keys would appear twice. The new rows are committed, and show after %s.";
            // No writer runs again after the end of the input.
            throw snapshot.commitIdentifier() == BatchWriteBuilder.COMMIT_IDENTIFIER
                    ? refuse(problem, table.fullName(), "the next compaction. Call sys.compact")
                    : unavailable(
                            null,
                            problem,
                            table.fullName(),
                            "a restart, which compacts them again");
        }
    }

    /** Nothing tells when the writers made a restored checkpoint, so any other job counts then. */
    private boolean mayBeOvertaken() {
        return replays
                ? others.exist()
                : those(message -> !message.compactIncrement().isEmpty())
                        .flatMap(message -> others.around(message).stream())
                        .anyMatch(change -> change.replacedFiles);
    }
}
