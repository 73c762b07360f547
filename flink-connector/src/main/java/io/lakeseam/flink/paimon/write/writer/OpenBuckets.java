package io.lakeseam.flink.paimon.write.writer;

import static java.util.Objects.requireNonNullElse;

import io.lakeseam.flink.compat.Forwarding;
import io.lakeseam.flink.concurrent.Deadline;
import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.paimon.write.BucketView;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.paimon.write.ReloadNotice;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.index.IndexFileMeta;
import org.apache.paimon.operation.RestoreFiles;
import org.apache.paimon.operation.WriteRestore;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.utils.SnapshotManager;

/**
 * Tracks the {@link BucketView} of each bucket that a task writes, and finds the buckets that the
 * committer has named as stale, which must be loaded again.
 */
final class OpenBuckets {
    private static final int MOST_PATIENCE = 8;

    private final WriterSetup setup;
    private final SnapshotManager snapshots;
    private final Map<BucketId, Bucket> open = new HashMap<>();

    /**
     * The buckets that were closed for being stale, each with the last commit that has its rows.
     */
    private final Map<BucketId, Long> closed = new HashMap<>();

    /** The factor for the next wait. It doubles each time that a commit comes too late. */
    private int patience = 1;

    OpenBuckets(WriterSetup setup, SnapshotManager snapshots) {
        this.setup = setup;
        this.snapshots = snapshots;
    }

    /**
     * The same restore, whose loads are noted here. It is a proxy, since the method that loads has
     * other parameters in each release of Paimon.
     */
    WriteRestore watching(WriteRestore restore) {
        return Forwarding.guarded(
                WriteRestore.class,
                (method, call) -> {
                    Object result = call.on(restore);
                    if (result instanceof RestoreFiles) {
                        BinaryRow partition = (BinaryRow) call.argument(0);
                        loaded(partition, (Integer) call.argument(1), (RestoreFiles) result);
                    }
                    return result;
                });
    }

    void loaded(BinaryRow partition, int bucket, RestoreFiles files) {
        List<IndexFileMeta> indexes =
                new ArrayList<>(requireNonNullElse(files.deleteVectorsIndex(), List.of()));
        Optional.ofNullable(files.dynamicBucketIndex()).ifPresent(indexes::add);
        BucketView view = BucketView.of(requireNonNullElse(files.dataFiles(), List.of()), indexes);
        open.put(new BucketId(partition.copy(), bucket), new Bucket(view));
    }

    /**
     * Pairs each message with its bucket's view from before it, and applies the message to that
     * view.
     */
    FileChanges describe(List<CommitMessage> messages, long identifier) {
        if (!setup.table.isBucketed()) {
            return new FileChanges(messages);
        }
        Map<BucketId, BucketView> views = new HashMap<>();
        for (CommitMessage message : messages) {
            // The writer of an overwrite loads nothing.
            Bucket bucket =
                    open.computeIfAbsent(
                            BucketId.of(message), absent -> new Bucket(BucketView.EMPTY));
            views.put(BucketId.of(message), bucket.view);
            bucket.view = bucket.view.after((CommitMessageImpl) message);
            bucket.firstCommit = Math.min(bucket.firstCommit, identifier);
            if (!((CommitMessageImpl) message).newFilesIncrement().isEmpty()) {
                bucket.lastRows = identifier;
            }
        }
        return new FileChanges(messages, views);
    }

    /** The buckets that the newest snapshot of this job names as stale. */
    Set<BucketId> stale() {
        if (open.values().stream().allMatch(bucket -> bucket.firstCommit == Long.MAX_VALUE)) {
            return Set.of();
        }
        ReloadNotice notice = notice().orElse(null);
        Set<BucketId> stale = new HashSet<>();
        for (Map.Entry<BucketId, Bucket> bucket : open.entrySet()) {
            if (notice != null && notice.concerns(bucket.getKey(), bucket.getValue().firstCommit)) {
                stale.add(bucket.getKey());
            }
        }
        return stale;
    }

    /**
     * Forgets the buckets that the writers have closed. For a stale one it remembers the last
     * commit with its rows, for {@link #awaitCommit}.
     */
    void keep(Set<BucketId> active, Set<BucketId> stale) {
        closed.clear();
        for (BucketId id : stale) {
            Optional.ofNullable(open.get(id))
                    .filter(bucket -> bucket.lastRows > 0)
                    .ifPresent(bucket -> closed.put(id, bucket.lastRows));
        }
        open.keySet().retainAll(active);
    }

    /**
     * Before a stale bucket is loaded again, waits until the table has the rows that it was given.
     */
    void awaitCommit(BucketId bucket) {
        if (closed.isEmpty() || !closed.containsKey(bucket)) {
            return;
        }
        long commit = Collections.max(closed.values());
        Deadline deadline = Deadline.after(nextWait());
        while (notice().filter(own -> own.completes(commit)).isEmpty() && !deadline.expired()) {
            deadline.pause();
        }
        // A bucket that is loaded too early is stale again, so the same wait would never do.
        patience = deadline.expired() ? Math.min(2 * patience, MOST_PATIENCE) : 1;
        closed.clear();
    }

    Duration nextWait() {
        return setup.commitWait.multipliedBy(patience);
    }

    private Optional<ReloadNotice> notice() {
        return setup.newUser.hasNoSnapshot()
                ? Optional.empty()
                : snapshots.latestSnapshotOfUserFromFilesystem(setup.user).map(ReloadNotice::new);
    }

    private static final class Bucket {
        BucketView view;
        long firstCommit = Long.MAX_VALUE;
        long lastRows;

        Bucket(BucketView view) {
            this.view = view;
        }
    }
}
