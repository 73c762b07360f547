package io.lakeseam.flink.scan;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkArgument;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.paimon.read.LakePart;
import io.lakeseam.flink.paimon.read.LakeReader;
import io.lakeseam.flink.paimon.read.LakeRecords;
import io.lakeseam.flink.paimon.read.RecordRange;
import io.lakeseam.flink.scan.mask.CachedTail;
import io.lakeseam.flink.scan.mask.Mask;
import io.lakeseam.flink.scan.mask.MaskInput;
import io.lakeseam.flink.scan.mask.TailRows;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.Origin;
import io.lakeseam.flink.scan.plan.Tail;
import io.lakeseam.flink.table.Filter;
import java.io.IOException;
import java.util.List;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.IOUtils;

/**
 * Reads one {@link BucketWork}: each lake part's live rows, and then the tail.
 *
 * <p>A work has stages: each lake part, then the tail, and perhaps the log after a KV snapshot. A
 * position is a stage and a row in it. Neither depends on the memory budget, on batch sizes or on a
 * hash table's order.
 */
@Internal
public final class WorkReader implements WorkCursor {
    private static final int ROW_BITS = 44;

    private final TableScanner scanner;
    private final BucketWork work;
    private final Filter skipping;
    private @Nullable TailRows tailRows;
    private @Nullable Mask mask;
    private final Selection live = new Selection();

    private boolean started;
    private int stage;
    private long row;
    private Origin origin = Origin.LAKE;

    private @Nullable BatchReader<?> lakeRows;
    private @Nullable LogRangeReader replay;
    private @Nullable BatchReader<?> folded;
    private long foldedRows;
    private long foldedBeforePage;

    WorkReader(TableScanner scanner, BucketWork work, long position, Filter skipping) {
        checkArgument(work.parts().size() <= BucketWork.MAX_PARTS, "A bucket has too many files.");
        this.scanner = scanner;
        this.work = work;
        this.skipping = skipping;
        this.stage = (int) (position >>> ROW_BITS);
        this.row = position & ((1L << ROW_BITS) - 1);
    }

    /** Whether a position lies after the first row of a part, and within it. */
    public static boolean isWithin(long position, int part) {
        return position >>> ROW_BITS == part && position != (long) part << ROW_BITS;
    }

    @Override
    public long position() {
        return (long) stage << ROW_BITS | row;
    }

    @Override
    public long positionOf(int index) {
        long inStage;
        if (stage < work.parts().size()) {
            inStage = live.position(index);
        } else if (replay != null) {
            inStage = replay.offsetOf(index) - requireNonNull(work.tail()).start();
        } else {
            inStage = foldedBeforePage + live.indexInSource(index);
        }
        return (long) stage << ROW_BITS | inStage;
    }

    @Override
    public Origin origin() {
        return origin;
    }

    @Override
    public @Nullable RowBatch next() throws IOException {
        if (!started) {
            started = true;
            start();
        }
        for (; stage < work.parts().size(); stage++, row = 0) {
            LakePart part = work.parts().get(stage);
            if (tailRows != null) {
                tailRows.giveBackIfAsked();
            }
            if (part.emits() && nextInLake(part)) {
                origin = Origin.LAKE;
                scanner.counters.countLakeRows(part, live.size());
                return live;
            }
        }
        Tail tail = work.tail();
        if (tail == null || tail.isEmpty() || work.use() == BucketWork.TailUse.MASK) {
            return null;
        }
        RowBatch batch = nextInTail(tail);
        scanner.counters.tailRows.inc(batch == null ? 0 : batch.size());
        return batch;
    }

    private void start() throws IOException {
        if (work.records() != null) {
            if (stage == 0 && row == 0) {
                scanner.checkRecords(work);
            }
        } else if (stage <= work.parts().size()) {
            BucketWork masking = work.masking();
            MaskInput input = new BucketInput(scanner, masking);
            // A read that resumes must not need the offsets that it has given.
            tailRows = scanner.openTail(masking, input, stage == 0 && row == 0);
            mask = new Mask(masking, input, tailRows, scanner.spec.filter);
            mask.build(stage, scanner.space, scanner.newBudget(), scanner.cache());
        }
    }

    private BatchReader<?> open(LakeReader lake, LakePart part) throws IOException {
        RecordRange records = work.records();
        if (records != null) {
            return new LakeRecords(lake, part, scanner.spec.columns, scanner.spec.filter, records);
        }
        Filter filter = requireNonNull(mask).filter(part);
        // Another filter would change the positions of a part that counts its rows.
        filter = part.hasFilePositions() ? Filter.and(List.of(filter, skipping)) : filter;
        return lake.open(part, scanner.spec.columns, filter, false);
    }

    private boolean nextInLake(LakePart part) {
        LakeReader lake = scanner.lake(work);
        try {
            if (lakeRows == null) {
                lakeRows = open(lake, part);
                scanner.counters.bytesRead.inc(part.bytes());
            }
            RowBatch rows = lakeRows.next();
            if (rows == null) {
                lakeRows.close();
                lakeRows = null;
                return false;
            }
            selectLive(rows);
            row = rows.size() == 0 ? row : Math.max(row, rows.position(rows.size() - 1) + 1);
            return true;
        } catch (IOException | RuntimeException e) {
            throw lake.failure(part, e);
        }
    }

    private void selectLive(RowBatch rows) {
        live.selectAll(rows);
        if (mask != null) {
            mask.dropDead(stage, live);
        }
        if (live.size() > 0 && live.position(0) < row) {
            live.dropPositions(position -> position < row);
        }
    }

    private @Nullable RowBatch nextInTail(Tail tail) throws IOException {
        if (work.use() == BucketWork.TailUse.SNAPSHOT_THEN_REPLAY && stage == work.parts().size()) {
            RowBatch rows = tail.hasKvSnapshot() ? nextFolded() : null;
            if (rows != null) {
                return rows;
            }
            stage++;
            row = 0;
        }
        return work.use().replays() && !(tailRows instanceof CachedTail)
                ? nextReplayed(tail)
                : nextFolded();
    }

    private @Nullable RowBatch nextFolded() throws IOException {
        if (folded == null) {
            folded = requireNonNull(tailRows).read();
        }
        RowBatch page = folded.next();
        if (page == null) {
            return null;
        }
        origin = foldedRows < requireNonNull(tailRows).kvRows() ? Origin.KV_SNAPSHOT : Origin.LOG;
        foldedBeforePage = foldedRows;
        live.reset(page);
        for (long i = Math.max(0, row - foldedRows); i < page.size(); i++) {
            live.add((int) i);
        }
        requireNonNull(mask).dropDeadFromTail(foldedRows, live);
        foldedRows += page.size();
        row = Math.max(row, foldedRows);
        return live;
    }

    private @Nullable RowBatch nextReplayed(Tail tail) {
        if (replay == null) {
            replay =
                    new LogRangeReader(
                            scanner, work, scanner.spec.columns, tail.start() + row, tail.stop());
        }
        RowPage page = replay.next();
        row = replay.nextOffset() - tail.start();
        origin = Origin.LOG;
        return page;
    }

    @Override
    public void close() throws IOException {
        IOUtils.closeAllQuietly(lakeRows, replay);
        if (tailRows != null) {
            tailRows.close();
        }
    }
}
