package io.lakeseam.flink.fluss.log;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.concurrent.Deadline;
import io.lakeseam.flink.data.binary.RowPage;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.NavigableMap;
import java.util.TreeMap;
import javax.annotation.Nullable;
import org.apache.fluss.metadata.TableBucket;
import org.apache.fluss.record.LogRecordBatch;
import org.apache.fluss.record.LogRecords;

/** How far one bucket's log has been fetched and delivered. Only its poller's thread touches it. */
final class BucketFetchState {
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
    boolean answered;

    /** Whether the start may move on if it expires. That ends with the first fetched batch. */
    boolean startMayExpire;

    /** The {@link System#nanoTime} up to which the log has been delivered, or when it was added. */
    private long deliveredUpTo = System.nanoTime();

    private boolean hasCaughtUp;

    /** Where the log ended at a later time, or -1 if that has been delivered too. */
    private long markOffset = -1;

    private long markNanos;

    /** When the last request was sent. Its answer has every write from before then. */
    long askedNanos;

    private Backlog reported = Backlog.UNKNOWN;

    /**
     * Whether to fetch this bucket alone and unprojected, because a shared fetch brought nothing.
     */
    boolean fetchAlone;

    @Nullable RemoteSegment remote;

    /** When to give up. It is set at the first failed fetch, and cleared by any progress. */
    @Nullable Deadline stalled;

    long notBeforeNanos = System.nanoTime();

    BucketFetchState(String id, String name, TableBucket bucket, long start, long stop) {
        this.id = id;
        this.name = name;
        this.bucket = bucket;
        this.next = start;
        this.fetchFrom = start;
        this.stop = stop;
    }

    /** Queues the batches that have offsets not yet fetched, and says whether there were any. */
    boolean accept(LogRecords records, boolean projected) {
        long before = fetchFrom;
        // Going by batch ends, not by records, passes over the empty batches of no-op writes.
        for (LogRecordBatch batch : records.batches()) {
            if (batch.baseLogOffset() > fetchFrom && fetchFrom < stop) {
                if (!projected) {
                    throw refuse(
                            "Cannot read %s: its log has no offsets %d to %d, so rows would be lost. Restore its replica or remote segments, or start from a context after them.",
                            name, fetchFrom, batch.baseLogOffset());
                }
                // A projected answer leaves out empty batches, so fetch again unprojected to see if
                // the gap is real.
                fetchAlone = true;
                break;
            }
            if (batch.nextLogOffset() > fetchFrom && fetchFrom < stop) {
                startMayExpire = false;
                fetched.add(new Fetched(batch, projected));
                bufferedBytes += batch.sizeInBytes();
                fetchFrom = batch.nextLogOffset();
            }
        }
        return fetchFrom > before;
    }

    /** Notes where the log ends, as its leader has just said. */
    void endsAt(long offset) {
        answered = true;
        highWatermark = offset;
        passMark();
        if (markOffset < 0) {
            markOffset = offset;
            markNanos = askedNanos;
            passMark();
        }
    }

    private void passMark() {
        if (markOffset >= 0 && next >= markOffset) {
            deliveredUpTo = markNanos;
            hasCaughtUp = true;
            markOffset = -1;
        }
    }

    long deliveredUpTo() {
        return deliveredUpTo;
    }

    boolean hasCaughtUp() {
        return hasCaughtUp;
    }

    private Backlog backlog() {
        return paused
                ? Backlog.NONE
                : !answered || stalled != null
                        ? Backlog.UNKNOWN
                        : next < highWatermark ? Backlog.SOME : Backlog.NONE;
    }

    boolean owesReport() {
        return stop == LogPoller.NO_STOP && backlog() != reported;
    }

    Backlog report() {
        reported = backlog();
        return reported;
    }

    boolean hasNews() {
        return !paused && (!fetched.isEmpty() || dropped || next >= stop);
    }

    /**
     * @param maxRows after this many, no more batches are added
     */
    LogChunk deliver(LogDecoder decoder, int maxRows) {
        RowPage page = decoder.newPage((int) Math.min(RowPage.TARGET_BYTES, 4 * bufferedBytes));
        LogRecordBatch last = null;
        NavigableMap<Integer, LogChunk.Part> parts = new TreeMap<>();
        while (!fetched.isEmpty() && !page.isFull() && page.size() < maxRows) {
            Fetched first = fetched.remove();
            parts.put(page.size(), new LogChunk.Part(next, first.batch.commitTimestamp()));
            decoder.decode(first.batch, first.projected, next, stop, page);
            next = Math.min(stop, first.batch.nextLogOffset());
            bufferedBytes -= first.batch.sizeInBytes();
            last = first.batch;
        }
        passMark();
        return new LogChunk(this, page, parts, last);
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
