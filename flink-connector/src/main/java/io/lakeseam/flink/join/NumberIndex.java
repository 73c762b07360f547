package io.lakeseam.flink.join;

import io.lakeseam.flink.common.Bytes;
import java.util.BitSet;

/**
 * A hash index of rows whose key is one number. It is built in one pass and asked a batch at a
 * time, so that the CPU overlaps its cache misses.
 */
final class NumberIndex {
    private final long[] keys;

    /** The last row with a key, plus one. 0 is a free slot. */
    private final int[] slots;

    private final int shift;

    /**
     * @param keyless the rows whose key is null
     * @param earlier is given, for each other row, the one before it with the same key
     */
    NumberIndex(long[] keys, int count, BitSet keyless, int[] earlier) {
        this.keys = keys;
        this.slots = new int[4 * Integer.highestOneBit(Math.max(1, count))];
        this.shift = Long.SIZE - Integer.numberOfTrailingZeros(slots.length);
        for (int row = 0; row < count; row++) {
            if (!keyless.get(row)) {
                int slot = slotOf(keys[row]);
                earlier[row] = slots[slot] - 1;
                slots[slot] = row + 1;
            }
        }
    }

    /** The last row with the key, or -1. */
    int find(long key) {
        return slots[slotOf(key)] - 1;
    }

    void find(long[] wanted, int count, int[] into) {
        for (int i = 0; i < count; i++) {
            into[i] = find(wanted[i]);
        }
    }

    private int slotOf(long key) {
        int slot = (int) ((Bytes.mix(key) * 0x9E3779B97F4A7C15L) >>> shift);
        while (slots[slot] != 0 && keys[slots[slot] - 1] != key) {
            slot = (slot + 1) & (slots.length - 1);
        }
        return slot;
    }
}
