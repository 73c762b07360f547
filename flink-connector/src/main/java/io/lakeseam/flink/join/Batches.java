package io.lakeseam.flink.join;

import io.lakeseam.flink.common.RowBatch;
import java.io.IOException;
import javax.annotation.Nullable;

/** A pass over one side's rows. */
interface Batches {
    /** The next batch, which may be empty, or null at the end. */
    @Nullable
    RowBatch next() throws IOException;
}
