package io.lakeseam.flink.scan;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.scan.plan.Origin;
import org.apache.flink.annotation.Internal;

/** The batches of one {@link BucketWork}, and the positions from which a read can resume. */
@Internal
public interface WorkCursor extends BatchReader<RowBatch> {
    /** The position of the first row that comes after the batches returned so far. */
    long position();

    /** The position from which a read begins with this row of the last batch. */
    long positionOf(int index);

    /** Where the last batch came from. */
    Origin origin();
}
