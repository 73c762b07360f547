package io.lakeseam.e2e.move;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.JobMetrics;
import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.e2e.support.Warnings;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.executiongraph.AccessExecutionJobVertex;
import org.apache.flink.runtime.executiongraph.IOMetrics;
import org.apache.flink.types.Row;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A job that changes the word keeps the metrics that its dashboards and alerts read. */
class OfficialMetricsTest extends StackTest {
    @ParameterizedTest
    @CsvSource({"2, true, columnar", "2, true, sdk", "-1, false, columnar"})
    void aStreamHasAllThatTheOfficialOneHas(int buckets, boolean keyed, String engine)
            throws Exception {
        TableShape plain =
                TableShape.of("id INT NOT NULL, v INT").option("table.datalake.enabled", "false");
        Model source = fluss(plain.buckets(2, "id")).put(0, 100, i -> Row.of(i, 0)).flush();
        TableShape shape = TableShape.of("id INT NOT NULL, v INT").buckets(buckets);
        String target =
                paimon(
                        keyed
                                ? shape.key("id").option("full-compaction.delta-commits", "1")
                                : shape);
        Map<String, JobID> jobs = new HashMap<>();
        for (String chosen : List.of("official", engine)) {
            Sql stream = streaming("execution.checkpointing.interval", "100ms");
            long before = PaimonRows.snapshots(stack.warehouse().table(target)).size();
            stream.execute(
                    "INSERT INTO lake.shop."
                            + target
                            + hint("sink.engine", chosen)
                            + " SELECT * FROM "
                            + source
                            + hint("scan.engine", chosen));
            await().until(
                            () ->
                                    PaimonRows.snapshots(stack.warehouse().table(target)).size()
                                            > before);
            jobs.put(chosen, stream.lastJob());
            if (chosen.equals("official")) {
                stack.flink().cluster().cancelJob(stream.lastJob()).get();
                stack.flink().cluster().requestJobResult(stream.lastJob()).get();
            }
        }

        JobID ours = jobs.get(engine);
        for (String group : List.of("paimon", "reader", "sink")) {
            assertThat(JobMetrics.namesUnder(ours, group))
                    .as(group)
                    .isNotEmpty()
                    .containsAll(JobMetrics.namesUnder(jobs.get("official"), group));
        }
        await().untilAsserted(
                        () -> {
                            // The last offsets of the two buckets.
                            assertThat(JobMetrics.sum(ours, "currentOffset")).isEqualTo(98);
                            assertThat(JobMetrics.sum(ours, "commitDuration")).isPositive();
                            assertThat(JobMetrics.sum(ours, "compactionCompletedCount") > 0)
                                    .isEqualTo(keyed);
                        });
    }

    @ParameterizedTest
    @ValueSource(ints = {2, -1})
    void theWebUiCountsRowsAndTheLogNamesWhatWasReadAndCommitted(int buckets) throws Exception {
        TableShape shape = TableShape.of("id INT NOT NULL, v INT").key("id");
        Model source =
                fluss(shape.buckets(1))
                        .put(0, 900, i -> Row.of(i, 0))
                        .tier()
                        .put(900, 1000, i -> Row.of(i, 0))
                        .flush();
        String target = paimon(shape.buckets(buckets));
        try (Warnings log = new Warnings()) {
            sql.run(
                    "INSERT INTO lake.shop."
                            + target
                            + hint("sink.parallelism", "2")
                            + " SELECT * FROM "
                            + source);

            assertThat(log.lines())
                    .filteredOn(line -> line.contains("Reading " + source.name()))
                    .singleElement()
                    .asString()
                    .endsWith(": lake snapshot 1, bucket-0 offsets 900 to 1000.");
            assertThat(log.lines())
                    .filteredOn(
                            line ->
                                    line.contains("Committed")
                                            && line.contains(target + ": 1000 rows"))
                    .hasSize(1);
        }
        Collection<? extends AccessExecutionJobVertex> tasks =
                stack.flink()
                        .cluster()
                        .getArchivedExecutionGraph(sql.lastJob())
                        .get()
                        .getAllVertices()
                        .values();
        assertThat(count(tasks, "Bundle", IOMetrics::getNumRecordsOut)).isEqualTo(1000);
        assertThat(count(tasks, ": Write ", IOMetrics::getNumRecordsIn)).isEqualTo(1000);
    }

    private static long count(
            Collection<? extends AccessExecutionJobVertex> tasks,
            String operator,
            ToLongFunction<IOMetrics> records) {
        return tasks.stream()
                .filter(task -> task.getName().contains(operator))
                .flatMap(task -> Stream.of(task.getTaskVertices()))
                .mapToLong(
                        subtask ->
                                records.applyAsLong(
                                        subtask.getCurrentExecutionAttempt().getIOMetrics()))
                .sum();
    }
}
