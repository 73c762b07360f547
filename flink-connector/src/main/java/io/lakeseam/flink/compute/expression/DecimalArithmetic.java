package io.lakeseam.flink.compute.expression;

import io.lakeseam.flink.data.ValueType;
import io.lakeseam.flink.data.Vector;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.DecimalDataUtils;

/**
 * A sum, difference or product that is a DECIMAL. It is computed on unscaled longs as long as that
 * is exact. A batch in which a value must be rounded or outgrows a long goes through Flink's own
 * functions.
 */
final class DecimalArithmetic {
    private static final int LONG_DIGITS = 18;

    private final Arithmetic.Operator operator;

    DecimalArithmetic(Arithmetic.Operator operator) {
        this.operator = operator;
    }

    /** Fills a vector, which was reset. The caller then adds the operands' nulls. */
    void compute(Vector a, Vector b, int size, Vector result) {
        if (a.hasBoxes() || b.hasBoxes() || !onLongs(a, b, size, result)) {
            onObjects(a, b, size, result.reset(size));
        }
    }

    /** False if the result would not be exact. */
    private boolean onLongs(Vector a, Vector b, int size, Vector result) {
        int scale = result.type.scale;
        try {
            if (operator == Arithmetic.Operator.TIMES) {
                if (a.type.scale + b.type.scale != scale) {
                    return false;
                }
                multiply(a.values, b.values, size, result.values);
            } else {
                if (Math.max(a.type.scale, b.type.scale) > scale
                        || scale - Math.min(a.type.scale, b.type.scale) > LONG_DIGITS) {
                    return false;
                }
                long sign = operator == Arithmetic.Operator.MINUS ? -1 : 1;
                add(
                        a.values,
                        DecimalDataUtils.power10(scale - a.type.scale),
                        b.values,
                        sign * DecimalDataUtils.power10(scale - b.type.scale),
                        size,
                        result.values);
            }
        } catch (ArithmeticException overflow) {
            return false;
        }
        return result.type.precision > LONG_DIGITS
                || fit(result.values, size, DecimalDataUtils.power10(result.type.precision));
    }

    private static void multiply(long[] a, long[] b, int size, long[] into) {
        for (int i = 0; i < size; i++) {
            into[i] = Math.multiplyExact(a[i], b[i]);
        }
    }

    private static void add(long[] a, long aFactor, long[] b, long bFactor, int size, long[] into) {
        for (int i = 0; i < size; i++) {
            into[i] =
                    Math.addExact(
                            Math.multiplyExact(a[i], aFactor), Math.multiplyExact(b[i], bFactor));
        }
    }

    private static boolean fit(long[] values, int size, long bound) {
        for (int i = 0; i < size; i++) {
            if (values[i] >= bound || values[i] <= -bound) {
                return false;
            }
        }
        return true;
    }

    private void onObjects(Vector a, Vector b, int size, Vector result) {
        int precision = result.type.precision;
        int scale = result.type.scale;
        for (int i = 0; i < size; i++) {
            if (!a.nulls[i] && !b.nulls[i]) {
                DecimalData x = decimal(a, i, result.type);
                DecimalData y = decimal(b, i, result.type);
                result.setObject(
                        i,
                        operator == Arithmetic.Operator.TIMES
                                ? DecimalDataUtils.multiply(x, y, precision, scale)
                                : operator == Arithmetic.Operator.PLUS
                                        ? DecimalDataUtils.add(x, y, precision, scale)
                                        : DecimalDataUtils.subtract(x, y, precision, scale));
            }
        }
    }

    private static DecimalData decimal(Vector operand, int index, ValueType result) {
        Object value = operand.object(index);
        return value instanceof DecimalData
                ? (DecimalData) value
                : DecimalDataUtils.castFrom(operand.values[index], result.precision, result.scale);
    }
}
