package io.lakeseam.e2e.tables;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.error.Failures;
import java.util.stream.IntStream;
import org.apache.flink.util.ExceptionUtils;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Draws a table, a history of writes, crashes, procedures and ALTERs, and filters. Every reader
 * must then give the rows of a model. A failure prints its seed and what was done.
 *
 * <p>Two subclasses share the seeds, so that a long run uses both of the build's JVMs.
 */
abstract class GeneratedTables extends StackTest {
    static IntStream seedsOfParity(int parity) {
        return seeds(40).filter(seed -> seed % 2 == parity);
    }

    @ParameterizedTest(name = "seed {0}", allowZeroInvocations = true)
    @MethodSource("half")
    void everyReaderGivesTheModelsRows(int seed) throws Exception {
        RandomRows random = new RandomRows(seed).withEarlyTimes();
        GeneratedTable table = new GeneratedTable(random, stack.warehouse());
        try {
            Sql session = session(random);
            Writers writers = new Writers(stack, random, table);
            Alterations alterations = new Alterations(session, random, table);
            Maintenance maintenance = new Maintenance(session, random, table);
            FrozenMoments contexts = new FrozenMoments(stack, session, random, table);
            boolean ours = !random.oneIn(4);
            for (int step = 0, steps = 1 + random.below(8); step < steps; step++) {
                writers.renameBackticks(alterations);
                if (step > 0 && random.oneIn(3)) {
                    alterations.draw();
                } else if (step > 0 && random.oneIn(4)) {
                    maintenance.draw();
                } else if (step > 0 && !table.misleadsPaimon && !table.removes && random.oneIn(8)) {
                    writers.compactByPaimon();
                } else if (table.direction >= 0 && !table.hasACountLimit() && random.oneIn(6)) {
                    maintenance.withRemedy(() -> writers.handedOver(session));
                } else if (table.misleadsPaimon || table.removes || (ours && !random.oneIn(4))) {
                    maintenance.withRemedy(writers::byLakeseam);
                } else {
                    writers.byPaimon();
                }
                if (random.oneIn(8)) {
                    maintenance.tag();
                }
                if (random.oneIn(10)) {
                    contexts.freeze();
                }
            }
            maintenance.withRemedy(() -> new Readers(stack, random, table).check(session));
            contexts.check();
        } catch (Exception | AssertionError e) {
            if (table.hasVersion2Pages
                    && ExceptionUtils.stringifyException(e).contains("fails on nested strings")) {
                // Paimon cannot read its own files here, and the refusal says so.
                return;
            }
            throw new AssertionError(
                    "-Dlakeseam.seed="
                            + seed
                            + " -Dlakeseam.rounds=1 fails at the last of these steps: "
                            + Failures.reason(e)
                            + "\n"
                            + String.join("\n", table.script)
                            + "\n",
                    e);
        } finally {
            PaimonRows.forgetComparators();
            stack.warehouse().drop(table.name);
        }
    }

    private Sql session(RandomRows random) {
        return stack.sql(
                map(
                        "execution.runtime-mode", "BATCH",
                        "execution.batch-shuffle-mode", "ALL_EXCHANGES_PIPELINED",
                        "jobmanager.scheduler", "Default",
                        "table.dml-sync", "true",
                        // Splitting the generated code would take a seventh of the time.
                        "table.generated-code.max-length", "1000000",
                        "parallelism.default", random.pick("1", "2")));
    }
}
