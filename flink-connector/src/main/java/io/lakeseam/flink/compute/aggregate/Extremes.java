package io.lakeseam.flink.compute.aggregate;

import io.lakeseam.flink.data.ValueType;
import io.lakeseam.flink.data.Vector;
import java.util.Arrays;
import javax.annotation.Nullable;
import org.apache.flink.table.types.logical.LogicalType;

/** MIN or MAX, of any flat type but the floating-point ones. */
final class Extremes extends Accumulator {
    private static final int OBJECT_BYTES = 128;

    private final boolean greatest;
    private final ValueType type;
    private boolean[] seen = new boolean[0];
    private long[] numbers = new long[0];

    /**
     * For a type that fits no slot: each group's value as Flink's object, or as bytes if it is a
     * string.
     */
    private Object[] objects = new Object[0];

    private long bytes;

    Extremes(boolean greatest, LogicalType type) {
        this.greatest = greatest;
        this.type = new ValueType(type);
    }

    @Override
    void reserve(int groups) {
        if (groups > seen.length) {
            seen = Arrays.copyOf(seen, 2 * groups);
            numbers = Arrays.copyOf(numbers, 2 * groups);
            objects = Arrays.copyOf(objects, 2 * groups);
        }
    }

    @Override
    void add(Vector values, int[] groups, int size) {
        boolean inSlot = type.storage.slotMask() != 0;
        for (int i = 0; i < size; i++) {
            if (!values.nulls[i]) {
                int group = groups[i];
                if (inSlot) {
                    long value = values.values[i];
                    long held = seen[group] ? numbers[group] : value;
                    numbers[group] = greatest ? Math.max(held, value) : Math.min(held, value);
                } else if (!seen[group]
                        || Integer.signum(compare(values, i, objects[group]))
                                == (greatest ? 1 : -1)) {
                    bytes -= seen[group] ? weight(objects[group]) : 0;
                    objects[group] = type.storage.isText() ? values.bytes(i) : values.object(i);
                    bytes += weight(objects[group]);
                }
                seen[group] = true;
            }
        }
    }

    @SuppressWarnings("unchecked")
    private static int compare(Vector values, int index, Object held) {
        if (!(held instanceof byte[])) {
            return ((Comparable<Object>) values.object(index)).compareTo(held);
        }
        byte[] text = (byte[]) held;
        int start = (int) (values.place(index) >>> 32);
        int end = start + (int) values.place(index);
        return Arrays.compareUnsigned(values.text(), start, end, text, 0, text.length);
    }

    private static long weight(Object value) {
        return OBJECT_BYTES + (value instanceof byte[] ? ((byte[]) value).length : 0L);
    }

    @Override
    @Nullable
    Object result(int group) {
        if (!seen[group]) {
            return null;
        }
        return type.storage.slotMask() != 0
                ? type.fromNumber(numbers[group])
                : type.storage.isText() ? type.fromBytes((byte[]) objects[group]) : objects[group];
    }

    @Override
    long extraBytes() {
        return bytes;
    }

    @Override
    void copyResult(int group, Vector into, int index) {
        if (seen[group] && type.storage.slotMask() != 0) {
            into.values[index] = numbers[group];
        } else {
            into.setObject(index, seen[group] ? objects[group] : null);
        }
    }
}
