package io.lakeseam.e2e.stream;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.JobMetrics;
import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.SqlJob;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.e2e.support.Warnings;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** No watermark leaves a source in its history, and only a bucket with nothing to read is idle. */
class EventTimeTest extends StackTest {
    private static final LocalDateTime START = LocalDateTime.of(2026, 1, 1, 0, 0);
    private static final String COLUMNS = "id INT, ts TIMESTAMP(3)";
    private static final String TIMED = COLUMNS + ", WATERMARK FOR ts AS ts - INTERVAL '1' SECOND";

    private final Sql stream =
            streaming(
                    "pipeline.auto-watermark-interval",
                    "1ms",
                    "table.local-time-zone",
                    "America/Los_Angeles");

    private static String counts(String table) {
        return "SELECT COUNT(*) FROM TABLE(TUMBLE(TABLE "
                + table
                + ", DESCRIPTOR(ts), INTERVAL '10' SECOND)) GROUP BY window_start, window_end";
    }

    private static List<Row> windows(int count, long rows) {
        return Collections.nCopies(count, Row.of(rows));
    }

    /** A hundred rows in each of a hundred seconds, in no order, and a much later one. */
    private Model history() throws Exception {
        return fluss(TableShape.of(COLUMNS).buckets(1))
                .put(0, 10_000, i -> Row.of(i, START.plusSeconds(i * 37L % 100)))
                .tier()
                .put(-1, START.plusHours(1))
                .flush();
    }

    @Test
    void aWindowAfterAnIntervalJoinOfTwoHistories() throws Exception {
        declare(stream, "l", history(), TIMED);
        declare(stream, "r", history(), TIMED);
        stream.execute(
                "CREATE VIEW pairs AS SELECT l.ts FROM l JOIN r ON l.id = r.id AND l.ts BETWEEN r.ts - INTERVAL '5' SECOND AND r.ts + INTERVAL '5' SECOND");

        new SqlJob(stack, stream, counts("pairs")).awaitRows(windows(10, 1000));
    }

    @Test
    void aWindowInAZoneWestOfGreenwich() throws Exception {
        Instant start = START.toInstant(ZoneOffset.UTC);
        Model table =
                fluss(TableShape.of("ts TIMESTAMP_LTZ(3)").buckets(1))
                        .put(0, 10_000, i -> Row.of(start.plusSeconds(i * 37L % 100)))
                        .tier()
                        .put(start.plusSeconds(3600))
                        .flush();
        declare(stream, "events", table, "ts TIMESTAMP_LTZ(3), WATERMARK FOR ts AS ts");

        new SqlJob(stack, stream, counts("events")).awaitRows(windows(10, 1000));
    }

    @Test
    void historyHasNoCurrentWatermark() throws Exception {
        declare(stream, "events", history(), TIMED, "scan.watermark.idle-timeout", "1 ms");

        try (Warnings warnings = new Warnings()) {
            new SqlJob(stack, stream, "SELECT CAST(CURRENT_WATERMARK(ts) AS STRING) FROM events")
                    .awaitRows(Collections.nCopies(10_001, new Row(1)));
            assertThat(warnings.lines())
                    .as("Flink's private fields are where they were")
                    .noneMatch(line -> line.contains("lakeseam.flink.compat"));
        }
    }

    @Test
    void aReaderWithNoSplitHoldsNoWindowOpen() throws Exception {
        Model table =
                fluss(TableShape.of(COLUMNS).buckets(1).option("table.datalake.enabled", "false"))
                        .put(0, 45, i -> Row.of(i, START.plusSeconds(i)))
                        .flush();
        declare(stream, "events", table, TIMED, "scan.startup.mode", "earliest");

        new SqlJob(stack, stream, counts("events")).awaitRows(windows(4, 10));
    }

