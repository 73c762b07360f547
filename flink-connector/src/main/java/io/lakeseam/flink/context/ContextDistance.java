package io.lakeseam.flink.context;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.fluss.log.LogOffsets;
import io.lakeseam.flink.paimon.read.AppendedCommits;
import io.lakeseam.flink.store.FrozenLake;
import io.lakeseam.flink.store.StoredTable;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;
import org.apache.fluss.metadata.TableBucket;
import org.apache.paimon.Snapshot;

/** Compares how far a table had come at two moments. */
@Internal
public final class ContextDistance {
    private ContextDistance() {}

    /** Whether no log, and no Paimon table, is further at the first context than at the second. */
    public static boolean isInOrder(ReadContext first, ReadContext second) {
        if (first.frozen().flussId() == null) {
            return first.lakeSnapshotId().orElse(0) <= second.lakeSnapshotId().orElse(0);
        }
        Map<TableBucket, Long> later = stops(second);
        return stops(first).entrySet().stream()
                .allMatch(
                        stop ->
                                stop.getValue()
                                        <= later.getOrDefault(stop.getKey(), Long.MAX_VALUE));
    }

    /** The offsets that the live logs have gained since a context, or a Paimon table's new rows. */
    public static long lag(StoredTable store, ReadContext context) {
        if (store.isSuccessorOf(context.frozen(), context.capturedAt())) {
            throw refuse(
                    "%s was dropped and created again, or rolled back. Reset the bookmark.",
                    context.table());
        }
        if (context.frozen().flussId() != null) {
            return logLag(store.log(), stops(context));
        }
        FrozenLake last = store.head().table.lake();
        if (last == null) {
            return 0;
        }
        return AppendedCommits.between(
                        store.lake(),
                        context.lakeSnapshotId().orElse(0),
                        last.snapshotId(),
                        "Reset the bookmark.")
                .stream()
                .mapToLong(Snapshot::deltaRecordCount)
                .sum();
    }

    private static long logLag(FlussTable table, Map<TableBucket, Long> stops) {
        Collection<Long> partitions =
                table.layout().partitionKey().isEmpty()
                        ? Collections.singleton(null)
                        : table.partitions().values();
        List<TableBucket> buckets = new ArrayList<>();
        for (Long partition : partitions) {
            IntStream.range(0, table.bucketCount())
                    .forEach(bucket -> buckets.add(new TableBucket(table.id(), partition, bucket)));
        }
        return LogOffsets.latest(table, buckets).entrySet().stream()
                .mapToLong(end -> end.getValue() - stops.getOrDefault(end.getKey(), 0L))
                .sum();
    }

    private static Map<TableBucket, Long> stops(ReadContext context) {
        Map<TableBucket, Long> stops = new HashMap<>();
        for (PartitionRanges partition : context.partitions()) {
            partition
                    .buckets()
                    .forEach(range -> stops.put(context.bucket(partition, range), range.stop()));
        }
        return stops;
    }
}
