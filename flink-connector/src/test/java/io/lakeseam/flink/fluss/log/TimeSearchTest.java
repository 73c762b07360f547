package io.lakeseam.flink.fluss.log;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** The search against a scan of the whole log, from good guesses and from bad ones. */
class TimeSearchTest {
    @Test
    void findsTheFirstLaterOffsetFromAnyGuess() {
        Random random = new Random(1);
        for (int round = 0; round < 2000; round++) {
            int earliest = random.nextInt(3) * 10;
            List<long[]> batches = new ArrayList<>();
            long end = earliest;
            for (int left = random.nextInt(300), stamp = 0; left > 0; left--) {
                stamp += random.nextInt(3);
                long next = end + 1 + random.nextInt(5);
                batches.add(new long[] {end, next, stamp});
                end = next;
            }
            long time = random.nextInt(320) - 10;
            long expected =
                    batches.stream()
                            .filter(batch -> batch[2] > time)
                            .mapToLong(batch -> batch[0])
                            .findFirst()
                            .orElse(end);
            int error = random.nextBoolean() ? random.nextInt(3) - 1 : random.nextInt(2000) - 1000;
            TimeSearch search =
                    new TimeSearch(
                            time,
                            Math.max(earliest, Math.min(end, expected + error)),
                            earliest,
                            end);

            int probes = 0;
            for (; !search.isDone() && probes < 100; probes++) {
                long offset = search.nextProbe();
                long[] batch =
                        batches.stream()
                                .filter(each -> each[0] <= offset && offset < each[1])
                                .findFirst()
                                .orElseThrow();
                search.found(batch[0], batch[1], batch[2]);
            }

            assertThat(search.answer()).isEqualTo(expected);
            assertThat(probes).isLessThanOrEqualTo(error == 0 ? 2 : Math.abs(error) == 1 ? 4 : 24);
        }
    }
}
