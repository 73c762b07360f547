package io.lakeseam.flink.compute.aggregate;

import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.ValueType;
import io.lakeseam.flink.data.Vector;
import io.lakeseam.flink.data.binary.Bytes;
import java.util.Arrays;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LogicalType;

/**
 * Groups by a key that is one number. While the keys rise, as they do in a key table's file, each
 * is new, and none is hashed.
 */
final class NumberGroups implements Groups, RowBatch {
    private static final int NONE = -1;

    private final ValueType type;
    private final GenericRowData row = new GenericRowData(1);
    private long[] keys = new long[64];
    private int size;
    private int ofNull = NONE;

    /** A key's group plus one, at its hash. 0 is a free slot. Empty while the keys rise. */
    private int[] slots = new int[0];

    NumberGroups(LogicalType type) {
        this.type = new ValueType(type);
    }

    @Override
    public void assign(Vector[] fields, int count, int[] into) {
        long[] values = fields[0].values;
        boolean[] nulls = fields[0].nulls;
        int i = slots.length == 0 && !fields[0].hasNulls() ? assignRising(values, count, into) : 0;
        if (i < count && slots.length == 0) {
            rehash();
        }
        for (; i < count; i++) {
            if (nulls[i]) {
                ofNull = ofNull == NONE ? add(0) : ofNull;
                into[i] = ofNull;
            } else {
                into[i] =
                        i > 0 && values[i] == values[i - 1] && !nulls[i - 1]
                                ? into[i - 1]
                                : groupOf(values[i]);
            }
        }
    }

    /** Returns the first row whose key is less than the one before. */
    private int assignRising(long[] values, int count, int[] into) {
        for (int i = 0; i < count; i++) {
            if (size > 0 && values[i] < keys[size - 1]) {
                return i;
            }
            into[i] = size > 0 && values[i] == keys[size - 1] ? size - 1 : add(values[i]);
        }
        return count;
    }

    private int add(long key) {
        if (size == keys.length) {
            keys = Arrays.copyOf(keys, 2 * size);
        }
        keys[size] = key;
        return size++;
    }

    private int groupOf(long key) {
        int slot = slotOf(key);
        if (slots[slot] != 0) {
            return slots[slot] - 1;
        }
        slots[slot] = add(key) + 1;
        if (size > slots.length / 2) {
            rehash();
        }
        return size - 1;
    }

    private int slotOf(long key) {
        int slot = (int) ((Bytes.mix(key) * 0x9E3779B97F4A7C15L) >>> 32) & (slots.length - 1);
        while (slots[slot] != 0 && keys[slots[slot] - 1] != key) {
            slot = (slot + 1) & (slots.length - 1);
        }
        return slot;
    }

    private void rehash() {
        slots = new int[4 * Integer.highestOneBit(Math.max(64, size))];
        for (int group = 0; group < size; group++) {
            if (group != ofNull) {
                slots[slotOf(keys[group])] = group + 1;
            }
        }
    }

    @Override
    public int size() {
        return size;
    }

    @Override
    public RowBatch keys() {
        return this;
    }

    @Override
    public long bytes() {
        return 40L * size;
    }

    @Override
    public RowData row(int group) {
        row.setField(0, group == ofNull ? null : type.fromNumber(keys[group]));
        return row;
    }

    @Override
    public void gather(int field, int[] groups, int count, Vector into) {
        into.reset(count);
        for (int i = 0; i < count; i++) {
            into.values[i] = keys[groups[i]];
            if (groups[i] == ofNull) {
                into.setNull(i);
            }
        }
    }
}
