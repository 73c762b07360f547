package io.lakeseam.flink.sql.source;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.lakeseam.flink.Engine;
import io.lakeseam.flink.compat.LineShuffle;
import io.lakeseam.flink.compat.PlannerInternals;
import io.lakeseam.flink.compat.PlanningContext;
import io.lakeseam.flink.official.FlussFilters;
import io.lakeseam.flink.official.OfficialConnector.Purpose;
import io.lakeseam.flink.plan.PlanNode;
import io.lakeseam.flink.plan.ScanNode;
import io.lakeseam.flink.scan.plan.MetadataColumn;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.source.LakeseamSource;
import io.lakeseam.flink.source.enumerator.Downstream;
import io.lakeseam.flink.sql.declaration.Declarations;
import io.lakeseam.flink.sql.declaration.SqlTable;
import io.lakeseam.flink.sql.planner.CompiledHints;
import io.lakeseam.flink.sql.planner.EngineChoice;
import io.lakeseam.flink.sql.planner.FilterTranslator;
import io.lakeseam.flink.table.ChangeMode;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.TableLayout;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.table.api.config.ExecutionConfigOptions;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DataStreamScanProvider;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.LookupTableSource;
import org.apache.flink.table.connector.source.LookupTableSource.LookupContext;
import org.apache.flink.table.connector.source.LookupTableSource.LookupRuntimeProvider;
import org.apache.flink.table.connector.source.abilities.SupportsDynamicFiltering;
import org.apache.flink.table.connector.source.abilities.SupportsFilterPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsLimitPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsProjectionPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsReadingMetadata;
import org.apache.flink.table.connector.source.abilities.SupportsStatisticReport;
import org.apache.flink.table.connector.source.abilities.SupportsWatermarkPushDown;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.factories.FactoryUtil;
import org.apache.flink.table.plan.stats.TableStats;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/**
 * Takes what the planner pushes down, and makes a {@link LakeseamSource} of it. Lookups are the
 * official connector's, or those of the {@link FullCache}.
 */
