package io.lakeseam.flink.lookup;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.concurrent.Deadline;
import io.lakeseam.flink.config.ScanSettings;
import io.lakeseam.flink.context.RecreatedPartitions;
import io.lakeseam.flink.paimon.backfill.Backfills;
import io.lakeseam.flink.scan.plan.BackfillChecks;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.PartitionChoice;
import io.lakeseam.flink.scan.plan.ScanPlanner;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.store.FrozenLake;
import io.lakeseam.flink.store.StoredTable;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.fluss.metadata.TableBucket;

/**
 * Finds the changes of a cached table that are in none of the logs that the cache follows. One look
 * runs at a time, beside the thread that follows the logs.
 */
final class TableWatch {
    /**
     * Fluss's coordinator reads a file from its remote storage for each question about the lake.
     */
    private static final Duration LAKE_INTERVAL = Duration.ofSeconds(5);

    private final ScanPlanner planner;
    private final StoredTable store;
    private final ScanSettings settings;
    private final PartitionChoice choice;
    private final boolean partitioned;
    private final Map<String, Long> followed = new HashMap<>();
    private final Set<Long> unselected = new HashSet<>();

    /** How far the cache has read each log that has been dropped. */
    private final Map<TableBucket, Long> ends = new ConcurrentHashMap<>();

    private volatile Deadline nextLakeLook = Deadline.after(Duration.ZERO);
    private Set<String> inLake = Set.of();
    private long tableId;
    private long lakeSnapshot;

    /** Make it before the table's cut is taken. */
    TableWatch(ScanSpec scan, ScanPlanner planner) {
        this.planner = planner;
        this.store = planner.store();
        this.settings = scan.source.settings;
        this.choice = new PartitionChoice(scan.source.layout(), scan.filter, values -> true);
        this.partitioned = !scan.source.layout().partitionKey().isEmpty();
        if (partitioned && settings.follows) {
            ends.putAll(store.log().droppedSeams());
        }
    }

    /** Notes what the cut has. */
    void start(List<BucketWork> works) {
        tableId = requireNonNull(planner.frozen().flussId());
        lakeSnapshot =
                Optional.ofNullable(planner.frozen().lake()).map(FrozenLake::snapshotId).orElse(0L);
        inLake =
                works.stream()
                        .filter(work -> partitioned && !work.parts().isEmpty())
                        .map(BucketWork::partition)
                        .collect(toSet());
        follow(works);
    }

    /** False if one of them has the name of a partition that was followed before. */
    private boolean follow(List<BucketWork> works) {
        boolean allNew = true;
        for (BucketWork work : works) {
            Long id = work.tail() == null ? null : work.tail().bucket().getPartitionId();
            if (id != null) {
                allNew &= id.equals(requireNonNullElse(followed.put(work.partition(), id), id));
            }
        }
        return allNew;
    }

    /** A key table without partitions takes no backfill, so its log has every change. */
    boolean isNeeded() {
        return partitioned || !store.layout().hasPrimaryKey();
    }

    /** Any thread may call it. */
    void logWasDropped(TableBucket bucket, long readUpTo) {
        ends.put(bucket, readUpTo);
        nextLakeLook = Deadline.after(Duration.ZERO);
    }

    /**
     * The buckets of new partitions, or empty if the cache must be loaded again.
     *
     * @param urgent whether to ask about the lake even if that was done just now
     */
    Optional<List<BucketWork>> look(boolean urgent) {
        List<BucketWork> found = List.of();
        if (partitioned) {
            found = planner.discover(new HashSet<>(followed.values()), tableId);
        }
        if (!follow(found)) {
            return Optional.empty();
        }
        if (urgent || nextLakeLook.expired()) {
            nextLakeLook = Deadline.after(LAKE_INTERVAL);
            if ((partitioned && differsFromDroppedLogs()) || lakeHasChanged()) {
                return Optional.empty();
            }
        }
        return Optional.of(found);
    }

    /** A dropped partition keeps just what was tiered of it, and may have come and gone unseen. */
    private boolean differsFromDroppedLogs() {
        store.log()
                .partitions()
                .forEach(
                        (name, id) -> {
                            if (!choice.selects(name)) {
                                unselected.add(id);
                            }
                        });
        // A log that ends after this copy is compared with the seams of the next look.
        Map<TableBucket, Long> read = new HashMap<>(ends);
        Map<TableBucket, Long> tiered = store.log().droppedSeams();
        Set<Long> known = new HashSet<>(followed.values());
        known.addAll(unselected);
        tiered.keySet().stream()
                .filter(bucket -> !known.contains(bucket.getPartitionId()))
                .forEach(bucket -> read.putIfAbsent(bucket, 0L));
        return read.entrySet().stream()
                .anyMatch(end -> !end.getValue().equals(tiered.getOrDefault(end.getKey(), 0L)));
    }

    /** Whether it was backfilled, or has lost a partition. */
    private boolean lakeHasChanged() {
        long shown = BackfillChecks.shownBy(store);
        long before = lakeSnapshot;
        lakeSnapshot = shown;
        if (shown == before || (!store.log().isTiered() && store.head().table.lake() == null)) {
            return false;
        }
        if (partitioned) {
            Set<String> names = RecreatedPartitions.inLake(store);
            if (!names.containsAll(inLake)) {
                return true;
            }
            inLake = names;
        }
        return !settings.ignoresBackfills
                && new Backfills(store.lake())
                        .after(before).stream()
                                .anyMatch(
                                        backfill ->
                                                backfill.snapshotId <= shown
                                                        && backfill.firstOf(choice::selects)
                                                                .isPresent());
    }
}
