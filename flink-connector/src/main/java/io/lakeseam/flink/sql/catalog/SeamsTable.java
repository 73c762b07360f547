package io.lakeseam.flink.sql.catalog;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.context.BucketRange;
import io.lakeseam.flink.context.ContextCapture;
import io.lakeseam.flink.context.PartitionRanges;
import io.lakeseam.flink.context.PastTable;
import io.lakeseam.flink.context.SelectedPartitions;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.store.TableHead;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import javax.annotation.Nullable;
import org.apache.flink.api.common.io.GenericInputFormat;
import org.apache.flink.api.common.io.NonParallelInput;
import org.apache.flink.core.io.GenericInputSplit;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.InputFormatProvider;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.DataType;

/**
 * A row for each bucket of a Fluss table as it is now: where its baseline ends, and how long its
 * tail is. Or, as {@code t$past}, one row with the earliest time that can be read.
 */
final class SeamsTable extends GenericInputFormat<RowData>
        implements ScanTableSource, NonParallelInput {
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

    private static final long serialVersionUID = 1L;

    private final TableLocation table;
    private final boolean past;
    private transient @Nullable Iterator<RowData> rows;

    SeamsTable(TableLocation table, boolean past) {
        this.past = past;
        this.table = table;
    }

    @Override
    public void open(GenericInputSplit split) {
        try (StoredTable store = StoredTable.open(table)) {
            rows = (past ? List.of(earliestTime(store)) : seams(store)).iterator();
        }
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

    @Override
    public boolean reachedEnd() {
        return !requireNonNull(rows).hasNext();
    }

    @Override
    public RowData nextRecord(RowData reuse) {
        return requireNonNull(rows).next();
    }

    @Override
    public ChangelogMode getChangelogMode() {
        return ChangelogMode.insertOnly();
    }

    @Override
    public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
        return InputFormatProvider.of(new SeamsTable(table, past));
    }

    @Override
    public DynamicTableSource copy() {
        return this;
    }

    @Override
    public String asSummaryString() {
        return "Lakeseam " + table + (past ? PAST_SUFFIX : SUFFIX);
    }
}
