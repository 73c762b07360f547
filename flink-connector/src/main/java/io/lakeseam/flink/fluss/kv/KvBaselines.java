package io.lakeseam.flink.fluss.kv;

import io.lakeseam.flink.compat.ErrorTexts;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.fluss.FlussCluster;
import io.lakeseam.flink.fluss.FlussTable;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Predicate;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.fluss.client.metadata.KvSnapshotMetadata;
import org.apache.fluss.client.metadata.KvSnapshots;
import org.apache.fluss.exception.PartitionNotExistException;
import org.apache.fluss.metadata.TableBucket;
import org.apache.fluss.metadata.TablePath;

/** Finds the KV snapshots of a key table's buckets, and keeps them from expiring. */
@Internal
public final class KvBaselines {
    private KvBaselines() {}

    /** The newest snapshot of each bucket that has one. None, if the partition was dropped. */
    public static Map<TableBucket, KvSnapshot> latest(
            FlussTable table, @Nullable String partition, @Nullable Long partitionId) {
        TablePath path = table.path();
        FlussCluster.Call<KvSnapshots> call =
                partition == null
                        ? fluss -> fluss.getAdmin().getLatestKvSnapshots(path).get()
                        : fluss -> fluss.getAdmin().getLatestKvSnapshots(path, partition).get();
        Predicate<Throwable> gone =
                error ->
                        partition != null
                                && Failures.causedBy(error, PartitionNotExistException.class);
        KvSnapshots answer =
                table.cluster()
                        .callOrEmpty("find the KV snapshots of " + table.name(), call, gone)
                        .orElse(null);
        if (answer == null
                || answer.getTableId() != table.id()
                || !Objects.equals(answer.getPartitionId(), partitionId)) {
            return Map.of();
        }
        Map<TableBucket, KvSnapshot> found = new HashMap<>();
        for (int bucket : answer.getBucketIds()) {
            OptionalLong id = answer.getSnapshotId(bucket);
            if (id.isPresent()) {
                found.put(
                        new TableBucket(table.id(), partitionId, bucket),
                        new KvSnapshot(id.getAsLong(), answer.getLogOffset(bucket).orElseThrow()));
            }
        }
        return found;
    }

    /**
     * The newest snapshot, from {@code latest} backwards, that still exists and holds no change at
     * or after the stop offset.
     */
    public static Optional<KvSnapshot> newestBefore(
            FlussTable table, TableBucket bucket, KvSnapshot latest, long stop) {
        Optional<KvSnapshot> found = Optional.of(latest);
        while (found.isPresent() && found.get().logOffset > stop) {
            long id = found.get().snapshotId - 1;
            found =
                    id < 0
                            ? Optional.empty()
                            : describe(table, bucket, id)
                                    .map(metadata -> new KvSnapshot(id, metadata.getLogOffset()));
        }
        return found;
    }

    /** Holds the snapshots for a time. Taking a lease again extends it. */
    public static void lease(
            FlussTable table, String leaseId, Map<TableBucket, Long> snapshots, Duration duration) {
        long millis = duration.toMillis();
        table.cluster()
                .ask(
                        "lease the KV snapshots of " + table.name(),
                        admin ->
                                admin.createKvSnapshotLease(leaseId, millis)
                                        .acquireSnapshots(snapshots));
    }

    public static void release(FlussTable table, String leaseId) {
        table.cluster()
                .ask(
                        "release the KV snapshots of " + table.name(),
                        admin -> admin.createKvSnapshotLease(leaseId, 1).dropLease());
    }

    /** Whether the snapshot still exists. Taking a lease on it does not check that. */
    public static boolean exists(FlussTable table, TableBucket bucket, long snapshotId) {
        return describe(table, bucket, snapshotId).isPresent();
    }

    static Optional<KvSnapshotMetadata> describe(
            FlussTable table, TableBucket bucket, long snapshotId) {
        return table.cluster()
                .callOrEmpty(
                        "describe a KV snapshot of " + table.name(),
                        fluss -> fluss.getAdmin().getKvSnapshotMetadata(bucket, snapshotId).get(),
                        ErrorTexts::isKvSnapshotGone);
    }

    /** A snapshot, and the log offset from which changes are not in it. */
    public static final class KvSnapshot {
        public final long snapshotId;
        public final long logOffset;

        KvSnapshot(long snapshotId, long logOffset) {
            this.snapshotId = snapshotId;
            this.logOffset = logOffset;
        }
    }
}
