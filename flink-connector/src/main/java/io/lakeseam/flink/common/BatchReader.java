package io.lakeseam.flink.common;

import java.io.Closeable;
import java.io.IOException;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;

/** A sequence of row batches with a position to resume from. */
@Internal
public interface BatchReader extends Closeable {
    /** The next batch, which may be empty, or null at the end. */
    @Nullable
    RowBatch next() throws IOException;

    /** The position of the first row that comes after the batches returned so far. */
    long position();
}
