package io.lakeseam.flink.paimon.write.route;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.testing.LocalTable;
import java.nio.file.Path;
import java.util.Map;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.index.BucketAssigner;
import org.apache.paimon.index.HashBucketAssigner;
import org.apache.paimon.table.FileStoreTable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Keys get the very buckets that Paimon's assigner gives them one by one. */
class KeyAssignerTest {
    @ParameterizedTest
    @ValueSource(ints = {1, 7, 500, 1_000_000})
    void agreesWithPaimon(int bucketRows, @TempDir Path warehouse) throws Exception {
        FileStoreTable table =
                new LocalTable(
                                warehouse,
                                Map.of(
                                        "bucket",
                                        "-1",
                                        "dynamic-bucket.target-row-num",
                                        "" + bucketRows))
                        .table.unwrap();
        Supplier<BucketAssigner> fresh =
                () ->
                        new HashBucketAssigner(
                                table.snapshotManager(),
                                "user",
                                table.store().newIndexFileHandler(),
                                1,
                                1,
                                0,
                                bucketRows,
                                -1);
        BucketAssigner paimon = fresh.get();
        KeyAssigner own = new KeyAssigner(fresh.get(), table.coreOptions());
        Random random = new Random(1);
        for (int page = 0; page < 50; page++) {
            int[] hashes = random.ints(random.nextInt(100), -1000, 1000).toArray();
            int[] expected =
                    IntStream.of(hashes)
                            .map(hash -> paimon.assign(BinaryRow.EMPTY_ROW, hash))
                            .toArray();
            own.assign(BinaryRow.EMPTY_ROW, hashes);
            assertThat(hashes).isEqualTo(expected);
        }
    }
}
