package io.lakeseam.e2e.lookup;

import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.JobMetrics;
import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.Stack;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.SqlJob;
import io.lakeseam.e2e.support.StackTest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.flink.types.Row;

/** A stream of keys that a test writes, joined with a table. Each answer has its probe's number. */
final class Probes implements AutoCloseable {
    final SqlJob job;
    private final Model keys;
    private int written;

    /**
     * @param keys a log table of {@code (n INT, x)}, bucketed by x so that a key's probes stay in
     *     order
     * @param query has the table of probes as {@code %s}, and gives {@code n} and {@code x} first
     */
    Probes(Stack stack, Sql session, Model keys, String query) throws Exception {
        this.keys = keys;
        this.job =
                new SqlJob(
                        stack,
                        session,
                        String.format(query, "(SELECT *, PROCTIME() AS now FROM " + keys + ")"));
    }

    static TableShape shape(String keyType) {
        return TableShape.of("n INT, x " + keyType + " NOT NULL")
                .buckets(2, "x")
                .option("table.datalake.enabled", "false");
    }

    /** The answers of a LEFT JOIN for each key, without their numbers. A miss has none. */
    List<List<Row>> ask(List<?> values) {
        int first = written;
        values.forEach(value -> keys.put(written++, value));
        // Each bucket gets a last probe, after whose answer no other is half emitted.
        values.forEach(value -> keys.put(-written, value));
        keys.flush();
        job.awaitThat(
                () ->
                        assertThat(
                                        job.rows().stream()
                                                .filter(row -> row.getField(0).equals(-written))
                                                .map(row -> row.getField(1))
                                                .collect(toSet()))
                                .hasSize(Set.copyOf(values).size()));
        List<List<Row>> answers = new ArrayList<>();
        values.forEach(value -> answers.add(new ArrayList<>()));
        for (Row row : job.rows()) {
            Row found = Row.project(row, IntStream.range(2, row.getArity()).toArray());
            if (row.<Integer>getFieldAs(0) >= first && !found.equals(new Row(found.getArity()))) {
                answers.get(row.<Integer>getFieldAs(0) - first).add(found);
            }
        }
        return answers;
    }

    List<Row> askOne(Object value) {
        return ask(List.of(value)).get(0);
    }

    /** Asks until the keys have these rows between them. */
    void await(List<?> values, List<Row> expected) {
        org.awaitility.Awaitility.await()
                .pollInSameThread()
                .pollDelay(Duration.ZERO)
                .atMost(Duration.ofSeconds(30))
                .untilAsserted(
                        () ->
                                StackTest.assertSameRows(
                                        ask(values).stream()
                                                .flatMap(List::stream)
                                                .collect(toList()),
                                        expected));
    }

    long metric(String name) {
        return JobMetrics.sum(job.id(), name);
    }

    @Override
    public void close() {
        job.close();
    }
}
