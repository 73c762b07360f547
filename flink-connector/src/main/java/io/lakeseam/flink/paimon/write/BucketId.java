package io.lakeseam.flink.paimon.write;

import io.lakeseam.flink.data.binary.Bytes;
import io.lakeseam.flink.state.StateSerializer;
import java.io.IOException;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.memory.MemorySegment;
import org.apache.paimon.table.sink.CommitMessage;

/** One bucket of one partition. */
@Internal
public final class BucketId {
    private final BinaryRow partition;
    private final int bucket;

    public BucketId(BinaryRow partition, int bucket) {
        this.partition = partition;
        this.bucket = bucket;
    }

    public static BucketId of(Bundle bundle, int partitionColumns) {
        return new BucketId(row(bundle.partition, partitionColumns), bundle.bucket);
    }

    public static BucketId of(CommitMessage message) {
        return new BucketId(message.partition(), message.bucket());
    }

    static BinaryRow row(byte[] bytes, int arity) {
        BinaryRow row = new BinaryRow(arity);
        row.pointTo(MemorySegment.wrap(bytes), 0, bytes.length);
        return row;
    }

    public BinaryRow partition() {
        return partition;
    }

    public int bucket() {
        return bucket;
    }

    /** A partition's buckets go to consecutive writers, from a start that differs by partition. */
    public int route() {
        return (int) (Bytes.mix(partition.hashCode()) >>> 40) + bucket;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof BucketId
                && bucket == ((BucketId) other).bucket
                && partition.equals(((BucketId) other).partition);
    }

    @Override
    public int hashCode() {
        return route();
    }

    /** Version 1: the number of partition columns, the partition's binary row, and the bucket. */
    public static final class Serializer extends StateSerializer<BucketId> {
        public Serializer() {
            super("a bucket that awaits compaction", 1);
        }

        @Override
        protected void write(BucketId id, DataOutputView out) throws IOException {
            out.writeInt(id.partition.getFieldCount());
            Bytes.write(id.partition.toBytes(), out);
            out.writeInt(id.bucket);
        }

        @Override
        protected BucketId read(int stored, DataInputView in) throws IOException {
            int arity = in.readInt();
            return new BucketId(row(Bytes.read(in), arity), in.readInt());
        }
    }
}
