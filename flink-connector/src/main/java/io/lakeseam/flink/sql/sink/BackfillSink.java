package io.lakeseam.flink.sql.sink;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.lake.BackfillTarget;
import io.lakeseam.flink.sink.WriteSpec;
import io.lakeseam.flink.sql.declaration.Declarations;
import io.lakeseam.flink.sql.declaration.SqlTable;
import io.lakeseam.flink.table.LogColumns;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.RowLevelModificationScanContext;
import org.apache.flink.table.connector.sink.DataStreamSinkProvider;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.abilities.SupportsOverwrite;
import org.apache.flink.table.connector.sink.abilities.SupportsPartitioning;
import org.apache.flink.table.connector.sink.abilities.SupportsRowLevelDelete;
import org.apache.flink.table.connector.sink.abilities.SupportsRowLevelUpdate;
import org.apache.flink.table.connector.sink.abilities.SupportsTruncate;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/** The sink of {@code t$lake}, which writes rows straight into a Fluss table's lake. */
@Internal
public final class BackfillSink
        implements DynamicTableSink,
                SupportsOverwrite,
                SupportsPartitioning,
                SupportsRowLevelUpdate,
                SupportsRowLevelDelete,
                SupportsTruncate {
    private final SqlTable lake;
    private final TableLocation fluss;
    private Map<String, String> partition = Map.of();
    private boolean overwrite;

    /**
     * @param lake the lake as a Paimon table
     */
    public BackfillSink(SqlTable lake, TableLocation fluss) {
        this.lake = lake;
        this.fluss = fluss;
    }

    @Override
    public ChangelogMode getChangelogMode(ChangelogMode requested) {
        if (lake.session().streaming) {
            throw refuse(
                    "Cannot backfill %s in a streaming job: its rows appear all at once, when the input has ended. Set execution.runtime-mode to BATCH.",
                    fluss);
        }
        return ChangelogMode.insertOnly();
    }

    @Override
    public SinkRuntimeProvider getSinkRuntimeProvider(Context context) {
        RowType columns = Declarations.columns(lake.context);
        if (!Collections.disjoint(columns.getFieldNames(), LogColumns.ALL)) {
            throw refuse(
                    "Cannot backfill %s through this catalog: with scan.engine 'official', it shows the lake with Fluss's system columns. Use a catalog without that option.",
                    fluss);
        }
        BackfillTarget target = new BackfillTarget(fluss);
        target.checkNamed(partition, overwrite);
        target.checkMergeEngine(lake.given().get("merge-engine"));
        Map<String, String> options = new HashMap<>(lake.sinkOptions());
        options.remove("merge-engine");
        WriteSpec spec =
                WriteSpec.ofBackfill(
                        target, options, lake.session(), columns, overwrite ? partition : null);
        return new DataStreamSinkProvider() {
            @Override
            public DataStreamSink<?> consumeDataStream(
                    ProviderContext provider, DataStream<RowData> input) {
                spec.checkJob(input);
                return InsertSink.attach(spec, provider, input, asSummaryString());
            }
        };
    }

    @Override
    public void applyOverwrite(boolean replace) {
        overwrite = replace;
    }

    @Override
    public void applyStaticPartition(Map<String, String> values) {
        partition = new HashMap<>(values);
    }

    @Override
    public RowLevelUpdateInfo applyRowLevelUpdate(
            List<Column> columns, @Nullable RowLevelModificationScanContext scan) {
        throw onlyInserts("update");
    }

    @Override
    public RowLevelDeleteInfo applyRowLevelDelete(@Nullable RowLevelModificationScanContext scan) {
        throw onlyInserts("delete from");
    }

    @Override
    public void executeTruncation() {
        throw onlyInserts("truncate");
    }

    private LakeseamException onlyInserts(String verb) {
        return refuse(
                "Cannot %s %s$lake: it takes only inserts. Change the table itself, or replace a partition that Fluss has dropped with INSERT OVERWRITE.",
                verb, fluss);
    }

    @Override
    public DynamicTableSink copy() {
        BackfillSink copy = new BackfillSink(lake, fluss);
        copy.partition = partition;
        copy.overwrite = overwrite;
        return copy;
    }

    @Override
    public String asSummaryString() {
        return "Lakeseam backfill of " + fluss;
    }
}
