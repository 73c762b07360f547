package io.lakeseam.flink.paimon.read;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.column.ColumnBatch;
import java.io.IOException;
import javax.annotation.Nullable;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.deletionvectors.DeletionVector;

/** The columnar engine: one data file's column batches, less the rows in its deletion vector. */
final class ColumnarFile implements BatchReader<Selection> {
    private final BatchReader<ColumnBatch> reader;
    private final FileColumns columns;
    private final BinaryRow partition;
    private final NumberRanges ranges;
    private final @Nullable DeletionVector deleted;

    private final Selection rows = new Selection();

    /** The reader refills this one batch, so its columns are arranged only once. */
    private @Nullable ColumnBatch arranged;

    ColumnarFile(
            BatchReader<ColumnBatch> reader,
            FileColumns columns,
            BinaryRow partition,
            NumberRanges ranges,
            @Nullable DeletionVector deleted) {
        this.reader = reader;
        this.columns = columns;
        this.partition = partition;
        this.ranges = ranges;
        this.deleted = deleted;
    }

    @Override
    public @Nullable Selection next() throws IOException {
        ColumnBatch batch = reader.next();
        if (batch == null) {
            return null;
        }
        if (arranged == null) {
            batch.project(read -> columns.arrange(read, partition));
            arranged = batch;
        }
        rows.selectAll(batch);
        if (deleted != null) {
            rows.dropPositions(deleted::isDeleted);
        }
        ranges.narrow(batch, rows);
        return rows;
    }

    /** The batch that the last rows were selected from. */
    ColumnBatch batch() {
        return requireNonNull(arranged);
    }

    @Override
    public void close() throws IOException {
        reader.close();
    }
}
