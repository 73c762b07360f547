package io.lakeseam.flink.compute.aggregate;

import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.Vector;
import org.apache.flink.table.types.logical.RowType;

/** Numbers the distinct keys of a GROUP BY, in the order in which they come. */
interface Groups {
    static Groups of(RowType key) {
        return key.getFieldCount() == 1 && Storage.of(key.getTypeAt(0)).isNumber()
                ? new NumberGroups(key.getTypeAt(0))
                : new BinaryGroups(key);
    }

    /** Gives each of the first rows its group, given the vectors of its key. */
    void assign(Vector[] fields, int size, int[] into);

    int size();

    /** The key of each group. */
    RowBatch keys();

    /** The most heap that it takes, also while it grows. */
    long bytes();
}
