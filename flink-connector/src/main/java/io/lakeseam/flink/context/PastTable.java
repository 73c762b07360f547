package io.lakeseam.flink.context;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.fluss.log.LogTimes;
import io.lakeseam.flink.paimon.TieredLake;
import io.lakeseam.flink.paimon.backfill.Backfill;
import io.lakeseam.flink.paimon.backfill.Backfills;
import io.lakeseam.flink.paimon.read.LakeTimes;
import io.lakeseam.flink.store.FrozenLake;
import io.lakeseam.flink.store.FrozenTable;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.store.TableHead;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.IOUtils;
import org.apache.fluss.metadata.TableBucket;
import org.apache.paimon.Snapshot;

/**
 * Rebuilds a Fluss table as of a past time from what its lake and its log still have, or refuses.
 * docs/time-travel.md gives the rules.
 *
 * <p>A log table takes the newest lake snapshot without the rows that were stamped later. A key
 * table takes an older snapshot, and replays its log from there.
 */
@Internal
public final class PastTable implements AutoCloseable {
    private final StoredTable store;
    private final TableHead now;
    private final SelectedPartitions selected;
    private final Map<TableBucket, Map.Entry<String, Integer>> buckets = new HashMap<>();
    private final Map<TableBucket, String> names = new HashMap<>();
    private final @Nullable LakeTimes lake;
    private final PastPartitions partitions;
    private @Nullable LogTimes logs;
    private @Nullable Long turnedOn;
    private @Nullable Map<TableBucket, Long> droppedSeams;
    private @Nullable Set<String> doubted;
    private @Nullable List<Backfill> backfills;

    /**
     * Looks at some partitions of a table.
     *
     * @param now the table as it is
     */
    public PastTable(StoredTable store, TableHead now, SelectedPartitions selected) {
        this.store = store;
        this.now = now;
        this.selected = selected;
        FrozenLake newest = now.table.lake();
        this.lake =
                newest == null ? null : new LakeTimes(store.lake(), newest.require(store.lake()));
        this.partitions = new PastPartitions(this, now, lake, selected);
        for (String name : now.partitionIds.keySet()) {
            Long id = now.partitionIds.get(name);
            int count = selected.contains(name) ? now.table.layout().bucketCount() : 0;
            for (int number = 0; number < count; number++) {
                TableBucket bucket =
                        new TableBucket(requireNonNull(now.table.flussId()), id, number);
                buckets.put(bucket, Map.entry(name, number));
                names.put(bucket, store.log().describe(id == null ? null : name, number));
            }
        }
    }

    private LogTimes logs() {
        logs = logs == null ? new LogTimes(store.log(), names) : logs;
        return logs;
    }

    /** The table with the lake that a read of the time starts from. */
    FrozenTable frozenAt(long millis) {
        if (lake == null) {
            return now.table;
        }
        if (!now.table.layout().hasPrimaryKey()) {
            return lake.mayHoldLater(millis)
                    ? now.table.withLake(requireNonNull(now.table.lake()).upTo(millis))
                    : now.table;
        }
        Snapshot found = lake.newestUpTo(millis).orElse(null);
        return now.table.withLake(
                found == null
                        ? null
                        : new FrozenLake(now.table.name(), found.id(), found.timeMillis()));
    }

    /**
     * The range of each selected bucket that makes the frozen lake the table as of a time.
     *
     * @param present whether the time has only just passed, so that nothing was lost since
     */
    Map<TableBucket, BucketRange> rows(long millis, FrozenTable frozen, boolean present) {
        try {
            Map<TableBucket, BucketRange> ranges = rebuild(millis, frozen, false);
            if (!present) {
                checkNothingVanished(millis, false);
            }
            return ranges;
        } catch (MissingPast gap) {
            throw refuse(
                    "Cannot read %s as of %s: %s. %s. %s.",
                    now.table.name(),
                    Instant.ofEpochMilli(millis),
                    gap.getMessage(),
                    earliestAfter(millis)
                            .map(time -> "The earliest time that can be read is " + time)
                            .orElse("No past time can be read now"),
                    gap.remedy);
        }
    }

    /** The range of each selected bucket's retained log up to a time. */
    Map<TableBucket, BucketRange> changes(long millis) {
        Map<TableBucket, BucketRange> ranges = new HashMap<>();
        Map<TableBucket, Long> stops = logs().firstAfter(millis, buckets.keySet());
        stops.forEach(
                (bucket, stop) ->
                        ranges.put(
                                bucket,
                                range(bucket, Baseline.NONE, logs().earliest(bucket), stop)));
        return ranges;
    }

    /** The time from which on every time can be read, if there is one. */
    public Optional<Instant> earliest() {
        return earliestAfter(Long.MIN_VALUE);
    }

