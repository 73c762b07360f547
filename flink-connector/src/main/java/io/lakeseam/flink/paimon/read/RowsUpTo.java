package io.lakeseam.flink.paimon.read;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.FirstFields;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.ValueType;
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

    /** The batches have the stamp after the scan's columns. */
    RowsUpTo(BatchReader<?> batches, RowType stamped, long millis) {
        this.batches = batches;
        this.stampField = stamped.getFieldCount() - 1;
        this.precision = new ValueType(stamped.getTypeAt(stampField)).precision;
        this.millis = millis;
        this.unstamped = new FirstFields(stampField);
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
