package io.lakeseam.flink.sink;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.config.Session;
import io.lakeseam.flink.paimon.commit.Commit;
import io.lakeseam.flink.paimon.commit.TableCommitter;
import io.lakeseam.flink.paimon.write.Bundle;
import io.lakeseam.flink.paimon.write.FileChanges;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.serialization.SerializerConfigImpl;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.runtime.operators.testutils.MockEnvironment;
import org.apache.flink.runtime.operators.testutils.MockEnvironmentBuilder;
import org.apache.flink.runtime.util.TestingTaskManagerRuntimeInfo;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessage;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessageTypeInfo;
import org.apache.flink.streaming.api.connector.sink2.CommittableSummary;
import org.apache.flink.streaming.api.connector.sink2.CommittableWithLineage;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.util.OneInputStreamOperatorTestHarness;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.IOUtils;
import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.catalog.CatalogFactory;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.types.DataTypes;

/**
 * The operators of one job that writes the table {@code (p INT, k INT, v INT)}, each in Flink's own
 * test harness. No cluster runs, so a test moves the records and the barriers.
 */
final class Operators implements AutoCloseable {
    final SinkJob job;
    final FileStoreTable table;

    /** The settings of the TaskManager, for the operators that are opened from now on. */
    final Configuration taskManager = new Configuration();

    private final Path warehouse;
    private final JobID id = new JobID();
    private final List<AutoCloseable> opened = new ArrayList<>();

    /**
     * @param options those of the sink
     */
    Operators(Path warehouse, boolean checkpoints, Map<String, String> options) {
        WriteSpec spec =
                LakeseamSink.builder()
                        .table("shop.t")
                        .warehouse(warehouse.toString())
                        .options(options)
                        .lookUp(Session.dataStream());
        StreamExecutionEnvironment env = new StreamExecutionEnvironment(new Configuration());
        if (checkpoints) {
            env.enableCheckpointing(1000);
        }
        this.warehouse = warehouse;
        this.table = spec.table().unwrap();
        this.job = new SinkJob(spec, "sink", 0, env.fromSequence(0, 1).setParallelism(2));
    }

    /** Creates a table that sums each key's values, so that a row which is written twice shows. */
    static void createTable(Path warehouse, int buckets) throws Exception {
        try (Catalog catalog =
                CatalogFactory.createCatalog(
                        CatalogContext.create(
                                new org.apache.paimon.fs.Path(warehouse.toString())))) {
            catalog.createDatabase("shop", false);
            catalog.createTable(
                    Identifier.create("shop", "t"),
                    Schema.newBuilder()
                            .column("p", DataTypes.INT().notNull())
                            .column("k", DataTypes.INT().notNull())
                            .column("v", DataTypes.INT())
                            .primaryKey("p", "k")
                            .partitionKeys("p")
                            .option("bucket", Integer.toString(buckets))
                            .option("dynamic-bucket.target-row-num", "8")
                            .option("merge-engine", "aggregation")
                            .option("fields.v.aggregate-function", "sum")
                            .build(),
                    false);
        }
    }

    OneInputStreamOperatorTestHarness<RowData, Bundle> bundler(int assigners) throws Exception {
        return open(new BundleOperator(job, assigners), BundleType.IN_A_STREAM, 0, 1, null);
    }

    OneInputStreamOperatorTestHarness<Bundle, Bundle> assigner(@Nullable OperatorSubtaskState state)
            throws Exception {
        return open(new BucketAssignOperator(job, 1), BundleType.IN_A_STREAM, 0, 1, state);
    }

    /** One of two writers. */
    OneInputStreamOperatorTestHarness<Bundle, RowData> writer(
            int index, @Nullable OperatorSubtaskState state) throws Exception {
        return open(new WriteOperator(job), ForwardingSinkWriter.INPUT_TYPE, index, 2, state);
    }

    OneInputStreamOperatorTestHarness<CommittableMessage<FileChanges>, CommittableMessage<Commit>>
            aggregator(@Nullable OperatorSubtaskState state) throws Exception {
        return open(
                new CommitAggregator(job, List.of()),
                CommittableMessageTypeInfo.of(Commit.Serializer::new),
                0,
                1,
                state);
    }

    TableCommitter committer(long restored) {
        TableCommitter committer =
                new TableCommitter(
                        job.spec.table(),
                        id.toString(),
                        null,
                        restored,
                        null,
                        new String[] {warehouse.toString()});
        opened.add(committer);
        return committer;
    }

    private <I, O> OneInputStreamOperatorTestHarness<I, O> open(
            OneInputStreamOperator<I, O> operator,
            TypeInformation<O> output,
            int index,
            int parallelism,
            @Nullable OperatorSubtaskState state)
            throws Exception {
        MockEnvironment task =
                new MockEnvironmentBuilder()
                        .setJobID(id)
                        .setTaskManagerRuntimeInfo(new TestingTaskManagerRuntimeInfo(taskManager))
                        .setMaxParallelism(8)
                        .setParallelism(parallelism)
                        .setSubtaskIndex(index)
                        .build();
        OneInputStreamOperatorTestHarness<I, O> harness =
                new OneInputStreamOperatorTestHarness<>(operator, task);
        opened.addAll(List.of(harness, task));
        harness.setup(output.createSerializer(new SerializerConfigImpl()));
        if (state != null) {
            harness.initializeState(state);
        }
        harness.open();
        return harness;
    }

    /** Takes what an operator has emitted since the last call. */
    static <O> List<O> drain(OneInputStreamOperatorTestHarness<?, O> operator) {
        List<O> emitted = operator.extractOutputValues();
        operator.getOutput().clear();
        return emitted;
    }

    /** The one commit that an aggregator has emitted, after its summary. */
    static Commit commitOf(
            OneInputStreamOperatorTestHarness<?, CommittableMessage<Commit>> aggregator) {
        List<CommittableMessage<Commit>> emitted = drain(aggregator);
        assertThat(emitted).hasSize(2).first().isInstanceOf(CommittableSummary.class);
        return ((CommittableWithLineage<Commit>) emitted.get(1)).getCommittable();
    }

    static List<RowData> draw(Random random, int count) {
        return Stream.<RowData>generate(
                        () ->
                                GenericRowData.of(
                                        random.nextInt(2),
                                        random.nextInt(20),
                                        random.nextInt(1000)))
                .limit(count)
                .collect(toList());
    }

    @Override
    public void close() throws Exception {
        IOUtils.closeAll(opened);
    }
}
