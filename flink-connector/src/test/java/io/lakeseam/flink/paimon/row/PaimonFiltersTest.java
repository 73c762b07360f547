package io.lakeseam.flink.paimon.row;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.table.Filter;
import java.util.List;
import org.apache.flink.util.InstantiationUtil;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.types.RowType;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A filter of many parts travels with a job, and becomes a predicate that Paimon can test. */
class PaimonFiltersTest {
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aLongListOverflowsNoStack(boolean in) throws Exception {
        Filter.Op op = in ? Filter.Op.IN : Filter.Op.NOT_EQUAL;
        Filter filter = Filter.of(op, "f0", List.of(0L));
        for (long value = 2; value < 10_000; value += 2) {
            List<Filter> both = List.of(filter, Filter.of(op, "f0", List.of(value)));
            filter = in ? Filter.or(both) : Filter.and(both);
        }

        Predicate predicate =
                requireNonNull(
                        PaimonFilters.toPredicate(
                                InstantiationUtil.clone(filter), RowType.of(DataTypes.INT())));
        Predicate shipped = InstantiationUtil.clone(predicate);
        for (int value : new int[] {0, 1, 5000, 9997, 9998}) {
            assertThat(shipped.test(GenericRow.of(value))).isEqualTo((value % 2 == 0) == in);
        }
    }
}
