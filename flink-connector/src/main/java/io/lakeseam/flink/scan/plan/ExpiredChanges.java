package io.lakeseam.flink.scan.plan;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.context.Baseline;
import io.lakeseam.flink.context.PartitionRanges;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.fluss.log.LogTimes;
import io.lakeseam.flink.paimon.TieredLake;
import io.lakeseam.flink.paimon.read.LakePart;
import io.lakeseam.flink.paimon.read.RecordFiles;
import io.lakeseam.flink.paimon.read.RecordRange;
import io.lakeseam.flink.store.FrozenLake;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.store.TableHead;
import io.lakeseam.flink.table.RowForm;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.annotation.Nullable;
import org.apache.fluss.client.metadata.LakeSnapshot;
import org.apache.fluss.metadata.TableBucket;

/** Gives a work the lake files with the records that its log no longer has, or refuses. */
final class ExpiredChanges {
    private final StoredTable store;
    private final ScanSpec spec;
    private final ReadContext end;

    /** The buckets that had been tiered when the range's starting context was captured. */
    private final Set<TableBucket> tieredBefore = new HashSet<>();

    private @Nullable Map<TableBucket, Long> seams;
    private @Nullable RecordFiles files;

    ExpiredChanges(StoredTable store, ScanSpec spec, ReadContext end) {
        this.end = end;
        this.store = store;
        this.spec = spec;
        ReadContext after = spec.source.afterContext();
        if (after != null) {
            for (PartitionRanges partition : after.partitions()) {
                partition.buckets().stream()
                        .filter(range -> range.baseline() == Baseline.LAKE)
                        .forEach(range -> tieredBefore.add(after.bucket(partition, range)));
            }
        }
    }

    /** How far a bucket has been tiered, also into files that a read of rows does not see yet. */
    long seam(TableBucket bucket) {
        if (seams == null) {
            seams =
                    store.log().mayHaveALake() && hasItsLake()
                            ? store.log()
                                    .latestLakeSnapshot()
                                    .map(LakeSnapshot::getTableBucketsOffset)
                                    .orElse(Map.of())
                            : Map.of();
        }
        return seams.getOrDefault(bucket, 0L);
    }

    private boolean hasItsLake() {
        TableHead head = store.head();
        head.checkLake();
        return !head.lostItsLake;
    }

    /**
     * @param isAlone whether no earlier partition of its name can have had changes in the range
     */
    BucketWork ofLive(BucketWork work, RecordRange range, TableBucket bucket, boolean isAlone) {
        return add(work, range, LogTimes.NEVER, bounds(bucket, isAlone));
    }

    /**
     * @param bucket null if the partition's id is not known
     * @param successorMillis the first stamp of the partition that has its name now
     */
    BucketWork ofDropped(
            BucketWork work,
            RecordRange range,
            @Nullable TableBucket bucket,
            long successorMillis) {
        return add(work, range, successorMillis, bounds(bucket, false));
    }

    private RecordFiles.Bounds bounds(@Nullable TableBucket bucket, boolean isAlone) {
        ReadContext after = spec.source.afterContext();
        long snapshot = after == null ? 0 : after.lakeSnapshotId().orElse(0);
        // Changes up to a past time are planned with the present lake.
        boolean mayBeLater = end.isOfThePast() && spec.source.context() == null;
        return new RecordFiles.Bounds(
                snapshot,
                tieredBefore.contains(bucket),
                isAlone,
                mayBeLater ? 0 : end.lakeSnapshotId().orElse(0));
    }

    private BucketWork add(
            BucketWork work, RecordRange logged, long successorMillis, RecordFiles.Bounds bounds) {
        boolean isNet =
                spec.source.settings.form == RowForm.CHANGES && successorMillis == LogTimes.NEVER;
        RecordRange range = isNet ? logged.orKvSnapshot() : logged;
        String partition = requireNonNullElse(work.partition(), "");
        RecordFiles found = files(work, range);
        List<LakePart> parts =
                (store.layout().hasPrimaryKey()
                                ? found.ofKeyTable(partition, range, successorMillis, bounds)
                                : found.ofLogTable(partition, range, successorMillis))
                        .orElseThrow(() -> missing(work, range));
        new TieredLake(store.lake())
                .checkKeepsRows(
                        parts.stream().flatMap(part -> part.schemaIds().stream()).collect(toSet()));
        return work.afterRecords(parts, range);
    }

    /** Seams are asked for first, so the newest snapshot has all records before them. */
    private RecordFiles files(BucketWork work, RecordRange range) {
        if (files == null) {
            // A key table's rounds are found by the ids after the starting context's snapshot.
            ReadContext after = spec.source.afterContext();
            FrozenLake then = after == null ? null : after.frozen().lake();
            if (then != null
                    && store.layout().hasPrimaryKey()
                    && store.lake().snapshots().hasUndone(then.snapshotId(), then.snapshotTime())) {
                throw missing(work, range);
            }
            files =
                    new RecordFiles(
                            store.lake(),
                            store.lake()
                                    .snapshots()
                                    .latest()
                                    .orElseThrow(() -> missing(work, range)),
                            spec.filter.only(store.layout().partitionKey()),
                            spec.source.settings.engine);
        }
        return files;
    }

    LakeseamException missing(BucketWork work, RecordRange range) {
        return spec.source.missingChanges(
                store.log().describe(work.partition(), work.bucket()), range);
    }
}
