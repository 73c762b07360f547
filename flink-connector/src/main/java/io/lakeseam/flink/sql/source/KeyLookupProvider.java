package io.lakeseam.flink.sql.source;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compat.PlanningContext;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.sql.planner.EngineChoice;
import io.lakeseam.flink.sql.planner.TimesInAQuery;
import io.lakeseam.flink.store.StoredTable;
import java.util.List;
import java.util.Optional;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.source.DataStreamScanProvider;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;

/**
 * Gives the row of one primary key, which it looks up as the job is built. Where the store cannot,
 * it scans.
 */
final class KeyLookupProvider implements DataStreamScanProvider {
    private final DynamicTableFactory.Context declaration;

    private final ScanSpec spec;
    private final EngineChoice<?> choice;
    private final DataStreamScanProvider scan;

    KeyLookupProvider(
            DynamicTableFactory.Context declaration,
            ScanSpec spec,
            EngineChoice<?> choice,
            DataStreamScanProvider scan) {
        this.declaration = declaration;

        this.spec = spec;
        this.choice = choice;
        this.scan = scan;
    }

    @Override
    // The successor of fromCollection starts a coordinator, which takes longer than the lookup.
    @SuppressWarnings("deprecation")
    public DataStream<RowData> produceDataStream(
            ProviderContext context, StreamExecutionEnvironment env) {
        PlanningContext.current().noteTranslation();
        Optional<List<RowData>> found;
        try (StoredTable store = StoredTable.open(spec.table())) {
            found = store.lookUp(spec.filter, spec.columns);
        }
        if (found.isEmpty()) {
            return scan.produceDataStream(context, env);
        }
        TimesInAQuery.checkScan(declaration);
        choice.explain(context);
        List<RowData> rows = found.get().stream().map(spec.shape::shape).collect(toList());
        return env.fromCollection(rows, InternalTypeInfo.of(spec.shape.outputType()));
    }

    @Override
    public boolean isBounded() {
        return true;
    }
}
