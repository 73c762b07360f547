package io.lakeseam.flink.tiering;

import java.io.Serializable;
import javax.annotation.Nullable;
import org.apache.fluss.metadata.TableBucket;

/** What a round is to tier of one bucket. */
final class BucketBacklog implements Serializable {
    private static final long serialVersionUID = 1L;

    final TableBucket bucket;
    final @Nullable String partition;
    final long start;
    final long stop;

    /** Whether it has never been tiered. A key table's bucket then begins with a KV snapshot. */
    final boolean isFirst;

    BucketBacklog(
            TableBucket bucket,
            @Nullable String partition,
            long start,
            long stop,
            boolean isFirst) {
        this.bucket = bucket;
        this.partition = partition;
        this.start = start;
        this.stop = stop;
        this.isFirst = isFirst;
    }
}
