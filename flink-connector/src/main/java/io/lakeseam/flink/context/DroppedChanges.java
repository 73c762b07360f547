package io.lakeseam.flink.context;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toCollection;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.paimon.read.LakeTimes;
import io.lakeseam.flink.store.FrozenLake;
import io.lakeseam.flink.store.StoredTable;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.fluss.metadata.TableBucket;

/**
 * Refuses a read of the changes between two moments if a partition has been dropped that had some.
 * Its log is gone, so only its seams and its rows in the lake can tell.
 */
@Internal
public final class DroppedChanges {
    private DroppedChanges() {}

    /**
     * Checks one range of changes.
     *
     * @param after the context that the range starts at, if it has one
     * @param afterMillis the last time before the range
     * @param end the context that it ends at, with the selected partitions that were live then
     */
    public static void check(
            StoredTable store,
            @Nullable ReadContext after,
            long afterMillis,
            ReadContext end,
            SelectedPartitions selected) {
        Map<TableBucket, Long> dropped = store.log().droppedSeams();
        if (dropped.isEmpty()) {
            return;
        }
        Set<Long> ids = end.partitions().stream().map(PartitionRanges::id).collect(toSet());
        Set<String> lost = new TreeSet<>();
        for (PartitionRanges partition :
                after == null ? List.<PartitionRanges>of() : after.partitions()) {
            for (BucketRange range : partition.buckets()) {
                TableBucket bucket =
                        new TableBucket(store.log().id(), partition.id(), range.bucket());
                if (!ids.contains(partition.id())
                        && dropped.getOrDefault(bucket, 0L) > range.stop()) {
                    lost.add(requireNonNull(partition.name()));
                }
            }
        }
        FrozenLake lake = store.head().table.lake();
        if (lake != null) {
            // A context's own partitions were fixed a moment after its time, so they go by offsets.
            Set<String> known =
                    Stream.ofNullable(after)
                            .flatMap(start -> start.partitions().stream())
                            .map(PartitionRanges::name)
                            .collect(toCollection(HashSet::new));
            end.partitions().forEach(partition -> known.add(partition.name()));
            long endMillis = end.asOf().toEpochMilli();
            LakeTimes times = new LakeTimes(store.lake(), store.snapshot(lake));
            times.partitions().stream()
                    .filter(
                            name ->
                                    !known.contains(name)
                                            && times.mayHoldBetween(name, afterMillis, endMillis))
                    .forEach(lost::add);
        }
        lost.removeIf(name -> !selected.contains(name));
        if (!lost.isEmpty()) {
            throw refuse(
                    "Cannot read the changes of %s: its partition %s had some, and has been dropped with its log. Filter that partition out, or read the table's rows afresh.",
                    end.table(), lost.iterator().next());
        }
    }
}
