package io.lakeseam.flink.paimon.read;

import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.LogColumns;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import org.apache.flink.annotation.Internal;

/**
 * Some records of one bucket's log, as they are found in its lake: those with an offset in {@code
 * [from, to)} and a stamp in {@code (afterMillis, untilMillis]}. The stamps stand in where the log
 * has expired, and so cannot say at which offset a time lies.
 */
@Internal
public final class RecordRange {
    public static final long NO_START = Long.MIN_VALUE;
    public static final long NO_END = Long.MAX_VALUE;

    public final int bucket;
    final long from;
    final long to;
    final long afterMillis;
    final long untilMillis;

    public RecordRange(int bucket, long from, long to, long afterMillis, long untilMillis) {
        this.bucket = bucket;
        this.from = from;
        this.to = to;
        this.afterMillis = afterMillis;
        this.untilMillis = untilMillis;
    }

    /**
     * If the range is the whole log up to an offset, this also takes the rows of a KV snapshot,
     * which have no offsets. They are the net change of the records before them.
     */
    public RecordRange orKvSnapshot() {
        return from == 0 && afterMillis == NO_START && untilMillis == NO_END
                ? new RecordRange(bucket, FileStamps.UNKNOWN, to, afterMillis, untilMillis)
                : this;
    }

    boolean takesKvSnapshot() {
        return from == FileStamps.UNKNOWN;
    }

    /** Its first offset in the log. */
    long firstOffset() {
        return Math.max(0, from);
    }

    boolean hasOffset(long offset) {
        return offset >= from && offset < to;
    }

    boolean hasStamp(long millis) {
        return millis > afterMillis && millis <= untilMillis;
    }

    /** Whether a file may have one of the offsets, in whichever bucket. */
    boolean overlaps(FileStamps file) {
        return file.firstOffset == FileStamps.UNKNOWN
                || (file.lastOffset >= from && file.firstOffset < to);
    }

    /** A condition that the records pass, to skip pages by. */
    Filter filter() {
        return Filter.and(
                List.of(
                        Filter.of(Filter.Op.IN, LogColumns.BUCKET, List.of((long) bucket)),
                        Filter.of(Filter.Op.GREATER_OR_EQUAL, LogColumns.OFFSET, List.of(from)),
                        Filter.of(Filter.Op.LESS, LogColumns.OFFSET, List.of(to))));
    }

    public void writeTo(DataOutput out) throws IOException {
        out.writeInt(bucket);
        out.writeLong(from);
        out.writeLong(to);
        out.writeLong(afterMillis);
        out.writeLong(untilMillis);
    }

    public static RecordRange readFrom(DataInput in) throws IOException {
        return new RecordRange(
                in.readInt(), in.readLong(), in.readLong(), in.readLong(), in.readLong());
    }

    @Override
    public String toString() {
        return "from "
                + (afterMillis == NO_START
                        ? "offset " + firstOffset()
                        : Instant.ofEpochMilli(afterMillis + 1))
                + (to == NO_END ? " on" : " to offset " + to);
    }
}
