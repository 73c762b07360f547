package io.lakeseam.e2e.stream;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.JobMetrics;
import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.FaultyFiles;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.Recording;
import io.lakeseam.e2e.support.Rows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.context.ReadContexts;
import io.lakeseam.flink.source.LakeseamSource;
import io.lakeseam.flink.source.LakeseamSourceBuilder;
import io.lakeseam.flink.source.StartupMode;
import java.time.Instant;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.CloseableIterator;
import org.apache.paimon.Snapshot;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A stream gives the baseline, and then follows the log. */
class FollowTest extends StackTest {
    private static TableShape keyed() {
        return TableShape.of("id INT NOT NULL, v INT").key("id").buckets(2);
    }

    private LakeseamSourceBuilder source(Model table) {
        return LakeseamSource.builder()
                .table(table.name())
                .options(stack.fluss())
                .option("scan.partition.discovery.interval", "100ms");
    }

    /**
     * Takes changes until they amount to the rows. Each retraction must be of a row that is there.
     */
    private static void assertReaches(Iterator<Row> stream, List<Row> changes, List<Row> expected) {
        Set<Row> wanted = new HashSet<>(expected);
        while (Rows.apply(changes).size() != expected.size()
                || !wanted.containsAll(Rows.apply(changes))) {
            changes.add(stream.next());
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"FULL", "WAL"})
    void withAValidChangelogForEitherImage(String image) throws Exception {
        Model table =
                fluss(keyed().option("table.changelog.image", image))
                        .put(0, 30, i -> Row.of(i % 20, i))
                        .tier()
                        .put(15, 25, i -> Row.of(i, -i))
                        .delete(3, null);
        List<Row> changes = new ArrayList<>();
        try (CloseableIterator<Row> stream =
                streaming().execute("SELECT * FROM " + table.flush()).collect()) {
            assertReaches(stream, changes, table.rows());
            assertReaches(
                    stream,
                    changes,
                    table.put(0, 5, i -> Row.of(i, 100)).delete(10, null).put(50, 50).rows());
        }
    }

    @Test
    void whenASeamSplitsAnUpdatePair() throws Exception {
        Model table = fluss(keyed().buckets(1)).put(1, 1).tier().put(1, 2).flush();
        // Offsets 1 and 2 are the pair. A lake that ends between them has seen only the retraction.
        String json =
                ReadContexts.capture(table.name(), stack.fluss())
                        .toJson()
                        .replace("\"start\" : 1", "\"start\" : 2");
        assertThat(json).contains("\"start\" : 2");
        new Recording(stack, source(table).context(ReadContext.fromJson(json)).unbounded().build())
                .start(1)
                .awaitRows(table.put(1, 3).rows());
    }

    @Test
    void fromTheSeamWhenAFilterPrunesEveryLakeFile() throws Exception {
        Model table =
                fluss(TableShape.of("id INT").buckets(2))
                        .put(0, 50, Row::of)
                        .tier()
                        .put(1000)
                        .flush();
        Sql stream = streaming();
        try (CloseableIterator<Row> rows =
                stream.execute("SELECT * FROM %s WHERE id >= 1000", table).collect()) {
            assertThat(rows.next()).isEqualTo(Row.of(1000));
            assertThat(List.of(stream.metric("lakeRows"), stream.metric("tailRows")))
                    .containsExactly(0L, 1L);
        }
    }

    @Test
    void fromEachStartupMode() throws Exception {
        Model table = fluss(TableShape.of("id INT").buckets(2)).put(0, 10, Row::of).tier();
        Instant between = Instant.now();
        await().until(() -> Instant.now().isAfter(between.plusMillis(5)));
        table.put(10, 20, Row::of).flush();
        String query = "SELECT * FROM " + table;
        assertSameRows(
                streaming().rows(query + hint("scan.bounded.mode", "latest-offset")), table.rows());
        assertSameRows(sql.rows(query + hint("scan.startup.mode", "earliest")), table.rows());
        assertSameRows(
                sql.rows(
                        query
                                + hint(
                                        "scan.startup.mode",
                                        "timestamp",
                                        "scan.startup.timestamp",
                                        "" + between.toEpochMilli())),
                table.rows().subList(10, 20));
        Recording latest =
                new Recording(
                                stack,
                                source(table).startupMode(StartupMode.LATEST).unbounded().build())
                        .start(2);
        latest.checkpoint();
        latest.awaitRows(table.put(20, 30, Row::of).rows().subList(20, 30));
    }

    @Test
    void throughNewLakeOnlyAndDroppedPartitions() throws Exception {
        Model table =
                fluss(TableShape.of("id INT, p STRING").partitionedBy("p").buckets(2))
                        .put(0, 30, i -> Row.of(i, "p" + i % 3))
                        .tier();
        table.live().dropPartition(Map.of("p", "p0"));
        Recording job = new Recording(stack, source(table).unbounded().build()).start(2);
        job.awaitRows(table.rows());
        table.live().dropPartition(Map.of("p", "p1"));
        job.awaitRows(table.put(0, 10, i -> Row.of(i, "new")).put(99, "p2").rows());
        assertThat(JobMetrics.sum(job.id(), "lakeRows"))
                .as("rows read, with no restart")
                .isEqualTo(30);
    }

