package io.lakeseam.flink.data;

import java.util.Arrays;
import java.util.BitSet;
import org.apache.flink.annotation.Internal;

/** A growing set of row numbers, one bit each. Unlike {@link BitSet} it takes long numbers. */
@Internal
public final class Bitmap {
    private long[] words = new long[16];

    public void set(long index) {
        int word = Math.toIntExact(index >>> 6);
        if (word >= words.length) {
            words = Arrays.copyOf(words, Math.max(word + 1, words.length * 2));
        }
        words[word] |= 1L << index;
    }

    /** Sets {@code [from, to)}. */
    public void set(long from, long to) {
        if (from >= to) {
            return;
        }
        set(to - 1);
        int first = (int) (from >>> 6);
        int last = (int) ((to - 1) >>> 6);
        for (int word = first; word <= last; word++) {
            words[word] |= (word == first ? -1L << from : -1L) & (word == last ? -1L >>> -to : -1L);
        }
    }

    public boolean get(long index) {
        long word = index >>> 6;
        return word < words.length && (words[(int) word] & (1L << index)) != 0;
    }

    /** The 64 bits from that one on, with the first as the lowest. */
    long bitsFrom(long index) {
        return word(index >>> 6) >>> index | word((index >>> 6) + 1) << 1 << ~index;
    }

    private long word(long index) {
        return index < words.length ? words[(int) index] : 0;
    }

    /** Sets each bit that another bitmap has. */
    public void addAll(Bitmap other) {
        words =
                words.length < other.words.length
                        ? Arrays.copyOf(words, other.words.length)
                        : words;
        for (int i = 0; i < other.words.length; i++) {
            words[i] |= other.words[i];
        }
    }

    public long heapBytes() {
        return 8L * words.length;
    }

    /** Clears all bits from that one on. */
    public void clearFrom(long index) {
        if (index >>> 6 < words.length) {
            int word = (int) (index >>> 6);
            words[word] &= (1L << index) - 1;
            Arrays.fill(words, word + 1, words.length, 0);
        }
    }
}
