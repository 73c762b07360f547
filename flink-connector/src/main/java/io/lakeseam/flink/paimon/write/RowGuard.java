package io.lakeseam.flink.paimon.write;

import java.io.Serializable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;

/**
 * A step before Paimon's sink that makes each row do what its statement says, or stops the job. It
 * ends before the sink does, so a batch job that it stops has committed nothing.
 */
@Internal
public interface RowGuard extends Serializable {
    default void open(String[] spillDirectories) {}

    /** The row to write in place of this one. Both have the table's columns. */
    RowData pass(RowData row) throws Exception;

    /** Makes the checks that have waited for more rows. */
    default void finish() throws Exception {}
}
