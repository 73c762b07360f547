package io.lakeseam.flink.sql.procedure;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compat.Dependencies;
import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.Session;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.join.BucketJoinSource;
import io.lakeseam.flink.join.JoinType;
import io.lakeseam.flink.plan.JoinNode;
import io.lakeseam.flink.plan.PlanNode;
import io.lakeseam.flink.plan.ScanNode;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.source.LakeseamSource;
import io.lakeseam.flink.source.LakeseamSourceBuilder;
import io.lakeseam.flink.sql.sink.LakeOnlyPartitions;
import io.lakeseam.flink.store.Store;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.PartitionNames;
import io.lakeseam.flink.table.RowForm;
import io.lakeseam.flink.table.RowTypes;
import io.lakeseam.flink.table.TableLayout;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.annotation.ArgumentHint;
import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.annotation.ProcedureHint;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.procedure.ProcedureContext;
import org.apache.flink.table.procedures.Procedure;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;

/**
 * {@code sys.restore}: makes a Fluss key table equal to a past time or a context. A batch job joins
 * that moment with the present bucket by bucket, and writes the differences.
 */
@Internal
public final class Restore implements Procedure {
    private static final long serialVersionUID = 1L;

    private final HashMap<String, String> store;

    Restore(Map<String, String> store) {
        this.store = new HashMap<>(store);
    }

    @ProcedureHint(output = @DataTypeHint("ROW<inserted BIGINT, updated BIGINT, deleted BIGINT>"))
    public Row[] call(
            ProcedureContext call,
            @ArgumentHint(name = "table_name") String table,
            @ArgumentHint(name = "as_of", isOptional = true) @Nullable String asOf,
            @ArgumentHint(name = "path", isOptional = true) @Nullable String path)
            throws Exception {
        Optional<Instant> time = Procedures.time(call, table, asOf);
        if (time.isPresent() == (path != null && !path.isBlank())) {
            throw refuse(
                    "Cannot restore %s: it takes one moment. Give either as_of, or the path of a context.",
                    table);
        }
        if (!Store.at(StoreAddress.parse(table, store)).hasSeams()) {
            throw refuse(
                    "Cannot restore %s: it is a Paimon table. Call sys.rollback_to or sys.rollback_to_timestamp.",
                    table);
        }
        Dependencies.checkFlussConnector("restore " + table);
        StreamExecutionEnvironment env = call.getExecutionEnvironment();
        env.setRuntimeMode(RuntimeExecutionMode.BATCH);
        SourceTable present = builder(table).lookUp(Session.dataStream());
        try (StoredTable stored = StoredTable.open(present.location())) {
            if (present.settings.form != RowForm.ROWS) {
                throw refuse(
                        "Cannot restore %s: it only shows changes. Name the table itself.", table);
            }
            stored.log().checkReplacesRows("restore " + table);
            SourceTable wanted =
                    time.map(builder(table)::asOf)
                            .orElseGet(
                                    () ->
                                            builder(table)
                                                    .option(
                                                            LakeseamOptions.CONTEXT.key(),
                                                            requireNonNull(path)))
                            .lookUp(Session.dataStream());
            DataStream<RowData> writes = differences(env, wanted, present);
            FlussUpserts.write(
                    LakeOnlyPartitions.of(stored)
                            .map(
                                    dropped ->
                                            dropped.guard(
                                                    writes, present.layout().rowType(), "restore"))
                            .orElse(writes),
                    present.location().name(),
                    store);
        }
        JobExecutionResult result =
                env.executeAsync("Restore " + table).getJobExecutionResult().get();
        return new Row[] {
            Row.of(
                    Stream.of(
                                    RowDifferences.INSERTED,
                                    RowDifferences.UPDATED,
                                    RowDifferences.DELETED)
                            .map(result::getAccumulatorResult)
                            .toArray())
        };
    }

    private LakeseamSourceBuilder builder(String table) {
        return LakeseamSource.builder().options(store).table(table);
    }

    private static DataStream<RowData> differences(
            StreamExecutionEnvironment env, SourceTable wanted, SourceTable present) {
        TableLayout layout = present.layout();
        RowType type = layout.rowType();
        int count = type.getFieldCount();
        int[] key = RowTypes.indexes(type, layout.primaryKey());
        Filter scope = scope(wanted);
        RowType both =
                RowType.of(
                        IntStream.range(0, 2 * count)
                                .mapToObj(field -> type.getTypeAt(field % count).copy(true))
                                .toArray(LogicalType[]::new));
        PlanNode join =
                new JoinNode(
                        JoinType.FULL,
                        new JoinNode.Input(
                                new ScanNode(new ScanSpec(wanted, type, scope)),
                                key,
                                IntStream.range(0, 2 * count)
                                        .map(i -> i < count ? i : -1)
                                        .toArray()),
                        new JoinNode.Input(
                                new ScanNode(new ScanSpec(present, type, scope)),
                                key,
                                IntStream.range(0, 2 * count)
                                        .map(i -> Math.max(-1, i - count))
                                        .toArray()),
                        null,
                        both,
                        1);
        // Rows are compared and dropped at once, so none needs a copy.
        env.getConfig().enableObjectReuse();
        return env.fromSource(
                        new BucketJoinSource(join, null),
                        WatermarkStrategy.noWatermarks(),
                        "Lakeseam " + present.location())
                .flatMap(new RowDifferences(type, key[0]), InternalTypeInfo.of(type))
                .name("Differences");
    }

    /** A context of some partitions restores only those. */
    private static Filter scope(SourceTable wanted) {
        ReadContext context = wanted.context();
        List<Map<String, String>> specs = context == null ? List.of() : context.scope().specs();
        RowType type = wanted.layout().partitionType();
        return specs.isEmpty()
                ? Filter.ALL
                : Filter.or(
                        specs.stream()
                                .map(spec -> PartitionNames.filter(wanted.location(), type, spec))
                                .collect(toList()));
    }
}
