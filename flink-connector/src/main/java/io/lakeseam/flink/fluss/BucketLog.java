package io.lakeseam.flink.fluss;

import io.lakeseam.flink.common.Deadline;
import io.lakeseam.flink.common.RowPage;
import java.util.ArrayDeque;
import java.util.Deque;
import javax.annotation.Nullable;
import org.apache.fluss.metadata.TableBucket;
import org.apache.fluss.record.LogRecordBatch;
import org.apache.fluss.record.LogRecords;

/** How far one bucket's log has been fetched and delivered. Only its poller's thread touches it. */
final class BucketLog {
    final String id;
    final String name;
    final TableBucket bucket;
    final long stop;
    final Deque<Fetched> fetched = new ArrayDeque<>();

    /** The next offset to deliver. */
    long next;

    /** The next offset to fetch. */
    long fetchFrom;

    long highWatermark;
    long bufferedBytes;
    boolean inFlight;
    boolean paused;
    boolean dropped;

    /** Set when a shared fetch brought nothing although there is more: fetch it alone and whole. */
    boolean solo;

    @Nullable RemoteSegment remote;

    /** Runs from the first failed attempt until the next progress. */
    @Nullable Deadline stalled;

    long notBeforeNanos = System.nanoTime();

    BucketLog(String id, String name, TableBucket bucket, long start, long stop) {
        this.id = id;
        this.name = name;
        this.bucket = bucket;
        this.next = start;
        this.fetchFrom = start;
        this.stop = stop;
    }

    /** Queues the batches that reach past what is fetched, and says whether there were any. */
    boolean accept(LogRecords records, boolean projected) {
        long before = fetchFrom;
        // Going by batch ends, not by records, passes over the empty batches of no-op writes.
        for (LogRecordBatch batch : records.batches()) {
            if (batch.nextLogOffset() > fetchFrom && fetchFrom < stop) {
                fetched.add(new Fetched(batch, projected));
                bufferedBytes += batch.sizeInBytes();
                fetchFrom = batch.nextLogOffset();
            }
        }
        return fetchFrom > before;
    }

    boolean hasNews() {
        return !paused && (!fetched.isEmpty() || dropped || next >= stop);
    }

    LogChunk deliver(LogDecoder decoder) {
        RowPage page = decoder.newPage((int) Math.min(RowPage.TARGET_BYTES, 4 * bufferedBytes));
        long commitTime = -1;
        while (!fetched.isEmpty() && !page.isFull()) {
            Fetched first = fetched.remove();
            decoder.decode(first.batch, first.projected, next, stop, page);
            next = Math.min(stop, first.batch.nextLogOffset());
            bufferedBytes -= first.batch.sizeInBytes();
            commitTime = first.batch.commitTimestamp();
        }
        return new LogChunk(this, page, commitTime);
    }

    /** A batch, and whether the server projected it. */
    static final class Fetched {
        final LogRecordBatch batch;
        final boolean projected;

        Fetched(LogRecordBatch batch, boolean projected) {
            this.batch = batch;
            this.projected = projected;
        }
    }
}
