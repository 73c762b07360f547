package io.lakeseam.flink.sql.catalog;

import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.context.BucketRange;
import io.lakeseam.flink.context.ContextCapture;
import io.lakeseam.flink.context.PartitionRanges;
import io.lakeseam.flink.context.PastTable;
import io.lakeseam.flink.context.SelectedPartitions;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.store.TableHead;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.DataType;

/**
 * A row for each bucket of a Fluss table as it is now: where its baseline ends, and how long its
 * tail is. Or, as {@code t$past}, one row with the earliest time that can be read.
 */
final class SeamsTable {
    static final String SUFFIX = "$seams";

    static final DataType TYPE =
            DataTypes.ROW(
                    DataTypes.FIELD("partition_name", DataTypes.STRING()),
                    DataTypes.FIELD("bucket", DataTypes.INT()),
                    DataTypes.FIELD("baseline", DataTypes.STRING()),
                    DataTypes.FIELD("seam", DataTypes.BIGINT()),
                    DataTypes.FIELD("stop", DataTypes.BIGINT()),
                    DataTypes.FIELD("lag", DataTypes.BIGINT()));
    static final String PAST_SUFFIX = "$past";
    static final DataType PAST_TYPE =
            DataTypes.ROW(DataTypes.FIELD("earliest_time", DataTypes.TIMESTAMP_LTZ(3)));

    private SeamsTable() {}

    static ComputedTable of(TableLocation table, boolean past) {
        return new ComputedTable(
                table + (past ? PAST_SUFFIX : SUFFIX),
                () -> {
                    try (StoredTable store = StoredTable.open(table)) {
                        return past ? List.of(earliestTime(store)) : seams(store);
                    }
                });
    }

    private static RowData earliestTime(StoredTable store) {
        TableHead head = store.head();
        head.checkLake();
        try (PastTable times = new PastTable(store, head, SelectedPartitions.ALL)) {
            return GenericRowData.of(times.earliest().map(TimestampData::fromInstant).orElse(null));
        }
    }

    private static List<RowData> seams(StoredTable store) {
        List<RowData> all = new ArrayList<>();
        ContextCapture cut = new ContextCapture(store);
        cut.checkLake();
        for (PartitionRanges partition : cut.context(store, SelectedPartitions.ALL).partitions()) {
            for (BucketRange range : partition.buckets()) {
                all.add(
                        GenericRowData.of(
                                StringData.fromString(partition.name()),
                                range.bucket(),
                                StringData.fromString(range.baseline().wireName()),
                                range.start(),
                                range.stop(),
                                range.stop() - range.start()));
            }
        }
        return all;
    }
}
