package io.lakeseam.flink.join.hash;

import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Vector;
import io.lakeseam.flink.data.binary.Bytes;
import java.util.Arrays;
import java.util.BitSet;
import org.apache.flink.table.data.RowData;

/**
 * An index of keys that are one number. It is built in one pass and asked a batch at a time, so
 * that the CPU overlaps its cache misses.
 */
final class NumberIndex implements KeyIndex {
    private static final int LOOK_AHEAD = 256;

    private final JoinKeys key;
    private final BitSet keyless = new BitSet();
    private long[] keys = new long[256];
    private int size;

    /** The last row with a key, plus one. 0 is a free slot. Empty until it is sealed. */
    private int[] slots = new int[0];

    private int shift;
    private long least = Long.MAX_VALUE;
    private long greatest = Long.MIN_VALUE;

    /**
     * Whether the keys lie so close together that each has the slot of its distance to the least.
     */
    private boolean dense;

    private int[] earlier = new int[0];

    /** Whether each row has a key, and no other row has it. */
    private boolean unique;

    @SuppressWarnings("UnusedVariable") // Without it, the JIT compiler would drop the loads.
    private int touched;

    NumberIndex(JoinKeys key) {
        this.key = key;
    }

    @Override
    public void add(RowData row, int number) {
        if (number == keys.length) {
            keys = Arrays.copyOf(keys, 2 * number);
        }
        if (row.isNullAt(key.fields[0])) {
            keyless.set(number);
        } else {
            keys[number] = key.number(row);
            least = Math.min(least, keys[number]);
            greatest = Math.max(greatest, keys[number]);
        }
        size = number + 1;
    }

    @Override
    public void match(RowBatch rows, JoinKeys probe, int[] into) {

        Vector wanted = probe.numbers(rows);
        if (dense) {
            findDense(wanted.values, rows.size(), into);
        } else {
            find(wanted.values, rows.size(), into);
        }
        for (int i = 0; wanted.hasNulls() && i < rows.size(); i++) {
            into[i] = wanted.nulls[i] ? NONE : into[i];
        }
    }

    @Override
    public void seal() {
        if (slots.length > 0) {
            return;
        }
        slots = new int[4 * Integer.highestOneBit(Math.max(1, size))];
        dense = least <= greatest && Long.compareUnsigned(greatest - least, slots.length) < 0;
        shift = Long.SIZE - Integer.numberOfTrailingZeros(slots.length);
        earlier = new int[size];
        unique = keyless.isEmpty();
        for (int row = 0; row < size; row++) {
            if (!dense && row % LOOK_AHEAD == 0) {
                touch(row, Math.min(size, row + LOOK_AHEAD));
            }
            if (!keyless.get(row)) {
                int slot = dense ? (int) (keys[row] - least) : slotOf(keys[row]);
                earlier[row] = slots[slot] - 1;
                unique &= slots[slot] == 0;
                slots[slot] = row + 1;
            }
        }
    }

    private void findDense(long[] numbers, int count, int[] into) {
        for (int i = 0; i < count; i++) {
            long slot = numbers[i] - least;
            into[i] = slot >= 0 && slot < slots.length ? slots[(int) slot] - 1 : NONE;
        }
    }

    /**
     * The files of key tables are sorted, so a key is often the last one again, or that of the next
     * build row. Neither needs the slots, which are not in the CPU's cache.
     */
    private void find(long[] numbers, int count, int[] into) {
        int next = 0;
        for (int i = 0; i < count; i++) {
            if (i > 0 && numbers[i] == numbers[i - 1]) {
                into[i] = into[i - 1];
            } else if (unique && next < size && keys[next] == numbers[i]) {
                into[i] = next++;
            } else {
                into[i] = slots[slotOf(numbers[i])] - 1;
                next = into[i] == NONE ? next : into[i] + 1;
            }
        }
    }

    /**
     * Loads the slots of some rows' keys with no branch between them, so that the loads overlap.
     */
    private void touch(int from, int to) {
        int sum = 0;
        for (int row = from; row < to; row++) {
            sum += slots[home(keys[row])];
        }
        touched = sum;
    }

    private int home(long number) {
        return (int) ((Bytes.mix(number) * 0x9E3779B97F4A7C15L) >>> shift);
    }

    private int slotOf(long number) {
        int slot = home(number);
        while (slots[slot] != 0 && keys[slots[slot] - 1] != number) {
            slot = (slot + 1) & (slots.length - 1);
        }
        return slot;
    }

    /**
     * Fills a vector with the keys of some rows, unless a key is null. That spares a look at the
     * rows.
     */
    boolean gather(int[] rows, int count, Vector into) {
        for (int i = 0; keyless.isEmpty() && i < count; i++) {
            if (rows[i] == NONE) {
                into.setNull(i);
            } else {
                into.values[i] = keys[rows[i]];
            }
        }
        return keyless.isEmpty();
    }

    @Override
    public boolean isUnique() {
        return unique;
    }

    @Override
    public int earlier(int row) {
        return unique ? NONE : earlier[row];
    }

    @Override
    public long bytes(int rows) {
        return 64L * rows;
    }
}
