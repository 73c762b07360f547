package io.lakeseam.flink.fluss;

import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.RowTypes;
import io.lakeseam.flink.table.TableLayout;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/** Finds the buckets that a filter can match. */
@Internal
public final class BucketPruner {
    private static final int MAX_KEYS = 1000;

    private BucketPruner() {}

    /** Tests a bucket's number and its partition's bucket count. */
    public static BiPredicate<Integer, Integer> create(
            FlussTable table, TableLayout layout, Filter filter) {
        RowType keyType = RowTypes.select(layout.rowType(), layout.bucketKey());
        List<RowData> keys = filter.listedRows(keyType, MAX_KEYS);
        if (keys == null || layout.bucketKey().isEmpty()) {
            return (bucket, count) -> true;
        }
        KeyBuckets hash = new KeyBuckets(table, layout);
        Map<Integer, Set<Integer>> byCount = new HashMap<>();
        Function<Integer, Set<Integer>> buckets =
                count -> keys.stream().map(key -> hash.bucketOf(key, count)).collect(toSet());
        return (bucket, count) -> byCount.computeIfAbsent(count, buckets).contains(bucket);
    }
}