    @Test
    void withAKeylessLogAfterItsWholeLake() throws Exception {
        Model table =
                fluss(TableShape.of("id INT").buckets(4))
                        .put(0, 3000, Row::of)
                        .tier()
                        .put(3000, 3100, Row::of);
        Recording job =
                new Recording(stack, source(table.flush()).unbounded().build())
                        .slowFrom(1)
                        .start(3);
        await().until(() -> JobMetrics.sum(job.id(), "tailRows") > 0);
        assertThat(JobMetrics.sum(job.id(), "lakeRows")).isEqualTo(3000);
        job.awaitRows(table.rows());
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                ", 'scan.watermark.alignment.group' = 'g', 'scan.watermark.alignment.max-drift' = '1h', 'scan.watermark.alignment.update-interval' = '100ms'"
            })
    void withWatermarksThatMakeNoHistoryLate(String alignment) throws Exception {
        LocalDateTime start = LocalDateTime.of(2026, 1, 1, 0, 0);
        Model table =
                fluss(
                        TableShape.of("id INT NOT NULL, ts TIMESTAMP(3)")
                                .key("id")
                                .buckets(3)
                                .option("table.merge-engine", "first_row"));
        table.put(0, 30_000, i -> Row.of(i, start.plusMinutes(i * 7919L % 600)))
                .tier()
                .put(-1, start.plusHours(12))
                .flush();
        Sql stream =
                streaming("pipeline.auto-watermark-interval", "1ms", "parallelism.default", "2");
        stream.execute(
                "CREATE TABLE events (id INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts) WITH ('connector' = 'lakeseam', 'table' = '%s', 'scan.watermark.idle-timeout' = '500ms', %s %s)",
                table.name(), Sql.with(stack.fluss()), alignment);
        try (CloseableIterator<Row> hours =
                stream.execute(
                                "SELECT COUNT(*) FROM TABLE(TUMBLE(TABLE events, DESCRIPTOR(ts), INTERVAL '1' HOUR)) GROUP BY window_start, window_end")
                        .collect()) {
            // Only one bucket goes on, so the others must become idle for the last windows to
            // close.
            assertThat(Stream.generate(hours::next).limit(9).map(row -> row.getField(0)))
                    .containsOnly(3000L);
            table.put(-2, start.plusHours(13)).flush();
            assertThat(hours.next()).isEqualTo(Row.of(3000L));
        }
    }

    @Test
    void intoPaimonUnderRandomFailures() throws Exception {
        RandomRows random = new RandomRows(7);
        Model table = fluss(keyed()).put(0, 2000, i -> Row.of(i, 0)).tier().flush();
        String copy = paimon(keyed().buckets(3).option("deletion-vectors.enabled", "true"));
        Sql stream =
                streaming(
                        "execution.checkpointing.interval",
                        "200ms",
                        "restart-strategy.type",
                        "fixed-delay",
                        "restart-strategy.fixed-delay.attempts",
                        "100",
                        "restart-strategy.fixed-delay.delay",
                        "0s");
        stream.execute(
                "CREATE TABLE target (id INT, v INT, PRIMARY KEY (id) NOT ENFORCED) WITH ('connector' = 'lakeseam', 'table' = 'shop.%s', %s)",
                copy, Sql.with(FaultyFiles.sinkOptions(stack.warehouse())));
        stream.execute("INSERT INTO target SELECT * FROM " + table);
        for (int round = 1; round <= 6; round++) {
            int version = round;
            table.put(
                            0,
                            500,
                            i ->
                                    Row.ofKind(
                                            random.oneIn(4) ? RowKind.DELETE : RowKind.INSERT,
                                            random.below(2500),
                                            version))
                    .flush();
            AtomicBoolean armed = new AtomicBoolean(true);
            FaultyFiles.Hook<Snapshot> once =
                    snapshot -> {
                        if (armed.getAndSet(false)) {
                            throw new FaultyFiles.Crash();
                        }
                    };
            if (random.oneIn(2)) {
                FaultyFiles.beforeCommit(once);
            } else {
                FaultyFiles.afterCommit(once);
            }
            await().until(
                            () ->
                                    table.put(random.below(2500), random.below(1000)).flush()
                                                    != null
                                            && !armed.get());
            if (round == 2) {
                stack.flink().replaceTaskManager();
            }
            if (round == 4) {
                stack.flink().replaceJobManager(stream.lastJob());
            }
        }
        await().untilAsserted(() -> assertSameRows(stored(copy), table.rows()));
    }
}