@Internal
public class LakeseamTableSource
        implements PlannedSource,
                LookupTableSource,
                SupportsProjectionPushDown,
                SupportsFilterPushDown,
                SupportsLimitPushDown,
                SupportsDynamicFiltering,
                SupportsStatisticReport {
    private final SqlTable sql;
    private final EngineChoice<SourceTable> choice;
    private final SourceTable table;
    private final ScanStatistics statistics;
    private final List<String> key;
    private final Set<List<String>> dynamicKeys;

    /**
     * Whether the job must get the operators that it would have with Fluss's source, since Flink
     * finds each operator's state by its place in the graph. Flink then assigns watermarks, applies
     * every condition and extracts nested fields itself.
     */
    private final boolean plansAsFluss;

    final @Nullable FullCache cache;
    private ScanSpec spec;
    private @Nullable WatermarkStrategy<RowData> watermarks;
    private List<ResolvedExpression> offered = List.of();

    /** Whether another part of the job will send values to prune partitions by. */
    private boolean prunedAtRunTime;

    /** Whether Flink has left a condition to this source alone. */
    private boolean filtersAlone;

    /** All that this source understands of the conditions. With Fluss's plan it uses only some. */
    private Filter understood = Filter.ALL;

    /** Whether Fluss's source would apply each of those to a lake. */
    private boolean flussHasFilter = true;

    /** Why a join of this table is no bucket join, for EXPLAIN. */
    private @Nullable String whyShuffled;

    private LakeseamTableSource(
            SqlTable sql,
            EngineChoice<SourceTable> choice,
            ScanStatistics statistics,
            ScanSpec spec,
            boolean plansAsFluss) {
        this.statistics = statistics;
        this.plansAsFluss = plansAsFluss;
        this.sql = sql;
        this.choice = choice;
        this.table = choice.own().orElseThrow();
        this.key = Declarations.primaryKey(sql.context);
        this.dynamicKeys = PlanningContext.pruningKeys(sql.context);
        this.spec = spec;
        this.cache = FullCache.isAskedFor(sql) ? new FullCache(sql) : null;
    }

    private LakeseamTableSource(LakeseamTableSource other) {
        this(other.sql, other.choice, other.statistics, other.spec, other.plansAsFluss);
        this.flussHasFilter = other.flussHasFilter;
        this.understood = other.understood;
        this.watermarks = other.watermarks;
        this.offered = other.offered;
        this.prunedAtRunTime = other.prunedAtRunTime;
        this.filtersAlone = other.filtersAlone;
        this.whyShuffled = other.whyShuffled;
    }

    /**
     * Makes Lakeseam's source or the official one, and refuses a declaration that would give wrong
     * rows.
     */
    public static DynamicTableSource create(SqlTable sql) {
        EngineChoice<SourceTable> choice = EngineChoice.ofScan(sql);
        if (choice.own().isPresent()) {
            return own(sql, choice);
        }
        if (sql.context.getCatalogTable().getResolvedSchema().getColumns().stream()
                .anyMatch(Column.MetadataColumn.class::isInstance)) {
            throw refuse(
                    "Cannot read %s with metadata columns: this read needs the official connector, which has none. Declare the table without them.",
                    sql);
        }
        return HandedOverSource.create(
                sql, choice, choice.isExplicit() ? Purpose.CHOSEN : Purpose.SCAN);
    }

    private static LakeseamTableSource own(SqlTable sql, EngineChoice<SourceTable> choice) {
        SourceTable table = choice.own().orElseThrow();
        RowType columns = Declarations.columns(sql.context);
        ScanChecks.checkDeclaration(sql, table, columns);
        List<String> key = Declarations.primaryKey(sql.context);
        ScanSpec whole = new ScanSpec(table, columns, Filter.ALL);
        // With a declared key that is too wide, Flink would drop old rows that are needed, so
        // updates are sent as a deletion and an insert.
        boolean tooWide = key.size() > table.layout().primaryKey().size();
        ScanSpec spec = tooWide ? whole.withoutUpdates() : whole;
        return new LakeseamTableSource(
                        sql,
                        choice,
                        new ScanStatistics(sql, choice),
                        spec,
                        FlussPlan.isNeeded(sql, table))
                .copy();
    }

    @Override
    public ChangelogMode getChangelogMode() {
        CompiledHints.checkWithoutRules(sql);
        if (table.changes() == ChangeMode.INSERT) {
            return ChangelogMode.insertOnly();
        }
        boolean wal = table.changes() == ChangeMode.UPSERT;
        // For upserts, Flink keeps each key's last row and retracts that, so the origins match. It
        // takes the log's old rows as deletions.
        if ((wal && !plansAsFluss) || (spec.originChanges() && !key.isEmpty())) {
            return ChangelogMode.upsert();
        }
        ChangelogMode.Builder mode =
                ChangelogMode.newBuilder()
                        .addContainedKind(RowKind.INSERT)
                        .addContainedKind(RowKind.UPDATE_AFTER);
        if (!wal) {
            mode.addContainedKind(RowKind.UPDATE_BEFORE);
        }
        // Without deletions, Flink 2 may plan a delta join, which looks this table up.
        if (table.log().allowsDeletions
                || (table.log().undoesWrites && !plansAsFluss)
                || spec.splitsUpdates
                || !servesLookups()) {
            mode.addContainedKind(RowKind.DELETE);
        }
        return mode.build();
    }

    /** Whether lookups of the table's present rows would find what this scan has given. */
    private boolean servesLookups() {
        return table.settings.follows
                && table.settings.engine == Engine.AUTO
                && table.context() == null
                && table.settings.afterContext == null
                && table.settings.asOf().isEmpty()
                && !spec.shape.hasMetadata()
                && !isPlannedForAScan();
    }

    /** Whether Flink counts on work that a lookup does not do. */
    private boolean isPlannedForAScan() {
        return filtersAlone || Stream.of(spec.shape.paths()).anyMatch(path -> path.length > 1);
    }

    @Override
    public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
        return provider(new ScanNode(spec));
    }

    @Override
    public LookupRuntimeProvider getLookupRuntimeProvider(LookupContext context) {
        LookupJoins.check(sql, spec, isPlannedForAScan());
        return cache == null
                ? LookupJoins.handOver(sql, spec, offered, context)
                : cache.provider(spec, context);
    }

    /** The engine and the moment of its lookups, if those have a full cache. */
    public Optional<String> describeCache() {
        return Optional.ofNullable(cache).map(any -> FullCache.describe(table));
    }

    /** Runs a tree whose one scan is this source's. */
    private DataStreamScanProvider provider(PlanNode root) {
        ScanProvider scan =
                new ScanProvider(
                        () -> new LakeseamSource(root, downstream()),
                        !table.settings.follows,
                        requireNonNullElse(watermarks, WatermarkStrategy.noWatermarks()),
                        asSummaryString(),
                        table.splitSettings.parallelism,
                        table.settings.sql.uid,
                        table.changes() == ChangeMode.INSERT
                                ? null
                                : new ChangeRouting(
                                        spec.shape.outputType(),
                                        spec.shape.identifying(table.layout().primaryKey())),
                        !sql.session().streaming);
        DataStreamScanProvider explained =
                (DataStreamScanProvider)
                        ExplainedProvider.of(scan, choice.withoutBucketJoin(whyShuffled), sql);
        return prunedAtRunTime ? explained : DirectAnswer.orScan(sql, root, explained);
    }

    private Downstream downstream() {
        if (spec.originChanges() && key.isEmpty()) {
            throw refuse(
                    "Cannot follow %s with the metadata column 'origin' and no key: the log does not say where the row that it retracts was read from. Declare PRIMARY KEY %s NOT ENFORCED, so that Flink remembers it.",
                    table.location(), table.layout().primaryKey());
        }
        boolean keepsLastRows =
                table.changes() != ChangeMode.INSERT
                        && key.size() == table.layout().primaryKey().size()
                        && (spec.originChanges()
                                || sql.context
                                        .getConfiguration()
                                        .get(
                                                ExecutionConfigOptions
                                                        .TABLE_EXEC_SOURCE_CDC_EVENTS_DUPLICATE));
        Downstream downstream =
                Downstream.ofSql(
                        watermarks != null,
                        keepsLastRows,
                        prunedAtRunTime ? List.copyOf(dynamicKeys) : List.of());
        return plansAsFluss ? downstream.plannedAsFluss(understood, flussHasFilter) : downstream;
    }

    @Override
    public boolean supportsNestedProjection() {
        return !sql.mayBeForLookups && !plansAsFluss;
    }

    @Override
    public void applyProjection(int[][] paths, DataType produced) {
        spec = spec.withShape(spec.shape.project(paths));
    }

    @Override
    public Result applyFilters(List<ResolvedExpression> conditions) {
        offered = List.copyOf(conditions);
        if (plansAsFluss) {
            return Result.of(acceptAsFluss(conditions), conditions);
        }
        List<ResolvedExpression> accepted = new ArrayList<>();
        List<ResolvedExpression> remaining = new ArrayList<>();
        for (ResolvedExpression given : conditions) {
            ResolvedExpression condition = FilterTranslator.flattened(given);
            FilterTranslator translator = new FilterTranslator(spec.shape::column);
            Filter filter = translator.translate(condition);
            spec = spec.withFilter(filter);
            if (!filter.isAll()) {
                accepted.add(condition);
            }
            // A lookup applies no condition, and takes its key from those that Flink keeps.
            if (sql.mayBeForLookups
                    || !translator.wasExact()
                    || !table.layout().partitionKey().containsAll(filter.columns())) {
                remaining.add(condition);
            }
        }
        filtersAlone |= remaining.size() < conditions.size();
        return Result.of(accepted, remaining);
    }

    /**
     * Flink merges scans that have accepted the same conditions, so these must be the ones that
     * Fluss's source accepts, and the scan may skip rows by no others.
     */
    private List<ResolvedExpression> acceptAsFluss(List<ResolvedExpression> conditions) {
        List<ResolvedExpression> accepted = new ArrayList<>();
        TableLayout layout = table.layout();
        for (ResolvedExpression condition : conditions) {
            Filter filter =
                    new FilterTranslator(spec.shape::column)
                            .translate(FilterTranslator.flattened(condition));
            understood = Filter.and(List.of(understood, filter));
            flussHasFilter &= filter.isAll() || FlussFilters.appliesToLake(layout, condition);
            if (FlussFilters.accepts(layout, table.log().isTiered, condition)) {
                accepted.add(condition);
                spec = spec.withFilter(filter);
            }
        }
        return accepted;
    }

    @Override
    public void applyLimit(long limit) {
        if (isOneSetOfRows()) {
            spec = spec.withLimit(limit);
        }
    }

    private boolean isOneSetOfRows() {
        return !table.settings.follows && table.changes() == ChangeMode.INSERT;
    }

    /** For the subclasses that show Flink their metadata columns. */
    public Map<String, DataType> listReadableMetadata() {
        PlanningContext.current().noteOptions(sql.context.getObjectIdentifier(), sql.declared);
        Map<String, DataType> metadata = new LinkedHashMap<>();
        for (MetadataColumn column : MetadataColumn.values()) {
            metadata.put(column.key(), column.type());
        }
        return metadata;
    }

    public void applyReadableMetadata(List<String> keys, DataType produced) {
        List<MetadataColumn> columns = new ArrayList<>();
        keys.forEach(key -> columns.add(MetadataColumn.valueOf(key.toUpperCase(Locale.ROOT))));
        spec = spec.withShape(spec.shape.withMetadata(columns));
    }

    /** For the subclasses that take watermarks. */
    public void applyWatermark(WatermarkStrategy<RowData> strategy) {
        watermarks = strategy;
    }

    @Override
    public List<String> listAcceptedFilterFields() {
        return PlannerInternals.canPruneAtRunTime() ? table.layout().partitionKey() : List.of();
    }

    @Override
    public void applyDynamicFiltering(List<String> fields) {
        dynamicKeys.add(List.copyOf(fields));
        prunedAtRunTime = true;
    }

    @Override
    public TableStats reportStatistics() {
        return statistics.report(spec.filter);
    }

    /** Starts the estimate for {@link #reportStatistics}. Running the result discards it. */
    public Runnable startEstimate() {
        statistics.start();
        return statistics::discard;
    }

    /** A query by primary key has one row, and may become a lookup. */
    @Override
    public Optional<FragmentTableSource> asFragment() {
        boolean looksUp = !prunedAtRunTime && EngineChoice.ofKeyLookup(sql, spec).isPresent();
        if (!isOneSetOfRows() || spec.limit != Long.MAX_VALUE || looksUp) {
            return Optional.empty();
        }
        PlanNode scan = new ScanNode(spec);
        boolean aggregates = table.settings.sql.pushesAggregates;
        return Optional.of(
                new FragmentTableSource(scan, aggregates, asSummaryString(), this::provider));
    }

    @Override
    public boolean hasBookmark() {
        return table.settings.bookmark != null;
    }

    public boolean isPartitioned() {
        return !table.layout().partitionKey().isEmpty();
    }

    /** Whether the read ends. */
    public boolean ends() {
        return !table.settings.follows;
    }

    /**
     * Whether a reader can be left with no split: by a dropped partition, or by a rescale in a lake
     * that has no buckets.
     */
    public boolean canLoseLastSplit() {
        return table.settings.follows
                && !plansAsFluss
                && (!table.layout().partitionKey().isEmpty()
                        || table.layout().bucketKey().isEmpty());
    }

    /** Whether a reader goes idle when it has had no row for a while. */
    public boolean hasIdleTimeout() {
        return table.settings.follows
                && !plansAsFluss
                && (sql.declared.containsKey(FactoryUtil.SOURCE_IDLE_TIMEOUT.key())
                        || !sql.context
                                .getConfiguration()
                                .get(ExecutionConfigOptions.TABLE_EXEC_SOURCE_IDLE_TIMEOUT)
                                .isZero());
    }

    public LakeseamTableSource withoutBucketJoin(String reason) {
        LakeseamTableSource copy = copy();
        copy.whyShuffled = reason;
        return copy;
    }

    /** Flink finds a source's abilities by its class. */
    @Override
    public LakeseamTableSource copy() {

        if (plansAsFluss) {
            return sql.needsMetadata ? new WithMetadata(this) : new LakeseamTableSource(this);
        }
        if (cache != null && sql.mayBeForLookups) {
            return new WithShuffle(this);
        }
        return sql.needsMetadata ? new WithBoth(this) : new WithWatermarks(this);
    }

    @Override
    public String asSummaryString() {
        return "Lakeseam " + table.location();
    }

    private static final class WithMetadata extends LakeseamTableSource
            implements SupportsReadingMetadata {
        WithMetadata(LakeseamTableSource source) {
            super(source);
        }
    }

    private static final class WithWatermarks extends LakeseamTableSource
            implements SupportsWatermarkPushDown {
        WithWatermarks(LakeseamTableSource source) {
            super(source);
        }
    }

    private static final class WithBoth extends LakeseamTableSource
            implements SupportsReadingMetadata, SupportsWatermarkPushDown {
        WithBoth(LakeseamTableSource source) {
            super(source);
        }
    }

    private static final class WithShuffle extends LakeseamTableSource
            implements SupportsReadingMetadata, SupportsWatermarkPushDown, LineShuffle {
        WithShuffle(LakeseamTableSource source) {
            super(source);
        }

        @Override
        public Optional<Router> router() {
            return requireNonNull(cache).nextShuffle();
        }
    }
}
