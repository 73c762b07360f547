package io.lakeseam.flink.scan;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.fluss.log.LogChunk;
import io.lakeseam.flink.fluss.log.LogPoller;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.Tail;
import javax.annotation.Nullable;
import org.apache.flink.table.types.logical.RowType;

/** The pages of one bounded range of a bucket's log. */
final class LogRangeReader implements BatchReader<RowPage> {
    private final LogPoller poller;
    private final String name;
    private final Tail tail;
    private final ScanCounters counters;
    private long next;
    private @Nullable LogChunk last;

    LogRangeReader(TableScanner scanner, BucketWork work, RowType columns, long from, long to) {
        this.tail = requireNonNull(work.tail());
        FlussTable table = scanner.fluss(tail);
        this.name = table.describe(work.partition(), work.bucket());
        this.poller =
                new LogPoller(
                        table, columns, work.use().replays(), scanner.counters.scanner(table));
        this.counters = scanner.counters;
        this.next = from;
        poller.add(name, name, tail.bucket(), from, to);
        if (tail.startsAtEarliest() && from == tail.start()) {
            poller.letStartExpire(name);
        }
    }

    @Override
    public @Nullable RowPage next() {
        if (last != null && last.last()) {
            return null;
        }
        LogChunk chunk = requireNonNull(poller.poll());
        if (chunk.dropped) {
            throw refuse(
                    "Cannot read %s: the partition was dropped, and log offsets %d to %d went with it. Run the query again, or freeze a new context.",
                    name, next, tail.stop());
        }
        next = chunk.nextOffset;
        last = chunk;
        counters.bytesRead.inc(chunk.rows.usedBytes());
        return chunk.rows;
    }

    /** The offset of a row of the last page, if the work replays its log. */
    long offsetOf(int row) {
        return requireNonNull(last).offsetOf(row);
    }

    /** When the server took the last batch that was read. */
    long commitTime() {
        return requireNonNull(last).commitTime;
    }

    long nextOffset() {
        return next;
    }

    @Override
    public void close() {
        poller.close();
    }
}
