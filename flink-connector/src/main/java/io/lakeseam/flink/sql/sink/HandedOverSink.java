package io.lakeseam.flink.sql.sink;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compat.Forwarding;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.official.OfficialConnector.Purpose;
import io.lakeseam.flink.official.WriteChecks;
import io.lakeseam.flink.paimon.write.GuardedWrite;
import io.lakeseam.flink.sink.JobBookmarks;
import io.lakeseam.flink.source.LakeseamSource;
import io.lakeseam.flink.sql.declaration.Declarations;
import io.lakeseam.flink.sql.declaration.HandOver;
import io.lakeseam.flink.sql.declaration.SqlTable;
import io.lakeseam.flink.sql.planner.EngineChoice;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.RowTypes;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.operators.ChainingStrategy;
import org.apache.flink.streaming.api.transformations.PhysicalTransformation;
import org.apache.flink.streaming.api.transformations.SourceTransformation;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.RowLevelModificationScanContext;
import org.apache.flink.table.connector.sink.DataStreamSinkProvider;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.abilities.SupportsDeletePushDown;
import org.apache.flink.table.connector.sink.abilities.SupportsOverwrite;
import org.apache.flink.table.connector.sink.abilities.SupportsPartitioning;
import org.apache.flink.table.connector.sink.abilities.SupportsRowLevelDelete;
import org.apache.flink.table.connector.sink.abilities.SupportsRowLevelDelete.RowLevelDeleteMode;
import org.apache.flink.table.connector.sink.abilities.SupportsRowLevelUpdate;
import org.apache.flink.table.connector.sink.abilities.SupportsRowLevelUpdate.RowLevelUpdateMode;
import org.apache.flink.table.connector.sink.abilities.SupportsTruncate;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.factories.DynamicTableFactory.Context;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.types.RowKind;

/** The official connector's sink, behind the declared columns. */
final class HandedOverSink implements DynamicTableSink, SupportsOverwrite, SupportsPartitioning {
    private final SqlTable table;
    private final EngineChoice<?> choice;
    private final HandOver columns;
    private final DynamicTableSink official;
    private final WriteChecks checks;

    /** The columns that an UPDATE sets, or none for a DELETE. Null for an INSERT. */
    private @Nullable List<String> assigned;

    private Map<String, String> partition = Map.of();
    private boolean overwrite;

    private HandedOverSink(
            SqlTable table,
            EngineChoice<?> choice,
            HandOver columns,
            DynamicTableSink official,
            WriteChecks checks) {
        this.checks = checks;
        this.table = table;
        this.choice = choice;
        this.columns = columns;
        this.official = official;
    }

    /** The sink of an INSERT. */
    static HandedOverSink create(SqlTable table, EngineChoice<?> choice) {
        return create(table, choice, Purpose.INSERT);
    }

    /** The sink of an UPDATE, a DELETE or a TRUNCATE. */
    static HandedOverSink ofChange(SqlTable table, String statement) {
        return create(
                table,
                EngineChoice.ofChange(table, statement),
                statement.equals("UPDATE") ? Purpose.UPDATE : Purpose.DELETE);
    }

    private static HandedOverSink create(SqlTable table, EngineChoice<?> choice, Purpose purpose) {
        HandOver columns = new HandOver(table, false);
        RowTypes.checkWritable(table, columns.stored, columns.declared);
        boolean chosen = choice.isExplicit();
        return new HandedOverSink(
                table,
                choice,
                columns,
                table.official.sink(columns.context, chosen ? Purpose.CHOSEN : purpose),
                chosen ? WriteChecks.NONE : table.official.checks(table.name, columns.context));
    }

    /** The official sink as one that can run a kind of statement. */
    <T> T able(Class<T> ability, String statement) {
        if (!ability.isInstance(official)) {
            throw refuse(
                    "Cannot run %s on %s: the table's own connector has no such statement. Write or delete its rows by their keys.",
                    statement, table);
        }
        return ability.cast(official);
    }

    /** As {@link #able}, for a statement that reads whole rows and writes them back. */
    private <T> T ableForWholeRows(Class<T> ability, String statement) {
        if (!columns.missing().isEmpty()) {
            throw refuse(
                    "Cannot run %s on %s: it writes whole rows, and the declaration lacks the columns %s. Declare them too.",
                    statement, table, columns.missing());
        }
        return able(ability, statement);
    }

