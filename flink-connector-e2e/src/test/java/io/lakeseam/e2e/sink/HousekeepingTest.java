package io.lakeseam.e2e.sink;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.SlicedSource;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.Engine;
import io.lakeseam.flink.sink.LakeseamSink;
import java.time.Duration;
import java.util.List;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The sink goes on beside Paimon's expiry of partitions, snapshots and tags, and adds no snapshots
 * without end.
 */
class HousekeepingTest extends StackTest {
    private static final Kind KIND = Kind.BUCKETED_APPEND;

    /**
     * The rows of a {@link WriteJob} have keys that are no year, so only those that a test adds
     * expire.
     */
    private String expiring(String... more) throws Exception {
        return paimon(
                KIND.shape()
                        .buckets(1, "v")
                        .partitionedBy("k")
                        .options(
                                map(
                                        "partition.expiration-time",
                                        "1 d",
                                        "partition.expiration-check-interval",
                                        "0 s",
                                        "partition.timestamp-formatter",
                                        "yyyyMMdd",
                                        "partition.timestamp-pattern",
                                        "$k"))
                        .options(map(more)));
    }

    private static void addAnOldPartition(WriteJob job) throws Exception {
        PaimonRows.write(
                job.table().copy(map("write-only", "true")), List.of(Row.of(20000101, 0L)));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "snapshot.num-retained.min=10",
                "snapshot.num-retained.min=1,snapshot.num-retained.max=1",
                "snapshot.expire.execution-mode=async"
            })
    void aStreamOutlivesThePartitionsThatExpire(String options) throws Exception {
        WriteJob job =
                new WriteJob(stack, KIND, expiring(options.split("[=,]")), Engine.COLUMNAR)
                        .start(2)
                        .emit(4)
                        .commit();
        for (int round = 0; round < 2; round++) {
            addAnOldPartition(job);
            job.emit(4).commit();
        }
        assertThat(job.script.attempt).as("restarts").hasValue(0);
        addAnOldPartition(job);
        job.emit(4).commit().crash().emit(4).commit().finish();
    }

    @Test
    void anExpiryDoesNotHideTheEndOfARecovery() throws Exception {
        WriteJob job =
                new WriteJob(stack, KIND, expiring(), Engine.COLUMNAR).start(2).emit(4).commit();
        job.trigger().get();
        job.trigger().get();
        addAnOldPartition(job);
        job.crash();
        WriteJob.soon().untilAsserted(job::assertExact);
        // Writers take these rows only once they have found the marker, below the expiry's
        // snapshot.
        job.emit(4).commit().finish();
    }

    @Test
    void anIdleStreamExpiresPartitionsSnapshotsAndTags() throws Exception {
        WriteJob job =
                new WriteJob(
                                stack,
                                KIND,
                                expiring(
                                        "snapshot.num-retained.min",
                                        "2",
                                        "snapshot.num-retained.max",
                                        "2"),
                                Engine.COLUMNAR)
                        .start(1)
                        .emit(4)
                        .commit();
        job.trigger().get();
        for (int i = 0; i < 3; i++) {
            addAnOldPartition(job);
        }
        job.table().createTag("brief", Duration.ofMillis(1));

        WriteJob.soon()
                .atMost(Duration.ofSeconds(20))
                .untilAsserted(
                        () -> {
                            job.trigger().get();
                            job.assertExact();
                            assertThat(PaimonRows.snapshots(job.table())).hasSize(2);
                            assertThat(job.table().tagManager().allTagNames()).isEmpty();
                        });
        job.crash().emit(4).commit().finish();
    }

    @Test
    void aCrashLoopWritesOneMarker() throws Exception {
        WriteJob job =
                new WriteJob(stack, Kind.SUMMING, paimon(Kind.SUMMING.shape()), Engine.COLUMNAR)
                        .start(2)
                        .emit(100)
                        .commit();
        for (int i = 0; i < 4; i++) {
            job.crash();
        }
        assertThat(PaimonRows.snapshots(job.table())).filteredOn(Fault.marker()).hasSize(1);
        job.emit(100).commit().finish();
    }

    @Test
    void aCompactionOfAnExpiredPartitionCostsNoRestart() throws Exception {
        // Every key is a year that has passed.
        String name =
                expiring(
                        "partition.timestamp-formatter",
                        "y-MM-dd",
                        "partition.timestamp-pattern",
                        "1$k-01-01");
        WriteJob job = new WriteJob(stack, KIND, name, Engine.COLUMNAR).start(1).emit(40);
        job.trigger().get();
        job.emit(40).trigger().get();
        job.script.ending = Integer.MAX_VALUE;
        job.awaitEnd();
        assertThat(job.script.attempt).as("restarts").hasValue(0);
        assertThat(stored(name)).isEmpty();
    }

    @Test
    void lateRowsDoNotMarkTheFilesOfAnExpiredPartition() throws Exception {
        String name =
                paimon(
                        TableShape.of("k INT NOT NULL, v BIGINT NOT NULL")
                                .key("k", "v")
                                .partitionedBy("k")
                                .buckets(1, "v")
                                .options(
                                        map(
                                                "deletion-vectors.enabled",
                                                "true",
                                                "compaction.size-ratio",
                                                "-100",
                                                "compaction.max-size-amplification-percent",
                                                "100000",
                                                "partition.expiration-time",
                                                "1 d",
                                                "partition.expiration-check-interval",
                                                "0 s",
                                                "partition.timestamp-formatter",
                                                "yyyyMMdd",
                                                "partition.timestamp-pattern",
                                                "$k")));
        List<RowData> twice =
                List.of(
                        GenericRowData.of(20000101, 1L),
                        GenericRowData.of(20000101, 1L),
                        GenericRowData.of(29990101, 1L));
        StreamExecutionEnvironment env =
                stack.flink()
                        .environment(
                                map(
                                        "execution.checkpointing.interval",
                                        "20 ms",
                                        "restart-strategy.type",
                                        "fixed-delay",
                                        "restart-strategy.fixed-delay.attempts",
                                        "1",
                                        "restart-strategy.fixed-delay.delay",
                                        "0 s"))
                        .setParallelism(1);
        try (SlicedSource source = new SlicedSource(twice, 3, -1)) {
            env.addSource(
                            source.function(),
                            InternalTypeInfo.ofFields(new IntType(), new BigIntType()))
                    .sinkTo(
                            LakeseamSink.builder()
                                    .table("shop." + name)
                                    .warehouse(stack.warehouse().path())
                                    .build());
            env.execute();
        }
        assertSameRows(stored(name), List.of(Row.of(29990101, 1L)));
    }

    @ParameterizedTest
    @EnumSource(
            value = Engine.class,
            names = {"COLUMNAR", "SDK"})
    void anIdleWriterForgetsThePartitionThatExpired(Engine engine) throws Exception {
        String name =
                paimon(
                        KIND.shape()
                                .buckets(1, "v")
                                .partitionedBy("k")
                                .options(
                                        map(
                                                "partition.expiration-strategy",
                                                "update-time",
                                                "partition.expiration-time",
                                                "2 s",
                                                "partition.expiration-check-interval",
                                                "0 s")));
        WriteJob job = new WriteJob(stack, KIND, name, engine).start(1).emit(40);
        job.trigger().get();
        WriteJob.soon()
                .until(
                        () ->
                                job.trigger().get() != null
                                        && PaimonRows.snapshots(job.table()).size() > 1
                                        && stored(name).isEmpty());
        job.trigger().get();
        job.trigger().get();

        // A writer that kept its expired file would compact it with the new one, and conflict.
        job.emit(40).script.ending = Integer.MAX_VALUE;
        job.awaitEnd();
        assertThat(job.script.attempt).as("restarts").hasValue(0);
    }
}
