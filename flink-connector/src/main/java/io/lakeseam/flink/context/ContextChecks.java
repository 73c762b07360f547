package io.lakeseam.flink.context;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.fluss.log.LogOffsets;
import io.lakeseam.flink.store.FrozenTable;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.TableLayout;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Predicate;
import org.apache.flink.annotation.Internal;
import org.apache.fluss.metadata.TableBucket;

/** Refuses a saved context that does not fit the table which it is given for. */
@Internal
public final class ContextChecks {
    private ContextChecks() {}

    /** Refuses a context of another table, or one that misstates the keys or the buckets. */
    public static void checkBelongsTo(StoredTable store, ReadContext context) {
        FrozenTable frozen = context.frozen();
        store.checkIsTableOf(frozen);
        TableLayout stated = frozen.layout();
        TableLayout actual = store.layout(stated.schemaId());
        boolean same =
                stated.primaryKey().equals(actual.primaryKey())
                        && stated.partitionKey().equals(actual.partitionKey())
                        && stated.bucketKey().equals(actual.bucketKey())
                        && stated.bucketFunction().equals(actual.bucketFunction())
                        && actual.rowType().getFields().containsAll(stated.rowType().getFields())
                        && context.partitions().stream()
                                .allMatch(part -> part.buckets().size() == actual.bucketCount())
                        && (frozen.lake() == null || frozen.lake().table().equals(frozen.name()));
        if (!same) {
            throw refuse(
                    "Cannot read %s from this context: its columns, keys, buckets or lake are not the table's. Restore the file, or freeze a new context.",
                    frozen.name());
        }
    }

    /**
     * Refuses a context that stops past the end of a selected bucket's log. A read would wait for
     * those offsets, or take later rows for them.
     */
    public static void checkWithinLogs(
            StoredTable store, ReadContext context, Predicate<String> selected) {
        Map<TableBucket, Long> stops = new HashMap<>();
        Map<TableBucket, String> names = new HashMap<>();
        for (PartitionRanges partition : context.partitions()) {
            for (BucketRange range : partition.buckets()) {
                if (range.stop() > 0
                        && (partition.name() == null || selected.test(partition.name()))) {
                    TableBucket bucket = context.bucket(partition, range);
                    stops.put(bucket, range.stop());
                    names.put(bucket, store.log().describe(partition.name(), range.bucket()));
                }
            }
        }
        if (stops.isEmpty()) {
            return;
        }
        Map<TableBucket, Long> ends = LogOffsets.latest(store.log(), stops.keySet());
        stops.forEach(
                (bucket, stop) -> {
                    if (ends.getOrDefault(bucket, stop) < stop) {
                        throw refuse(
                                "Cannot read %s: the context stops at offset %d, but the log ends at %d. The file was changed, or is of another cluster, or Fluss has lost rows. Freeze a new context.",
                                names.get(bucket), stop, ends.get(bucket));
                    }
                });
    }
}
