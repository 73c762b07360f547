package io.lakeseam.flink.paimon.read;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.FirstFields;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.ValueType;
import io.lakeseam.flink.table.LogColumns;
import java.io.IOException;
import javax.annotation.Nullable;
import org.apache.flink.table.types.logical.RowType;

/** The rows of a log table's lake part that were stamped at or before a time. */
final class RowsUpTo implements BatchReader<RowBatch> {
    private final BatchReader<?> batches;
    private final int stampField;
    private final int precision;
    private final long millis;
    private final FirstFields unstamped;
    private final Selection kept = new Selection();

    /** The batches have the scan's columns, and then the stamp unless it is one of those. */
    RowsUpTo(BatchReader<?> batches, RowType stamped, RowType columns, long millis) {
        this.batches = batches;
        this.stampField = stamped.getFieldIndex(LogColumns.STAMP);
        this.precision = new ValueType(stamped.getTypeAt(stampField)).precision;
        this.millis = millis;
        this.unstamped = new FirstFields(columns.getFieldCount());
    }

    @Override
    public @Nullable RowBatch next() throws IOException {
        RowBatch batch = batches.next();
        if (batch == null) {
            return null;
        }
        kept.reset(unstamped.of(batch));
        for (int i = 0; i < batch.size(); i++) {
            if (batch.row(i).getTimestamp(stampField, precision).getMillisecond() <= millis) {
                kept.add(i);
            }
        }
        return kept;
    }

    @Override
    public void close() throws IOException {
        batches.close();
    }
}
