package io.lakeseam.flink.context;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.lakeseam.flink.fluss.kv.KvBaselines;
import io.lakeseam.flink.fluss.log.LogTimes;
import io.lakeseam.flink.paimon.read.LakeTimes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import javax.annotation.Nullable;
import org.apache.fluss.metadata.TableBucket;
import org.apache.paimon.Snapshot;

/**
 * Finds where each bucket of a key table must replay its log from, on top of a lake snapshot that
 * holds nothing after the time.
 *
 * <p>Fluss forgets the seams of older snapshots. But its log has whole rows, so any start at or
 * before the true seam gives the same table.
 */
final class KeyTableReplay {
    private final PastTable table;
    private final LogTimes logs;
    private final @Nullable LakeTimes lake;
    private final @Nullable Snapshot snapshot;
    private final long millis;
    private final boolean lasting;
    private final Map<String, Map<TableBucket, KvBaselines.KvSnapshot>> kvSnapshots =
            new HashMap<>();

    /**
     * @param lasting whether every later time must be readable too, as for the earliest time that
     *     {@code t$past} reports
     */
    KeyTableReplay(
            PastTable table,
            LogTimes logs,
            @Nullable LakeTimes lake,
            @Nullable Snapshot snapshot,
            long millis,
            boolean lasting) {
        this.table = table;
        this.logs = logs;
        this.lake = lake;
        this.snapshot = snapshot;
        this.millis = millis;
        this.lasting = lasting;
    }

    Map<TableBucket, BucketRange> ranges(Map<TableBucket, Long> stops) throws MissingPast {
        Map<TableBucket, Long> starts = starts(stops.keySet());
        Set<Map.Entry<String, Integer>> dropped =
                table.isNewest(snapshot) ? Set.of() : table.dropped(snapshot);
        List<TableBucket> unknown = new ArrayList<>(stops.keySet());
        unknown.removeIf(starts::containsKey);
        Map<Map.Entry<String, Integer>, LakeTimes.Mark> lacking = lacking(unknown, dropped);
        for (Map.Entry<String, Integer> bucket : dropped) {
            if (isNeeded(lacking.get(bucket))) {
                throw droppedSince(bucket);
            }
        }
        if (!table.isNewest(snapshot) && table.hasUnnamedDrops()) {
            checkUnnamedDrops(stops.keySet(), starts.keySet());
        }
        Map<TableBucket, BucketRange> ranges = new HashMap<>();
        for (Map.Entry<TableBucket, Long> stop : stops.entrySet()) {
            TableBucket bucket = stop.getKey();
            Long start = starts.get(bucket);
            BucketRange range =
                    start == null
                            ? withoutOverlap(
                                    bucket, stop.getValue(), lacking.get(table.inLake(bucket)))
                            : from(bucket, start, stop.getValue());
            if (table.isDoubtedInLake(bucket)) {
                range =
                        range.withoutRelyingOnTheLake(
                                kvSnapshot(bucket, stop.getValue()).orElse(null));
                if (range.start() < logs.earliest(bucket)) {
                    throw table.expired(bucket);
                }
            }
            ranges.put(bucket, range);
        }
        return ranges;
    }

    private boolean isNeeded(@Nullable LakeTimes.Mark change) {
        return change != null && (lasting || change.stamp <= millis);
    }

    /**
     * Any change that the snapshot lacks may be one of a dropped partition whose name is not known.
     * So each must be found in the lake, and be shown to be of a live log.
     *
     * @param overlapping the buckets of which the snapshot has a record that the live log has too
     */
    private void checkUnnamedDrops(Set<TableBucket> live, Set<TableBucket> overlapping)
            throws MissingPast {
        Map<Map.Entry<String, Integer>, LakeTimes.Mark> changes =
                requireNonNull(lake)
                        .allFirstChanges(snapshot, lasting ? Long.MAX_VALUE : millis)
                        .orElseThrow(() -> untold(live));
        for (Map.Entry<String, Integer> bucket : changes.keySet()) {
            if (table.isSelected(bucket.getKey())
                    && !table.isLive(bucket.getKey())
                    && isNeeded(changes.get(bucket))) {
                throw droppedSince(bucket);
            }
        }
        for (TableBucket bucket : live) {
            LakeTimes.Mark first = changes.get(table.inLake(bucket));
            if (!overlapping.contains(bucket)
                    && isNeeded(first)
                    && requireNonNull(first).stamp < logs.firstStamp(bucket)) {
                throw logs.earliest(bucket) == 0
                        ? droppedSince(table.inLake(bucket))
                        : table.expired(bucket);
            }
        }
    }

