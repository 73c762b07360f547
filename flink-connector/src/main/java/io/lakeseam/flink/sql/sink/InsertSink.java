package io.lakeseam.flink.sql.sink;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.compat.PlannerInternals;
import io.lakeseam.flink.paimon.write.ChangeLimits;
import io.lakeseam.flink.sink.KeyOnlyDeletions;
import io.lakeseam.flink.sink.LakeseamSink;
import io.lakeseam.flink.sink.WriteSpec;
import io.lakeseam.flink.sql.declaration.Declarations;
import io.lakeseam.flink.sql.declaration.SqlTable;
import io.lakeseam.flink.sql.planner.EngineChoice;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import javax.annotation.Nullable;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.streaming.api.environment.CheckpointConfig;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.sink.DataStreamSinkProvider;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.abilities.SupportsOverwrite;
import org.apache.flink.table.connector.sink.abilities.SupportsPartitioning;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableFactory.Context;
import org.apache.flink.types.RowKind;
import org.apache.paimon.flink.sink.StoreSinkWrite;
import org.apache.paimon.table.FileStoreTable;

/** Makes a {@link LakeseamSink} for an INSERT. */
final class InsertSink implements DynamicTableSink, SupportsOverwrite, SupportsPartitioning {
    private final SqlTable table;
    private final EngineChoice<WriteSpec> choice;
    private final WriteSpec spec;
    private final List<String> key;
    private Map<String, String> partition = Map.of();
    private boolean overwrite;

    InsertSink(SqlTable table, EngineChoice<WriteSpec> choice) {
        this.table = table;
        this.choice = choice;
        this.spec = choice.own().orElseThrow();
        this.key = Declarations.primaryKey(table.context);
        Declarations.checkPrimaryKey(spec.table(), key, spec.table().layout());
    }

    /**
     * A table without a key takes any plan, since it may never give a retraction. The first one
     * stops the job.
     */
    @Override
    public ChangelogMode getChangelogMode(ChangelogMode requested) {
        if (key.size() > spec.table().layout().primaryKey().size()
                && spec.table().layout().hasPrimaryKey()
                && !requested.containsOnly(RowKind.INSERT)) {
            throw refuse(
                    "Cannot write updates to %s with the declared primary key %s: Flink would send the changes of one row to different writers, out of order. Declare its own key %s.",
                    spec.table(), key, spec.table().layout().primaryKey());
        }
        if (requested.containsOnly(RowKind.INSERT) || !takesUpserts()) {
            return requested;
        }
        return takesKeyOnlyDeletions()
                ? ChangelogMode.upsert()
                : ChangelogMode.newBuilder()
                        .addContainedKind(RowKind.INSERT)
                        .addContainedKind(RowKind.UPDATE_AFTER)
                        .addContainedKind(RowKind.DELETE)
                        .build();
    }

    /**
     * Only with the key declared can Flink tell that an update never moves a row to another key.
     */
    private boolean takesUpserts() {
        return !key.isEmpty()
                && spec.table().layout().primaryKey().containsAll(key)
                && !spec.table().needsUpdateBefore();
    }

    private boolean takesKeyOnlyDeletions() {
        return takesUpserts()
                && table.session().streaming
                && KeyOnlyDeletions.areTaken(
                        spec.table(),
                        table.context.getConfiguration(),
                        table.context.getClassLoader());
    }

    @Override
    public SinkRuntimeProvider getSinkRuntimeProvider(Context context) {
        return new DataStreamSinkProvider() {
            @Override
            public DataStreamSink<?> consumeDataStream(
                    ProviderContext provider, DataStream<RowData> input) {
                Optional<EngineChoice<WriteSpec>> other =
                        overwrite ? Optional.empty() : EngineChoice.ofInput(table, spec, input);
                return other.isPresent()
                        ? HandedOverSink.create(table, other.get())
                                .getSinkRuntimeProvider(context)
                                .consumeDataStream(provider, input)
                        : write(provider, input);
            }
        };
    }

    private DataStreamSink<RowData> write(ProviderContext provider, DataStream<RowData> input) {
        if (!spec.table().keepsLastRow()
                && PlannerInternals.hasUpsertMaterializer(input.getTransformation())) {
            throw refuse(
                    objectionToMaterializer(input),
                    "Cannot write %s after Flink's upsert materializer, which would keep rows from its merge engine. Set table.exec.sink.upsert-materialize to NONE.",
                    spec.table());
        }
        if (overwrite) {
            ChangeLimits.checkOverwrite(table, spec.table().unwrap().coreOptions(), partition);
        }
        WriteSpec write =
                overwrite
                        ? spec.overwriting(partition)
                        : takesKeyOnlyDeletions() ? spec.takingKeyOnlyDeletions() : spec;
        write.checkJob(input);
        choice.explain(provider);
        return attach(write, provider, input, asSummaryString());
    }

    /** Ends a stream in a sink, with the parallelism and the uid that its options give. */
    static DataStreamSink<RowData> attach(
            WriteSpec spec, ProviderContext provider, DataStream<RowData> input, String name) {
        DataStreamSink<RowData> sink = input.sinkTo(new LakeseamSink(spec)).name(name);
        Optional<Integer> parallelism = Optional.ofNullable(spec.settings().parallelism);
        sink.getTransformation()
                .setParallelism(
                        parallelism.orElse(input.getParallelism()),
                        parallelism.isPresent()
                                || input.getTransformation().isParallelismConfigured());
        Optional.ofNullable(spec.settings().uid)
                .or(() -> provider.generateUid("lakeseam-sink"))
                .ifPresent(sink::uid);
        return sink;
    }

    /**
     * The error that Paimon's sink gives after a materializer. It becomes the cause of ours, for
     * programs that look for it. That sink checks this before it makes a writer, so it needs none
     * of a task's resources.
     */
    private @Nullable Exception objectionToMaterializer(DataStream<RowData> input) {
        FileStoreTable stored = spec.table().unwrap();
        CheckpointConfig checkpoints = input.getExecutionEnvironment().getCheckpointConfig();
        try {
            StoreSinkWrite.createWriteProvider(stored, checkpoints, true, overwrite, true)
                    .provide(stored, "lakeseam-check", null, null, null, null);
            return null;
        } catch (IllegalArgumentException e) {
            return e;
        }
    }

    @Override
    public void applyOverwrite(boolean replace) {
        overwrite = replace;
    }

    @Override
    public void applyStaticPartition(Map<String, String> values) {
        partition = new HashMap<>(values);
    }

    @Override
    public DynamicTableSink copy() {
        InsertSink copy = new InsertSink(table, choice);
        copy.partition = partition;
        copy.overwrite = overwrite;
        return copy;
    }

    @Override
    public String asSummaryString() {
        return "Lakeseam " + spec.table();
    }
}
