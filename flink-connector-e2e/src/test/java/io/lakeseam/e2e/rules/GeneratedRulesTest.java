package io.lakeseam.e2e.rules;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.LiveTable;
import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.support.FaultyFiles;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.e2e.support.Warnings;
import io.lakeseam.flink.spill.TaskMemory;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Each drawn query gives the same rows with Lakeseam's planner rules and pruning at run time as
 * without them, where Flink's own operators compute it all. Some runs lose a reader in the middle
 * of a split.
 */
@Timeout(value = 10, unit = TimeUnit.MINUTES)
class GeneratedRulesTest extends StackTest {
    private static final int QUERIES = 25;
    private static final Pattern FLOAT_KEY = Pattern.compile("\\.k AND \\w\\.([xf]) = \\w\\.\\1");

    static IntStream allSeeds() {
        return seeds(4);
    }

    @ParameterizedTest(name = "seed {0}")
    @MethodSource("allSeeds")
    void theRulesChangeNoRow(int seed) throws Exception {
        TypedTables tables = new TypedTables(stack, new RandomRows(seed));
        List<String> failures = new ArrayList<>();
        int rewritten = 0;
        try (Warnings warnings = new Warnings()) {
            for (int i = 0; i < QUERIES; i++) {
                RandomRows random = new RandomRows(1_000_003L * (seed + 1) + 7919L * i);
                if (random.oneIn(3)) {
                    tables.addToTails();
                }
                String query = new DrawnSql(random, tables.names).query();
                try {
                    rewritten += check(random, query) ? 1 : 0;
                } catch (Exception | AssertionError e) {
                    failures.add(
                            "query " + i + ": " + query + "\n" + ExceptionUtils.getRootCause(e));
                }
            }
            assertThat(warnings.lines()).noneMatch(line -> line.contains("planner rule"));
        } finally {
            for (LiveTable table : tables.live) {
                table.drop();
            }
        }
        assertThat(failures)
                .as("-Dlakeseam.seed=%d -Dlakeseam.rounds=1 on %s", seed, tables.shapes)
                .isEmpty();
        assertThat(rewritten).as("queries that a rule has changed").isGreaterThan(QUERIES / 3);
    }

    /** Returns whether a rule has changed the plan. */
    private boolean check(RandomRows random, String query) throws Exception {
        boolean crashes = random.oneIn(4);
        Sql session =
                stack.sql(
                        map(
                                "execution.runtime-mode",
                                "BATCH",
                                "parallelism.default",
                                crashes ? "2" : random.pick("1", "2", "3"),
                                "pipeline.object-reuse",
                                random.pick("true", "false"),
                                "jobmanager.scheduler",
                                random.pick("Default", "Default", "AdaptiveBatch"),
                                "restart-strategy.type",
                                "fixed-delay",
                                "restart-strategy.fixed-delay.delay",
                                "0s",
                                "restart-strategy.fixed-delay.attempts",
                                "1",
                                "table.optimizer.dynamic-filtering.enabled",
                                "false",
                                "lakeseam.optimizer.enabled",
                                "false"));
        session.execute(
                "CREATE CATALOG faulty WITH ('type' = 'lakeseam', %s)",
                Sql.with(FaultyFiles.options(stack.warehouse())));
        if (FLOAT_KEY.matcher(query).find()) {
            // Flink's nested loop compares numbers, and its hash join their bits. Which of its
            // joins
            // it takes depends on the statistics.
            session.tables()
                    .getConfig()
                    .set(
                            "table.exec.disabled-operators",
                            random.pick(
                                    "HashJoin, SortMergeJoin", "SortMergeJoin, NestedLoopJoin"));
        }
        List<Row> expected;
        try {
            expected = session.rows(query);
        } catch (RuntimeException e) {
            // Flink cannot compile every expression that it accepts, and may divide before it tests
            // a guard.
            assertThat(ExceptionUtils.getRootCause(e).getStackTrace()[0].getClassName())
                    .doesNotStartWith("io.lakeseam");
            return false;
        }
        session.tables().getConfig().set("lakeseam.optimizer.enabled", "true");
        if (random.oneIn(4) || query.contains(" summed ")) {
            // Some sides are then too large to be read whole, and their joins stay Flink's.
            session.tables()
                    .getConfig()
                    .set("table.optimizer.join.broadcast-threshold", random.pick("-1", "10000"));
        }
        if (random.oneIn(3)) {
            TaskMemory.READERS.cache.clear();
        }
        session.tables().getConfig().set("table.optimizer.dynamic-filtering.enabled", "true");
        AtomicInteger filesLeft = new AtomicInteger(crashes ? 2 + random.below(8) : 0);
        FaultyFiles.beforeRead(
                file -> {
                    if (file.endsWith(".parquet") && filesLeft.decrementAndGet() == 0) {
                        throw new FaultyFiles.Crash();
                    }
                });
        try {
            assertSameRows(session.rows(query), expected);
        } finally {
            FaultyFiles.reset();
        }
        return Pattern.compile("TableSourceScan.*(fragment|where|aggregates)=")
                .matcher(session.explain(query))
                .find();
    }
}
