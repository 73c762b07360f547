package io.lakeseam.flink.data;

import java.util.function.IntFunction;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;

/** A batch of rows. They stay valid until the next batch is read. */
@Internal
public interface RowBatch {
    int size();

    /** One row, as a view that the next call may reuse. */
    RowData row(int index);

    /**
     * A row's position in the lake part that it was read from. Positions rise, and have gaps where
     * a filter or a deletion vector has left rows out. Only a lake's readers give them.
     */
    default long position(int index) {
        throw new IllegalStateException("These rows are not of a lake part.");
    }

    /** Fills a vector with a field's values in the first {@code count} of those rows. */
    default void gather(int field, int[] rows, int count, Vector into) {
        into.reset(count);
        for (int i = 0; i < count; i++) {
            into.set(i, row(rows[i]), field);
        }
    }

    static RowBatch of(int size, IntFunction<RowData> rows) {
        return new RowBatch() {
            @Override
            public int size() {
                return size;
            }

            @Override
            public RowData row(int index) {
                return rows.apply(index);
            }
        };
    }
}
