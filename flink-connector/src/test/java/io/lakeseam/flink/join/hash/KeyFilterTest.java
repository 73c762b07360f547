package io.lakeseam.flink.join.hash;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.Vector;
import io.lakeseam.flink.testing.Batches;
import io.lakeseam.flink.testing.Types;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A filter passes every key of its table, and few others. */
class KeyFilterTest {
    private final Random random = new Random(1);

    private KeyFilter filterOf(RowType type, List<List<Object>> keys) throws IOException {
        JoinInput side =
                new JoinInput(type, new int[] {0}, new int[] {0}, Batches.of(type, keys, random));
        BuildTable table = new BuildTable(side.encoder, side.keys);
        while (side.hasNext()) {
            table.add(side.next());
        }
        return table.filters().get(0);
    }

    private int passing(KeyFilter filter, RowType type, List<List<Object>> keys) {
        Vector values =
                new Selection()
                        .selectAll(Batches.batch(type, keys, random))
                        .column(0, new Vector(type.getTypeAt(0)));
        byte[] verdicts = new byte[keys.size()];
        filter.judge(values, keys.size(), verdicts);
        return IntStream.range(0, verdicts.length).map(i -> verdicts[i]).sum();
    }

    private static List<List<Object>> keys(int count, IntFunction<Object> key) {
        return IntStream.range(0, count)
                .mapToObj(i -> Arrays.asList(key.apply(i)))
                .collect(toList());
    }

    @ParameterizedTest
    @CsvSource({
        "-1000, 1, 0",
        "-9223372036854775808, 4000000000000000, 200",
        "9223372036854770000, 1, 0"
    })
    void takesNumbersThatAreCloseOrFarApart(long first, long step, int mostStrangers)
            throws IOException {
        RowType type = Types.row("k BIGINT");
        List<List<Object>> own = keys(2000, i -> first + 2 * i * step);
        KeyFilter filter = filterOf(type, own);
        assertThat(passing(filter, type, own)).isEqualTo(own.size());
        assertThat(passing(filter, type, keys(2500, i -> first + (2 * i - 501) * step)))
                .isLessThanOrEqualTo(mostStrangers);
        assertThat(passing(filter, type, keys(10, i -> null))).isZero();
    }

    @Test
    void takesStrings() throws IOException {
        RowType type = Types.row("k STRING");
        List<List<Object>> own = keys(2000, i -> "x".repeat(i % 20) + (i == 0 ? "" : i));
        KeyFilter filter = filterOf(type, own);
        assertThat(passing(filter, type, own)).isEqualTo(own.size());
        assertThat(passing(filter, type, keys(2000, i -> "y".repeat(1 + i % 20) + i)))
                .isLessThan(200);
        assertThat(filter.toFilter(type.getFields().get(0)).isAll()).isTrue();
    }

    @Test
    void letsAScanSkipByFewKeysOrByTheirRange() throws IOException {
        RowType type = Types.row("k INT");
        RowType.RowField column = type.getFields().get(0);
        assertThat(filterOf(type, keys(4, i -> i == 0 ? null : 5 * i)).toFilter(column))
                .hasToString("k IN [5, 10, 15]");
        assertThat(filterOf(type, keys(99, i -> i - 3)).toFilter(column))
                .hasToString("(k GREATER_OR_EQUAL [-3] AND k LESS_OR_EQUAL [95])");
        assertThat(filterOf(type, keys(3, i -> null)).isEmpty()).isTrue();
    }
}
