package io.lakeseam.flink.source.reader;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.testing.Batches;
import io.lakeseam.flink.testing.Types;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Small batches become full ones, in the same order and within a page's size. */
class FullBatchesTest {
    private static final RowType TYPE = Types.row("s STRING");

    @ParameterizedTest
    @ValueSource(ints = {1, 20_000})
    void keepsTheOrderAndBoundsItsCopies(int width) throws IOException {
        Random random = new Random(1);
        List<List<Object>> rows = new ArrayList<>();
        List<RowBatch> given = new ArrayList<>();
        for (int size : new int[] {0, 3, 0, 200, 900, 300, 1, 1, 255, 255, 255, 255, 255, 0, 2}) {
            int first = rows.size();
            IntStream.range(first, first + size)
                    .forEach(i -> rows.add(List.of("x".repeat(width) + i)));
            given.add(Batches.batch(TYPE, List.copyOf(rows.subList(first, first + size)), random));
        }
        Iterator<RowBatch> input = given.iterator();
        List<List<Object>> found = new ArrayList<>();
        List<Integer> sizes = new ArrayList<>();
        new FullBatches(() -> input.hasNext() ? input.next() : null, TYPE)
                .forEach(
                        batch -> {
                            found.addAll(Batches.read(TYPE, batch));
                            sizes.add(batch.size());
                            if (!given.contains(batch)) {
                                assertThat(((RowPage) batch).usedBytes())
                                        .isLessThan(2 * RowPage.TARGET_BYTES);
                            }
                        });
        assertThat(found).isEqualTo(rows);
        assertThat(sizes).contains(900, 300).doesNotContain(0);
    }
}
