package io.lakeseam.flink.fluss;

import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.RowTypes;
import io.lakeseam.flink.table.TableLayout;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.fluss.bucketing.BucketingFunction;
import org.apache.fluss.row.encode.KeyEncoder;

/** Finds the buckets that a filter can match, by hashing its keys as Fluss's writers do. */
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
        org.apache.fluss.types.RowType stored =
                table.schema((int) layout.schemaId()).getRowType().project(layout.bucketKey());
        KeyEncoder encoder =
                KeyEncoder.ofBucketKeyEncoder(stored, layout.bucketKey(), table.lakeFormat());
        List<byte[]> encoded = new ArrayList<>();
        keys.forEach(key -> encoded.add(encoder.encodeKey(FlussRows.toFluss(key, keyType))));
        BucketingFunction hash = BucketingFunction.of(table.lakeFormat());
        Map<Integer, Set<Integer>> byCount = new HashMap<>();
        Function<Integer, Set<Integer>> buckets =
                count -> encoded.stream().map(key -> hash.bucketing(key, count)).collect(toSet());
        return (bucket, count) -> byCount.computeIfAbsent(count, buckets).contains(bucket);
    }
}
