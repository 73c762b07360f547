package io.lakeseam.e2e.ship;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.Stack;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.sink.LakeseamSink;
import io.lakeseam.flink.source.LakeseamSource;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.util.FileUtils;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A savepoint of each released format restores. Each was taken of the job below, after it had
 * committed rows 0 to 99 and while rows 100 to 199 were pending.
 */
@Timeout(value = 3, unit = TimeUnit.MINUTES)
class ReleasedSavepointTest {
    static final TableShape SHAPE = TableShape.of("id INT, v STRING").buckets(2, "id");

    static JobClient start(Stack stack, Map<String, String> settings) throws Exception {
        StreamExecutionEnvironment env = stack.flink().environment(settings);
        env.fromSource(
                        LakeseamSource.builder()
                                .table("shop.events")
                                .options(stack.fluss())
                                .unbounded()
                                .build(),
                        WatermarkStrategy.noWatermarks(),
                        "events")
                .uid("source")
                .sinkTo(
                        LakeseamSink.builder()
                                .table("shop.archive")
                                .warehouse(stack.warehouse().path())
                                .build())
                .uid("sink");
        return env.executeAsync();
    }

    @ParameterizedTest
    @ValueSource(strings = "v1")
    void restores(String version) throws Exception {
        Path released = Path.of(getClass().getResource("/savepoints/" + version).toURI());
        // The state holds the Fluss table's id, which is that of a cluster's first table.
        try (Stack stack = Stack.start()) {
            Model events =
                    new Model(stack.create("events", SHAPE), SHAPE)
                            .put(0, 300, i -> Row.of(i, "v" + i))
                            .flush();
            FileUtils.copy(
                    new org.apache.flink.core.fs.Path(released.resolve("archive").toUri()),
                    new org.apache.flink.core.fs.Path(stack.warehouse().path(), "shop.db/archive"),
                    false);
            assertThat(PaimonRows.read(stack.warehouse().table("archive"))).hasSize(100);
            start(
                    stack,
                    StackTest.map(
                            "execution.checkpointing.interval",
                            "200ms",
                            "parallelism.default",
                            "3",
                            "execution.savepoint.path",
                            released.resolve("savepoint").toUri().toString()));
            await().untilAsserted(
                            () ->
                                    StackTest.assertSameRows(
                                            PaimonRows.read(stack.warehouse().table("archive")),
                                            events.rows()));
        }
    }
}
