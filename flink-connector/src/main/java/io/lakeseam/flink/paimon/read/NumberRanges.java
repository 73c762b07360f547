package io.lakeseam.flink.paimon.read;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.ValueType;
import io.lakeseam.flink.data.Vector;
import io.lakeseam.flink.data.column.ColumnBatch;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.Filter.Op;
import java.util.HashMap;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.types.logical.RowType;

/**
 * The ranges that a filter demands of number columns. Rows outside them are dropped before Flink
 * sees them.
 */
final class NumberRanges {
    private final Map<Integer, long[]> ranges = new TreeMap<>();
    private final Map<Integer, Vector> vectors = new HashMap<>();
    private byte[] verdicts = new byte[0];

    NumberRanges(Filter filter, RowType columns) {
        collect(filter, columns);
    }

    private void collect(Filter filter, RowType columns) {
        if (filter.op() == Op.AND) {
            filter.children().forEach(child -> collect(child, columns));
            return;
        }
        int field = columns.getFieldIndex(filter.column());
        if (field < 0 || !Storage.of(columns.getTypeAt(field)).isNumber()) {
            return;
        }
        ValueType type = new ValueType(columns.getTypeAt(field));
        LongSummaryStatistics literals =
                filter.literals(columns.getTypeAt(field)).stream()
                        .mapToLong(value -> type.numberOf(GenericRowData.of(value), 0))
                        .summaryStatistics();
        // A strict bound is taken as inclusive. The query filters again.
        Op op = filter.op();
        boolean below = op == Op.IN || op == Op.LESS || op == Op.LESS_OR_EQUAL;
        boolean above = op == Op.IN || op == Op.GREATER || op == Op.GREATER_OR_EQUAL;
        if (below || above) {
            vectors.put(field, new Vector(columns.getTypeAt(field)));
            long[] range =
                    ranges.computeIfAbsent(
                            field, absent -> new long[] {Long.MIN_VALUE, Long.MAX_VALUE});
            range[0] = above ? Math.max(range[0], literals.getMin()) : range[0];
            range[1] = below ? Math.min(range[1], literals.getMax()) : range[1];
        }
    }

    /**
     * Drops the rows outside the ranges, but ignores a column that has a null or is not decoded. A
     * declared join resumes by counting rows, so this must drop the same rows as earlier releases
     * did.
     */
    void narrow(ColumnBatch batch, Selection rows) {
        verdicts = verdicts.length < rows.size() ? new byte[batch.size()] : verdicts;
        ranges.forEach(
                (field, range) -> {
                    if (rows.size() > 0 && batch.column(field).isDecoded()) {
                        Vector values = rows.column(field, requireNonNull(vectors.get(field)));
                        if (!values.hasNulls()) {
                            judge(values.values, rows.size(), range[0], range[1], verdicts);
                            rows.keep(verdicts);
                        }
                    }
                });
    }

    private static void judge(long[] values, int count, long least, long greatest, byte[] into) {
        long span = greatest - least;
        long inRange = least <= greatest ? 1 : 0;
        for (int i = 0; i < count; i++) {
            // The borrow of span - distance, unsigned. A branch here is often mispredicted.
            long distance = values[i] - least;
            long borrow = ((~span & distance) | (~(span ^ distance) & (span - distance))) >>> 63;
            into[i] = (byte) (inRange & ~borrow);
        }
    }
}
