package io.lakeseam.flink.scan.mask;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.table.RowTypes;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;

/** The rows that Fluss holds for a bucket, dead or not, without the old rows of updates. */
@Internal
public abstract class TailRows implements Closeable {
    final BucketWork work;
    final MaskInput input;

    /** The scan's columns. */
    final RowType columns;

    TailRows(BucketWork work, MaskInput input, RowType columns) {
        this.work = work;
        this.input = input;
        this.columns = columns;
    }

    /** Whether the work gives the tail's rows. If not, they only mask the lake. */
    final boolean isKept() {
        return work.use() != BucketWork.TailUse.MASK;
    }

    /** The columns that are fetched: the scan's if the rows are kept, and the rest of the key. */
    final RowType fetched() {
        return RowTypes.union(isKept() ? columns : new RowType(List.of()), input.key());
    }

    /** Shows all rows to a mask, with the {@link #fetched} columns. */
    abstract void contend(TailKeyScan keys) throws IOException;

    /** How many of the first rows came from a KV snapshot. */
    public long kvRows() {
        return 0;
    }

    /** Spills the rows if others need their memory. Call it only before they are read. */
    public void giveBackIfAsked() throws IOException {}

    /**
     * The rows that were kept, as inserts with the scan's columns. Call it once the mask is built.
     */
    public abstract BatchReader<RowBatch> read() throws IOException;
}
