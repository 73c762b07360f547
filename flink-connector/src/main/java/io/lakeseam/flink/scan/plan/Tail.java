package io.lakeseam.flink.scan.plan;

import static java.util.Objects.requireNonNullElse;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import org.apache.flink.annotation.Internal;
import org.apache.fluss.metadata.TableBucket;

/**
 * What Fluss holds for one bucket: a KV snapshot perhaps, and the log offsets {@code [start,
 * stop)}.
 */
@Internal
public final class Tail {
    public static final long NO_KV_SNAPSHOT = -1;

    private final TableBucket bucket;
    private final long kvSnapshotId;
    private final long start;
    private final long stop;
    private final boolean startsAtEarliest;

    public Tail(TableBucket bucket, long kvSnapshotId, long start, long stop) {
        this(bucket, kvSnapshotId, start, stop, false);
    }

    private Tail(
            TableBucket bucket,
            long kvSnapshotId,
            long start,
            long stop,
            boolean startsAtEarliest) {
        this.startsAtEarliest = startsAtEarliest;
        this.bucket = bucket;
        this.kvSnapshotId = kvSnapshotId;
        this.start = start;
        this.stop = stop;
    }

    public TableBucket bucket() {
        return bucket;
    }

    public long kvSnapshotId() {
        return kvSnapshotId;
    }

    public boolean hasKvSnapshot() {
        return kvSnapshotId != NO_KV_SNAPSHOT;
    }

    public long start() {
        return start;
    }

    public long stop() {
        return stop;
    }

    /** The same bucket, with nothing to read. */
    public Tail none() {
        return new Tail(bucket, NO_KV_SNAPSHOT, stop, stop, startsAtEarliest);
    }

    /**
     * Whether the read wants all that the log retains, so that the start may move if it expires.
     */
    public boolean startsAtEarliest() {
        return startsAtEarliest;
    }

    public Tail startingAtEarliest(boolean earliest) {
        return new Tail(bucket, kvSnapshotId, start, stop, earliest);
    }

    /** Only the KV snapshot, if there is one. */
    Tail withoutLog() {
        return new Tail(bucket, kvSnapshotId, start, start, startsAtEarliest);
    }

    public boolean isEmpty() {
        return start == stop && !hasKvSnapshot();
    }

    public void writeTo(DataOutput out) throws IOException {
        out.writeLong(bucket.getTableId());
        out.writeLong(requireNonNullElse(bucket.getPartitionId(), -1L));
        out.writeInt(bucket.getBucket());
        out.writeLong(kvSnapshotId);
        out.writeLong(start);
        out.writeLong(stop);
        out.writeBoolean(startsAtEarliest);
    }

    public static Tail readFrom(int version, DataInput in) throws IOException {
        long table = in.readLong();
        long partition = in.readLong();
        return new Tail(
                new TableBucket(table, partition < 0 ? null : partition, in.readInt()),
                in.readLong(),
                in.readLong(),
                in.readLong(),
                version > 1 && in.readBoolean());
    }
}
