package io.lakeseam.flink.paimon.read;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.FileBatch;
import io.lakeseam.flink.data.ValueType;
import io.lakeseam.flink.data.Vector;
import java.io.IOException;
import java.util.Arrays;
import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.utils.ProjectedRowData;
import org.apache.flink.table.types.logical.RowType;

/**
 * The rows of a log table's lake part that were stamped at or before a time. Each batch that it
 * returns is this object itself.
 */
final class RowsUpTo implements BatchReader<FileBatch>, FileBatch {
    private final BatchReader<? extends FileBatch> batches;
    private final int stampField;
    private final int precision;
    private final long millis;
    private final ProjectedRowData view;

    private @Nullable FileBatch batch;
    private int[] kept = new int[0];
    private int size;

    /** The batches have the stamp after the scan's columns. */
    RowsUpTo(BatchReader<? extends FileBatch> batches, RowType stamped, long millis) {
        int columns = stamped.getFieldCount() - 1;
        this.precision = new ValueType(stamped.getTypeAt(columns)).precision;
        this.batches = batches;
        this.stampField = columns;
        this.millis = millis;
        this.view = ProjectedRowData.from(IntStream.range(0, columns).toArray());
    }

    @Override
    public @Nullable FileBatch next() throws IOException {
        batch = batches.next();
        if (batch == null) {
            return null;
        }
        kept = kept.length < batch.size() ? new int[batch.size()] : kept;
        size = 0;
        for (int i = 0; i < batch.size(); i++) {
            if (batch.row(i).getTimestamp(stampField, precision).getMillisecond() <= millis) {
                kept[size++] = i;
            }
        }
        return this;
    }

    @Override
    public int size() {
        return size;
    }

    @Override
    public long position(int index) {
        return requireNonNull(batch).position(kept[index]);
    }

    @Override
    public RowData row(int index) {
        return view.replaceRow(requireNonNull(batch).row(kept[index]));
    }

    @Override
    public void gather(int field, int[] rows, int count, Vector into) {
        requireNonNull(batch)
                .gather(
                        field,
                        Arrays.stream(rows, 0, count).map(row -> kept[row]).toArray(),
                        count,
                        into);
    }

    @Override
    public void close() throws IOException {
        batches.close();
    }
}
