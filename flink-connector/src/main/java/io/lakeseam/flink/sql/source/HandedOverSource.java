package io.lakeseam.flink.sql.source;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compat.Forwarding;
import io.lakeseam.flink.compat.MergedScanHints;
import io.lakeseam.flink.official.OfficialConnector;
import io.lakeseam.flink.sql.declaration.HandOver;
import io.lakeseam.flink.sql.declaration.SqlTable;
import io.lakeseam.flink.sql.planner.CompiledHints;
import io.lakeseam.flink.sql.planner.EngineChoice;
import io.lakeseam.flink.sql.planner.TimesInAQuery;
import io.lakeseam.flink.table.RowTypes;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.LookupTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.abilities.SupportsFilterPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsProjectionPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsReadingMetadata;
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

    private HandedOverSource(
            SqlTable table, EngineChoice<?> choice, HandOver columns, DynamicTableSource official) {
        this.table = table;
        this.choice = choice;
        this.columns = columns;
        this.official = official;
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
        return ExplainedProvider.of(
                ((ScanTableSource) official).getScanRuntimeProvider(context), choice, table);
    }

    @Override
    public LookupRuntimeProvider getLookupRuntimeProvider(LookupContext context) {
        TimesInAQuery.settled(table.context.getObjectIdentifier());
        return ((LookupTableSource) official).getLookupRuntimeProvider(context);
    }

    @Override
    public boolean supportsNestedProjection() {
        return ((SupportsProjectionPushDown) official).supportsNestedProjection();
    }

    @Override
    public void applyProjection(int[][] paths, DataType produced) {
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
        MergedScanHints.note(table.context.getObjectIdentifier(), table.declared);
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
        return new HandedOverSource(table, choice, columns, official.copy()).withItsAbilities();
    }

    @Override
    public String asSummaryString() {
        return official.asSummaryString();
    }
}
