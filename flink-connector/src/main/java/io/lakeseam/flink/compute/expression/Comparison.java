package io.lakeseam.flink.compute.expression;

import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.Vector;
import org.apache.flink.annotation.Internal;

/** Compares two values that are held alike, or two numbers of which one is floating-point. */
@Internal
public final class Comparison extends ValueTest {
    // The outcomes. A comparison is the set of those that pass.
    public static final int LESS = 1;
    public static final int EQUAL = 2;
    public static final int GREATER = 4;

    /** The outcome if either is NaN. */
    public static final int UNORDERED = 8;

    private static final long serialVersionUID = 1L;

    private final Expression right;
    private final int outcomes;
    private final boolean ordersAllDoubles;

    /**
     * @param ordersAllDoubles whether NaN is the greatest, and -0.0 less than 0.0, as where Flink
     *     compares with a decimal
     */
    public Comparison(Expression left, int outcomes, Expression right, boolean ordersAllDoubles) {
        super(left);
        this.right = right;
        this.outcomes = outcomes;
        this.ordersAllDoubles = ordersAllDoubles;
    }

    /** The outcomes of the negated comparison. */
    public static int not(int outcomes) {
        return ~outcomes & (LESS | EQUAL | GREATER | UNORDERED);
    }

    /** The outcomes of the comparison with its sides swapped. */
    public static int mirrored(int outcomes) {
        return (outcomes & (EQUAL | UNORDERED))
                | (outcomes & LESS) << 2
                | (outcomes & GREATER) >> 2;
    }

    /** Whether the result of a {@code compareTo} is among the outcomes. */
    static boolean passes(int order, int outcomes) {
        return (outcomes >> (Integer.signum(order) + 1) & 1) != 0;
    }

    @Override
    Judge judge(ClassLoader userCode) {
        Expression.Evaluator rights = right.start(userCode);
        return (rows, a, verdicts) -> {
            Vector b = rights.evaluate(rows);
            int size = rows.size();
            if (isFloat(a) || isFloat(b)) {
                ofDoubles(a, b, size, verdicts);
            } else if (a.type.storage.isText() || a.hasBoxes() || b.hasBoxes()) {
                ofObjects(a, b, size, verdicts);
            } else {
                ofLongs(a.values, b.values, size, outcomes, verdicts);
            }
            failNulls(b, size, verdicts);
        };
    }

    private static boolean isFloat(Vector values) {
        return values.type.storage == Storage.DOUBLE || values.type.storage == Storage.FLOAT;
    }

    /** The loop has no branch, since a branch on the data is often mispredicted. */
    private static void ofLongs(long[] a, long[] b, int size, int outcomes, byte[] verdicts) {
        for (int i = 0; i < size; i++) {
            long difference = a[i] - b[i];
            long less = (difference ^ ((a[i] ^ b[i]) & (difference ^ a[i]))) >>> 63;
            long unequal = (difference | -difference) >>> 63;
            verdicts[i] = (byte) (outcomes >> (int) (1 + unequal - 2 * less) & 1);
        }
    }

    private void ofDoubles(Vector a, Vector b, int size, byte[] verdicts) {
        for (int i = 0; i < size; i++) {
            double x = a.asDouble(i);
            double y = b.asDouble(i);
            int outcome = x < y ? LESS : x > y ? GREATER : x == y ? EQUAL : UNORDERED;
            boolean passes =
                    ordersAllDoubles
                            ? passes(Double.compare(x, y), outcomes)
                            : (outcomes & outcome) != 0;
            verdicts[i] = (byte) (passes ? 1 : 0);
        }
    }

    private void ofObjects(Vector a, Vector b, int size, byte[] verdicts) {
        for (int i = 0; i < size; i++) {
            boolean known = !a.nulls[i] && !b.nulls[i];
            verdicts[i] = (byte) (known && passes(a.compare(i, b, i), outcomes) ? 1 : 0);
        }
    }
}
