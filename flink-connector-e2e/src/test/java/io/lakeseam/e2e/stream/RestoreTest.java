package io.lakeseam.e2e.stream;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.Recording;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.Engine;
import io.lakeseam.flink.source.LakeseamSource;
import io.lakeseam.flink.source.LakeseamSourceBuilder;
import io.lakeseam.flink.source.StartupMode;
import java.util.List;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A read resumes from wherever a checkpoint finds it, with no row lost or repeated. */
class RestoreTest extends StackTest {
    private static final int ROWS = 16_000;

    private Model load(boolean keyed) throws Exception {
        TableShape shape =
                TableShape.of("id INT NOT NULL, v INT")
                        .buckets(2, "id")
                        .option("paimon.read.batch-size", "256");
        return fluss(keyed ? shape.key("id") : shape)
                .put(0, ROWS, i -> Row.of(i, 0))
                .tier()
                .put(0, 500, i -> Row.of(7 * i, 1))
                .tier()
                .put(0, 3000, i -> Row.of(5 * i, 2))
                .flush();
    }

    private LakeseamSourceBuilder source(Model table) {
        return LakeseamSource.builder().table(table.name()).options(stack.fluss());
    }

    @ParameterizedTest
    @CsvSource({
        "true, COLUMNAR, true",
        "true, SDK, false",
        "false, COLUMNAR, false",
        "false, SDK, true"
    })
    void afterAReaderFailsInTheMiddleOfASplit(boolean keyed, Engine engine, boolean bounded)
            throws Exception {
        Model table = load(keyed);
        LakeseamSourceBuilder builder = source(table).engine(engine);
        Recording job =
                new Recording(stack, (bounded ? builder : builder.unbounded()).build())
                        .slowFrom(1000)
                        .start(1);
        assertThat(job.checkpoint()).isBetween(1000, ROWS - 1);
        List<Row> atTheCut = table.rows();
        table.put(0, 100, i -> Row.of(i, 3)).flush();
        job.crash();
        if (bounded) {
            assertSameRows(job.awaitEnd(), atTheCut);
        } else {
            job.awaitRows(table.rows());
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {1000, ROWS + 1000})
    void inTheKvSnapshotOrTheLogOfAReplay(int stopAt) throws Exception {
        Model table =
                fluss(TableShape.of("id INT NOT NULL, v INT").key("id").buckets(1))
                        .put(0, ROWS, i -> Row.of(i, 0))
                        .flush();
        table.live().snapshotKv();

        for (int from = 0; from < ROWS; from += 200) {
            table.put(from, from + 200, i -> Row.of(i % 100, i + 1)).flush();
        }
        LakeseamSourceBuilder replaying =
                source(table)
                        .unbounded()
                        .option("scan.kv.snapshot.replay", "true")
                        .option("client.scanner.log.max-poll-records", "101");
        Recording job = new Recording(stack, replaying.build()).slowFrom(stopAt).start(1);
        assertThat(job.checkpoint()).isBetween(stopAt, stopAt + ROWS - 1001);

        job.crash();

        job.awaitRows(table.delete(7, null).rows());
        assertThat(job.rows()).hasSize(3 * ROWS + 1);
    }

    @ParameterizedTest
    @CsvSource({"TaskManager, true", "TaskManager, false", "JobManager, true", "JobManager, false"})
    void afterLosingAProcess(String process, boolean bounded) throws Exception {
        Model table = load(true);
        Recording job =
                new Recording(stack, (bounded ? source(table) : source(table).unbounded()).build())
                        .crawlFrom(1000)
                        .start(2);
        job.checkpoint();
        List<Row> atTheCut = table.rows();
        table.put(0, 100, i -> Row.of(i, 3)).flush();
        job.disturb(
                () -> {
                    if (process.equals("TaskManager")) {
                        stack.flink().replaceTaskManager();
                    } else {
                        stack.flink().replaceJobManager(job.id());
                    }
                });
        if (bounded) {
            assertSameRows(job.awaitEnd(), atTheCut);
        } else {
            job.awaitRows(table.rows());
        }
    }

    @ParameterizedTest
    @CsvSource({"1, 3, 1", "2, 1, 9000", "1, 2, 14000"})
    void atAnotherParallelism(int before, int after, int stopAt) throws Exception {
        Model table = load(true);
        String savepoint =
                new Recording(stack, source(table).unbounded().build())
                        .slowFrom(stopAt)
                        .start(before)
                        .stop();
        table.put(0, 100, i -> Row.of(i, 3)).delete(200, null).flush();
        // Another engine and budget must not move a position.
        new Recording(
                        stack,
                        source(table)
                                .unbounded()
                                .engine(Engine.SDK)
                                .option("scan.memory", "16kb")
                                .build())
                .from(savepoint)
                .start(after)
                .awaitRows(table.rows());
    }

    @Test
    void atTheSeamAfterTheSnapshotHasExpired() throws Exception {
        Model table = load(true);
        Recording first = new Recording(stack, source(table).unbounded().build()).start(2);
        first.awaitRows(table.rows());
        first.awaitRows(table.put(0, 20, i -> Row.of(i, 3)).rows());
        String savepoint = first.stop();
        table.put(0, 20, i -> Row.of(i, 4)).tier();
        expireOlderSnapshots(table);
        assertThat(PaimonRows.snapshots(stack.warehouse().table(table.live().name()))).hasSize(1);
        new Recording(stack, source(table).unbounded().build())
                .from(savepoint)
                .start(3)
                .awaitRows(table.rows());
    }

    @Test
    void beforeAnyRecordAndWithEmptyBuckets() throws Exception {
        Model table = fluss(TableShape.of("id INT NOT NULL, v INT").key("id").buckets(4));
        String savepoint =
                new Recording(
                                stack,
                                source(table).startupMode(StartupMode.LATEST).unbounded().build())
                        .start(2)
                        .stop();
        table.put(1, 1).tier().put(1, 2).flush();
        new Recording(stack, source(table).startupMode(StartupMode.LATEST).unbounded().build())
                .from(savepoint)
                .start(3)
                .awaitRows(table.rows());
    }

    @Test
    void notInTheHistoryOfASnapshotThatHasExpired() throws Exception {
        Model table = load(true);
        String savepoint =
                new Recording(stack, source(table).unbounded().build()).slowFrom(1).start(1).stop();
        table.put(0, 20, i -> Row.of(i, 4)).tier();
        expireOlderSnapshots(table);

        assertRefused(
                () ->
                        new Recording(stack, source(table).unbounded().build())
                                .from(savepoint)
                                .start(1)
                                .awaitRows(table.rows()),
                table.name(),
                "has expired",
                "snapshot.time-retained");
    }

    /** Compacts the lake, and keeps only the snapshot that this makes. */
    private void expireOlderSnapshots(Model table) throws Exception {
        PaimonRows.compact(
                stack.warehouse()
                        .table(table.live().name())
                        .copy(
                                map(
                                        "snapshot.num-retained.min",
                                        "1",
                                        "snapshot.num-retained.max",
                                        "1")),
                true);
    }
}
