package io.lakeseam.flink.paimon.read;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.column.Column;
import io.lakeseam.flink.data.column.ColumnBatch;
import io.lakeseam.flink.data.column.FlatColumn;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.testing.Types;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.table.types.logical.BigIntType;
import org.junit.jupiter.api.Test;

/** A filter's ranges narrow a selection, whose rows keep their positions. */
class NumberRangesTest {
    private final Selection rows = new Selection();
    private ColumnBatch batch;

    private void select(long[] levels, long... values) {
        FlatColumn column = new FlatColumn(new BigIntType());
        column.set(values, levels, null);
        batch = new ColumnBatch(new Column[] {column}).refill(values.length, 100, null);
        rows.selectAll(batch);
    }

    private void keepBetween(long least, long greatest) {
        Filter between =
                Filter.and(
                        List.of(
                                Filter.of(Filter.Op.GREATER_OR_EQUAL, "n", List.of(least)),
                                Filter.of(Filter.Op.LESS_OR_EQUAL, "n", List.of(greatest))));
        new NumberRanges(between, Types.row("n BIGINT")).narrow(batch, rows);
    }

    @Test
    void aRangeAndADeletionVectorCombine() {
        select(null, Long.MIN_VALUE, -1, 0, 5, 6, Long.MAX_VALUE);
        rows.dropPositions(position -> position == 102);
        keepBetween(-1, 5);
        assertThat(IntStream.range(0, rows.size()).mapToObj(rows::position).collect(toList()))
                .containsExactly(101L, 103L);
        assertThat(rows.row(1).getLong(0)).isEqualTo(5);
    }

    @Test
    void theWidestRangeKeepsAllAndAnEmptyOneNone() {
        select(null, Long.MIN_VALUE, 0, Long.MAX_VALUE);
        keepBetween(Long.MIN_VALUE, Long.MAX_VALUE);
        assertThat(rows.size()).isEqualTo(3);
        keepBetween(1, 0);
        assertThat(rows.size()).isZero();
    }

    @Test
    void aColumnWithANullIsPassedOver() {
        select(new long[] {1, 0}, 7, 7);
        keepBetween(1, 2);
        assertThat(rows.size()).isEqualTo(2);
        assertThat(rows.row(1).isNullAt(0)).isTrue();
    }
}