    RowLevelUpdateMode update(
            List<Column> updated, @Nullable RowLevelModificationScanContext scan) {
        SupportsRowLevelUpdate sink = ableForWholeRows(SupportsRowLevelUpdate.class, "UPDATE");
        assigned = updated.stream().map(Column::getName).collect(toList());
        return asking("UPDATE", () -> sink.applyRowLevelUpdate(updated, scan))
                .getRowLevelUpdateMode();
    }

    RowLevelDeleteMode delete(@Nullable RowLevelModificationScanContext scan) {
        SupportsRowLevelDelete sink = ableForWholeRows(SupportsRowLevelDelete.class, "DELETE");
        assigned = List.of();
        if (!deletesScannedKeys()) {
            return asking("DELETE", () -> sink.applyRowLevelDelete(scan)).getRowLevelDeleteMode();
        }
        // With no condition, Fluss's sink only checks that the table takes deletions.
        applyDeleteFilters(List.of());
        try (StoredTable store = StoredTable.open(TableLocation.parse(table.accessOptions()))) {
            if (store.log().allowsDeletions()) {
                store.log().checkReplacesRows("run DELETE on " + table);
            }
        }
        return RowLevelDeleteMode.DELETED_ROWS;
    }

    /**
     * Fluss's connector cannot find rows to delete, but its sink deletes those that it is given.
     */
    private boolean deletesScannedKeys() {
        return table.hasSeams() && !choice.isExplicit();
    }

    void truncate() {
        if (deletesScannedKeys()) {
            Truncation.run(table);
        } else {
            able(SupportsTruncate.class, "TRUNCATE").executeTruncation();
        }
    }

    /** Gives the official sink's refusal of a statement the table's name and a remedy. */
    private <T> T asking(String statement, Supplier<T> call) {
        try {
            return call.get();
        } catch (UnsupportedOperationException e) {
            throw refuse(
                    e,
                    "Cannot run %s on %s: %s. Change its rows with INSERT instead.",
                    statement,
                    table,
                    Failures.reason(e));
        }
    }

    boolean applyDeleteFilters(List<ResolvedExpression> conditions) {
        if (!(official instanceof SupportsDeletePushDown)
                || !columns.areOfStoredColumns(conditions)) {
            return false;
        }
        SupportsDeletePushDown sink = (SupportsDeletePushDown) official;
        return asking("DELETE", () -> sink.applyDeleteFilters(columns.toStored(conditions)))
                && checks.mayDeleteAtOnce(columns.toStored(conditions));
    }

    @Override
    public ChangelogMode getChangelogMode(ChangelogMode requested) {
        ChangelogMode taken = official.getChangelogMode(requested);
        // Only with the key declared can Flink tell that an update never moves a row to another
        // key.
        return Declarations.primaryKey(table.context).isEmpty()
                        && !columns.storedKey.isEmpty()
                        && taken.contains(RowKind.UPDATE_AFTER)
                ? requested
                : taken;
    }

    @Override
    public DataStreamSinkProvider getSinkRuntimeProvider(Context context) {
        for (String column : columns.missing()) {
            if (!RowTypes.field(columns.stored, column).getType().isNullable()) {
                throw refuse(
                        "Cannot write %s without its column '%s', which is NOT NULL. Declare that column too.",
                        table, column);
            }
        }
        DataStreamSinkProvider provider =
                (DataStreamSinkProvider) official.getSinkRuntimeProvider(storedContext(context));
        return new DataStreamSinkProvider() {
            @Override
            public DataStreamSink<?> consumeDataStream(
                    ProviderContext node, DataStream<RowData> input) {
                JobBookmarks.checkNone(
                        input.getTransformation(), "the official connector writes " + table);
                choice.explain(node);
                DataStream<RowData> stored =
                        columns.isAsStored() && !columns.admitsMoreNulls()
                                ? input
                                : toStored(input);
                Optional<GuardedWrite> guard =
                        assigned == null
                                ? checks.ofInsert(overwrite ? partition : null)
                                : checks.ofChange(assigned, rowsRead(input));
                return provider.consumeDataStream(
                        node, guard.map(step -> guarded(stored, step, node)).orElse(stored));
            }

            @Override
            public Optional<Integer> getParallelism() {
                return provider.getParallelism();
            }
        };
    }

