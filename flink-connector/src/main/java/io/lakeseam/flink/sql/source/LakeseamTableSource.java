package io.lakeseam.flink.sql.source;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNullElse;

import io.lakeseam.flink.compat.PlannerInternals;
import io.lakeseam.flink.compat.PlanningContext;
import io.lakeseam.flink.compute.Step;
import io.lakeseam.flink.config.Session;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.join.plan.JoinNode;
import io.lakeseam.flink.official.OfficialConnector.Purpose;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.source.LakeseamSource;
import io.lakeseam.flink.source.enumerator.TableEstimates;
import io.lakeseam.flink.source.pushdown.MetadataColumn;
import io.lakeseam.flink.source.pushdown.Pushdown;
import io.lakeseam.flink.sql.declaration.Declarations;
import io.lakeseam.flink.sql.declaration.SqlTable;
import io.lakeseam.flink.sql.planner.AggregateTranslator;
import io.lakeseam.flink.sql.planner.CompiledHints;
import io.lakeseam.flink.sql.planner.ComputingSource;
import io.lakeseam.flink.sql.planner.EngineChoice;
import io.lakeseam.flink.sql.planner.FilterTranslator;
import io.lakeseam.flink.table.ChangeMode;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.RowTypes;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.config.ExecutionConfigOptions;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DataStreamScanProvider;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.LookupTableSource;
import org.apache.flink.table.connector.source.LookupTableSource.LookupContext;
import org.apache.flink.table.connector.source.LookupTableSource.LookupRuntimeProvider;
import org.apache.flink.table.connector.source.abilities.SupportsAggregatePushDown;
import org.apache.flink.table.connector.source.abilities.SupportsDynamicFiltering;
import org.apache.flink.table.connector.source.abilities.SupportsFilterPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsLimitPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsProjectionPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsReadingMetadata;
import org.apache.flink.table.connector.source.abilities.SupportsStatisticReport;
import org.apache.flink.table.connector.source.abilities.SupportsWatermarkPushDown;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.expressions.AggregateExpression;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.factories.FactoryUtil;
import org.apache.flink.table.plan.stats.TableStats;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;

/**
 * Takes what the planner pushes down, and makes a {@link LakeseamSource} of it. Lookups are the
 * official connector's.
 */
