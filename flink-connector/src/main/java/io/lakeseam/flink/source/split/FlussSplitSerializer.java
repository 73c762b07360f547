package io.lakeseam.flink.source.split;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.paimon.read.LakePart;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.BucketWork.TailUse;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.scan.plan.Tail;
import io.lakeseam.flink.source.StartupMode;
import io.lakeseam.flink.state.ForeignState;
import io.lakeseam.flink.table.TableLayout;
import java.io.DataInput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.fluss.metadata.TableBucket;

/**
 * Reads a stream's splits in Lakeseam's format and in that of Fluss's source, and writes either.
 *
 * <p>Fluss writes a split's kind and its bucket. Then come the offsets of a log, or a KV snapshot
 * or lake files with the number of their rows that were emitted.
 */
@Internal
public final class FlussSplitSerializer implements SimpleVersionedSerializer<ScanSplit> {
    /** The one version of Fluss's format. Lakeseam's versions begin at 1. */
    private static final int VERSION = 0;

    private static final byte KV_SNAPSHOT_AND_LOG = 1;
    private static final byte LOG = 2;
    private static final byte LAKE = -1;
    private static final byte LAKE_AND_LOG = -2;
    private static final long EARLIEST = -2;
    private static final long NO_STOP = Long.MIN_VALUE;

    private final SourceTable table;
    private final SimpleVersionedSerializer<ScanSplit> own;
    private final boolean writesFluss;

    /**
     * @param writesFluss only for a stream that has no history left
     */
    public FlussSplitSerializer(
            SourceTable table, SimpleVersionedSerializer<ScanSplit> own, boolean writesFluss) {
        this.table = table;
        this.own = own;
        this.writesFluss = writesFluss;
    }

    /** Refuses a savepoint in which Fluss's source has history left. */
    public static LakeseamException inHistory(Object table, String evidence) {
        return refuse(
                "Cannot take over the read of %s from Fluss's source, which has not finished the table's history: %s. Restore the job with the 'fluss' catalog or with scan.engine 'official', let the history finish, and take a new savepoint.",
                table, evidence);
    }

    @Override
    public int getVersion() {
        return writesFluss ? VERSION : own.getVersion();
    }

    @Override
    public byte[] serialize(ScanSplit split) throws IOException {
        if (!writesFluss) {
            return own.serialize(split);
        }
        Tail tail = requireNonNull(split.work().tail());
        Long partition = tail.bucket().getPartitionId();
        DataOutputSerializer out = new DataOutputSerializer(64);
        out.writeByte(LOG);
        out.writeLong(tail.bucket().getTableId());
        out.writeBoolean(partition != null);
        if (partition != null) {
            out.writeLong(partition);
            out.writeUTF(requireNonNull(split.work().partition()));
        }
        out.writeInt(tail.bucket().getBucket());
        out.writeLong(tail.startsAtEarliest() ? EARLIEST : ((ScanSplit.Log) split).offset);
        out.writeLong(NO_STOP);
        return out.getCopyOfBuffer();
    }

    @Override
    public ScanSplit deserialize(int version, byte[] bytes) throws IOException {
        if (version != VERSION) {
            return own.deserialize(version, bytes);
        }
        try {
            return read(new DataInputDeserializer(bytes));
        } catch (IOException e) {
            throw ForeignState.refusal(table.location(), e);
        }
    }

    private ScanSplit read(DataInput in) throws IOException {
        byte kind = in.readByte();
        if (!List.of(KV_SNAPSHOT_AND_LOG, LOG, LAKE, LAKE_AND_LOG).contains(kind)) {
            throw new IOException("Fluss has no split of kind " + kind + ".");
        }
        long tableId = in.readLong();
        Long partitionId = in.readBoolean() ? in.readLong() : null;
        String partition = partitionId == null ? null : in.readUTF();
        TableBucket bucket = new TableBucket(tableId, partitionId, in.readInt());
        switch (kind) {
            case LOG:
                return log(bucket, partition, readStart(in));
            case KV_SNAPSHOT_AND_LOG:
                return readKvSnapshot(bucket, partition, in);
            case LAKE_AND_LOG:
                return readLake(bucket, partition, in);
            default:
                throw inHistory(table.location(), "it is reading the lake");
        }
    }

    private static long readStart(DataInput in) throws IOException {
        long start = in.readLong();
        if (in.readLong() >= 0) {
            throw new IOException("The split of Fluss's is not of a stream.");
        }
        return start;
    }

    private ScanSplit readKvSnapshot(TableBucket bucket, @Nullable String partition, DataInput in)
            throws IOException {
        long snapshot = in.readLong();
        long emitted = in.readLong();
        boolean finished = in.readBoolean();
        ScanSplit.Log log = log(bucket, partition, in.readLong());
        Tail rows = new Tail(bucket, snapshot, log.offset, log.offset);
        return finished
                ? log
                : new ScanSplit.Unconfirmed(
                        log.work().with(List.of(), rows, TailUse.FOLD), emitted, log);
    }

    private ScanSplit readLake(TableBucket bucket, @Nullable String partition, DataInput in)
            throws IOException {
        in.readInt(); // The version of the lake plugin's format.
        List<byte[]> files = new ArrayList<>();
        for (int count = in.readBoolean() ? in.readInt() : 0; count > 0; count--) {
            byte[] split = new byte[in.readInt()];
            in.readFully(split);
            files.add(split);
        }
        ScanSplit.Log log = log(bucket, partition, readStart(in));
        long emitted = in.readLong();
        in.readInt(); // The lake split that was being read. The rows are counted over all of them.
        if (in.readBoolean()) {
            return log;
        }
        List<LakePart> parts = new ArrayList<>();
        for (byte[] split : files) {
            parts.add(LakePart.ofFluss(split));
        }
        return new ScanSplit.Unconfirmed(log.work().with(parts, null, TailUse.FOLD), emitted, log);
    }

    /** Fluss has "earliest" for a log that has given no row. Unless rows may expire, that is 0. */
    private ScanSplit.Log log(TableBucket bucket, @Nullable String partition, long start) {
        boolean mayExpire =
                start == EARLIEST
                        && (table.settings.startup == StartupMode.EARLIEST
                                || table.log().losesExpiredRows);
        long offset = Math.max(0, start);
        Tail tail =
                new Tail(bucket, Tail.NO_KV_SNAPSHOT, offset, offset).startingAtEarliest(mayExpire);
        TableLayout layout = table.layout();
        return (ScanSplit.Log)
                ScanSplit.following(
                        new BucketWork(
                                layout.schemaId(),
                                partition,
                                bucket.getBucket(),
                                layout.bucketCount(),
                                List.of(),
                                tail,
                                TailUse.REPLAY));
    }
}