    /**
     * The starts that are known at once: Fluss's own seams, or a retained record that the snapshot
     * has too.
     */
    private Map<TableBucket, Long> starts(Set<TableBucket> buckets) {
        Map<TableBucket, Long> starts = new HashMap<>();
        if (table.isNewest(snapshot)) {
            buckets.forEach(bucket -> starts.compute(bucket, (same, none) -> table.seam(bucket)));
        } else if (snapshot != null) {
            // This goes by the stamp, since the offset could be one of an earlier partition of the
            // same name.
            Map<TableBucket, LakeTimes.Mark> last = new HashMap<>();
            for (TableBucket bucket : buckets) {
                last.put(bucket, requireNonNull(lake).lastApplied(snapshot, table.inLake(bucket)));
            }
            last.values().removeIf(mark -> mark.stamp < 0);
            starts.putAll(
                    logs.firstAfter(
                            last.keySet(),
                            bucket -> requireNonNull(last.get(bucket)).stamp - 1,
                            bucket -> requireNonNull(last.get(bucket)).offset + 1));
            starts.entrySet().removeIf(start -> start.getValue() == logs.earliest(start.getKey()));
        }
        return starts;
    }

    /**
     * For each bucket that was dropped or whose log has lost its start, the first change after the
     * snapshot.
     */
    private Map<Map.Entry<String, Integer>, LakeTimes.Mark> lacking(
            List<TableBucket> unknown, Set<Map.Entry<String, Integer>> dropped) {
        Set<Map.Entry<String, Integer>> wanted = new HashSet<>(dropped);
        unknown.stream()
                .filter(bucket -> logs.earliest(bucket) > 0)
                .map(table::inLake)
                .forEach(wanted::add);

        return table.isNewest(snapshot) || wanted.isEmpty()
                ? Map.of()
                : requireNonNull(lake).firstChanges(snapshot, millis, wanted);
    }

    private BucketRange withoutOverlap(
            TableBucket bucket, long stop, @Nullable LakeTimes.Mark lacking) throws MissingPast {
        long earliest = logs.earliest(bucket);

        Optional<KvBaselines.KvSnapshot> kv =
                isInSnapshot(bucket) || (lasting && earliest == 0)
                        ? Optional.empty()
                        : kvSnapshot(bucket, stop);
        if (kv.isPresent()) {
            return new BucketRange(
                    bucket.getBucket(),
                    Baseline.KV_SNAPSHOT,
                    kv.get().snapshotId,
                    kv.get().logOffset,
                    stop,
                    earliest);
        }
        if (earliest == 0) {
            return from(bucket, 0, stop);
        }
        if (lacking == null) {
            return from(bucket, requireNonNullElse(table.seam(bucket), 0L), stop);
        }
        if (lacking.offset >= earliest && lacking.stamp >= logs.firstStamp(bucket)) {
            return from(bucket, earliest, stop);
        }
        if (isNeeded(lacking)) {
            throw table.expired(bucket);
        }
        // Nothing changed between the snapshot and the time, so the range is empty. Its true offset
        // has expired, so it gets offset 0, from which a stream fails to go on.
        return table.range(bucket, baseline(bucket), 0, 0);
    }

    private BucketRange from(TableBucket bucket, long start, long stop) throws MissingPast {
        if (start < logs.earliest(bucket)) {
            throw table.expired(bucket);
        }
        return table.range(bucket, baseline(bucket), start, Math.max(start, stop));
    }

    private Baseline baseline(TableBucket bucket) {
        return isInSnapshot(bucket) ? Baseline.LAKE : Baseline.NONE;
    }

    private boolean isInSnapshot(TableBucket bucket) {
        return snapshot != null
                && requireNonNull(lake).buckets(snapshot).contains(table.inLake(bucket));
    }

    private Optional<KvBaselines.KvSnapshot> kvSnapshot(TableBucket bucket, long stop) {
        long earliest = logs.earliest(bucket);
        // The log has no record left from before the time, so it cannot show that a KV snapshot
        // holds no later change.
        if (stop == earliest) {
            return Optional.empty();
        }
        Long id = bucket.getPartitionId();
        Map<TableBucket, KvBaselines.KvSnapshot> latest =
                kvSnapshots.computeIfAbsent(
                        table.inLake(bucket).getKey(),
                        name -> KvBaselines.latest(table.log(), id == null ? null : name, id));
        return Optional.ofNullable(latest.get(bucket))
                .flatMap(newest -> KvBaselines.newestBefore(table.log(), bucket, newest, stop))
                .filter(found -> found.logOffset >= earliest);
    }

    /**
     * The error for a dropped partition whose name is not known. It guesses at one whose log began
     * after the time, since that may have been created again.
     */
    private MissingPast untold(Set<TableBucket> live) {
        String partition =
                live.stream()
                        .map(bucket -> table.inLake(bucket).getKey())
                        .filter(name -> !table.hadALog(name, millis))
                        .min(String::compareTo)
                        .map(name -> "partition " + name + " or another")
                        .orElse("a partition");
        return new MissingPast(
                partition
                        + " has been dropped, and the snapshots that would tell what it had then have expired",
                "To keep more, raise the lake's snapshot.time-retained");
    }

    private static MissingPast droppedSince(Map.Entry<String, Integer> bucket) {
        return new MissingPast(
                "its partition "
                        + bucket.getKey()
                        + " has been dropped since, and changes that it had then were only in its log",
                "Filter that partition out. To keep more, drop partitions later, as with table.auto-partition.num-retention");
    }
}
