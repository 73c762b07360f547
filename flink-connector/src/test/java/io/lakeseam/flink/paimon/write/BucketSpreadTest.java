package io.lakeseam.flink.paimon.write;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import org.apache.paimon.data.BinaryRow;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Buckets fall evenly on writers. */
class BucketSpreadTest {
    @ParameterizedTest
    @CsvSource({"1, 8, 4, 0", "400, 1, 8, 20", "200, 2, 5, 20", "100, 4, 4, 0"})
    void noWriterHasFarMoreThanItsShare(int partitions, int buckets, int writers, int slack) {
        int[] load = new int[writers];
        for (int i = 0; i < partitions * buckets; i++) {
            load[
                    new BucketId(BinaryRow.singleColumn(20_000 + i / buckets), i % buckets).route()
                            % writers]++;
        }
        assertThat(IntStream.of(load).max().orElseThrow())
                .isLessThanOrEqualTo(partitions * buckets / writers + slack);
    }
}
