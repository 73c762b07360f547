package io.lakeseam.flink.paimon.read;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.Engine;
import io.lakeseam.flink.paimon.PaimonTable;
import io.lakeseam.flink.paimon.SchemaHistory;
import io.lakeseam.flink.paimon.TieredLake;
import io.lakeseam.flink.table.Filter;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.LongStream;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.Snapshot;
import org.apache.paimon.data.DataGetters;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.table.source.ScanMode;

/**
 * Finds the files of a Fluss table's lake that hold a range of a bucket's log. It reads only
 * manifests. A log table's records are its rows, and a key table's are in the changelog files that
 * each round of tiering writes.
 */
@Internal
public final class RecordFiles {
    private final PaimonTable lake;
    private final FileStoreTable table;
    private final FileSchemas schemas;
    private final SnapshotFiles listing;
    private final Filter partitions;
    private final Engine engine;
    private final Snapshot newest;
    private final Map<Long, Optional<Snapshot>> commits = new HashMap<>();

    /** The files that were listed of each snapshot, by the name of their partition. */
    private final Map<Long, Map<String, List<StampedFile>>> listed = new HashMap<>();

    /**
     * @param partitions a condition on partition columns that all wanted buckets pass
     */
    public RecordFiles(PaimonTable lake, Snapshot newest, Filter partitions, Engine engine) {
        this.lake = lake;
        this.table = lake.unwrap();
        this.schemas = new FileSchemas(table);
        SchemaHistory history =
                lake.call(
                        "load the schemas of " + lake.name(),
                        () -> new SchemaHistory(lake.name(), table));
        this.listing = new SnapshotFiles(lake, history, true);
        this.partitions = partitions;
        this.engine = engine;
        this.newest = newest;
    }

    /**
     * The parts of a log table that may have the records, and those that have their neighbours.
     * Empty if there is none. Only {@link LakeRecords#areWhole} can tell whether they have them
     * all.
     *
     * @param successorMillis the first stamp of a later partition of the same name, if any
     */
    public Optional<List<LakePart>> ofLogTable(
            String partition, RecordRange range, long successorMillis) {
        List<StampedFile> files = files(newest, ScanMode.ALL, partition, range, successorMillis);
        files.removeIf(file -> file.stamps.isBackfilled() || !range.overlaps(file.stamps));
        long before = Long.MIN_VALUE;
        long after = Long.MAX_VALUE;
        for (StampedFile file : files) {
            FileStamps stamps = file.stamps;
            if (stamps.firstBucket == stamps.lastBucket && stamps.endsBy(range.afterMillis)) {
                before = Math.max(before, stamps.last);
            } else if (stamps.firstBucket == stamps.lastBucket
                    && stamps.first > range.untilMillis) {
                after = Math.min(after, stamps.first);
            }
        }
        long earliest = before;
        long latest = after;
        files.removeIf(
                file ->
                        file.stamps.first != FileStamps.UNKNOWN
                                && (file.stamps.last < earliest || file.stamps.first > latest));
        files.sort(Comparator.comparingLong(file -> file.stamps.firstOffset));
        return files.isEmpty() && range.to != RecordRange.NO_END
                ? Optional.empty()
                : Optional.of(parts(files));
    }