@Internal
public class LakeseamTableSource
        implements ComputingSource,
                LookupTableSource,
                SupportsProjectionPushDown,
                SupportsFilterPushDown,
                SupportsLimitPushDown,
                SupportsWatermarkPushDown,
                SupportsDynamicFiltering,
                SupportsStatisticReport {
    private final SqlTable sql;
    private final EngineChoice<SourceTable> choice;
    private final SourceTable table;
    private final List<String> key;
    private final Set<List<String>> dynamicKeys;
    private Pushdown pushdown;
    private @Nullable WatermarkStrategy<RowData> watermarks;
    private List<ResolvedExpression> offered = List.of();

    /** Whether Flink has left a condition to this source alone. */
    private boolean filtersAlone;

    /** Why a join of this table is no bucket join, for EXPLAIN. */
    private @Nullable String whyShuffled;

    private LakeseamTableSource(SqlTable sql, EngineChoice<SourceTable> choice, Pushdown pushdown) {
        this.sql = sql;
        this.choice = choice;
        this.table = choice.own().orElseThrow();
        this.key = Declarations.primaryKey(sql.context);
        this.dynamicKeys = PlanningContext.pruningKeys(sql.context);
        this.pushdown = pushdown;
    }

    private LakeseamTableSource(LakeseamTableSource other) {
        this(other.sql, other.choice, other.pushdown);
        this.watermarks = other.watermarks;
        this.offered = other.offered;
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
        DynamicTableFactory.Context context = sql.context;
        Session session = sql.session();
        SourceTable table = choice.own().orElseThrow();
        TableLocation location = table.location();
        boolean follows = table.settings.follows;
        RowTypes.checkReadable(location, table.layout().rowType(), Declarations.columns(context));
        List<String> key = Declarations.primaryKey(context);
        Declarations.checkPrimaryKey(location, key, table.layout());
        if (!session.streaming && (follows || table.changes() != ChangeMode.INSERT)) {
            throw refuse(
                    "Cannot read %s in a batch job: this read %s. Set execution.runtime-mode to STREAMING, or read the whole table.",
                    location, follows ? "never ends" : "is a changelog");
        }
        if (table.changes() == ChangeMode.UPSERT
                && !Set.copyOf(key).equals(Set.copyOf(table.layout().primaryKey()))) {
            throw refuse(
                    "Cannot read the changes of %s without its key: its log has no old rows (table.changelog.image is WAL). Declare PRIMARY KEY %s NOT ENFORCED.",
                    location, table.layout().primaryKey());
        }
        table.checkOneCut(context.getConfiguration());

        RowType columns = Declarations.columns(context);
        // With a declared key that is too wide, Flink would drop old rows that are needed, so
        // updates are sent as a deletion and an insert.
        Pushdown whole =
                key.size() > table.layout().primaryKey().size()
                        ? Pushdown.of(columns).withoutUpdates()
                        : Pushdown.of(columns);
        return new LakeseamTableSource(sql, choice, whole).copy();
    }

    @Override
    public ChangelogMode getChangelogMode() {
        CompiledHints.checkWithoutRules(sql);
        // For upserts, Flink keeps each key's last row and retracts that, so the origins match. It
        // takes the log's old rows as deletions.
        boolean upserts =
                table.changes() == ChangeMode.UPSERT
                        || (pushdown.originChanges(table) && !key.isEmpty());
        ChangelogMode changes = upserts ? ChangelogMode.upsert() : ChangelogMode.all();
        return table.changes() == ChangeMode.INSERT ? ChangelogMode.insertOnly() : changes;
    }

    @Override
    public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
        DataStreamScanProvider scan =
                (DataStreamScanProvider)
                        ExplainedProvider.of(
                                scanProvider(), choice.withoutBucketJoin(whyShuffled), sql);
        return EngineChoice.ofKeyLookup(sql, table, pushdown)
                .<ScanRuntimeProvider>map(
                        lookup -> new KeyLookupProvider(sql.context, table, pushdown, lookup, scan))
                .orElse(scan);
    }

    /** Makes the official source, and pushes down to it what this one has taken. */
    @Override
    public LookupRuntimeProvider getLookupRuntimeProvider(LookupContext context) {
        int[][] paths = pushdown.shape().paths();
        if (pushdown.shape().hasMetadata()) {
            throw refuse(
                    "Cannot look up %s with its metadata columns, which only a scan has. Leave them out of the query.",
                    sql);
        }
        if (filtersAlone || Stream.of(paths).anyMatch(path -> path.length > 1)) {
            throw refuse(
                    "Cannot look up %s through this view: a condition on its partitions, or a nested field, was planned for a scan. Join the table itself.",
                    sql);
        }
        DynamicTableSource official =
                HandedOverSource.create(sql, EngineChoice.ofLookupJoin(sql), Purpose.LOOKUP);
        ((SupportsFilterPushDown) official).applyFilters(offered);
        ((SupportsProjectionPushDown) official)
                .applyProjection(paths, DataTypes.of(pushdown.outputType()));
        return ((LookupTableSource) official).getLookupRuntimeProvider(context);
    }

    private ScanProvider scanProvider() {
        return new ScanProvider(
                this::source,
                !table.settings.follows,
                requireNonNullElse(watermarks, WatermarkStrategy.noWatermarks()),
                asSummaryString(),
                table.splitSettings.parallelism,
                table.settings.sql.uid,
                table.changes() == ChangeMode.INSERT
                        ? null
                        : new ChangeRouting(
                                pushdown.outputType(),
                                pushdown.shape().identifying(table.layout().primaryKey())),
                !sql.session().streaming);
    }

    private LakeseamSource source() {
        if (pushdown.originChanges(table) && key.isEmpty()) {
            throw refuse(
                    "Cannot follow %s with the metadata column 'origin' and no key: the log does not say where the row that it retracts was read from. Declare PRIMARY KEY %s NOT ENFORCED, so that Flink remembers it.",
                    table.location(), table.layout().primaryKey());
        }
        boolean pruned = !pushdown.dynamicKeys().isEmpty();
        Pushdown all = pruned ? pushdown.withDynamicKeys(List.copyOf(dynamicKeys)) : pushdown;
        boolean normalized =
                table.changes() != ChangeMode.INSERT
                        && key.size() == table.layout().primaryKey().size()
                        && (pushdown.originChanges(table)
                                || sql.context
                                        .getConfiguration()
                                        .get(
                                                ExecutionConfigOptions
                                                        .TABLE_EXEC_SOURCE_CDC_EVENTS_DUPLICATE));
        return new LakeseamSource(table, normalized ? all.normalized() : all, watermarks != null);
    }

    @Override
    public boolean supportsNestedProjection() {
        return !sql.mayBeForLookups;
    }

    @Override
    public void applyProjection(int[][] paths, DataType produced) {
        pushdown = pushdown.withShape(pushdown.shape().project(paths));
    }

    @Override
    public Result applyFilters(List<ResolvedExpression> conditions) {
        List<ResolvedExpression> accepted = new ArrayList<>();
        List<ResolvedExpression> remaining = new ArrayList<>();
        for (ResolvedExpression condition : conditions) {
            FilterTranslator translator = new FilterTranslator(pushdown.shape()::column);
            Filter filter = translator.translate(condition);
            pushdown = pushdown.withFilter(filter);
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
        offered = List.copyOf(conditions);
        filtersAlone |= remaining.size() < conditions.size();
        return Result.of(accepted, remaining);
    }

    @Override
    public void applyLimit(long limit) {
        if (isOneSetOfRows()) {
            pushdown = pushdown.withLimit(limit);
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
        pushdown = pushdown.withShape(pushdown.shape().withMetadata(columns));
    }

    @Override
    public void applyWatermark(WatermarkStrategy<RowData> strategy) {
        watermarks = strategy;
        pushdown = pushdown.withEventTime();
    }

    @Override
    public List<String> listAcceptedFilterFields() {
        return PlannerInternals.canPruneAtRunTime() ? table.layout().partitionKey() : List.of();
    }

    @Override
    public void applyDynamicFiltering(List<String> fields) {
        dynamicKeys.add(List.copyOf(fields));
        pushdown = pushdown.withDynamicKeys(List.of(fields));
    }

    @Override
    public TableStats reportStatistics() {
        PlanningContext.current().noteScan(sql.name);
        if (table.changes() == ChangeMode.INSERT
                && table.layout().onlyKey(pushdown.filter()).isPresent()) {
            return new TableStats(1);
        }
        if (table.context() == null
                && !table.settings.follows
                && !sql.session().streaming
                && TableEstimates.isAnalyzed(table)
                && sql.official.isAnalyzed(sql.context.getCatalogTable().getOrigin())) {
            return ((SupportsStatisticReport) HandedOverSource.create(sql, choice, Purpose.SCAN))
                    .reportStatistics();
        }
        OptionalLong rows = TableEstimates.rows(table, pushdown.filter());
        return rows.isPresent() ? new TableStats(rows.getAsLong()) : TableStats.UNKNOWN;
    }

    /** A query by primary key has one row, and may become a lookup. */
    @Override
    public boolean takesSteps() {
        return isOneSetOfRows()
                && pushdown.isPlain()
                && EngineChoice.ofKeyLookup(sql, table, pushdown).isEmpty();
    }

    @Override
    public boolean takesAggregates() {
        return table.settings.sql.allowsAggregates();
    }

    @Override
    public ComputingSource withSteps(List<Step> steps) {
        LakeseamTableSource copy = copy();
        copy.pushdown = pushdown.withSteps(steps);
        return copy;
    }

    /** Whether the read ends. */
    public boolean ends() {
        return !table.settings.follows;
    }

    /** Whether a reader goes idle when it has had no row for a while. */
    public boolean hasIdleTimeout() {
        return table.settings.follows
                && (sql.declared.containsKey(FactoryUtil.SOURCE_IDLE_TIMEOUT.key())
                        || !sql.context
                                .getConfiguration()
                                .get(ExecutionConfigOptions.TABLE_EXEC_SOURCE_IDLE_TIMEOUT)
                                .isZero());
    }

    /** The scan as a side of a bucket join. It must {@link #takesSteps take steps}. */
    public JoinNode.Scan asJoinInput() {
        return new JoinNode.Scan(table, pushdown);
    }

    public LakeseamTableSource withoutBucketJoin(String reason) {
        LakeseamTableSource copy = copy();
        copy.whyShuffled = reason;
        return copy;
    }

    /** Flink finds a source's abilities by its class. */
    @Override
    public LakeseamTableSource copy() {
        if (table.settings.sql.pushesAggregates(Declarations.columns(sql.context))) {
            return sql.needsMetadata ? new CountingWithMetadata(this) : new Counting(this);
        }
        return sql.needsMetadata ? new WithMetadata(this) : new LakeseamTableSource(this);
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

    private static final class CountingWithMetadata extends Counting
            implements SupportsReadingMetadata {
        CountingWithMetadata(LakeseamTableSource source) {
            super(source);
        }
    }

    private static class Counting extends LakeseamTableSource implements SupportsAggregatePushDown {
        Counting(LakeseamTableSource source) {
            super(source);
        }

        @Override
        public boolean applyAggregates(
                List<int[]> groupings, List<AggregateExpression> aggregates, DataType produced) {
            boolean counts =
                    super.isOneSetOfRows()
                            && AggregateTranslator.isCountStar(groupings, aggregates);
            if (counts) {
                super.pushdown = super.pushdown.counting();
            }
            return counts;
        }
    }
}
