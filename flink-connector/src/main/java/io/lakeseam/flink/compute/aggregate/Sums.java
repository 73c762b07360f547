package io.lakeseam.flink.compute.aggregate;

import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.ValueType;
import io.lakeseam.flink.data.Vector;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import javax.annotation.Nullable;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.types.logical.LogicalType;

/** SUM, with the width and the overflow of its result type. */
final class Sums extends Accumulator {
    private final boolean startsAtZero;
    private final boolean addsSums;
    private final ValueType result;
    private boolean[] seen = new boolean[0];
    private long[] sums = new long[0];

    /**
     * For each group, the part of a decimal sum that does not fit its long. Sums of whole numbers
     * wrap around, and have no such part.
     */
    private final Map<Integer, BigInteger> beyond = new HashMap<>();

    /** The groups whose sum is null for good. */
    private final BitSet overflowed = new BitSet();

    Sums(Aggregation.Kind kind, LogicalType result) {
        this.startsAtZero = kind != Aggregation.Kind.SUM;
        this.addsSums = kind == Aggregation.Kind.SUM0_OF_PARTS;
        this.result = new ValueType(result);
    }

    @Override
    void reserve(int groups) {
        if (groups > sums.length) {
            seen = Arrays.copyOf(seen, 2 * groups);
            sums = Arrays.copyOf(sums, 2 * groups);
        }
    }

    @Override
    void add(Vector values, int[] groups, int size) {
        for (int i = 0; addsSums && values.hasNulls() && i < size; i++) {
            overflowed.set(groups[i], values.nulls[i] || overflowed.get(groups[i]));
        }
        if (result.storage == Storage.DOUBLE || result.storage == Storage.FLOAT) {
            addFloats(values, groups, size);
        } else if (values.hasBoxes()) {
            addDecimals(values, groups, size);
        } else {
            addLongs(values.values, values.nulls, groups, size);
        }
    }

    private void addLongs(long[] values, boolean[] nulls, int[] groups, int size) {
        for (int i = 0; i < size; i++) {
            if (!nulls[i]) {
                int group = groups[i];
                long held = sums[group];
                long sum = held + values[i];
                if (((held ^ sum) & (values[i] ^ sum)) < 0
                        && result.storage == Storage.LONG_DECIMAL) {
                    beyond.merge(
                            group,
                            BigInteger.valueOf(Long.signum(values[i])).shiftLeft(Long.SIZE),
                            BigInteger::add);
                }
                sums[group] = sum;
                seen[group] = true;
            }
        }
    }

    /**
     * As in Flink, a sum past 38 digits is null. SUM then starts again with the next value, but
     * SUM0, which AVG uses too, stays null.
     */
    private void addDecimals(Vector values, int[] groups, int size) {
        for (int i = 0; i < size; i++) {
            if (!values.nulls[i]) {
                int group = groups[i];
                BigDecimal sum =
                        decimal(group).add(((DecimalData) values.object(i)).toBigDecimal());
                seen[group] = sum.precision() <= result.precision;
                sums[group] = 0;
                beyond.put(group, seen[group] ? sum.unscaledValue() : BigInteger.ZERO);
                if (startsAtZero && !seen[group]) {
                    overflowed.set(group);
                }
            }
        }
    }

    /**
     * A sum is held as a double's bits. Floats are added as doubles and then rounded, which gives
     * the same as adding them as floats.
     */
    private void addFloats(Vector values, int[] groups, int size) {
        for (int i = 0; i < size; i++) {
            if (!values.nulls[i]) {
                int group = groups[i];
                double value = values.asDouble(i);
                double sum =
                        seen[group] || startsAtZero
                                ? Double.longBitsToDouble(sums[group]) + value
                                : value;
                sums[group] =
                        Double.doubleToRawLongBits(
                                result.storage == Storage.FLOAT ? (float) sum : sum);
                seen[group] = true;
            }
        }
    }

    private BigDecimal decimal(int group) {
        BigInteger more = beyond.isEmpty() ? null : beyond.get(group);
        return more == null
                ? BigDecimal.valueOf(sums[group], result.scale)
                : new BigDecimal(more.add(BigInteger.valueOf(sums[group])), result.scale);
    }

    @Override
    @Nullable
    Object result(int group) {
        if (overflowed.get(group) || (!seen[group] && !startsAtZero)) {
            return null;
        }
        if (result.storage == Storage.LONG_DECIMAL) {
            return DecimalData.fromBigDecimal(decimal(group), result.precision, result.scale);
        }
        return result.storage == Storage.FLOAT
                ? (Object) (float) Double.longBitsToDouble(sums[group])
                : result.fromNumber(sums[group]);
    }

    @Override
    long extraBytes() {
        return 128L * beyond.size();
    }

    @Override
    void copyResult(int group, Vector into, int index) {
        if (overflowed.get(group) || (!seen[group] && !startsAtZero)) {
            into.setNull(index);
        } else if (result.storage == Storage.LONG_DECIMAL) {
            into.values[index] = sums[group];
            if (!beyond.isEmpty() && beyond.containsKey(group)) {
                into.setObject(index, result(group));
            }
        } else if (result.storage == Storage.FLOAT) {
            into.values[index] =
                    Float.floatToRawIntBits((float) Double.longBitsToDouble(sums[group]));
        } else {
            int unused = Long.numberOfLeadingZeros(result.storage.slotMask());
            into.values[index] = sums[group] << unused >> unused;
        }
    }
}
