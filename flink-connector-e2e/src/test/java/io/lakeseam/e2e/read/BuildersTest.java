package io.lakeseam.e2e.read;

import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.Recording;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.context.ReadContexts;
import io.lakeseam.flink.join.BucketJoinSource;
import io.lakeseam.flink.sink.LakeseamSink;
import io.lakeseam.flink.sink.LakeseamSinkBuilder;
import io.lakeseam.flink.source.LakeseamSource;
import io.lakeseam.flink.source.LakeseamSourceBuilder;
import java.time.Instant;
import java.time.LocalDateTime;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;

/** What the DataStream builders can ask for beyond the options of SQL. */
class BuildersTest extends StackTest {
    private LakeseamSourceBuilder source(Model table) {
        return LakeseamSource.builder().table(table.name()).options(stack.fluss());
    }

    @Test
    void chosenColumnsOfChosenPartitions() throws Exception {
        Model table =
                fluss(
                        TableShape.of(
                                        "id INT, n INT, s STRING, ok BOOLEAN, ts TIMESTAMP(3), f DOUBLE")
                                .partitionedBy("n", "s", "ok", "ts", "f"));
        LocalDateTime noon = LocalDateTime.of(2026, 1, 1, 12, 0);
        IntFunction<Row> row =
                i -> Row.of(i, i % 4, "s" + i % 2, i % 4 == 0, noon.plusDays(i % 4), 0.5);
        table.put(0, 4, row).tier().put(4, 8, row).flush();

        assertSameRows(
                Recording.bounded(
                        stack,
                        source(table)
                                .columns("s", "id")
                                .partition(Map.of("n", "1", "s", "s1"))
                                .partition(Map.of("ok", "true"))
                                .partition(Map.of("ts", "2026-01-03-12-00-00_", "s", "s1"))
                                .build()),
                List.of(Row.of("s0", 0), Row.of("s1", 1), Row.of("s0", 4), Row.of("s1", 5)));
        assertRefused(
                () -> source(table).partition(Map.of("id", "1")).build(),
                table.name(),
                "no partition column 'id'");
        assertRefused(
                () -> source(table).partition(Map.of("n", "one")).build(),
                table.name(),
                "n = 'one'");
        assertRefused(
                () -> source(table).partition(Map.of("f", "0_5")).build(),
                table.name(),
                "compared exactly");
    }

    @Test
    void theLogAfterAContextOrATime() throws Exception {
        Model table = fluss(TableShape.of("id INT").buckets(2)).put(0, 5, Row::of).tier();
        ReadContext context = ReadContexts.capture(table.name(), stack.fluss());
        Instant between = Instant.now().plusMillis(1);
        await().until(() -> Instant.now().isAfter(between));
        List<Row> later = table.put(5, 10, Row::of).rows().subList(5, 10);

        assertSameRows(
                Recording.bounded(stack, source(table).afterContext(context).build()), later);
        assertSameRows(
                Recording.bounded(stack, source(table).startupTimestamp(between).build()), later);
    }

    @Test
    void anOverwriteOfOnePartition() throws Exception {
        TableShape shape = TableShape.of("id INT, p INT").partitionedBy("p");
        String name = paimon(shape);
        PaimonRows.write(stack.warehouse().table(name), List.of(Row.of(1, 1), Row.of(2, 2)));
        LakeseamSinkBuilder sink =
                LakeseamSink.builder().table("shop." + name).warehouse(stack.warehouse().path());
        StreamExecutionEnvironment env =
                stack.flink().environment(map("execution.runtime-mode", "BATCH"));
        env.fromData(
                        List.<RowData>of(GenericRowData.of(3, 2)),
                        InternalTypeInfo.of(shape.rowType()))
                .sinkTo(sink.overwrite(Map.of("p", "2")).build());
        env.execute();

        assertSameRows(stored(name), List.of(Row.of(1, 1), Row.of(3, 2)));
        assertRefused(
                () -> sink.overwrite(Map.of("id", "2")).build(), name, "partition columns are [p]");
    }

    @Test
    void aColumnThatIsNamedTwice() throws Exception {
        Model table = fluss(TableShape.of("id INT").buckets(2, "id"));

        assertRefused(
                () -> source(table).columns("id", "id").build(), table.name(), "Name each once");
        assertRefused(
                () ->
                        BucketJoinSource.builder()
                                .left(table.name())
                                .right(table.name())
                                .options(stack.fluss())
                                .columns("id", "id")
                                .build(),
                table.name(),
                "Name each once");
    }
}
