package io.lakeseam.flink.lookup.rows;

import java.util.function.IntPredicate;

/**
 * A hash table of addresses whose keys lie in the rows themselves. It grows by a third, since a
 * doubling would cost narrow rows too much of their size.
 */
final class AddressTable {
    static final int ABSENT = -1;

    /** The key's hash, and the address plus one. 0 is a free slot. */
    private long[] slots = new long[64];

    private int size;

    long bytes() {
        return (long) Long.BYTES * slots.length;
    }

    /** The slot of the address that passes a test, or {@link #ABSENT}. */
    int find(int hash, IntPredicate hasTheKey) {
        for (int i = home(hash); slots[i] != 0; i = next(i)) {
            if ((int) (slots[i] >>> 32) == hash && hasTheKey.test(address(i))) {
                return i;
            }
        }
        return ABSENT;
    }

    int address(int slot) {
        return (int) slots[slot] - 1;
    }

    void set(int slot, int address) {
        slots[slot] = entry((int) (slots[slot] >>> 32), address);
    }

    /** Adds a key that is absent. This and {@link #remove} move other slots. */
    void add(int hash, int address) {
        if (++size > slots.length / 4 * 3) {
            long[] old = slots;
            slots = new long[old.length + old.length / 3];
            for (long entry : old) {
                if (entry != 0) {
                    place(entry);
                }
            }
        }
        place(entry(hash, address));
    }

    /** Later entries move up, so that no search ends early at the gap. */
    void remove(int slot) {
        size--;
        int gap = slot;
        for (int i = next(gap); slots[i] != 0; i = next(i)) {
            if (distance(home((int) (slots[i] >>> 32)), i) >= distance(gap, i)) {
                slots[gap] = slots[i];
                gap = i;
            }
        }
        slots[gap] = 0;
    }

    private void place(long entry) {
        int i = home((int) (entry >>> 32));
        while (slots[i] != 0) {
            i = next(i);
        }
        slots[i] = entry;
    }

    private static long entry(int hash, int address) {
        return (long) hash << 32 | Integer.toUnsignedLong(address + 1);
    }

    private int home(int hash) {
        return (int) ((Integer.toUnsignedLong(hash) * slots.length) >>> 32);
    }

    private int next(int slot) {
        return slot + 1 == slots.length ? 0 : slot + 1;
    }

    private int distance(int from, int to) {
        return to >= from ? to - from : to - from + slots.length;
    }
}