    private Optional<Instant> earliestAfter(long refused) {
        long low = Math.max(refused + 1, store.log().createdMillis());
        if (lastsFrom(low)) {
            return Optional.of(Instant.ofEpochMilli(low));
        }
        long high = System.currentTimeMillis();
        if (high <= low || !lastsFrom(high)) {
            return Optional.empty();
        }
        while (high - low > 1) {
            long middle = low + (high - low) / 2;
            if (lastsFrom(middle)) {
                high = middle;
            } else {
                low = middle;
            }
        }
        return Optional.of(Instant.ofEpochMilli(high));
    }

    private boolean lastsFrom(long millis) {
        try {
            rebuild(millis, frozenAt(millis), true);
            checkNothingVanished(millis, true);
            return true;
        } catch (MissingPast gap) {
            return false;
        }
    }

    /**
     * Fails if a partition or lake rows have gone since the time. The ranges cover only what is
     * left, and so would not show that.
     */
    private void checkNothingVanished(long millis, boolean lasting) throws MissingPast {
        partitions.check(millis);
        checkHasItsBackfills(millis, lasting);
        if (lake != null && !now.table.layout().hasPrimaryKey()) {
            new PastLogLake(this, now, lake, selected).check(millis, lasting);
        }
    }

    /**
     * Fails if the snapshot that a read of the time starts from lacks a backfill that came before.
     */
    private void checkHasItsBackfills(long millis, boolean lasting) throws MissingPast {
        if (lake == null) {
            return;
        }
        backfills = backfills == null ? new Backfills(store.lake()).all() : backfills;
        long shown = requireNonNull(now.table.lake()).snapshotId();
        long from =
                backfills.isEmpty()
                        ? shown
                        : Optional.ofNullable(frozenAt(millis).lake())
                                .map(FrozenLake::snapshotId)
                                .orElse(0L);
        for (Backfill backfill : backfills) {
            Optional<String> partition = backfill.firstOf(selected::contains);
            if (partition.isPresent()
                    && backfill.snapshotId > from
                    && (backfill.committedMillis <= millis
                            || (lasting
                                    && store.lake()
                                            .snapshots()
                                            .find(backfill.snapshotId)
                                            .isEmpty()))) {
                throw backfill.snapshotId > shown
                        ? new MissingPast(
                                backfill.describe(partition.get())
                                        + ", and Fluss does not show that yet",
                                "Try again once that statement has returned")
                        : new MissingPast(
                                backfill.describe(partition.get())
                                        + ", and no snapshot that is left has those rows without later changes",
                                "To keep more, raise the lake's snapshot.time-retained");
            }
        }
    }

    /**
     * Finds each bucket's range at a time. With {@code lasting}, it also fails if this time can be
     * read but a later one cannot.
     */
    private Map<TableBucket, BucketRange> rebuild(long millis, FrozenTable frozen, boolean lasting)
            throws MissingPast {
        if (millis < store.log().createdMillis()) {
            throw new MissingPast("it was created later", "Choose a later time");
        }
        Map<TableBucket, Long> stops = logs().firstAfter(millis, buckets.keySet());
        if (now.table.layout().hasPrimaryKey()) {
            FrozenLake from = frozen.lake();
            Snapshot snapshot = from == null ? null : from.require(store.lake());
            return new KeyTableReplay(this, logs(), lake, snapshot, millis, lasting).ranges(stops);
        }
        Map<TableBucket, BucketRange> ranges = new HashMap<>();
        for (Map.Entry<TableBucket, Long> stop : stops.entrySet()) {
            ranges.put(
                    stop.getKey(),
                    ofLogTable(stop.getKey(), stop.getValue(), millis, frozen.lake()));
        }
        return ranges;
    }

    private BucketRange ofLogTable(
            TableBucket bucket, long stop, long millis, @Nullable FrozenLake from)
            throws MissingPast {
        long earliest = logs().earliest(bucket);
        Long seam = seam(bucket);
        if (seam == null) {
            if (earliest > 0 && now.lostItsLake) {
                throw new MissingPast(
                        "rows that "
                                + name(bucket)
                                + " had then may have been only in its lake, which has been dropped",
                        "To keep more, keep the lake. To read what the log has left, set scan.startup.mode to 'earliest'");
            }
            if (earliest > 0) {
                checkOutlived(bucket, logs().firstStamp(bucket), millis);
            }
            return range(bucket, Baseline.NONE, earliest, stop);
        }

        if (seam < earliest) {
            throw expired(bucket);
        }
        if (requireNonNull(from).until().isEmpty()) {
            return range(bucket, Baseline.LAKE, seam, Math.max(seam, stop));
        }
        // If the true stop has expired from the log, it becomes 0, so that a stream fails to go on
        // from it and skips no rows.
        long end = stop > earliest ? stop : 0;
        return range(bucket, Baseline.LAKE, Math.min(seam, end), end);
    }