    @Test
    void aBucketThatWaitsItsTurnIsNotIdle() throws Exception {
        Model table =
                fluss(
                        TableShape.of(COLUMNS)
                                .buckets(3, "id")
                                .option("table.datalake.enabled", "false"));
        for (int second = 0; second < 100; second++) {
            LocalDateTime time = START.plusSeconds(second);
            table.put(0, 3000, i -> Row.of(i, time)).flush();
        }
        table.put(0, 30, i -> Row.of(i, START.plusHours(1))).flush();
        declare(
                stream,
                "events",
                table,
                TIMED,
                "scan.startup.mode",
                "earliest",
                "scan.parallelism",
                "1",
                "scan.watermark.idle-timeout",
                "1 ms");

        new SqlJob(stack, stream, counts("events")).awaitRows(windows(10, 30_000));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theHistoryOfAReaderThatGoesIdleIsNotLate(boolean idleTimeout) throws Exception {
        Model table = fluss(TableShape.of(COLUMNS).buckets(idleTimeout ? 2 : 1));
        // Each commit's file can go to another reader. Without a timeout, all lie in one open
        // window.
        for (int file = 0; file < 3; file++) {
            table.put(0, 1000, i -> Row.of(i, START.plusSeconds(i % (idleTimeout ? 20 : 10))))
                    .tier();
        }
        declare(
                stream,
                "events",
                table,
                TIMED,
                idleTimeout
                        ? new String[] {
                            "source.split.target-size", "1b", "scan.watermark.idle-timeout", "50 ms"
                        }
                        : new String[] {"source.split.target-size", "1b"});
        SqlJob job = new SqlJob(stack, stream, counts("events"));
        await().until(() -> JobMetrics.sum(job.id(), "lakeRows") == 3000);

        job.awaitThat(
                () -> {
                    table.put(-1, START.plusHours(1)).flush();
                    assertSameRows(job.rows(), idleTimeout ? windows(2, 1500) : windows(1, 3000));
                });
    }

    /** The first bucket's rows lie in a window that only the second bucket's watermark closes. */
    @ParameterizedTest
    @ValueSource(strings = {"chained", "unchained", "union"})
    void theNewestRowsOfAnIdleReaderAreNotLate(String plan) throws Exception {
        Model table =
                fluss(
                                TableShape.of(COLUMNS)
                                        .buckets(2, "id")
                                        .option("table.datalake.enabled", "false"))
                        .put(0, 100, i -> Row.of(i, START.plusSeconds(5)))
                        .flush();
        Sql session =
                streaming(
                        "pipeline.auto-watermark-interval",
                        "1ms",
                        "parallelism.default",
                        "2",
                        "pipeline.operator-chaining.enabled",
                        "" + !plan.equals("unchained"));
        declare(session, "events", table, TIMED, "scan.watermark.idle-timeout", "50 ms");
        session.execute(
                "CREATE VIEW all_events AS SELECT ts FROM events"
                        + (plan.equals("union")
                                ? " WHERE id < 50 UNION ALL SELECT ts FROM events WHERE id >= 50"
                                : ""));
        SqlJob job = new SqlJob(stack, session, counts("all_events"));
        await().until(() -> JobMetrics.sum(job.id(), "tailRows") >= 100);
        job.awaitThat(
                () -> {
                    table.put(7, START.plusHours(1)).put(77, START.plusHours(1)).flush();
                    assertSameRows(job.rows(), windows(1, 100));
                });
    }

    /** The dropped partition's rows lie in a window that only the other's watermark closes. */
    @ParameterizedTest
    @CsvSource({"union, false", "unchained, true", "union, true"})
    void theRowsOfAReaderThatLosesItsLastBucketAreNotLate(String plan, boolean checkpoints)
            throws Exception {
        Model table =
                fluss(
                                TableShape.of(COLUMNS + ", p STRING")
                                        .partitionedBy("p")
                                        .buckets(1)
                                        .option("table.datalake.enabled", "false"))
                        .put(0, 100, i -> Row.of(i, START.plusSeconds(5), i % 2 == 0 ? "x" : "y"))
                        .flush();
        Map<String, String> settings =
                map(
                        "pipeline.auto-watermark-interval",
                        "1ms",
                        "pipeline.operator-chaining.enabled",
                        "" + plan.equals("union"));
        if (checkpoints) {
            settings.put("execution.checkpointing.interval", "1000d");
        }
        Sql session = stack.sql(settings);
        declare(session, "events", table, "p STRING, " + TIMED);
        session.execute(
                "CREATE VIEW all_events AS SELECT ts FROM events"
                        + (plan.equals("union")
                                ? " WHERE id < 50 UNION ALL SELECT ts FROM events WHERE id >= 50"
                                : ""));
        SqlJob job = new SqlJob(stack, session, counts("all_events"));
        await().until(
                        () ->
                                JobMetrics.sum(job.id(), "tailRows")
                                        == (plan.equals("union") ? 200 : 100));

        table.live().dropPartition(Map.of("p", "y"));
        table.put(7, START.plusHours(1), "x").put(77, START.plusHours(1), "x").flush();
        if (checkpoints) {
            // The job keeps both phases, so its savepoints still fit, and waits for a checkpoint.
            assertThat(session.explain(counts("all_events"))).contains("LocalWindowAggregate");
            await().during(Duration.ofSeconds(2)).until(() -> job.rows().isEmpty());
            job.checkpoint();
        }
        job.awaitRows(windows(1, 100));
    }

    @Test
    void aWindowThatWouldOverflowAtTheEndIsRefused() throws Exception {
        Model table =
                fluss(TableShape.of("id INT, ts TIMESTAMP_LTZ(3)").buckets(1))
                        .put(1, START.toInstant(ZoneOffset.UTC))
                        .flush();
        declare(
                stream,
                "events",
                table,
                "id INT, ts TIMESTAMP_LTZ(3), WATERMARK FOR ts AS ts",
                "scan.bounded.mode",
                "latest-offset");
        String pairs =
                "CREATE VIEW %s AS SELECT l.ts FROM events l JOIN events r ON l.id = r.id AND l.ts BETWEEN r.ts - INTERVAL '5' %s AND r.ts";
        stream.execute(pairs, "near", "SECOND");
        stream.execute(pairs, "far", "DAY");
        assertRefused(
                () -> stream.rows(counts("near")), "events", "America/Los_Angeles", "fixed offset");
        assertSameRows(stream.rows(counts("far")), windows(1, 1));
        stream.tables().getConfig().set("table.local-time-zone", "GMT-08:00");
        assertSameRows(stream.rows(counts("near")), windows(1, 1));
    }
}
