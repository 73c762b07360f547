package io.lakeseam.e2e.context;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.FaultyFiles;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.StackTest;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;

/** All scans of a table in one job see the same moment. */
class OneCutTest extends StackTest {
    @Test
    void aSelfJoinAgreesWithItselfUnderConstantWrites() throws Exception {
        Model table =
                fluss(
                                TableShape.of("id INT NOT NULL, p INT NOT NULL, v INT")
                                        .key("id", "p")
                                        .partitionedBy("p")
                                        .buckets(2))
                        .put(0, 200, i -> Row.of(i, i % 2, 0))
                        .tier();
        AtomicBoolean writing = new AtomicBoolean(true);
        CompletableFuture<Void> writer =
                CompletableFuture.runAsync(
                        () -> {
                            for (int version = 1; writing.get(); version++) {
                                int v = version;
                                table.put(0, 200, i -> Row.of(i, i % 2, v)).flush();
                            }
                        });
        try {
            // The second scan starts only after the first has ended, and it fails once.
            Sql session =
                    stack.sql(
                            map(
                                    "execution.runtime-mode",
                                    "BATCH",
                                    "table.optimizer.reuse-source-enabled",
                                    "false",
                                    "restart-strategy.type",
                                    "fixed-delay",
                                    "restart-strategy.fixed-delay.delay",
                                    "100ms"));
            session.tables().createTemporaryFunction("once", FailsOnce.class);
            String query =
                    "SELECT COUNT(*), COUNT(*) FILTER (WHERE a.v <> b.v), MAX(a.v) FROM (SELECT id, v FROM "
                            + table
                            + ") a JOIN (SELECT id, once(v) AS v FROM "
                            + table
                            + " WHERE p = 1) b ON a.id = b.id";
            FailsOnce.ARMED.set(true);
            Row first = session.rows(query).get(0);
            assertThat(FailsOnce.ARMED).isFalse();
            assertThat(List.of(first.getField(0), first.getField(1))).containsExactly(100L, 0L);
            assertThat(session.rows(query).get(0).<Integer>getFieldAs(2))
                    .as("the next statement's newest version")
                    .isGreaterThan(first.getFieldAs(2));
        } finally {
            writing.set(false);
            writer.get();
        }
    }

    /** Passes its argument on, except once. */
    public static final class FailsOnce extends ScalarFunction {
        static final AtomicBoolean ARMED = new AtomicBoolean();
        private static final long serialVersionUID = 1L;

        public Integer eval(Integer value) {
            if (ARMED.getAndSet(false)) {
                throw new FaultyFiles.Crash();
            }
            return value;
        }
    }
}