    /**
     * Fails unless the rows that have expired from a log were already older than its retention at
     * the time. Otherwise the table may still have had them then.
     */
    private void checkOutlived(TableBucket bucket, long firstLeft, long millis) throws MissingPast {
        if (millis - store.log().logRetention().orElse(Duration.ZERO).toMillis() < firstLeft) {
            throw new MissingPast(
                    "rows that " + name(bucket) + " had then may have expired since",
                    "To keep more, raise table.log.ttl, or give the table a lake in time. To read what the log has left, set scan.startup.mode to 'earliest'");
        }
    }

    BucketRange range(TableBucket bucket, Baseline baseline, long start, long stop) {
        return new BucketRange(
                bucket.getBucket(), baseline, -1, start, stop, logs().earliest(bucket));
    }

    MissingPast expired(TableBucket bucket) {
        return new MissingPast(
                "the log of "
                        + name(bucket)
                        + " now starts at offset "
                        + logs().earliest(bucket)
                        + ", and no snapshot that is left reaches up to there without later changes",
                lake == null
                        ? "To keep more, raise table.log.ttl or kv.snapshot.num-retained, or give the table a lake"
                        : "To keep more, raise table.log.ttl and the lake's snapshot.time-retained");
    }

    String name(TableBucket bucket) {
        return requireNonNull(names.get(bucket));
    }

    /** The bucket as the lake knows it, by its partition's name. */
    Map.Entry<String, Integer> inLake(TableBucket bucket) {
        return requireNonNull(buckets.get(bucket));
    }

    /** Where the newest readable snapshot ends in a bucket, if that has been tiered. */
    @Nullable
    Long seam(TableBucket bucket) {
        return now.seams.get(bucket);
    }

    boolean isNewest(@Nullable Snapshot snapshot) {
        FrozenLake newest = now.table.lake();
        return newest == null || (snapshot != null && snapshot.id() == newest.snapshotId());
    }

    /** The selected buckets that only the lake still has, in that snapshot or the newest. */
    Set<Map.Entry<String, Integer>> dropped(@Nullable Snapshot from) {
        Set<Map.Entry<String, Integer>> dropped = new HashSet<>();
        if (lake != null && !now.table.layout().partitionKey().isEmpty()) {
            Stream.of(from, requireNonNull(now.table.lake()).require(store.lake()))
                    .filter(Objects::nonNull)
                    .map(lake::buckets)
                    .forEach(dropped::addAll);
            dropped.removeIf(
                    bucket ->
                            now.partitionIds.containsKey(bucket.getKey())
                                    || !selected.contains(bucket.getKey()));
            // Fluss never had the rows of a partition that a later backfill has made.
            Set<String> made = Backfills.partitionsMadeBy(lake.backfills());
            dropped.removeIf(
                    bucket ->
                            made.contains(bucket.getKey())
                                    && (from == null || !lake.buckets(from).contains(bucket)));
        }
        return dropped;
    }

    /** Whether a live partition was selected, and has a record from at or before a time. */
    boolean hadALog(String partition, long millis) {
        return buckets.keySet().stream()
                .filter(bucket -> inLake(bucket).getKey().equals(partition))
                .anyMatch(bucket -> logs().firstStamp(bucket) <= millis);
    }

    /** When tiering was last turned on. */
    long turnedOnMillis() {
        if (turnedOn == null) {
            turnedOn = new TieredLake(store.lake()).turnedOnMillis();
        }
        return turnedOn;
    }

    /** See {@link RecreatedPartitions#mayExist}. */
    boolean hasUnnamedDrops() {
        return lake != null
                && new RecreatedPartitions(log(), lake, now.partitionIds, droppedSeams())
                        .mayExist();
    }

    Map<TableBucket, Long> droppedSeams() {
        droppedSeams = droppedSeams == null ? log().droppedSeams() : droppedSeams;
        return droppedSeams;
    }

    boolean isSelected(String partition) {
        return selected.contains(partition);
    }

    boolean isLive(String partition) {
        return now.partitionIds.containsKey(partition);
    }

    /** See {@link TableHead#doubtedInLake}. */
    boolean isDoubtedInLake(TableBucket bucket) {
        if (doubted == null) {
            Set<String> live = buckets.values().stream().map(Map.Entry::getKey).collect(toSet());
            doubted = now.doubtedInLake(store, live);
        }
        return doubted.contains(inLake(bucket).getKey());
    }

    FlussTable log() {
        return store.log();
    }

    @Override
    public void close() {
        IOUtils.closeQuietly(logs);
    }
}
