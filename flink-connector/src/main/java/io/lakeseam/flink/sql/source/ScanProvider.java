package io.lakeseam.flink.sql.source;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.compat.PlanningContext;
import io.lakeseam.flink.join.BucketJoinSource;
import io.lakeseam.flink.join.declared.DeclaredJoin;
import io.lakeseam.flink.plan.PlanNode;
import io.lakeseam.flink.plan.TreeSource;
import java.util.Optional;
import java.util.function.Supplier;
import javax.annotation.Nullable;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.source.DataStreamScanProvider;
import org.apache.flink.table.data.RowData;

/**
 * Hands a source to the planner. This kind of provider is the one that can take a watermark
 * strategy.
 */
final class ScanProvider implements DataStreamScanProvider {
    private final Supplier<Source<RowData, ?, ?>> source;
    private final boolean bounded;
    private final boolean chains;
    private final WatermarkStrategy<RowData> watermarks;
    private final String name;
    private final Optional<Integer> parallelism;
    private final Optional<String> uid;
    private final @Nullable ChangeRouting routing;

    /**
     * @param source is asked once the plan is final
     * @param routing null if the source gives only inserts
     * @param batch whether the job has no state to restore. Its source then needs no uid, which two
     *     scans of a table would share, and the operators after the source take its parallelism.
     */
    ScanProvider(
            Supplier<Source<RowData, ?, ?>> source,
            boolean bounded,
            WatermarkStrategy<RowData> watermarks,
            String name,
            @Nullable Integer parallelism,
            @Nullable String uid,
            @Nullable ChangeRouting routing,
            boolean batch) {
        this.chains = batch;
        this.bounded = bounded;
        this.routing = routing;
        this.source = source;
        this.watermarks = watermarks;
        this.name = name;
        this.parallelism = Optional.ofNullable(parallelism);
        this.uid = batch ? Optional.empty() : Optional.ofNullable(uid);
    }

    /** A plain JOIN has no declaration, and runs only in batch jobs. */
    static ScanProvider ofJoin(
            PlanNode root,
            @Nullable DeclaredJoin declared,
            String name,
            @Nullable Integer parallelism) {
        return new ScanProvider(
                () -> new BucketJoinSource(root, declared),
                true,
                WatermarkStrategy.noWatermarks(),
                name,
                parallelism,
                declared == null ? null : declared.tables.settings().sql.uid,
                null,
                declared == null || !declared.tables.settings().mayResume);
    }

    @Override
    public DataStream<RowData> produceDataStream(
            ProviderContext context, StreamExecutionEnvironment env) {
        PlanningContext.current().noteTranslation();
        Source<RowData, ?, ?> made = source.get();
        // A plan of the Table API can become several jobs, and each has its own increment.
        ((TreeSource) made).tree().tables().forEach(table -> table.bind(null));
        DataStreamSource<RowData> stream = env.fromSource(made, watermarks, name);
        Optional<Integer> routed = routing == null ? Optional.empty() : parallelism;
        // In a compiled plan Flink gives the uid 'source' to the last transformation. If routing
        // follows, that is not the source, so the source takes that uid here.
        routed.flatMap(any -> context.generateUid("source"))
                .or(() -> uid)
                .or(() -> context.generateUid("lakeseam-source"))
                .ifPresent(stream::uid);
        if (chains) {
            parallelism.ifPresent(stream::setParallelism);
        }
        return routed.isEmpty()
                ? stream
                : requireNonNull(routing).apply(stream.setParallelism(routed.get()));
    }

    @Override
    public boolean isBounded() {
        return bounded;
    }

    @Override
    public Optional<Integer> getParallelism() {
        // If a source states its parallelism here, Flink shuffles all rows after it, and cannot
        // prune its partitions at run time.
        return routing == null && !chains ? parallelism : Optional.empty();
    }
}
