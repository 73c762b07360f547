package io.lakeseam.flink.sql.source;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compat.Forwarding;
import io.lakeseam.flink.compat.PlanningContext;
import io.lakeseam.flink.official.OfficialConnector;
import io.lakeseam.flink.sql.declaration.HandOver;
import io.lakeseam.flink.sql.declaration.SqlTable;
import io.lakeseam.flink.sql.planner.CompiledHints;
import io.lakeseam.flink.sql.planner.EngineChoice;
import io.lakeseam.flink.table.RowTypes;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.source.DataStreamScanProvider;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.LookupTableSource;
import org.apache.flink.table.connector.source.LookupTableSource.LookupContext;
import org.apache.flink.table.connector.source.LookupTableSource.LookupRuntimeProvider;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.SourceProvider;
import org.apache.flink.table.connector.source.abilities.SupportsFilterPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsProjectionPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsReadingMetadata;
import org.apache.flink.table.connector.source.lookup.LookupOptions;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.RowType;

/**
 * The official connector's source. Flink sees an object with exactly that source's abilities, whose
 * calls come here only for the interfaces below: to map the declared columns, to keep hints when
 * scans are merged, and to show the engine.
 */
final class HandedOverSource
        implements ScanTableSource,
                LookupTableSource,
                SupportsProjectionPushDown,
                SupportsFilterPushDown,
                SupportsReadingMetadata {
    private final SqlTable table;
    private final EngineChoice<?> choice;
    private final HandOver columns;
    private final DynamicTableSource official;
    private RowType output;

    private HandedOverSource(
            SqlTable table, EngineChoice<?> choice, HandOver columns, DynamicTableSource official) {
        this.table = table;
        this.choice = choice;
        this.columns = columns;
        this.official = official;
        this.output = columns.declared;
    }

    static DynamicTableSource create(
            SqlTable table, EngineChoice<?> choice, OfficialConnector.Purpose purpose) {
        HandOver columns = new HandOver(table, purpose == OfficialConnector.Purpose.LOOKUP);
        RowTypes.checkReadable(table, columns.stored, columns.declared);
        // The official sources cannot leave nested fields out by their names.
        List<String> nested =
                columns.declared.getFields().stream()
                        .filter(field -> field.getType().is(LogicalTypeFamily.CONSTRUCTED))
                        .map(RowType.RowField::getName)
                        .collect(toList());
        RowTypes.checkWritable(table, columns.stored, RowTypes.select(columns.declared, nested));
        HandedOverSource source =
                new HandedOverSource(
                        table, choice, columns, table.official.source(columns.context, purpose));
        if (!columns.isAsStored()) {
            if (!(source.official instanceof SupportsProjectionPushDown)) {
                throw refuse(
                        "Cannot read %s by the declared columns: its source gives all of %s. Declare those, in that order.",
                        table, columns.stored.getFieldNames());
            }
            source.applyProjection(columns.declaredPaths(), DataTypes.of(columns.declared));
        }
        return source.withItsAbilities();
    }

    private DynamicTableSource withItsAbilities() {
        return (DynamicTableSource)
                Forwarding.overriding(
                        official,
                        table.needsMetadata ? List.of(SupportsReadingMetadata.class) : List.of(),
                        this);
    }

    @Override
    public ChangelogMode getChangelogMode() {
        CompiledHints.checkWithoutRules(table);
        return ((ScanTableSource) official).getChangelogMode();
    }

    @Override
    public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
        ScanRuntimeProvider provider = ((ScanTableSource) official).getScanRuntimeProvider(context);
        Optional<String> fault =
                provider instanceof SourceProvider && !choice.isExplicit()
                        ? table.official.scanFault(columns.context)
                        : Optional.empty();
        return ExplainedProvider.of(
                fault.map(cause -> refusing(provider.isBounded(), cause)).orElse(provider),
                choice,
                table);
    }

    /** It refuses only once a job is built, since the source may yet serve lookups. */
    private ScanRuntimeProvider refusing(boolean bounded, String fault) {
        return new DataStreamScanProvider() {
            @Override
            public DataStream<RowData> produceDataStream(
                    ProviderContext context, StreamExecutionEnvironment env) {
                throw refuse(
                        "Cannot read %s: this read needs the official connector, which %s. Remove the option that asks for that connector, if there is one, or set scan.engine to 'official' to run it all the same.",
                        table, fault);
            }

            @Override
            public boolean isBounded() {
                return bounded;
            }
        };
    }

    @Override
    public LookupRuntimeProvider getLookupRuntimeProvider(LookupContext context) {
        if (FullCache.isAskedFor(table)) {
            throw choice.conflict(table, LookupOptions.CACHE_TYPE);
        }
        PlanningContext.current().settleUntimed(table.context.getObjectIdentifier());
        LookupRuntimeProvider provider =
                ((LookupTableSource) official).getLookupRuntimeProvider(context);
        return choice.isExplicit()
                ? provider
                : LakeLookups.around(provider, table, context, output);
    }

    @Override
    public boolean supportsNestedProjection() {
        return ((SupportsProjectionPushDown) official).supportsNestedProjection();
    }

    @Override
    public void applyProjection(int[][] paths, DataType produced) {
        output = (RowType) produced.getLogicalType();
        ((SupportsProjectionPushDown) official).applyProjection(columns.toStored(paths), produced);
    }

    @Override
    public Result applyFilters(List<ResolvedExpression> conditions) {
        List<ResolvedExpression> mapped = columns.toStored(conditions);
        Result result = ((SupportsFilterPushDown) official).applyFilters(mapped);
        UnaryOperator<List<ResolvedExpression>> back =
                some ->
                        some.stream()
                                .map(condition -> conditions.get(mapped.indexOf(condition)))
                                .collect(toList());
        // Paimon's source says that it has applied a condition on partitions, and then ignores it
        // in lookups.
        return Result.of(
                back.apply(result.getAcceptedFilters()),
                table.mayBeForLookups ? conditions : back.apply(result.getRemainingFilters()));
    }

    @Override
    public Map<String, DataType> listReadableMetadata() {
        PlanningContext.current().noteOptions(table.context.getObjectIdentifier(), table.declared);
        return Map.of();
    }

    @Override
    public void applyReadableMetadata(List<String> keys, DataType produced) {
        // None is listed.
    }

    @Override
    public boolean supportsMetadataProjection() {
        return false;
    }

    @Override
    public DynamicTableSource copy() {
        HandedOverSource copy = new HandedOverSource(table, choice, columns, official.copy());
        copy.output = output;
        return copy.withItsAbilities();
    }

    @Override
    public String asSummaryString() {
        return official.asSummaryString();
    }
}
