package io.lakeseam.flink.lookup;

import io.lakeseam.flink.fluss.KeyBuckets;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.RowTypes;
import io.lakeseam.flink.table.TableLayout;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.utils.ProjectedRowData;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.MathUtils;

/**
 * Divides a table's buckets among the subtasks of a join whose input is shuffled by them. With more
 * subtasks than buckets, several hold the same shard and share its keys.
 */
@Internal
public final class BucketShards implements Serializable {
    private static final long serialVersionUID = 1L;

    private final RowType key;
    private final int[] bucketKey;
    private final KeyBuckets buckets;
    private final int bucketCount;

    private BucketShards(RowType key, KeyBuckets buckets, int bucketCount) {
        this.key = key;
        this.bucketKey = RowTypes.indexes(key, buckets.keyType().getFieldNames());
        this.buckets = buckets;
        this.bucketCount = bucketCount;
    }

    /** Empty unless a lookup's key tells its bucket. */
    public static Optional<BucketShards> of(CacheSpec spec) {
        try (StoredTable store = StoredTable.open(spec.table())) {
            TableLayout layout = store.layout();
            RowType stored = RowTypes.select(layout.rowType(), layout.bucketKey());
            // The two zeros of a FLOAT are one key to a lookup, and may be in two buckets.
            boolean tells =
                    !layout.bucketKey().isEmpty()
                            && spec.key.getFieldNames().containsAll(layout.bucketKey())
                            && stored.getFields().stream()
                                    .allMatch(
                                            column ->
                                                    !column.getType()
                                                                    .is(
                                                                            LogicalTypeFamily
                                                                                    .APPROXIMATE_NUMERIC)
                                                            && RowTypes.sameValues(
                                                                    column.getType(),
                                                                    spec.key.getTypeAt(
                                                                            spec.key.getFieldIndex(
                                                                                    column
                                                                                            .getName()))));
            return tells
                    ? Optional.of(
                            new BucketShards(
                                    spec.key,
                                    new KeyBuckets(store.log(), layout),
                                    layout.bucketCount()))
                    : Optional.empty();
        }
    }

    int count(int subtasks) {
        return Math.min(subtasks, bucketCount);
    }

    int shardOf(RowData typedKey, int subtasks) {
        return buckets.bucketOf(ProjectedRowData.from(bucketKey).replaceRow(typedKey), bucketCount)
                % count(subtasks);
    }

    /** Lake rows that are bucketed otherwise go into every shard. */
    Predicate<BucketWork> works(int shard, int subtasks) {
        return work ->
                work.bucket() < 0
                        || work.bucketCount() != bucketCount
                        || work.bucket() % count(subtasks) == shard;
    }

    /** The subtask for a key as Flink gives it. It is the same each time. */
    public int subtaskOf(RowData given, int subtasks) {
        GenericRowData typed = LookupKeys.typed(given, key);
        if (typed == null) {
            return 0;
        }
        int shard = shardOf(typed, subtasks);
        int holders = (subtasks - shard - 1) / count(subtasks) + 1;
        // A row's own hash code has that of an enum in it, which differs between JVMs.
        int hash =
                holders == 1
                        ? 0
                        : Arrays.deepHashCode(
                                IntStream.range(0, key.getFieldCount())
                                        .mapToObj(typed::getField)
                                        .toArray());
        return shard + count(subtasks) * (MathUtils.murmurHash(hash) % holders);
    }
}
