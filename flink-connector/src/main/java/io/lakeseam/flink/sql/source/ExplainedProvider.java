package io.lakeseam.flink.sql.source;

import io.lakeseam.flink.compat.PlanningContext;
import io.lakeseam.flink.sql.declaration.SqlTable;
import io.lakeseam.flink.sql.planner.EngineChoice;
import io.lakeseam.flink.sql.planner.TimesInAQuery;
import java.util.Optional;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.connector.ParallelismProvider;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.source.DataStreamScanProvider;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.SourceProvider;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableFactory;

/** A scan's provider that also shows its engine in EXPLAIN. It adds no operator. */
final class ExplainedProvider implements DataStreamScanProvider {
    private final ScanTableSource.ScanRuntimeProvider provider;
    private final EngineChoice<?> choice;
    private final DynamicTableFactory.Context table;

    private ExplainedProvider(
            ScanTableSource.ScanRuntimeProvider provider,
            EngineChoice<?> choice,
            DynamicTableFactory.Context table) {
        this.table = table;
        this.provider = provider;
        this.choice = choice;
    }

    static ScanTableSource.ScanRuntimeProvider of(
            ScanTableSource.ScanRuntimeProvider provider, EngineChoice<?> choice, SqlTable table) {
        return provider instanceof DataStreamScanProvider || provider instanceof SourceProvider
                ? new ExplainedProvider(provider, choice, table.context)
                : provider;
    }

    @Override
    public DataStream<RowData> produceDataStream(
            ProviderContext context, StreamExecutionEnvironment env) {
        PlanningContext.current().noteTranslation();
        TimesInAQuery.checkScan(table);
        choice.explain(context);
        if (provider instanceof DataStreamScanProvider) {
            return ((DataStreamScanProvider) provider).produceDataStream(context, env);
        }
        // Flink replaces the name and the type.
        return env.fromSource(
                ((SourceProvider) provider).createSource(),
                WatermarkStrategy.noWatermarks(),
                "Source",
                TypeInformation.of(RowData.class));
    }

    @Override
    public boolean isBounded() {
        return provider.isBounded();
    }

    @Override
    public Optional<Integer> getParallelism() {
        return ((ParallelismProvider) provider).getParallelism();
    }
}
