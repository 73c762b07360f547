package io.lakeseam.e2e.ship;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.JobMetrics;
import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.StackTest;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;

/** The names that dashboards and savepoints depend on. */
class MetricsTest extends StackTest {
    @Test
    void aStreamReportsEveryDocumentedMetricUnderReadableOperators() throws Exception {
        TableShape shape = TableShape.of("id INT NOT NULL, v INT").key("id").buckets(2);
        Model table =
                fluss(shape)
                        .put(0, 100, i -> Row.of(i, 0))
                        .tier()
                        .put(100, 110, i -> Row.of(i, 0))
                        .flush();
        String copy = paimon(shape);
        Sql stream = streaming("execution.checkpointing.interval", "100ms");
        stream.execute(
                "INSERT INTO lake.shop."
                        + copy
                        + hint("sink.uid", "copy")
                        + " SELECT * FROM "
                        + table
                        + hint("scan.uid", "orders"));
        await().untilAsserted(() -> assertSameRows(stored(copy), table.rows()));

        Map<String, Long> exact =
                Map.of(
                        "lakeRows",
                        100L,
                        "tailRows",
                        10L,
                        "columnarRowsRead",
                        100L,
                        "sdkRowsRead",
                        0L,
                        "columnarRowsWritten",
                        110L,
                        "numRecordsSend",
                        110L,
                        "fallbacks",
                        0L,
                        "pendingRecords",
                        0L,
                        "unassignedSplits",
                        0L,
                        "commitsFiltered",
                        0L);
        exact.forEach((name, value) -> assertThat(stream.metric(name)).as(name).isEqualTo(value));
        assertThat(
                        List.of(
                                "numRecordsIn",
                                "numBytesIn",
                                "numBytesSend",
                                "commits",
                                "bytesPerRequest",
                                "fetchRequestsPerSecond"))
                .allMatch(name -> stream.metric(name) > 0);
        assertThat(
                        Stream.concat(
                                exact.keySet().stream(),
                                Stream.of(
                                        "currentFetchEventTimeLag",
                                        "bytesSpilled",
                                        "bytesPerRequest",
                                        "fetchLatencyMs",
                                        "fetchRequestsPerSecond",
                                        "currentOffset",
                                        "lastCommitMillis")))
                .allSatisfy(
                        name ->
                                assertThat(JobMetrics.exists(stream.lastJob(), name))
                                        .as(name)
                                        .isTrue())
                .allSatisfy(
                        name ->
                                assertThat(Path.of("..", "docs", "operations.md"))
                                        .content()
                                        .contains("`" + name + "`"));
        assertThat(
                        stack
                                .flink()
                                .cluster()
                                .getExecutionGraph(stream.lastJob())
                                .get()
                                .getAllVertices()
                                .values()
                                .stream()
                                .map(vertex -> vertex.getName())
                                .collect(joining()))
                .contains(
                        copy + ": Bundle",
                        copy + ": Write",
                        copy + ": Aggregate",
                        copy + ": Committer");
    }
}
