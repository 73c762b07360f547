package io.lakeseam.flink.fluss.log;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.data.binary.RowPage;
import java.util.Map;
import java.util.NavigableMap;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.fluss.record.LogRecordBatch;

/**
 * The next rows of one bucket's log. It may have none, and only move the offset or end the range.
 */
@Internal
public final class LogChunk {
    private final BucketFetchState log;
    public final RowPage rows;
    public final long nextOffset;

    /** The part of each log batch, by the index of its first row. */
    private final NavigableMap<Integer, Part> parts;

    /** How many offsets are known to come after this chunk. */
    public final long remaining;

    /** When the server took the last of these rows, in epoch milliseconds, or -1. */
    public final long commitTime;

    /** The offsets of the whole batch that those rows end in, which all have that time. */
    final long batchStart;

    final long batchEnd;

    /** Whether the range ends here because its partition was dropped. */
    public final boolean dropped;

    LogChunk(
            BucketFetchState log,
            RowPage rows,
            NavigableMap<Integer, Part> parts,
            @Nullable LogRecordBatch last) {
        this.parts = parts;
        this.log = log;
        this.rows = rows;
        this.nextOffset = log.next;
        long end = log.stop == LogPoller.NO_STOP ? log.highWatermark : log.stop;
        this.remaining = Math.max(0, end - log.next);
        this.commitTime = last == null ? -1 : last.commitTimestamp();
        this.batchStart = last == null ? log.next : last.baseLogOffset();
        this.batchEnd = last == null ? log.next : last.nextLogOffset();
        this.dropped = log.dropped;
    }

    /** The id that the range was added to the poller with. */
    public String id() {
        return log.id;
    }

    /** A row's log offset. The poller must deliver the old rows of updates too. */
    public long offsetOf(int row) {
        Map.Entry<Integer, Part> part = requireNonNull(parts.floorEntry(row));
        return part.getValue().firstOffset + row - part.getKey();
    }

    /** When the server took a row, in epoch milliseconds. */
    public long timeOf(int row) {
        return requireNonNull(parts.floorEntry(row)).getValue().commitTime;
    }

    public boolean last() {
        return dropped || nextOffset >= log.stop;
    }

    /** The rows that come from one log batch. */
    static final class Part {
        final long firstOffset;
        final long commitTime;

        Part(long firstOffset, long commitTime) {
            this.firstOffset = firstOffset;
            this.commitTime = commitTime;
        }
    }
}
