package io.lakeseam.flink.sql.sink;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.sink.WriteSpec;
import io.lakeseam.flink.sql.declaration.SqlTable;
import io.lakeseam.flink.sql.planner.EngineChoice;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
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
import org.apache.flink.util.IOUtils;

/**
 * The sink that Flink gets for any write. A factory is not told the kind of statement, so the
 * engine is chosen by the first call that Flink makes here.
 */
@Internal
public final class LakeseamTableSink
        implements DynamicTableSink,
                SupportsOverwrite,
                SupportsPartitioning,
                SupportsRowLevelUpdate,
                SupportsRowLevelDelete,
                SupportsDeletePushDown,
                SupportsTruncate {
    private final SqlTable table;

    /** Drops the table, if CREATE TABLE AS has just made it. */
    private final Runnable undo;

    private @Nullable DynamicTableSink chosen;

    /** What a statement does to the rows that its scan finds, for errors. Null for an INSERT. */
    private @Nullable String verb;

    private List<ResolvedExpression> deleted = List.of();

    private LakeseamTableSink(SqlTable table, Runnable undo) {
        this.table = table;
        this.undo = undo;
    }

    /**
     * Looks the table up.
     *
     * @param undo runs if the write is refused
     */
    public static LakeseamTableSink create(Supplier<SqlTable> table, Runnable undo) {
        return new LakeseamTableSink(undoing(undo, table), undo);
    }

    private static <T> T undoing(Runnable undo, Supplier<T> step) {
        try {
            return step.get();
        } catch (RuntimeException e) {
            IOUtils.closeQuietly(undo::run);
            throw e;
        }
    }

    /** The sink that has been chosen, or else that of an INSERT. */
    private DynamicTableSink sink() {
        if (chosen == null) {
            chosen = undoing(undo, this::insertSink);
        }
        return chosen;
    }

    private DynamicTableSink insertSink() {
        EngineChoice<WriteSpec> choice = EngineChoice.ofInsert(table);
        return choice.own().isPresent()
                ? new InsertSink(table, choice)
                : HandedOverSink.create(table, choice);
    }

    private HandedOverSink change(String statement) {
        if (!(chosen instanceof HandedOverSink)) {
            chosen = HandedOverSink.ofChange(table, statement);
        }
        return (HandedOverSink) chosen;
    }

    @Override
    public ChangelogMode getChangelogMode(ChangelogMode requested) {
        DynamicTableSink sink = sink();
        return undoing(undo, () -> sink.getChangelogMode(requested));
    }

    @Override
    public SinkRuntimeProvider getSinkRuntimeProvider(Context context) {
        DynamicTableSink sink = sink();
        DataStreamSinkProvider provider =
                undoing(undo, () -> (DataStreamSinkProvider) sink.getSinkRuntimeProvider(context));
        return new DataStreamSinkProvider() {
            @Override
            public DataStreamSink<?> consumeDataStream(
                    ProviderContext node, DataStream<RowData> input) {
                String changing = verb;
                DataStream<RowData> rows =
                        changing == null
                                ? input
                                : DroppedPartitions.of(table)
                                        .map(dropped -> dropped.guard(input, changing))
                                        .orElse(input);
                return undoing(undo, () -> provider.consumeDataStream(node, rows));
            }

            @Override
            public Optional<Integer> getParallelism() {
                return provider.getParallelism();
            }
        };
    }

    @Override
    public void applyOverwrite(boolean overwrite) {
        ((SupportsOverwrite) sink()).applyOverwrite(overwrite);
    }

    @Override
    public void applyStaticPartition(Map<String, String> values) {
        ((SupportsPartitioning) sink()).applyStaticPartition(values);
    }

    @Override
    public boolean requiresPartitionGrouping(boolean supported) {
        return ((SupportsPartitioning) sink()).requiresPartitionGrouping(supported);
    }

    @Override
    public RowLevelUpdateInfo applyRowLevelUpdate(
            List<Column> columns, @Nullable RowLevelModificationScanContext scan) {
        verb = "update";
        RowLevelUpdateMode mode = change("UPDATE").update(columns, scan);
        return new RowLevelUpdateInfo() {
            @Override
            public Optional<List<Column>> requiredColumns() {
                return physicalColumns();
            }

            @Override
            public RowLevelUpdateMode getRowLevelUpdateMode() {
                return mode;
            }
        };
    }

    @Override
    public RowLevelDeleteInfo applyRowLevelDelete(@Nullable RowLevelModificationScanContext scan) {
        verb = "delete from";
        RowLevelDeleteMode mode = change("DELETE").delete(scan);
        return new RowLevelDeleteInfo() {
            @Override
            public Optional<List<Column>> requiredColumns() {
                return physicalColumns();
            }

            @Override
            public RowLevelDeleteMode getRowLevelDeleteMode() {
                return mode;
            }
        };
    }

    /**
     * The official sinks name no columns. Flink then sends the computed ones too, and they would be
     * stored as the columns after them.
     */
    private Optional<List<Column>> physicalColumns() {
        return Optional.of(
                table.context.getCatalogTable().getResolvedSchema().getColumns().stream()
                        .filter(Column::isPhysical)
                        .collect(toList()));
    }

    @Override
    public boolean applyDeleteFilters(List<ResolvedExpression> conditions) {
        deleted = List.copyOf(conditions);
        return change("DELETE").applyDeleteFilters(conditions);
    }

    @Override
    public Optional<Long> executeDeletion() {
        if (!DroppedPartitions.of(table)
                .map(dropped -> dropped.checkDeletion(deleted))
                .orElse(true)) {
            return Optional.of(0L);
        }
        return change("DELETE").able(SupportsDeletePushDown.class, "DELETE").executeDeletion();
    }

    @Override
    public void executeTruncation() {
        change("TRUNCATE").truncate();
    }

    @Override
    public DynamicTableSink copy() {
        LakeseamTableSink copy = new LakeseamTableSink(table, undo);
        copy.chosen = chosen == null ? null : chosen.copy();
        copy.verb = verb;
        copy.deleted = deleted;
        return copy;
    }

    @Override
    public String asSummaryString() {
        return "Lakeseam " + table;
    }
}
