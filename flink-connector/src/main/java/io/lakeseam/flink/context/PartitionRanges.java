package io.lakeseam.flink.context;

import java.util.List;
import javax.annotation.Nullable;
import org.apache.flink.annotation.PublicEvolving;

/** One Fluss partition in a {@link ReadContext}. A table without partitions has one, unnamed. */
@PublicEvolving
public final class PartitionRanges {
    private final @Nullable String name;
    private final @Nullable Long id;
    private final List<BucketRange> buckets;

    PartitionRanges(@Nullable String name, @Nullable Long id, List<BucketRange> buckets) {
        this.name = name;
        this.id = id;
        this.buckets = List.copyOf(buckets);
    }

    /** The partition's values joined with {@code $}, as Fluss names it. */
    public @Nullable String name() {
        return name;
    }

    public @Nullable Long id() {
        return id;
    }

    /** Every bucket, in order. */
    public List<BucketRange> buckets() {
        return buckets;
    }
}
