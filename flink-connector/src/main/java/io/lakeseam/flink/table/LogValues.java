package io.lakeseam.flink.table;

import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.utils.JoinedRowData;
import org.apache.flink.table.data.utils.ProjectedRowData;
import org.apache.flink.table.types.logical.RowType;

/** Sets the {@link LogColumns} in encoded rows of a lake, whose last three columns they are. */
@Internal
public final class LogValues {
    /** What a row has for a bucket, an offset or a stamp that it lacks. */
    public static final int NONE = -1;

    private final RowType lake;
    private final int bucketField;

    public LogValues(RowType lake) {
        this.lake = lake;
        this.bucketField = lake.getFieldIndex(LogColumns.BUCKET);
    }

    /** For the records of a log, which come with their offsets and stamps. */
    public void setBucket(RowPage rows, int bucket) {
        rows.fill(bucketField, Integer.toUnsignedLong(bucket));
    }

    /** For rows that are no records of a log, and so have no offsets. It may change the page. */
    public RowPage withoutOffsets(RowPage rows, int bucket, long stamp) {
        if (Storage.of(lake.getTypeAt(bucketField + 2)) == Storage.SHORT_TIMESTAMP) {
            setBucket(rows, bucket);
            rows.fill(bucketField + 1, NONE);
            rows.fill(bucketField + 2, stamp);
            return rows;
        }
        // An older Fluss gave the stamp microseconds, which do not fit into a slot.
        RowEncoder encoder = new RowEncoder(lake);
        RowPage stamped = encoder.newPage();
        ProjectedRowData own = ProjectedRowData.from(IntStream.range(0, bucketField).toArray());
        RowData row =
                new JoinedRowData(
                        own,
                        GenericRowData.of(
                                bucket, (long) NONE, TimestampData.fromEpochMillis(stamp)));
        for (int i = 0; i < rows.size(); i++) {
            own.replaceRow(rows.row(i));
            encoder.append(row, stamped);
        }
        return stamped;
    }
}
