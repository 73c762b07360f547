package io.lakeseam.flink.common;

import java.util.function.IntFunction;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;

/** Rows that stay valid until their reader is asked for more. */
@Internal
public interface RowBatch {
    int size();

    /** A view that the next call may reuse. */
    RowData row(int index);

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
