package io.lakeseam.flink.data.binary;

import java.io.IOException;
import java.util.Arrays;
import org.apache.flink.annotation.Internal;

/**
 * A hash table from a binary key to two longs, in two arrays and with no object for each entry.
 *
 * <p>A key is a binary row without its first word, which holds the row kind and the null bits.
 */
@Internal
public final class KeyTable {
    public static final int ABSENT = -1;

    private static final int HEADER_WORDS = 3;
    private static final long TAG = 0xFFFFFFFF00000000L;

    /** The high half of the hash, and the entry's address plus one. 0 is a free slot. */
    private long[] slots = new long[1024];

    /** Each entry: its key's length in words, the two values, and the key. */
    private long[] entries = new long[2048];

    private int used;
    private int size;

    @SuppressWarnings("UnusedVariable") // Without it, the JIT compiler would drop the loads.
    private long touched;

    public static long hash(byte[] bytes, int row, int length) {
        long hash = length;
        for (int at = row + 8; at < row + length; at += 8) {
            hash = Bytes.mix(hash + Bytes.getLong(bytes, at));
        }
        return hash;
    }

    public int size() {
        return size;
    }

    /** Counts the old and the new array of the next growth too. */
    public long peakBytes() {
        return 24L * used + 72L * size;
    }

    /** The entry with that key, or {@link #ABSENT}. */
    public int find(byte[] bytes, int row, int length, long hash) {
        int mask = slots.length - 1;
        for (int i = (int) (hash >>> 32) & mask; ; i = (i + 1) & mask) {
            long slot = slots[i];
            if (slot == 0) {
                return ABSENT;
            }
            if (((slot ^ hash) & TAG) == 0 && matches((int) slot - 1, bytes, row, length)) {
                return (int) slot - 1;
            }
        }
    }

    /**
     * Brings the slots of some hashes into the CPU's cache. With no branch between them, the loads
     * overlap.
     */
    public void prefetch(long[] hashes, int count) {
        long sum = 0;
        for (int i = 0; i < count; i++) {
            sum += slots[(int) (hashes[i] >>> 32) & (slots.length - 1)];
        }
        touched = sum;
    }

    private boolean matches(int entry, byte[] bytes, int row, int length) {
        int words = length / 8 - 1;
        if (entries[entry] != words) {
            return false;
        }
        for (int i = 0; i < words; i++) {
            if (entries[entry + HEADER_WORDS + i] != Bytes.getLong(bytes, row + 8 + 8 * i)) {
                return false;
            }
        }
        return true;
    }

    /** Adds a key that is absent, and returns its entry. */
    public int insert(byte[] bytes, int row, int length, long hash) {
        int words = length / 8 - 1;
        int entry = used;
        used = Math.addExact(used, HEADER_WORDS + words);
        if (used > entries.length) {
            entries = Arrays.copyOf(entries, Math.max(used, 2 * entries.length));
        }
        entries[entry] = words;
        for (int i = 0; i < words; i++) {
            entries[entry + HEADER_WORDS + i] = Bytes.getLong(bytes, row + 8 + 8 * i);
        }
        // Most look-ups miss, and a sparse table ends those at the first slot.
        if (++size > slots.length / 3) {
            long[] old = slots;
            slots = new long[2 * old.length];
            for (long slot : old) {
                if (slot != 0) {
                    place(slot);
                }
            }
        }
        place((hash & TAG) | (entry + 1));
        return entry;
    }

    private void place(long slot) {
        int mask = slots.length - 1;
        int i = (int) (slot >>> 32) & mask;
        while (slots[i] != 0) {
            i = (i + 1) & mask;
        }
        slots[i] = slot;
    }

    public long first(int entry) {
        return entries[entry + 1];
    }

    public long second(int entry) {
        return entries[entry + 2];
    }

    public void set(int entry, long first, long second) {
        entries[entry + 1] = first;
        entries[entry + 2] = second;
    }

    /**
     * Visits the entries in the order they were added, each key as a row with a blank first word.
     */
    public void forEach(Visitor visitor) throws IOException {
        byte[] row = new byte[64];
        for (int entry = 0; entry < used; entry += HEADER_WORDS + (int) entries[entry]) {
            int length = 8 + 8 * (int) entries[entry];
            row = Bytes.ensure(row, length);
            for (int at = 8; at < length; at += 8) {
                Bytes.putLong(row, at, entries[entry + HEADER_WORDS + at / 8 - 1]);
            }
            visitor.visit(row, length, first(entry), second(entry));
        }
    }

    /** Receives one entry. */
    @FunctionalInterface
    public interface Visitor {
        void visit(byte[] row, int length, long first, long second) throws IOException;
    }
}
