package io.lakeseam.flink.context;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.fluss.log.LogTimes;
import io.lakeseam.flink.paimon.read.LakeTimes;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.store.TableHead;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.apache.flink.annotation.Internal;
import org.apache.fluss.metadata.TableBucket;

/**
 * Tells the lake rows of a dropped partition from those of a live one with the same name. Fluss
 * keeps only the dropped one's id, so they go by their stamps.
 */
@Internal
public final class RecreatedPartitions {
    private final FlussTable fluss;

    private final Map<String, Long> live;
    private final boolean mayExist;

    RecreatedPartitions(
            FlussTable fluss,
            LakeTimes lake,
            Map<String, Long> live,
            Map<TableBucket, Long> droppedSeams) {
        this.fluss = fluss;

        this.live = live;
        this.mayExist =
                droppedSeams.keySet().stream().map(TableBucket::getPartitionId).distinct().count()
                        > lake.partitions().stream()
                                .filter(name -> !live.containsKey(name))
                                .count();
    }

    /** Those of the named partitions of which the lake has rows from before their log. */
    public static List<String> among(StoredTable store, Collection<String> names) {
        Map<TableBucket, Long> dropped = store.log().droppedSeams();
        TableHead now = dropped.isEmpty() ? null : store.head();
        if (now == null || now.table.lake() == null) {
            return List.of();
        }
        LakeTimes lake = new LakeTimes(store.lake(), store.snapshot(now.table.lake()));
        RecreatedPartitions partitions =
                new RecreatedPartitions(store.log(), lake, now.partitionIds, dropped);
        return names.stream()
                .filter(name -> lake.firstStamp(name) < partitions.beganAt(name).orElse(0))
                .collect(toList());
    }

    /**
     * Whether a tiered partition was dropped that the lake does not show as one. It was created
     * again under its name, or the lake has no row of it any more.
     */
    boolean mayExist() {
        return mayExist;
    }

    /**
     * The first stamp of a live partition that may have had a predecessor. Empty if its log no
     * longer has its first record.
     */
    OptionalLong beganAt(String name) {
        if (!mayExist || !live.containsKey(name)) {
            return OptionalLong.empty();
        }
        Map<TableBucket, String> buckets = new HashMap<>();
        for (int bucket = 0; bucket < fluss.bucketCount(); bucket++) {
            buckets.put(
                    new TableBucket(fluss.id(), live.get(name), bucket),
                    fluss.describe(name, bucket));
        }
        try (LogTimes logs = new LogTimes(fluss, buckets)) {
            return buckets.keySet().stream().anyMatch(bucket -> logs.earliest(bucket) > 0)
                    ? OptionalLong.empty()
                    : buckets.keySet().stream().mapToLong(logs::firstStamp).min();
        }
    }
}
