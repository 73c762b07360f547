package io.lakeseam.e2e.others;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.context.ReadContexts;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Draws a Fluss table and what others do to it, and then reads its present, its past and its saved
 * contexts. Each read gives the model's rows or is refused, and is refused only after a loss.
 */
@Timeout(90)
abstract class GeneratedOthers extends StackTest {
    private final Sql session =
            stack.sql(
                    map(
                            "execution.runtime-mode",
                            "BATCH",
                            "table.dml-sync",
                            "true",
                            "parallelism.default",
                            "1"));
    private RandomRows random;
    private Model table;
    private History history;

    static IntStream seedsOfParity(int parity) {
        return seeds(16).filter(seed -> seed % 2 == parity);
    }

    @ParameterizedTest
    @MethodSource("half")
    void eachReadIsRightOrRefused(int seed) throws Exception {
        random = new RandomRows(seed * 104729L);
        table = fluss(shape());
        history = new History(stack, session, random, table);
        try {
            history.write();
            for (int left = 6 + random.below(10); left > 0; left--) {
                history.step();
            }
            history.mark();
            checkReads();
        } catch (AssertionError | Exception e) {
            throw new AssertionError("Seed " + seed + ", after " + history.steps, e);
        }
    }

    private TableShape shape() {
        boolean keyed = random.oneIn(2);
        TableShape shape =
                TableShape.of("k INT NOT NULL, p STRING NOT NULL, v INT")
                        .buckets(
                                1 + random.below(2),
                                keyed || random.oneIn(2) ? new String[] {"k"} : new String[0])
                        .option("table.datalake.enabled", "" + !random.oneIn(4))
                        .option("table.log.tiered.local-segments", "1")
                        .option("table.log.ttl", random.pick("1ms", "7d"));
        if (keyed) {
            shape.key("k", "p");
        }
        return random.oneIn(4) ? shape : shape.partitionedBy("p");
    }

    private void checkReads() throws Exception {
        Map<String, List<Row>> reads = new LinkedHashMap<>();
        if (history.hasGap) {
            checkOrRefused(table.toString(), history.model.rows());
        } else {
            reads.put(
                    table + hint("scan.engine", random.pick("auto", "sdk")), history.model.rows());
        }
        for (String file : history.contexts.keySet()) {
            if (ReadContexts.check(ReadContexts.load(file), stack.fluss()).isReadable()) {
                reads.put(table + hint("scan.context", file), history.contexts.get(file));
            } else {
                assertThat(history.hasLost).as("something is lost of %s", file).isTrue();
            }
        }
        Instant earliest =
                session.rows("SELECT * FROM fresh.shop.`%s$past`", table.live().name())
                        .get(0)
                        .getFieldAs(0);
        for (Instant time : history.marks.keySet()) {
            if (canCapture(time, List.of())) {
                reads.put(table + at(time), history.marks.get(time));
                continue;
            }
            assertThat(history.hasLost).as("something is lost of %s", time).isTrue();
            assertThat(earliest == null || time.isBefore(earliest))
                    .as("%s is before %s", time, earliest)
                    .isTrue();
            String partition = random.pick(History.PARTITIONS);
            if (table.live().info().isPartitioned()
                    && canCapture(time, List.of(Map.of("p", partition)))) {
                reads.put(
                        table + at(time) + " WHERE p = '" + partition + "'",
                        history.marks.get(time).stream()
                                .filter(row -> row.getField(1).equals(partition))
                                .collect(toList()));
            }
        }
        checkInOneJob(reads);
    }

    private boolean canCapture(Instant time, List<Map<String, String>> partitions)
            throws Exception {
        try {
            ReadContexts.capture(table.name(), stack.fluss(), partitions, Duration.ZERO, time);
            return true;
        } catch (LakeseamException e) {
            assertThat(Operator.refusal(e)).contains(table.name(), "To keep more");
            return false;
        }
    }

    private void checkOrRefused(String scan, List<Row> expected) throws Exception {
        try {
            assertSameRows(session.rows("SELECT * FROM " + scan), expected);
        } catch (Exception e) {
            assertThat(Operator.refusal(e)).contains(table.name());
        }
    }

    /** A job takes far longer than a scan of these few rows. */
    private void checkInOneJob(Map<String, List<Row>> reads) throws Exception {
        List<String> selects = new ArrayList<>();
        List<Row> expected = new ArrayList<>();
        reads.forEach(
                (scan, rows) -> {
                    history.steps.add("read " + selects.size() + ": " + scan);
                    rows.forEach(row -> expected.add(Row.join(Row.of(selects.size()), row)));
                    selects.add("SELECT " + selects.size() + ", * FROM " + scan);
                });
        if (!selects.isEmpty()) {
            assertSameRows(session.rows(String.join(" UNION ALL ", selects)), expected);
        }
    }
}
