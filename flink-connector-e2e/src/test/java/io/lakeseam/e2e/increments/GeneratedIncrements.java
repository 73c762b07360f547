package io.lakeseam.e2e.increments;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.support.FaultyFiles;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.flink.paimon.TableSnapshots;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.flink.table.api.StatementSet;
import org.apache.flink.util.ExceptionUtils;
import org.apache.paimon.Snapshot;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Draws a source, targets with bookmarks, and a history of writes, tiering, expiry, other jobs,
 * runs and crashes. After each run the targets have the model's rows. A run is refused only after a
 * loss.
 */
@Timeout(60)
abstract class GeneratedIncrements extends IncrementsTest {
    private final List<String> steps = new ArrayList<>();
    private final List<DrawnTarget> targets = new ArrayList<>();
    private RandomRows random;
    private DrawnSource source;
    private Sql session;

    static IntStream seedsOfParity(int parity) {
        return seeds(12).filter(seed -> seed % 2 == parity);
    }

    @ParameterizedTest
    @MethodSource("half")
    void eachChangeArrivesOnce(int seed) throws Exception {
        random = new RandomRows(seed * 7919L + 29);
        session =
                stack.sql(
                        map(
                                "execution.runtime-mode",
                                "BATCH",
                                "parallelism.default",
                                random.pick("1", "1", "2"),
                                "lakeseam.optimizer.enabled",
                                "" + !random.oneIn(4)));
        try {
            source = new DrawnSource(this, random, steps);
            for (int left = random.oneIn(4) ? 2 : 1; left > 0; left--) {
                targets.add(new DrawnTarget(this, random, steps, source));
            }
            for (int left = 3 + random.below(2); left > 0; left--) {
                meanwhile();
                run();
            }
        } catch (AssertionError | Exception e) {
            throw new AssertionError("Seed " + seed + ", after\n" + String.join("\n", steps), e);
        }
    }

    private void meanwhile() throws Exception {
        for (int left = random.below(4); left > 0; left--) {
            source.write();
            if (!random.oneIn(3)) {
                source.disturb(session);
            }
            if (random.oneIn(2)) {
                random.pick(targets).disturb();
            }
        }
    }

    private void run() throws Exception {
        DrawnTarget target = random.pick(targets);
        try {
            if (targets.size() > 1 && random.oneIn(2)) {
                runTogether();
            } else if (random.oneIn(3)) {
                runWithAFault(target);
            } else {
                steps.add("run " + target.name);
                session.run(target.insert(""));
                target.checkCaughtUp();
            }
        } catch (ExecutionException e) {
            FaultyFiles.reset();
            assertThat(source.mayRefuse()).as(ExceptionUtils.stringifyException(e)).isTrue();
            assertRefused(() -> ExceptionUtils.rethrowException(e), "Cannot read", "afresh");
            for (DrawnTarget each : targets) {
                if (steps.get(steps.size() - 1).equals("run " + each.name)) {
                    each.checkUnchanged();
                }
                each.startAfresh(session);
                session.run(each.insert(""));
                each.checkCaughtUp();
            }
        }
    }

    private void runTogether() throws Exception {
        steps.add("run all in one job");
        StatementSet inserts = session.tables().createStatementSet();
        targets.forEach(target -> inserts.addInsertSql(target.insert("")));
        inserts.execute().await();
        for (DrawnTarget target : targets) {
            target.checkCaughtUp();
        }
    }

    private void runWithAFault(DrawnTarget target) throws Exception {
        String fault =
                random.pick("before the commit", "after the commit", "at a file", "another run");
        boolean restarts = !fault.equals("another run") && random.oneIn(2);
        steps.add(fault + (restarts ? ", with a restart" : ""));
        steps.add("run " + target.name);
        AtomicInteger filesLeft = new AtomicInteger(random.below(6));
        String second = target.insert("");
        FaultyFiles.Hook<Snapshot> crash =
                snapshot -> {
                    FaultyFiles.reset();
                    throw new FaultyFiles.Crash();
                };
        Map<String, String> options = FaultyFiles.sinkOptions(stack.warehouse());
        long before = TableSnapshots.latestId(paimonTable(target.name));
        if (fault.equals("before the commit")) {
            FaultyFiles.beforeCommit(crash);
        } else if (fault.equals("after the commit")) {
            FaultyFiles.afterCommit(crash);
        } else if (fault.equals("at a file")) {
            FaultyFiles.beforeWrite(
                    file -> {
                        if (filesLeft.getAndDecrement() == 0) {
                            crash.at(null);
                        }
                    });
        } else {
            options.remove("commit.max-retries");
            FaultyFiles.beforeCommit(
                    snapshot -> {
                        FaultyFiles.reset();
                        assertThatCode(() -> stack.batch().run(second)).doesNotThrowAnyException();
                    });
        }
        session.tables()
                .getConfig()
                .set("restart-strategy.type", restarts ? "fixed-delay" : "none");
        session.tables().getConfig().set("restart-strategy.fixed-delay.delay", "0 s");
        Throwable error =
                catchThrowable(
                        () ->
                                session.run(
                                        target.insert(
                                                " /*+ OPTIONS(" + Sql.with(options) + ") */")));
        FaultyFiles.reset();
        String trace = error == null ? "" : ExceptionUtils.stringifyException(error);
        if (error != null
                && !trace.contains("the test asked for")
                && !trace.contains("has moved")) {
            ExceptionUtils.rethrowException(error);
        }
        if (error == null || TableSnapshots.latestId(paimonTable(target.name)) > before) {
            // A table with deletion vectors shows its rows only after the compaction that crashed.
            if (error != null) {
                PaimonRows.compact(paimonTable(target.name), false);
            }
            target.checkCaughtUp();
        } else {
            target.checkUnchanged();
        }
    }
}
