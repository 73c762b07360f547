package io.lakeseam.flink.compute.expression;

import static org.apache.flink.util.Preconditions.checkArgument;

import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.Vector;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;

/**
 * Arithmetic whose result is a DOUBLE, a DECIMAL, or a whole number, which wraps around as in Java.
 * An operand of a DECIMAL is a decimal, or a whole number of a type whose values all fit.
 */
@Internal
public final class Arithmetic extends Expression {
    private static final long serialVersionUID = 1L;

    /** Only a DOUBLE may be divided. */
    public enum Operator {
        PLUS,
        MINUS,
        TIMES,
        DIVIDE
    }

    private final Operator operator;
    private final Expression left;
    private final Expression right;

    public Arithmetic(Operator operator, Expression left, Expression right, LogicalType type) {
        super(type);
        checkArgument(operator != Operator.DIVIDE || Storage.of(type) == Storage.DOUBLE);
        this.operator = operator;
        this.left = left;
        this.right = right;
    }

    @Override
    public Evaluator start(ClassLoader userCode) {
        Evaluator lefts = left.start(userCode);
        Evaluator rights = right.start(userCode);
        Vector result = new Vector(type);
        DecimalArithmetic decimals = new DecimalArithmetic(operator);
        return rows -> {
            Vector a = lefts.evaluate(rows);
            Vector b = rights.evaluate(rows);
            int size = rows.size();
            if (result.reset(size).type.storage == Storage.DOUBLE) {
                ofDoubles(a, b, size, result.values);
            } else if (type.is(LogicalTypeRoot.DECIMAL)) {
                decimals.compute(a, b, size, result);
            } else {
                ofWholeNumbers(a.values, b.values, size, result);
            }
            result.addNulls(a, size);
            result.addNulls(b, size);
            return result;
        };
    }

    private void ofWholeNumbers(long[] a, long[] b, int size, Vector result) {
        int unused = Long.numberOfLeadingZeros(result.type.storage.slotMask());
        long sign = operator == Operator.MINUS ? -1 : 1;
        boolean times = operator == Operator.TIMES;
        long[] into = result.values;
        for (int i = 0; i < size; i++) {
            into[i] = (times ? a[i] * b[i] : a[i] + sign * b[i]) << unused >> unused;
        }
    }

    private void ofDoubles(Vector a, Vector b, int size, long[] into) {
        for (int i = 0; i < size; i++) {
            into[i] = Double.doubleToRawLongBits(apply(a.asDouble(i), b.asDouble(i)));
        }
    }

    private double apply(double a, double b) {
        if (operator == Operator.TIMES) {
            return a * b;
        }
        return operator == Operator.PLUS ? a + b : operator == Operator.MINUS ? a - b : a / b;
    }
}
