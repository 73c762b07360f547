package io.lakeseam.e2e.sink;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.JobMetrics;
import io.lakeseam.e2e.support.FaultyFiles;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.Engine;
import io.lakeseam.flink.sink.LakeseamSink;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.StreamSupport;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The last rows of a bounded input are committed once, and visible, however the job ends. */
class EndOfInputTest extends StackTest {
    @ParameterizedTest
    @MethodSource("io.lakeseam.e2e.sink.Kind#onBothEngines")
    void whenWritersEndInDifferentCheckpoints(Kind kind, Engine engine) throws Exception {
        WriteJob job =
                new WriteJob(stack, kind, paimon(kind.shape()), engine).start(2).emit(200).commit();
        // The first subtask has the even lanes, and ends. The second has rows left for after the
        // failover.
        job.script.lag = 100;
        job.emit(200);
        job.script.ending = 1;
        WriteJob.soon()
                .until(
                        () ->
                                job.trigger().handle((path, error) -> true).get()
                                        && StreamSupport.stream(
                                                        stack.flink()
                                                                .cluster()
                                                                .getExecutionGraph(job.id())
                                                                .get()
                                                                .getAllExecutionVertices()
                                                                .spliterator(),
                                                        false)
                                                .anyMatch(
                                                        task ->
                                                                task.getExecutionState()
                                                                        .isTerminal()));
        job.settle().trigger().get();
        job.script.ending = 0;
        job.crash();
        job.script.lag = 0;
        job.settle();
        FaultyFiles.beforeCommit(Fault.crashAt(List.of(Fault.any())));
        job.finish();
    }

    @ParameterizedTest
    @MethodSource("io.lakeseam.e2e.sink.Kind#onBothEngines")
    void whenAJobWithoutCheckpointsRestartsAtItsCommitter(Kind kind, Engine engine)
            throws Exception {
        for (String mode : List.of("BATCH", "STREAMING")) {
            String name = paimon(kind.shape());
            FaultyFiles.beforeCommit(Fault.crashAt(List.of(Fault.any())));
            FaultyFiles.afterCommit(Fault.crashAt(List.of(Fault.any())));
            StreamExecutionEnvironment env =
                    stack.flink()
                            .environment(
                                    map(
                                            "execution.runtime-mode",
                                            mode,
                                            "restart-strategy.type",
                                            "fixed-delay",
                                            "restart-strategy.fixed-delay.attempts",
                                            "2",
                                            "restart-strategy.fixed-delay.delay",
                                            "0s",
                                            "execution.batch.adaptive.auto-parallelism.max-parallelism",
                                            "3",
                                            "execution.batch.adaptive.auto-parallelism.avg-data-volume-per-task",
                                            "1kb"));
            env.fromData(
                            IntStream.range(0, 500)
                                    .<RowData>mapToObj(
                                            i -> GenericRowData.of(Kind.key(i), (long) i))
                                    .collect(toList()),
                            InternalTypeInfo.of(kind.shape().rowType()))
                    .sinkTo(
                            LakeseamSink.builder()
                                    .table("shop." + name)
                                    .options(FaultyFiles.sinkOptions(stack.warehouse()))
                                    .engine(engine)
                                    .build());
            assertThat(JobMetrics.sum(env.execute().getJobID(), "commitsFiltered")).isOne();
            assertSameRows(stored(name), kind.after(500));
        }
    }
}
