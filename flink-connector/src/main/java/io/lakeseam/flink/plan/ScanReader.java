package io.lakeseam.flink.plan;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.scan.TableScanner;
import io.lakeseam.flink.scan.WorkReader;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.OutputShape;
import io.lakeseam.flink.scan.plan.ScanSpec;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.IOUtils;

/** Reads one scan of a tree: the works that each split has for it, one after another. */
@Internal
public final class ScanReader implements BatchReader<RowBatch> {
    public final TableScanner scanner;
    public final OutputShape.Shaper shaper;

    private final Deque<BucketWork> works = new ArrayDeque<>();
    private @Nullable WorkReader reader;
    private long position;
    private long unreadRows;

    /** The limit counts the rows of all splits. */
    private long rowsToLimit;

    ScanReader(ScanSpec spec, TableScanner scanner) {
        this.scanner = scanner;
        this.shaper = spec.shaper();
        this.rowsToLimit = spec.limit;
    }

    /** Starts on a split's works, at a position in the first. */
    ScanReader start(List<BucketWork> ofSplit, long from) {
        works.addAll(ofSplit);
        position = from;
        unreadRows = ofSplit.stream().mapToLong(BucketWork::rows).sum();
        return this;
    }

    @Override
    public @Nullable RowBatch next() throws IOException {
        while (!works.isEmpty() && rowsToLimit > 0) {
            if (reader == null) {
                reader = scanner.read(works.element(), position);
            }
            RowBatch batch = reader.next();
            position = reader.position();
            if (batch != null) {
                rowsToLimit -= batch.size();
                unreadRows = Math.max(0, unreadRows - batch.size());
                return shaper.shape(batch, works.element(), reader.origin());
            }
            reader.close();
            reader = null;
            works.remove();
            position = works.isEmpty() ? position : 0;
        }
        return null;
    }

    /** The position after the batches so far, in the work that the last one came from. */
    long position() {
        return position;
    }

    /** The position from which a read begins with this row of the last batch. */
    long positionOf(int index) {
        return requireNonNull(reader).positionOf(index);
    }

    /** An estimate of the rows that are left of the split. */
    public long unreadRows() {
        return unreadRows;
    }

    /** Drops what is left of the split. The scanner stays open for the next. */
    @Override
    public void close() {
        IOUtils.closeQuietly(reader);
        reader = null;
        works.clear();
    }
}
