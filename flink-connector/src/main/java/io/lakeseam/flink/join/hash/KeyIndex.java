package io.lakeseam.flink.join.hash;

import io.lakeseam.flink.data.RowBatch;
import org.apache.flink.table.data.RowData;

/**
 * Finds the rows of a {@link BuildTable} by key. Those with one key are chained, the last first.
 */
interface KeyIndex {
    int NONE = -1;

    static KeyIndex of(JoinKeys keys) {
        return keys.isNumber() ? new NumberIndex(keys) : new BinaryIndex(keys);
    }

    /** Rows are numbered from 0, and come in that order. */
    void add(RowData row, int number);

    /** Ends the adding. Threads may share the index after this. */
    default void seal() {}

    /** Gives each probe row the last row with its key, or {@link #NONE}. */
    void match(RowBatch rows, JoinKeys probe, int[] into);

    /** Whether no two rows have the same key. */
    boolean isUnique();

    /** The row before this one with the same key, or {@link #NONE}. Call it only for a match. */
    int earlier(int row);

    /**
     * The most bytes that the index takes for that many rows, with the build table's row places.
     */
    long bytes(int rows);
}
