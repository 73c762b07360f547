package io.lakeseam.flink.paimon.read;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Selection;
import java.io.IOException;
import javax.annotation.Nullable;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.UpdatableRowData;

/**
 * Gives Fluss's stamps in milliseconds, from a lake in which an older Fluss stored microseconds.
 */
final class MillisecondStamps implements BatchReader<RowBatch>, RowBatch {
    private final BatchReader<?> batches;
    private final int stampField;
    private final int precision;
    private RowBatch batch = new Selection();

    MillisecondStamps(BatchReader<?> batches, int stampField, int precision) {
        this.batches = batches;
        this.stampField = stampField;
        this.precision = precision;
    }

    @Override
    public @Nullable RowBatch next() throws IOException {
        RowBatch rows = batches.next();
        if (rows == null) {
            return null;
        }
        batch = rows;
        return this;
    }

    @Override
    public int size() {
        return batch.size();
    }

    @Override
    public RowData row(int index) {
        RowData stored = batch.row(index);
        UpdatableRowData row = new UpdatableRowData(stored, stored.getArity());
        row.setField(stampField, stored.getTimestamp(stampField, precision));
        return row;
    }

    @Override
    public long position(int index) {
        return batch.position(index);
    }

    @Override
    public void close() throws IOException {
        batches.close();
    }
}