    /**
     * The parts of a key table that have the records, with each key's changes in their order. Empty
     * if some may be missing.
     *
     * <p>A key table's offsets have gaps, so they cannot be counted. The records are whole if every
     * round is left, back to one that is known to begin at or before the range.
     */
    public Optional<List<LakePart>> ofKeyTable(
            String partition, RecordRange range, long successorMillis, Bounds bounds) {
        Deque<StampedFile> found = new ArrayDeque<>();
        long laterOffset = Long.MAX_VALUE;
        boolean whole = false;
        boolean precedes = false;
        for (long id = newest.id(); id > bounds.snapshotId && !whole; id--) {
            Snapshot commit =
                    commits.computeIfAbsent(id, lake.snapshots()::withChanges).orElse(null);
            if (commit == null || lacksItsChangelog(commit)) {
                return precedes ? Optional.of(parts(found)) : Optional.empty();
            }
            precedes = commit.timeMillis() <= range.afterMillis;
            if (!TieredLake.isRound(commit)) {
                continue;
            }
            List<StampedFile> round =
                    files(commit, ScanMode.CHANGELOG, partition, range, successorMillis);
            if (precedes
                    && round.stream().allMatch(file -> file.stamps.last <= range.afterMillis)) {
                break;
            }
            LongSummaryStatistics offsets =
                    round.stream()
                            .flatMapToLong(
                                    file ->
                                            LongStream.of(
                                                    file.stamps.firstOffset,
                                                    file.stamps.lastOffset))
                            .summaryStatistics();
            boolean numbered = offsets.getMin() != FileStamps.UNKNOWN;
            // A bucket's first round may come from a KV snapshot, whose rows have no offsets.
            // Offsets that start again are those of another partition of the same name.
            boolean mayBeKvSnapshot = !numbered && !bounds.hadTheBucket;
            if (mayBeKvSnapshot
                    ? !range.takesKvSnapshot() || id > bounds.endSnapshotId
                    : numbered && offsets.getMax() >= laterOffset) {
                return Optional.empty();
            }
            laterOffset = mayBeKvSnapshot ? 0 : laterOffset;
            for (int i = round.size() - 1; i >= 0; i--) {
                if (range.overlaps(round.get(i).stamps)) {
                    found.addFirst(round.get(i));
                }
            }
            if (numbered && !round.isEmpty()) {
                laterOffset = offsets.getMin();
                whole =
                        bounds.isAlone
                                && (laterOffset <= range.firstOffset()
                                        || round.stream()
                                                .anyMatch(
                                                        file ->
                                                                file.stamps.first
                                                                        <= range.afterMillis));
            }
        }
        return Optional.of(parts(found));
    }

    /** That takes an ALTER of the lake's changelog-producer. */
    static boolean lacksItsChangelog(Snapshot commit) {
        return TieredLake.isRound(commit)
                && commit.changelogManifestList() == null
                && !Long.valueOf(0).equals(commit.deltaRecordCount());
    }

    private List<StampedFile> files(
            Snapshot snapshot,
            ScanMode mode,
            String partition,
            RecordRange range,
            long successorMillis) {
        return listed
                .computeIfAbsent(snapshot.id(), id -> list(snapshot, mode))
                .getOrDefault(partition, List.of())
                .stream()
                .filter(file -> file.mayHave(range.bucket) && file.stamps.first < successorMillis)
                .collect(toList());
    }

    private Map<String, List<StampedFile>> list(Snapshot snapshot, ScanMode mode) {
        Function<DataGetters, String> names = lake.partitionNames();
        Map<String, List<StampedFile>> files = new HashMap<>();
        for (DataSplit split : listing.splits(snapshot, partitions, mode)) {
            List<StampedFile> ofPartition =
                    files.computeIfAbsent(
                            names.apply(split.partition()), name -> new ArrayList<>());
            SnapshotFiles.singleFiles(List.of(split))
                    .forEach((file, alone) -> ofPartition.add(new StampedFile(file, alone)));
        }
        return files;
    }

    private List<LakePart> parts(Collection<StampedFile> files) {
        return files.stream().map(this::part).collect(toList());
    }

    private LakePart part(StampedFile file) {
        Optional<String> obstacle = LakeListing.obstacle(file.alone.dataFiles().get(0));
        LakeListing.checkEngine(lake, engine, obstacle.orElse(null));
        return new LakePart(file.alone, engine != Engine.SDK && obstacle.isEmpty(), 0, false, true);
    }

    /** What is known of a key table's lake from the contexts around a range. */
    public static final class Bounds {
        final long snapshotId;
        final boolean hadTheBucket;
        final boolean isAlone;
        final long endSnapshotId;

        /**
         * @param snapshotId a snapshot that has no record of the range, or 0
         * @param hadTheBucket whether the bucket had been tiered by then
         * @param isAlone whether all later files under the partition's name are sure to be its own
         * @param endSnapshotId a snapshot that has no record from after the range, or 0
         */
        public Bounds(long snapshotId, boolean hadTheBucket, boolean isAlone, long endSnapshotId) {
            this.snapshotId = snapshotId;
            this.hadTheBucket = hadTheBucket;
            this.endSnapshotId = endSnapshotId;
            this.isAlone = isAlone;
        }
    }

    private final class StampedFile {
        final DataSplit alone;
        final FileStamps stamps;

        StampedFile(DataFileMeta file, DataSplit alone) {
            this.alone = alone;
            this.stamps = new FileStamps(table, schemas, file);
        }

        boolean mayHave(int bucket) {
            return table.bucketMode() == BucketMode.HASH_FIXED
                    ? alone.bucket() == bucket
                    : stamps.firstBucket <= bucket && bucket <= stamps.lastBucket;
        }
    }
}
