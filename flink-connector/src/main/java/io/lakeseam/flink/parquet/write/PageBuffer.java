package io.lakeseam.flink.parquet.write;

import io.lakeseam.flink.data.binary.Bytes;
import java.util.BitSet;
import org.apache.paimon.shade.org.apache.parquet.bytes.BytesInput;

/** The bytes of one page before compression, and Parquet's encodings of numbers. */
final class PageBuffer {

    private byte[] bytes = new byte[1024];
    private long[] scratch = new long[0];
    private int used;

    void clear() {
        used = 0;
    }

    BytesInput asInput() {
        return BytesInput.from(bytes, 0, used);
    }

    int size() {
        return used;
    }

    BytesInput slice(int from, int to) {
        return BytesInput.from(bytes, from, to - from);
    }

    /** Room for a page's dictionary ids. */
    long[] scratch(int count) {
        if (scratch.length < count) {
            scratch = new long[count];
        }
        return scratch;
    }

    private void reserve(int more) {
        bytes = Bytes.ensure(bytes, used + more + 8);
    }

    void putByte(int value) {
        reserve(1);
        bytes[used++] = (byte) value;
    }

    void put(byte[] source, int length) {
        reserve(length);
        System.arraycopy(source, 0, bytes, used, length);
        used += length;
    }

    void putPlain(long[] values, int count, int width) {
        reserve(count * width);
        for (int i = 0; i < count; i++, used += width) {
            Bytes.putLong(bytes, used, values[i]);
        }
    }

    private void putVarint(long value) {
        long rest = value;
        for (; (rest & ~0x7FL) != 0; rest >>>= 7) {
            putByte((int) rest | 0x80);
        }
        putByte((int) rest);
    }

    /**
     * The definition levels of a flat column: 0 for a null and 1 for a value. In a version 1 page
     * their length comes first.
     */
    void putLevels(BitSet nulls, int count, boolean withLength) {
        if (nulls.isEmpty()) {
            putSection(withLength, () -> putRun(1, count, 1));
            return;
        }
        long[] levels = scratch(count);
        for (int i = 0; i < count; i++) {
            levels[i] = nulls.get(i) ? 0 : 1;
        }
        putLevels(levels, count, 1, withLength);
    }

    /** Levels up to a maximum. With a maximum of 0 a page has none. */
    void putLevels(long[] levels, int count, int max, boolean withLength) {
        if (max > 0) {
            int width = Integer.SIZE - Integer.numberOfLeadingZeros(max);
            putSection(withLength, () -> putHybrid(levels, count, width));
        }
    }

    private void putSection(boolean withLength, Runnable content) {
        reserve(4);
        int start = used;
        used += withLength ? 4 : 0;
        content.run();
        if (withLength) {
            Bytes.putInt(bytes, start, used - start - 4);
        }
    }

    /** Runs of one value, and bit-packed groups of eight between them. */
    void putHybrid(long[] values, int count, int width) {
        int literals = 0;
        int at = 0;
        while (at + 8 <= count) {
            int end = at + 1;
            while (values[at] == values[at + 7] && end < count && values[end] == values[at]) {
                end++;
            }
            if (end - at < 8) {
                at += 8;
                continue;
            }
            putLiterals(values, literals, at, width);
            putRun(values[at], end - at, width);
            at = end;
            literals = end;
        }
        putLiterals(values, literals, count, width);
    }

    private void putRun(long value, int count, int width) {
        putVarint((long) count << 1);
        reserve(8);
        Bytes.putLong(bytes, used, value);
        used += (width + 7) / 8;
    }

    private void putLiterals(long[] values, int from, int to, int width) {
        if (from < to) {
            putVarint((long) ((to - from + 7) / 8) << 1 | 1);
            putPacked(values, from, to, width);
        }
    }

    /** The lowest bits first, with zeros up to a multiple of eight values. */
    void putPacked(long[] values, int from, int to, int width) {
        int length = (to - from + 7) / 8 * width;
        reserve(length);
        byte[] into = bytes;
        int at = used;
        long word = 0;
        int bits = 0;
        for (int i = from; i < to; i++) {
            word |= values[i] << bits;
            bits += width;
            if (bits >= 64) {
                Bytes.putLong(into, at, word);
                at += 8;
                bits -= 64;
                word = values[i] >>> (width - bits);
            }
        }
        used += length;
        for (; at < used; at += 8, word = 0) {
            Bytes.putLong(into, at, word);
        }
    }
}
