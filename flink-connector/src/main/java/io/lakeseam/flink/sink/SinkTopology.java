package io.lakeseam.flink.sink;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.paimon.bookmark.BookmarkMove;
import io.lakeseam.flink.paimon.commit.Commit;
import io.lakeseam.flink.paimon.write.Bundle;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.table.RowTypes;
import java.util.List;
import java.util.Optional;
import org.apache.flink.api.common.functions.Partitioner;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.configuration.BatchExecutionOptions;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.core.memory.ManagedMemoryUseCase;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessage;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessageTypeInfo;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.operators.ChainingStrategy;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.transformations.PhysicalTransformation;
import org.apache.flink.streaming.api.transformations.SinkTransformation;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/** Lays out a sink's operators: bundle, perhaps assign buckets, write, and aggregate. */
final class SinkTopology {
    static final String BUNDLE = "Bundle";
    static final String ASSIGN = "Assign buckets";
    static final String WRITE = "Write";
    static final String AGGREGATE = "Aggregate";

    private final SinkJob job;
    private final DataStream<RowData> input;
    private final int writers;
    private final boolean hasUid;

    /** Empty if the table has had this job's rows already. */
    private final Optional<List<BookmarkMove>> moves;

    SinkTopology(LakeseamSink sink, SinkJob job, DataStream<RowData> input) {
        this.job = job;
        this.input = input;
        if (job.spec.backfill().isPresent()) {
            JobBookmarks.checkNone(input.getTransformation(), "this is a backfill");
        }
        this.moves = JobBookmarks.movesOf(sink, input);
        // Flink tells a sink neither its parallelism nor whether its operators may have uids.
        Optional<Transformation<?>> own =
                input.getExecutionEnvironment().getTransformations().stream()
                        .filter(step -> step instanceof SinkTransformation)
                        .filter(step -> sink.equals(((SinkTransformation<?, ?>) step).getSink()))
                        .filter(step -> step.getInputs().contains(input.getTransformation()))
                        .findFirst();
        this.writers = own.map(Transformation::getParallelism).orElse(-1);
        this.hasUid = own.map(Transformation::getUid).isPresent();
    }

    DataStream<RowData> write() {
        WriteSpec spec = job.spec;
        int assigners = spec.table().assignerParallelism().orElse(Math.max(1, writers));
        checkRowType();
        BundleType type = job.batch ? BundleType.IN_A_BATCH : BundleType.IN_A_STREAM;
        SingleOutputStreamOperator<Bundle> bundles =
                add(
                        moves.isPresent() ? input : input.filter(row -> false),
                        BUNDLE,
                        type,
                        new BundleOperator(job, assigners));
        // Any other parallelism would put a rebalance first, which reorders the rows of a key.
        bundles.getTransformation()
                .setParallelism(
                        input.getParallelism(),
                        input.getTransformation().isParallelismConfigured());
        if (spec.table().hasDynamicBuckets()) {
            bundles =
                    add(
                                    route(bundles, assigners),
                                    ASSIGN,
                                    type,
                                    new BucketAssignOperator(job, assigners))
                            .setParallelism(assigners);
        }
        SingleOutputStreamOperator<RowData> written =
                add(
                        spec.table().isBucketed() ? route(bundles, writers) : bundles,
                        WRITE,
                        ForwardingSinkWriter.INPUT_TYPE,
                        new WriteOperator(job));

        if (spec.settings().managedMemory) {
            written.getTransformation()
                    .declareManagedMemoryUseCaseAtOperatorScope(
                            ManagedMemoryUseCase.OPERATOR,
                            Math.max(1, spec.settings().managedMebiBytes));
        }
        return written;
    }

    /** The sink reads fields by position, so rows of another type would be written as garbage. */
    private void checkRowType() {
        if (input.getType() instanceof InternalTypeInfo) {
            List<LogicalType> types =
                    ((InternalTypeInfo<?>) input.getType()).toLogicalType().getChildren();
            List<String> columns = job.spec.columns();
            if (types.size() != columns.size()) {
                throw refuse(
                        "Cannot write rows of %d fields to the columns %s of %s. Give the builder the input's rowType.",
                        types.size(), columns, job.spec.table());
            }
            RowTypes.checkSameStorage(
                    job.spec.table(),
                    job.spec.table().layout().rowType(),
                    RowType.of(types.toArray(new LogicalType[0]), columns.toArray(new String[0])));
        }
    }

    private DataStream<Bundle> route(DataStream<Bundle> bundles, int receivers) {
        // Without uids, state is matched by the graph's shape, which must then not depend on the
        // parallelism.
        if (receivers == 1
                && bundles.getParallelism() == 1
                && (hasUid || job.checkpointMillis == 0)
                && !mayBeRescaled()) {
            return bundles;
        }
        return bundles.partitionCustom(new ByRoute(), new ByRoute());
    }

    private boolean mayBeRescaled() {
        ReadableConfig flink = input.getExecutionEnvironment().getConfiguration();
        return flink.getOptional(BatchExecutionOptions.ADAPTIVE_AUTO_PARALLELISM_MAX_PARALLELISM)
                        .isPresent()
                || flink.getOptional(JobManagerOptions.SCHEDULER_MODE).isPresent()
                || flink.get(JobManagerOptions.SCHEDULER)
                        == JobManagerOptions.SchedulerType.Adaptive;
    }

    DataStream<CommittableMessage<Commit>> aggregate(
            DataStream<CommittableMessage<FileChanges>> written) {
        // The committer has the sink's parallelism, and only its first subtask may commit.
        return add(
                        written.global(),
                        AGGREGATE,
                        CommittableMessageTypeInfo.of(Commit.Serializer::new),
                        new CommitAggregator(job, moves.orElse(List.of())))
                .forceNonParallel()
                .global();
    }

    private <I, O> SingleOutputStreamOperator<O> add(
            DataStream<I> from,
            String name,
            TypeInformation<O> type,
            OneInputStreamOperator<I, O> operator) {
        SingleOutputStreamOperator<O> added = from.transform(name, type, operator);
        ((PhysicalTransformation<?>) added.getTransformation())
                .setChainingStrategy(ChainingStrategy.ALWAYS);
        if (job.takeover != null) {
            job.takeover.claimOf(name).ifPresent(added::setUidHash);
        }
        return hasUid ? added.uid(name) : added;
    }

    private static final class ByRoute
            implements KeySelector<Bundle, Integer>, Partitioner<Integer> {
        private static final long serialVersionUID = 1L;

        @Override
        public Integer getKey(Bundle bundle) {
            return bundle.route;
        }

        @Override
        public int partition(Integer route, int receivers) {
            return route % receivers;
        }
    }
}
