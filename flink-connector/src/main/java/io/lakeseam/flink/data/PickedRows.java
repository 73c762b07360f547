package io.lakeseam.flink.data;

import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;

/**
 * Some rows of another batch. Unlike in a {@link Selection}, they may repeat or be out of order.
 */
@Internal
public final class PickedRows implements RowBatch {
    private RowBatch source = new Selection();
    private int[] rows = new int[0];
    private int size;
    private int[] picked = new int[0];

    /** Shows the first {@code count} of those rows. It keeps the array. */
    public PickedRows of(RowBatch batch, int[] indexes, int count) {
        this.source = batch;
        this.rows = indexes;
        this.size = count;
        return this;
    }

    @Override
    public int size() {
        return size;
    }

    @Override
    public RowData row(int index) {
        return source.row(rows[index]);
    }

    @Override
    public void gather(int field, int[] wanted, int count, Vector into) {
        picked = picked.length < count ? new int[count] : picked;
        for (int i = 0; i < count; i++) {
            picked[i] = rows[wanted[i]];
        }
        source.gather(field, picked, count, into);
    }
}
