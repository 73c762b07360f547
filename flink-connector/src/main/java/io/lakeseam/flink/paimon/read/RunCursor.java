package io.lakeseam.flink.paimon.read;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.column.Column;
import io.lakeseam.flink.data.column.ColumnBatch;
import io.lakeseam.flink.data.column.ColumnRow;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.paimon.row.PaimonColumnRow;
import java.io.Closeable;
import java.io.IOException;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.flink.util.function.FunctionWithException;
import org.apache.paimon.KeyValue;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.types.RowKind;

/** A place in one sorted run of files, which it reads a column batch at a time. */
final class RunCursor implements Closeable {
    Selection batch = new Selection();

    /** The batch's first row that has not been taken. */
    int next;

    private final Iterator<DataFileMeta> files;
    private final KeyMerger merger;
    private final FunctionWithException<DataFileMeta, ColumnarFile, IOException> opener;
    private @Nullable ColumnarFile open;
    private ColumnBatch source = new ColumnBatch(new Column[0]);
    private int level;
    private boolean hasRetractions;
    private ColumnRow version = new ColumnRow(new Column[0]);
    private PaimonColumnRow key = new PaimonColumnRow(version);
    private @Nullable PaimonColumnRow value;
    private @Nullable ColumnRow scanned;
    private final KeyValue record = new KeyValue();

    /**
     * The opener gives the columns that the merger {@link KeyMerger#read reads}, and then each
     * row's sequence number and kind.
     */
    RunCursor(
            List<DataFileMeta> files,
            KeyMerger merger,
            FunctionWithException<DataFileMeta, ColumnarFile, IOException> opener) {
        this.files = files.iterator();
        this.merger = merger;
        this.opener = opener;
    }

    /** Moves to the next batch that has rows. False at the run's end. */
    boolean refill() throws IOException {
        Selection read = null;
        while (read == null || read.size() == 0) {
            Failures.checkInterrupted();
            if (open == null && !files.hasNext()) {
                return false;
            }
            if (open == null) {
                DataFileMeta file = files.next();
                level = file.level();
                hasRetractions = LakeListing.hasRetractions(file);
                open = opener.apply(file);
            }
            read = open.next();
            if (read == null) {
                close();
            }
        }
        int columns = merger.read.getFieldCount();
        batch = read;
        source = requireNonNull(open).batch();
        next = 0;
        key = new PaimonColumnRow(source.view(merger.keyFields));
        version = source.view(new int[] {columns, columns + 1});
        value = null;
        scanned = null;
        return true;
    }

    /** Valid until the next call. */
    InternalRow key(int row) {
        return key.at(batch.indexInSource(row));
    }

    /** The row's {@link KeyMerger#valueFields}. */
    InternalRow value(int row) {
        value = value == null ? new PaimonColumnRow(source.view(merger.valueFields)) : value;
        return value.at(batch.indexInSource(row));
    }

    /** The row's first columns, which are the scan's. */
    ColumnRow row(int row, int columns) {
        scanned = scanned == null ? source.view(IntStream.range(0, columns).toArray()) : scanned;
        return scanned.at(batch.indexInSource(row));
    }

    boolean isRetraction(int row) {
        return hasRetractions && kind(row).isRetract();
    }

    private RowKind kind(int row) {
        return RowKind.fromByteValue(version.at(batch.indexInSource(row)).getByte(1));
    }

    /** Gives the next row to the merger. */
    void addVersion() {
        long sequence = version.at(batch.indexInSource(next)).getLong(0);
        merger.add(record.replace(key(next), sequence, kind(next), value(next)).setLevel(level));
    }

    /**
     * The first row whose key is not below the bound, or the batch's end. The key of the row at
     * {@link #next} must be below the bound.
     */
    int findNotBelow(InternalRow bound) {
        int below = next;
        int above = next + 1;
        for (int step = 1;
                above < batch.size() && merger.keyOrder.compare(key(above), bound) < 0;
                step *= 2) {
            below = above;
            above = Math.min(batch.size(), above + step);
        }
        while (above - below > 1) {
            int middle = (below + above) >>> 1;
            if (merger.keyOrder.compare(key(middle), bound) < 0) {
                below = middle;
            } else {
                above = middle;
            }
        }
        return above;
    }

    @Override
    public void close() throws IOException {
        if (open != null) {
            open.close();
            open = null;
        }
    }
}
