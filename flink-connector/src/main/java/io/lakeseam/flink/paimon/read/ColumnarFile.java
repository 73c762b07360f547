package io.lakeseam.flink.paimon.read;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.column.ColumnBatch;
import java.io.IOException;
import javax.annotation.Nullable;
import org.apache.paimon.deletionvectors.DeletionVector;

/** The columnar engine: one data file's column batches, less the rows in its deletion vector. */
final class ColumnarFile implements BatchReader<ColumnBatch> {
    private final BatchReader<ColumnBatch> reader;
    private final FileColumns columns;
    private final NumberRanges ranges;
    private final @Nullable DeletionVector deleted;

    /** A reader refills one batch, which keeps its columns. */
    private boolean arranged;

    ColumnarFile(
            BatchReader<ColumnBatch> reader,
            FileColumns columns,
            NumberRanges ranges,
            @Nullable DeletionVector deleted) {
        this.reader = reader;
        this.columns = columns;
        this.ranges = ranges;
        this.deleted = deleted;
    }

    @Override
    public @Nullable ColumnBatch next() throws IOException {
        ColumnBatch batch = reader.next();
        if (batch != null) {
            if (!arranged) {
                batch.project(columns::arrange);
                arranged = true;
            }
            if (deleted != null) {
                batch.dropPositions(deleted::isDeleted);
            }
            ranges.narrow(batch);
        }
        return batch;
    }

    @Override
    public void close() throws IOException {
        reader.close();
    }
}
