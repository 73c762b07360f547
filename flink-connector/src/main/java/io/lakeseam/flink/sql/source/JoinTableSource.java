package io.lakeseam.flink.sql.source;

import static java.util.stream.Collectors.toList;
import static org.apache.flink.util.Preconditions.checkArgument;

import io.lakeseam.flink.compat.PlanningContext;
import io.lakeseam.flink.config.Session;
import io.lakeseam.flink.join.BucketJoinSource;
import io.lakeseam.flink.join.declared.DeclaredJoin;
import io.lakeseam.flink.join.declared.JoinColumns;
import io.lakeseam.flink.join.declared.JoinedTables;
import io.lakeseam.flink.plan.PlanNode;
import io.lakeseam.flink.sql.declaration.Declarations;
import io.lakeseam.flink.sql.planner.CompiledHints;
import io.lakeseam.flink.sql.planner.FilterTranslator;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.RowTypes;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.abilities.SupportsFilterPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsProjectionPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsReadingMetadata;
import org.apache.flink.table.connector.source.abilities.SupportsStatisticReport;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.plan.stats.TableStats;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;

/** The table source of a declared join. It takes a projection and filters from the planner. */
@Internal
public final class JoinTableSource
        implements PlannedSource,
                SupportsProjectionPushDown,
                SupportsFilterPushDown,
                SupportsReadingMetadata,
                SupportsStatisticReport {
    private final DynamicTableFactory.Context declaration;
    private final Map<String, String> options;
    private DeclaredJoin join;

    private JoinTableSource(
            DynamicTableFactory.Context declaration,
            Map<String, String> options,
            DeclaredJoin join) {
        this.declaration = declaration;
        this.options = options;
        this.join = join;
    }

    public static DynamicTableSource create(DynamicTableFactory.Context context) {
        Map<String, String> options = PlanningContext.current().optionsOf(context, true);
        Session session = Session.sql(context.getConfiguration());
        JoinedTables tables = BucketJoinSource.builder().options(options).lookUp(session);
        tables.checkOneCut(context.getConfiguration());

        RowType columns = Declarations.columns(context);
        JoinColumns.check(tables, columns);
        return new JoinTableSource(context, options, new DeclaredJoin(tables, columns, Filter.ALL));
    }

    @Override
    public ChangelogMode getChangelogMode() {
        CompiledHints.checkDeclaredWithoutRules(declaration);
        return ChangelogMode.insertOnly();
    }

    @Override
    public TableStats reportStatistics() {
        join.plan()
                .scans()
                .forEach(scan -> PlanningContext.current().noteScan(scan.table().name()));
        return TableStats.UNKNOWN;
    }

    @Override
    public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
        return provider(join.plan());
    }

    private ScanProvider provider(PlanNode root) {
        Integer parallelism = join.tables.settings().sql.parallelism;
        return ScanProvider.ofJoin(root, join, asSummaryString(), parallelism);
    }

    @Override
    public boolean supportsNestedProjection() {
        return false;
    }

    @Override
    public void applyProjection(int[][] paths, DataType produced) {
        List<String> names = join.columns.getFieldNames();
        List<String> chosen = Stream.of(paths).map(path -> names.get(path[0])).collect(toList());
        join = new DeclaredJoin(join.tables, RowTypes.select(join.columns, chosen), join.filter);
    }

    @Override
    public Result applyFilters(List<ResolvedExpression> given) {
        List<ResolvedExpression> conditions =
                given.stream().map(FilterTranslator::flattened).collect(toList());
        List<ResolvedExpression> accepted = new ArrayList<>();
        for (ResolvedExpression condition : conditions) {
            Filter part =
                    new FilterTranslator(field -> Optional.of(join.columns.getFields().get(field)))
                            .translate(condition);
            join =
                    new DeclaredJoin(
                            join.tables, join.columns, Filter.and(List.of(join.filter, part)));
            if (!part.isAll()) {
                accepted.add(condition);
            }
        }
        return Result.of(accepted, conditions);
    }

    /**
     * A join has no metadata. Flink calls this before it merges scans, so the hint is noted here.
     */
    @Override
    public Map<String, DataType> listReadableMetadata() {
        PlanningContext.current().noteOptions(declaration.getObjectIdentifier(), options);
        return Map.of();
    }

    @Override
    public void applyReadableMetadata(List<String> keys, DataType produced) {
        checkArgument(keys.isEmpty(), "A join has no metadata columns.");
    }

    @Override
    public Optional<FragmentTableSource> asFragment() {
        return Optional.of(
                new FragmentTableSource(
                        join.plan(),
                        join.tables.settings().sql.pushesAggregates,
                        asSummaryString(),
                        this::provider));
    }

    @Override
    public JoinTableSource copy() {
        return new JoinTableSource(declaration, options, join);
    }

    @Override
    public String asSummaryString() {
        return "Lakeseam " + join.tables;
    }
}
