package io.lakeseam.flink.scan.mask;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.data.Bitmap;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.spill.SpillSpace;
import io.lakeseam.flink.spill.TaskMemory;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import java.util.stream.LongStream;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.VarCharType;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The rows that are marked as replaced are the model's, whatever the memory budget. */
class NewestVersionsTest {
    @ParameterizedTest
    @ValueSource(longs = {1, 50_000, Long.MAX_VALUE})
    void marksAllButTheNewestRowOfEachKey(long budget, @TempDir Path directory) throws IOException {
        Random random = new Random(1);
        RowEncoder encoder = new RowEncoder(RowType.of(new VarCharType(100)));
        RowPage keys = encoder.newPage();
        Bitmap replaced = new Bitmap();
        Map<Integer, long[]> newest = new HashMap<>();
        int rows = 20_000;
        try (SpillSpace space =
                        new SpillSpace(
                                "t",
                                new String[] {directory.toString()},
                                Long.MAX_VALUE,
                                bytes -> {});
                NewestVersions versions =
                        new NewestVersions(space, new TaskMemory(0).newBudget(budget), replaced)) {
            for (int number = 0; number < rows; number++) {
                int key = random.nextInt(3000);
                long sequence = random.nextInt(5);
                encoder.append(
                        GenericRowData.of(StringData.fromString("k".repeat(key % 20) + key)), keys);
                versions.contend(keys, number, sequence, number);
                newest.merge(
                        key,
                        new long[] {sequence, number},
                        (old, next) -> next[0] >= old[0] ? next : old);
            }
            versions.finish();
        }
        assertThat(LongStream.range(0, rows).filter(number -> !replaced.get(number)).toArray())
                .isEqualTo(newest.values().stream().mapToLong(row -> row[1]).sorted().toArray());
        assertThat(directory).isEmptyDirectory();
    }
}
