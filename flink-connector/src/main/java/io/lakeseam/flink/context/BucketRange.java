package io.lakeseam.flink.context;

import io.lakeseam.flink.fluss.kv.KvBaselines;
import java.util.OptionalLong;
import javax.annotation.Nullable;
import org.apache.flink.annotation.PublicEvolving;

/** One bucket in a {@link ReadContext}: its baseline, and the log offsets {@code [start, stop)}. */
@PublicEvolving
public final class BucketRange {
    private final int bucket;
    private final Baseline baseline;
    private final long kvSnapshotId;
    private final long start;
    private final long stop;
    private final long earliest;

    BucketRange(
            int bucket,
            Baseline baseline,
            long kvSnapshotId,
            long start,
            long stop,
            long earliest) {
        this.bucket = bucket;
        this.baseline = baseline;
        this.kvSnapshotId = kvSnapshotId;
        this.start = start;
        this.stop = stop;
        this.earliest = earliest;
    }

    /**
     * A range for the same rows of a key table's bucket that is right even if the lake has lost
     * some of them. The log is still replayed from the seam, since it deletes lake rows that a
     * later KV snapshot merely lacks.
     */
    BucketRange withoutRelyingOnTheLake(@Nullable KvBaselines.KvSnapshot kv) {
        if (baseline == Baseline.KV_SNAPSHOT) {
            return this;
        }
        if (kv == null) {
            return new BucketRange(bucket, baseline, -1, 0, stop, earliest);
        }
        long from = Math.min(start, kv.logOffset);
        long to = Math.max(stop, kv.logOffset);
        return new BucketRange(bucket, Baseline.KV_SNAPSHOT, kv.snapshotId, from, to, earliest);
    }

    public int bucket() {
        return bucket;
    }

    public Baseline baseline() {
        return baseline;
    }

    public OptionalLong kvSnapshotId() {
        return baseline == Baseline.KV_SNAPSHOT
                ? OptionalLong.of(kvSnapshotId)
                : OptionalLong.empty();
    }

    /** The first offset that is not in the baseline. */
    public long start() {
        return start;
    }

    /** The first offset that is not in the context. */
    public long stop() {
        return stop;
    }

    /** The first offset that the log still had when the context was captured. */
    public long earliest() {
        return earliest;
    }

    @Override
    public String toString() {
        return "bucket " + bucket + ": " + baseline.wireName() + " + [" + start + ", " + stop + ")";
    }
}
