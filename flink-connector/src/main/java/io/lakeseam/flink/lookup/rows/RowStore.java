package io.lakeseam.flink.lookup.rows;

import java.util.List;
import org.apache.flink.table.data.RowData;

/** Rows by their lookup key. Many threads may find rows at once, while none changes them. */
interface RowStore extends AutoCloseable {
    /** Adds a row, in place of the one with its primary key. */
    void put(RowData row);

    /** Removes the row with the same primary key, if there is one. */
    void remove(RowData row);

    /** Copies of the rows of a key, as {@link RowCodec#asked} has given it. */
    List<RowData> find(byte[] key, RowCodec callers);

    long size();

    /** What it takes of the heap or of the disk. */
    long bytes();

    @Override
    void close();
}
