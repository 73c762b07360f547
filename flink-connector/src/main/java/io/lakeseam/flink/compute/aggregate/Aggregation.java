package io.lakeseam.flink.compute.aggregate;

import io.lakeseam.flink.compute.expression.Expression;
import io.lakeseam.flink.compute.expression.FieldValue;
import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.ValueType;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;

/** A GROUP BY that each reader computes over its own rows. */
@Internal
public final class Aggregation implements Serializable {
    private static final long serialVersionUID = 1L;

    final Expression[] inputs;
    final int[] grouping;
    final Call[] calls;
    private final RowType result;

    /**
     * @param inputs what the grouping and the calls refer to by index. Each is computed once, if it
     *     is used.
     * @param result the grouping columns, and then one for each call
     */
    public Aggregation(List<Expression> inputs, int[] grouping, List<Call> calls, RowType result) {
        this.inputs = inputs.toArray(new Expression[0]);
        this.grouping = grouping.clone();
        this.calls = calls.toArray(new Call[0]);
        this.result = result;
    }

    /** Whether a reader gives what Flink would, for every call. */
    public boolean isSupported() {
        for (int i = 0; i < grouping.length; i++) {
            if (!isHeldAlike(inputs[grouping[i]].type, result.getTypeAt(i))) {
                return false;
            }
        }
        return result.getFieldCount() == grouping.length + calls.length
                && IntStream.range(0, calls.length)
                        .allMatch(i -> fits(calls[i], result.getTypeAt(grouping.length + i)));
    }

    private static boolean isHeldAlike(LogicalType from, LogicalType to) {
        return Storage.of(from) != Storage.NESTED
                && new ValueType(from).isHeldAs(new ValueType(to));
    }

    private boolean fits(Call call, LogicalType to) {
        if (call.kind == Kind.COUNT_ROWS || call.kind == Kind.COUNT) {
            return to.is(LogicalTypeRoot.BIGINT);
        }
        LogicalType from = inputs[call.input].type;
        if (call.kind == Kind.MIN || call.kind == Kind.MAX) {
            // Flink's MIN and MAX of floating-point numbers are NaN only if a NaN comes first, so
            // partial results would change the answer.
            return isHeldAlike(from, to) && !from.is(LogicalTypeFamily.APPROXIMATE_NUMERIC);
        }
        if (from.is(LogicalTypeRoot.DECIMAL)) {
            return Storage.precision(to) == DecimalType.MAX_PRECISION
                    && Storage.scale(to) == Storage.scale(from);
        }
        return Stream.of(LogicalTypeFamily.INTEGER_NUMERIC, LogicalTypeFamily.APPROXIMATE_NUMERIC)
                .anyMatch(family -> from.is(family) && to.is(family));
    }

    /** The aggregation that combines partial results of this one. */
    public Aggregation merging() {
        List<Expression> fields = new ArrayList<>();
        result.getChildren().forEach(type -> fields.add(new FieldValue(fields.size(), type)));
        List<Call> merges = new ArrayList<>();
        for (Call call : calls) {
            boolean same = call.kind == Kind.SUM || call.kind == Kind.MIN || call.kind == Kind.MAX;
            merges.add(
                    new Call(
                            same ? call.kind : Kind.SUM0_OF_PARTS,
                            grouping.length + merges.size()));
        }
        return new Aggregation(
                fields, IntStream.range(0, grouping.length).toArray(), merges, result);
    }

    /** The input fields that it groups by, with -1 for a computed key. */
    public int[] keyFields() {
        return IntStream.range(0, grouping.length).map(this::inputField).toArray();
    }

    /** The input field whose values a field of the result has, or -1. */
    public int inputField(int field) {
        return field < grouping.length ? inputs[grouping[field]].field() : -1;
    }

    /** Whether it has no groups, and every call is a COUNT(*). */
    public boolean onlyCountsRows() {
        return grouping.length == 0
                && Stream.of(calls).allMatch(call -> call.kind == Kind.COUNT_ROWS);
    }

    public RowType result() {
        return result;
    }

    /** What a call computes. Each passes over nulls, unless it says otherwise. */
    public enum Kind {
        COUNT_ROWS,
        COUNT,
        SUM,
        /** A sum that is 0, and not null, if there are no values. */
        SUM0,
        /** Adds up partial results of SUM0 or COUNT. A null among them stands for an overflow. */
        SUM0_OF_PARTS,
        MIN,
        MAX
    }

    /** One aggregate function, and its argument. */
    public static final class Call implements Serializable {
        private static final long serialVersionUID = 1L;

        final Kind kind;
        final int input;

        /**
         * @param input ignored by {@link Kind#COUNT_ROWS}
         */
        public Call(Kind kind, int input) {
            this.kind = kind;
            this.input = kind == Kind.COUNT_ROWS ? -1 : input;
        }
    }
}