    private DataStream<RowData> toStored(DataStream<RowData> input) {
        StoredColumns reorder =
                new StoredColumns(table.toString(), columns.declared, columns.stored);
        return after(
                input,
                input.map(reorder, InternalTypeInfo.of(columns.stored)).name("Stored columns"));
    }

    private DataStream<RowData> guarded(
            DataStream<RowData> input, GuardedWrite guard, ProviderContext node) {
        SingleOutputStreamOperator<RowData> passed =
                input.transform(
                        "Check rows",
                        InternalTypeInfo.of(columns.stored),
                        new GuardOperator(guard));
        ((PhysicalTransformation<?>) passed.getTransformation())
                .setChainingStrategy(ChainingStrategy.ALWAYS);
        node.generateUid("lakeseam-guard").ifPresent(passed::uid);
        return after(input, passed);
    }

    /** A condition that holds for all that the statement reads from its table. */
    private Filter rowsRead(DataStream<RowData> input) {
        List<Transformation<?>> sources =
                input.getTransformation().getTransitivePredecessors().stream()
                        .filter(step -> step.getInputs().isEmpty())
                        .collect(toList());
        // Among several scans, the table's own cannot be told from a subquery's.
        Object source =
                sources.size() == 1 && sources.get(0) instanceof SourceTransformation
                        ? ((SourceTransformation<?, ?, ?>) sources.get(0)).getSource()
                        : null;
        return source instanceof LakeseamSource ? ((LakeseamSource) source).filter() : Filter.ALL;
    }

    private static DataStream<RowData> after(
            DataStream<RowData> input, DataStream<RowData> mapped) {
        // Another parallelism would reorder a key's rows.
        mapped.getTransformation()
                .setParallelism(
                        input.getParallelism(),
                        input.getTransformation().isParallelismConfigured());
        return mapped;
    }

    @Override
    public void applyOverwrite(boolean replace) {
        overwrite = replace;
        able(SupportsOverwrite.class, "INSERT OVERWRITE").applyOverwrite(overwrite);
    }

    @Override
    public void applyStaticPartition(Map<String, String> values) {
        partition = new HashMap<>(values);
        able(SupportsPartitioning.class, "INSERT with a PARTITION").applyStaticPartition(values);
    }

    @Override
    public boolean requiresPartitionGrouping(boolean supported) {
        return official instanceof SupportsPartitioning
                && ((SupportsPartitioning) official).requiresPartitionGrouping(supported);
    }

    @Override
    public DynamicTableSink copy() {
        HandedOverSink copy = new HandedOverSink(table, choice, columns, official.copy(), checks);
        copy.assigned = assigned;
        copy.partition = partition;
        copy.overwrite = overwrite;
        return copy;
    }

    @Override
    public String asSummaryString() {
        return official.asSummaryString();
    }

    /** Flink's context, with the target columns numbered as they are stored. */
    private Context storedContext(Context declared) {
        return Forwarding.guarded(
                Context.class,
                (method, call) ->
                        method.equals("getTargetColumns") ? targets(declared) : call.on(declared));
    }

    /**
     * The stored positions of the columns that a statement writes. Flink's own positions count
     * computed columns too. A declaration that leaves columns of a key table out asks for a partial
     * update.
     */
    @SuppressWarnings("deprecation") // Flink 1.20 lacks what replaces it in 2.2.
    private Optional<int[][]> targets(Context declared) {
        List<String> names = table.context.getCatalogTable().getResolvedSchema().getColumnNames();
        int[][] paths = declared.getTargetColumns().orElse(new int[0][]);
        if (paths.length > 0) {
            return Optional.of(
                    Stream.of(paths)
                            .map(
                                    path ->
                                            new int[] {
                                                columns.stored.getFieldIndex(names.get(path[0]))
                                            })
                            .toArray(int[][]::new));
        }
        return columns.missing().isEmpty() || columns.storedKey.isEmpty()
                ? Optional.empty()
                : Optional.of(columns.toStored(columns.declaredPaths()));
    }
}
