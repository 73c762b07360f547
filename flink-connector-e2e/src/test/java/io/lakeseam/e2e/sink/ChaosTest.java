package io.lakeseam.e2e.sink;

import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.Engine;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Random faults, rescales and engine changes, some after another job has changed the table. A round
 * is one of them, and an exact check of the table.
 */
class ChaosTest extends StackTest {
    private static final int ROUNDS_PER_TABLE = 10;

    static IntStream seeds() {
        return seeds(2 * ROUNDS_PER_TABLE).filter(round -> round % ROUNDS_PER_TABLE == 0);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void keepsEachRowExactlyOnce(int seed) throws Exception {
        RandomRows random = new RandomRows(seed);
        Kind kind = random.pick(List.of(Kind.values()));
        String table = paimon(kind.shape());
        SecondWriter other = new SecondWriter(sql, kind, table);
        WriteJob job =
                new WriteJob(stack, kind, table, engine(random))
                        .beside(other)
                        .start(1 + random.below(3));
        for (int round = 0; round < ROUNDS_PER_TABLE; round++) {
            if (random.oneIn(2)) {
                other.disturb(job, random);
            }
            if (random.oneIn(6)) {
                String savepoint = job.emit(random.below(100)).stop(false);
                job =
                        new WriteJob(stack, kind, table, engine(random))
                                .beside(other)
                                .from(savepoint, job.script.limit)
                                .start(1 + random.below(3))
                                .emit(50)
                                .commit();
                job.trigger().get();
            } else {
                random.pick(List.of(Fault.values())).inflictOn(job);
            }
        }
        job.finish();
    }

    private static Engine engine(RandomRows random) {
        return random.oneIn(3) ? Engine.SDK : Engine.COLUMNAR;
    }
}
