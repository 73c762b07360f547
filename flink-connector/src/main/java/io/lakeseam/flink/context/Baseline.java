package io.lakeseam.flink.context;

import org.apache.flink.annotation.PublicEvolving;

/** Where a bucket's rows from before its log range come from. */
@PublicEvolving
public enum Baseline {
    /** The lake snapshot. The range starts at the seam. */
    LAKE("lake"),
    /** A KV snapshot of the bucket. The range starts where that ends. */
    KV_SNAPSHOT("kv_snapshot"),
    /** Nowhere: the range is all there is. */
    NONE("none");

    private final String wireName;

    Baseline(String wireName) {
        this.wireName = wireName;
    }

    /** The name in context files and in SQL results. */
    public String wireName() {
        return wireName;
    }
}
