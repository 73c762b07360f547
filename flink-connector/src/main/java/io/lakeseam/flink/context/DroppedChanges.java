package io.lakeseam.flink.context;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.paimon.read.LakeTimes;
import io.lakeseam.flink.store.FrozenLake;
import io.lakeseam.flink.store.StoredTable;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.fluss.metadata.TableBucket;

/**
 * Refuses a read of the changes between two moments if a partition has been dropped that had some.
 * Its log is gone, so the check goes by the first moment's context, and by the partition's seams
 * and lake rows.
 */
@Internal
public final class DroppedChanges {
    private final StoredTable store;
    private final ReadContext end;
    private final Map<TableBucket, Long> dropped;

    private DroppedChanges(StoredTable store, ReadContext end) {
        this.store = store;
        this.end = end;
        this.dropped = store.log().droppedSeams();
    }

    /**
     * Checks one range of changes.
     *
     * @param start the partitions of the context that the range starts at, or none for a time
     * @param afterMillis the last time before the range
     * @param end the context that it ends at, with the selected partitions that were live then
     */
    public static void check(
            StoredTable store,
            List<PartitionRanges> start,
            long afterMillis,
            ReadContext end,
            SelectedPartitions selected) {
        if (end.frozen().layout().partitionKey().isEmpty()) {
            return;
        }
        DroppedChanges changes = new DroppedChanges(store, end);
        Stream.concat(changes.byOffsets(start), changes.byStamps(start, afterMillis))
                .filter(selected::contains)
                .min(String::compareTo)
                .ifPresent(
                        name -> {
                            throw refuse(
                                    "Cannot read the changes of %s: its partition %s may have had some, and has been dropped with its log. Filter that partition out, or read the table's rows afresh.",
                                    end.table(), name);
                        });
    }

    /** Checks the changes from a context until now. */
    public static void checkSince(
            TableLocation table, ReadContext start, SelectedPartitions selected) {
        try (StoredTable now = StoredTable.open(table.withoutTime())) {
            if (!now.log().droppedSeams().isEmpty()) {
                ReadContext end =
                        new ContextCapture(now, now.head(), ContextCapture.Purpose.CHANGES)
                                .context(now, selected);
                check(now, start.partitions(), start.asOf().toEpochMilli(), end, selected);
            }
        }
    }

    /**
     * The partitions of the starting context that have been dropped, and may have had changes after
     * it. One whose last seam is not past the context's stop had none that were tiered.
     */
    private Stream<String> byOffsets(List<PartitionRanges> start) {
        Set<Long> kept = end.partitions().stream().map(PartitionRanges::id).collect(toSet());
        return start.stream()
                .filter(partition -> !kept.contains(partition.id()))
                .filter(partition -> !store.log().isTiered() || wasTieredPast(partition))
                .map(partition -> requireNonNull(partition.name()));
    }

    private boolean wasTieredPast(PartitionRanges partition) {
        return partition.buckets().stream()
                .anyMatch(
                        range ->
                                dropped.getOrDefault(end.bucket(partition, range), 0L)
                                        > range.stop());
    }

    /**
     * Among the partitions that the starting context lacks, those whose lake rows were stamped
     * within the range but came from a log that has been dropped.
     */
    private Stream<String> byStamps(List<PartitionRanges> start, long afterMillis) {
        FrozenLake lake = dropped.isEmpty() ? null : store.head().table.lake();
        if (lake == null) {
            return Stream.of();
        }
        LakeTimes times = new LakeTimes(store.lake(), store.snapshot(lake));
        Set<String> names = new HashSet<>(times.partitions());
        RecreatedPartitions recreated =
                new RecreatedPartitions(store.log(), times, store.log().partitions(), dropped);
        // A context's own partitions were fixed a moment after its time, so they go by offsets.
        start.forEach(partition -> names.remove(partition.name()));
        Map<String, Long> until =
                names.stream().collect(toMap(name -> name, name -> end.asOf().toEpochMilli()));
        for (PartitionRanges partition : end.partitions()) {
            until.computeIfPresent(
                    partition.name(),
                    (name, millis) ->
                            Math.min(millis, recreated.beganAt(name).orElse(afterMillis) - 1));
        }
        return until.entrySet().stream()
                .filter(last -> last.getValue() > afterMillis)
                .filter(last -> times.mayHoldBetween(last.getKey(), afterMillis, last.getValue()))
                .map(Map.Entry::getKey);
    }
}
