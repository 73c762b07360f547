package io.lakeseam.flink.scan.mask;

import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.paimon.read.LakePart;
import io.lakeseam.flink.table.Filter;
import java.io.IOException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.function.ThrowingConsumer;

/** The rows of one bucket that a {@link Mask} is built from. */
@Internal
public interface MaskInput {

    /** The columns that identify a row within its bucket. */
    RowType key();

    /** Whether the keys 0.0 and -0.0 are the same key. */
    boolean mergesSignedZeros();

    void readKvSnapshot(RowType columns, ThrowingConsumer<RowPage, IOException> into)
            throws IOException;

    /** Reads the offsets {@code [from, to)}, and returns when the server took the last of them. */
    long readLog(RowType columns, long from, long to, ThrowingConsumer<RowPage, IOException> into)
            throws IOException;

    /**
     * Reads a part's keys, and with {@code versions} each row's sequence number and kind after
     * them.
     */
    void readKeys(
            LakePart part,
            Filter filter,
            boolean versions,
            ThrowingConsumer<RowBatch, IOException> into);
}
