package io.lakeseam.e2e.queries;

import static org.junit.jupiter.api.Assertions.assertAll;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.Stack;
import io.lakeseam.e2e.support.HadoopDefaults;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.SqlJob;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.spill.TaskMemory;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Draws Fluss tables, and for each seed ten queries with their settings and faults. Each must give
 * what SQLite gives over the rows that were written. A failure prints its seed and its statements.
 *
 * <p>Two subclasses share the seeds, so that a long run uses both of the build's JVMs.
 */
@Timeout(value = 10, unit = TimeUnit.MINUTES)
abstract class GeneratedQueries extends StackTest {
    private static final int QUERIES = 10;
    private static Stack own;

    private final List<String> script = new ArrayList<>();
    private RandomRows random;
    private World world;
    private boolean leaderChanged;

    @BeforeAll
    static void start() throws Exception {
        HadoopDefaults.drop();
        own = new Stack(2, Map.of(), Map.of(), new Configuration());
    }

    @AfterAll
    static void stop() throws Exception {
        own.close();
    }

    @Override
    protected Stack stack() {
        return own;
    }

    static IntStream seedsOfParity(int parity) {
        return seeds(6).filter(seed -> seed % 2 == parity);
    }

    @ParameterizedTest(name = "seed {0}", allowZeroInvocations = true)
    @MethodSource("half")
    void eachQueryGivesTheOraclesRows(int seed) throws Exception {
        List<AssertionError> failures = new ArrayList<>();
        try (World drawn = new World(stack, new RandomRows(seed))) {
            world = drawn;
            for (int i = 0; i < QUERIES; i++) {
                random = new RandomRows(1_000_003L * (seed + 1) + 7919L * i);
                script.clear();
                script.addAll(List.of("-- " + world.facts, "-- " + world.dimensions));
                try {
                    check(new Query(random, world));
                } catch (Exception | AssertionError e) {
                    failures.add(
                            new AssertionError(
                                    "-Dlakeseam.seed="
                                            + seed
                                            + " -Dlakeseam.rounds=1 fails at query "
                                            + i
                                            + ": "
                                            + ExceptionUtils.getRootCause(e)
                                            + "\n"
                                            + String.join("\n", script)
                                            + "\n",
                                    e));
                }
            }
            world.drop();
        }
        assertAll(
                failures.stream()
                        .map(
                                failure ->
                                        () -> {
                                            throw failure;
                                        }));
    }

    private void check(Query query) throws Exception {
        script.add("-- " + query.mode + " in " + query.zone + ", upserts by " + query.key);
        script.addAll(query.declarations);
        script.add(query.forFlink());
        if (query.mode == Query.Mode.BATCH) {
            if (random.oneIn(2)) {
                script.add("-- the cache is cold");
                TaskMemory.READERS.cache.clear();
            }
            for (String rules : List.of("true", "false", "true")) {
                script.add("-- lakeseam.optimizer.enabled = " + rules);
                assertSameRows(
                        Oracle.plain(
                                session(
                                                query,
                                                map(
                                                        "execution.runtime-mode",
                                                        "BATCH",
                                                        "lakeseam.optimizer.enabled",
                                                        rules))
                                        .rows(query.forFlink())),
                        world.expected(query));
                if (rules.equals("false")) {
                    change(query);
                }
            }
        } else if (query.overflows) {
            assertRefused(() -> launch(query, map()).close(), "summer time");
        } else if (query.mode == Query.Mode.BOUNDED) {
            try (SqlJob job = launch(query, map())) {
                assertSameRows(Oracle.plain(job.awaitEnd().rows()), world.expected(query));
            }
        } else {
            follow(query);
        }
    }

    private void follow(Query query) throws Exception {
        String fault =
                world.replicated && !leaderChanged
                        ? "leader change"
                        : random.pick("none", "none", "crash", "checkpoint and crash", "rescale");
        script.add("-- fault: " + fault);
        // Without chains, an operator's id does not depend on the parallelism.
        Map<String, String> settings =
                map(
                        "execution.checkpointing.interval",
                        "1000d",
                        "execution.checkpointing.tolerable-failed-checkpoints",
                        "1000",
                        "pipeline.max-parallelism",
                        "8",
                        "pipeline.operator-chaining.enabled",
                        "" + !fault.equals("rescale"));
        if (fault.endsWith("crash")) {
            settings.putAll(
                    map(
                            "restart-strategy.type",
                            "fixed-delay",
                            "restart-strategy.fixed-delay.delay",
                            "0s"));
        }
        SqlJob job = launch(query, settings);
        try {
            job.awaitRunning();
            change(query);
            if (fault.equals("rescale")) {
                String savepoint = job.stop();
                settings.compute("execution.savepoint.path", (key, none) -> savepoint);
                change(query);
                job = launch(query, settings);
            } else if (fault.equals("leader change")) {
                leaderChanged = true;
                world.changeLeader();
            } else if (!fault.equals("none")) {
                if (fault.startsWith("checkpoint")) {
                    job.checkpoint();
                    change(query);
                }
                job.crash();
            }
            change(query);
            awaitResult(query, job);
        } finally {
            job.close();
        }
    }

    /** Writes beside the job. Under a window such rows could be late, and so there are none. */
    private void change(Query query) throws Exception {
        if (!query.timed) {
            world.facts.write(20);
            world.dimensions.write(5);
            if (!query.usesOrigin() && !leaderChanged && random.oneIn(12)) {
                script.add("-- the facts' baseline moves");
                world.facts.moveBaseline();
            }
        }
    }

    private void awaitResult(Query query, SqlJob job) throws Exception {
        List<Row> expected = world.expected(query);
        if (query.timed) {
            long later = Math.max(world.facts.now(), world.dimensions.now()) + 600_000;
            world.facts.leap(later);
            world.dimensions.leap(later);
        }
        job.awaitThat(
                () -> {
                    if (query.timed) {
                        world.facts.tick();
                        world.dimensions.tick();
                    }
                    assertSameRows(Oracle.plain(job.rows()), expected);
                });
        // Rows that are still under way must not change the result.
        job.checkpoint().awaitThat(() -> assertSameRows(Oracle.plain(job.rows()), expected));
    }

    private SqlJob launch(Query query, Map<String, String> settings) throws Exception {
        return new SqlJob(
                stack,
                session(query, settings),
                query.forFlink(),
                query.key.toArray(new String[0]));
    }

    private Sql session(Query query, Map<String, String> more) {
        Map<String, String> settings =
                map(
                        "parallelism.default",
                        "" + (1 + random.below(4)),
                        "table.local-time-zone",
                        query.zone.getId(),
                        "pipeline.auto-watermark-interval",
                        "5 ms",
                        "execution.buffer-timeout.interval",
                        "5 ms");
        settings.putAll(more);

        script.add("-- parallelism " + settings.get("parallelism.default"));
        Sql session = stack.sql(settings);
        query.declarations.forEach(session::execute);
        return session;
    }
}
