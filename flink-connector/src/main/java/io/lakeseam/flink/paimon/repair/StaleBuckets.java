package io.lakeseam.flink.paimon.repair;

import static io.lakeseam.flink.error.Failures.refuse;
import static io.lakeseam.flink.error.Failures.unavailable;
import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.compat.StoreInternals;
import io.lakeseam.flink.paimon.TableCopies;
import io.lakeseam.flink.paimon.TableSnapshots;
import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.table.sink.TableWriteImpl;

/**
 * Stops a stream on Paimon's sink once another job has changed a bucket that it writes.
 *
 * <p>That sink loads a bucket's sequence number and indexes once, so its later rows would lose to
 * the other job's. The check runs before a checkpoint, which then fails, and the restarted writer
 * loads the bucket again. Two streams would restart each other for ever, so a stream is refused if
 * the other one has changed the bucket both before and after it was loaded. {@link
 * StaleCheckpoints} checks what happens between a checkpoint and its commit.
 */
@Internal
public final class StaleBuckets {
    /**
     * Marks the table that a streaming job's sink is given, with its newest snapshot when the job
     * was planned. It is never stored.
     */
    private static final String WATCHED = "lakeseam.watch-statements";

    private final FileStoreTable table;
    private final OtherJobs others;

    private StaleBuckets(FileStoreTable table, String user) {
        this.table = table;
        this.others = new OtherJobs(table, user);
    }

    /** A copy of a repaired table whose writers and commits are checked. */
    public static FileStoreTable watching(FileStoreTable table) {
        return TableCopies.with(
                table, Map.of(WATCHED, Long.toString(TableSnapshots.latestId(table))));
    }

    static long plannedAt(FileStoreTable watched) {
        return Long.parseLong(requireNonNull(watched.options().get(WATCHED)));
    }

    static boolean isWatched(FileStoreTable table) {
        return table.options().containsKey(WATCHED)
                && table.bucketMode() != BucketMode.POSTPONE_MODE;
    }

    static <T> TableWriteImpl<T> guarded(
            TableWriteImpl<T> write, FileStoreTable table, String user) {
        if (!isWatched(table)) {
            return write;
        }
        StaleBuckets buckets = new StaleBuckets(table, user);
        return StoreInternals.afterEachPrepare(write, messages -> buckets.check(write, messages));
    }

    private void check(TableWriteImpl<?> write, List<CommitMessage> messages) {
        others.follow(TableSnapshots.latestId(table));
        for (CommitMessage message : messages) {
            CommitMessageImpl files = (CommitMessageImpl) message;
            if (files.isEmpty() || others.around(message).isEmpty()) {
                continue;
            }
            long opened =
                    requireNonNull(
                            StoreInternals.loadedSnapshots(write, message.partition())
                                    .get(message.bucket()));
            // Another task assigns dynamic buckets, and may have loaded its index at the start.
            long loaded = others.hasDynamicBuckets ? others.start : opened;
            for (OtherJobs.Change change : others.around(message)) {
                if (change.snapshot > loaded
                        && change.outdates(files.newFilesIncrement().newFiles())) {
                    throw change.spans(opened)
                            ? refusal(change, message.bucket())
                            : unavailable(
                                    null,
                                    "Cannot go on writing %s: snapshot %d of another job has changed bucket %d since Paimon's sink loaded it. A restart loads it again and loses nothing.",
                                    table.fullName(),
                                    change.snapshot,
                                    message.bucket());
                }
            }
        }
    }

    private LakeseamException refusal(OtherJobs.Change change, int bucket) {
        if (!change.addedRows) {
            return refuse(
                    "Cannot go on writing %s: another job keeps compacting bucket %d, and Paimon's sink would mark rows in files that are gone, so keys would appear twice. Set write-only for this job, and restore it.",
                    table.fullName(), bucket);
        }
        return refuse(
                "Cannot go on writing %s: another stream writes bucket %d too, and on Paimon's sink a later row would lose to an earlier one. Restore this job once the other has stopped. To run both, give each its own partitions of a table whose primary key has the partition columns, or give the table a sequence.field, fixed buckets, and write-only with a compaction job.%s",
                table.fullName(),
                bucket,
                table.coreOptions().mergeEngine() == CoreOptions.MergeEngine.PARTIAL_UPDATE
                        ? " If they fill different columns, give each stream's columns a sequence group, or write them in one INSERT with UNION ALL."
                        : "");
    }
}
