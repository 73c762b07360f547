package io.lakeseam.flink.parquet.read;

import io.lakeseam.flink.data.binary.Bytes;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.shade.org.apache.parquet.bytes.BytesInput;

/** The bytes of one page after decompression, and Parquet's encodings of numbers. */
@Internal
public final class PageInput {
    /** Room after a page, so that a whole word can be read at its last byte. */
    static final int SLACK = 8;

    /** The widest value that always lies within one word, wherever in a byte it starts. */
    private static final int MAX_WORD_BITS = 57;

    final byte[] bytes;
    private final int end;
    private int at;

    PageInput(BytesInput page) throws IOException {
        ByteBuffer buffer = onHeap(page);
        int start = buffer.arrayOffset() + buffer.position();
        int length = buffer.remaining();
        boolean roomy = start + length + SLACK <= buffer.array().length;
        this.bytes =
                roomy
                        ? buffer.array()
                        : Arrays.copyOfRange(buffer.array(), start, start + length + SLACK);
        this.at = roomy ? start : 0;
        this.end = at + length;
    }

    @SuppressWarnings("deprecation") // It is the one way to reach a page's array without a copy.
    public static ByteBuffer onHeap(BytesInput page) throws IOException {
        ByteBuffer buffer = page.toByteBuffer();
        return buffer.hasArray() ? buffer : ByteBuffer.wrap(page.toByteArray());
    }

    /** Moves past that many bytes, and returns where they start. */
    private int take(long length) throws IOException {
        if (length < 0 || length > end - at) {
            throw new IOException("a page ends before its values do");
        }
        at += (int) length;
        return at - (int) length;
    }

    int readByte() throws IOException {
        return bytes[take(1)] & 0xFF;
    }

    private long readVarint() throws IOException {
        long value = 0;
        for (int shift = 0, next = 0x80; next >= 0x80; shift += 7) {
            next = readByte();
            value |= (long) (next & 0x7F) << shift;
        }
        return value;
    }

    private long readZigZag() throws IOException {
        long value = readVarint();
        return (value >>> 1) ^ -(value & 1);
    }

    /** Numbers of four or eight bytes. */
    void readPlain(long[] into, int count, int width) throws IOException {
        int from = take((long) count * width);
        if (width == 8) {
            ByteBuffer.wrap(bytes, from, 8 * count)
                    .order(ByteOrder.LITTLE_ENDIAN)
                    .asLongBuffer()
                    .get(into, 0, count);
            return;
        }
        for (int i = 0; i < count; i++) {
            into[i] = Bytes.getInt(bytes, from + 4 * i);
        }
    }

    /**
     * Finds byte strings, and gives each as its start in the high half and its length in the low.
     *
     * @param width their length, or 0 if each follows its own
     */
    void readStrings(long[] into, int count, int width) throws IOException {
        for (int i = 0; i < count; i++) {
            int length = width > 0 ? width : Bytes.getInt(bytes, take(4));
            into[i] = (long) take(length) << 32 | length;
        }
    }

    /**
     * Reads a flat column's definition levels, which follow their length. If they are one run of
     * 1s, no row is null, so it leaves the array alone and returns false.
     */
    boolean readLevels(long[] into, int count) throws IOException {
        int length = Bytes.getInt(bytes, take(4));
        int start = take(length);
        at = start;
        boolean mixed = readBareLevels(into, count);
        at = start + length;
        return mixed;
    }

    /** As {@link #readLevels}, where no length comes first, as in a version 2 page. */
    boolean readBareLevels(long[] into, int count) throws IOException {
        int start = at;
        long header = readVarint();
        boolean mixed = (header & 1) != 0 || header >>> 1 < count || readByte() != 1;
        if (mixed) {
            at = start;
            readHybrid(into, count, 1);
        }
        return mixed;
    }

    /** Reads levels up to a maximum, after their length. If that is 0, a page stores nothing. */
    void readLevels(long[] into, int count, int max) throws IOException {
        int length = max == 0 ? 0 : Bytes.getInt(bytes, take(4));
        int start = take(length);
        at = start;
        readBareLevels(into, count, max);
        at = start + length;
    }

    void readBareLevels(long[] into, int count, int max) throws IOException {
        if (max > 0) {
            readHybrid(into, count, Integer.SIZE - Integer.numberOfLeadingZeros(max));
        }
    }

    /** Runs of one value, and bit-packed groups of eight between them. */
    void readHybrid(long[] into, int count, int width) throws IOException {
        for (int from = 0, to; from < count; from = to) {
            long header = readVarint();
            boolean packed = (header & 1) != 0;
            to =
                    (int)
                            Math.min(
                                    count,
                                    from + (header >>> 1 & Integer.MAX_VALUE) * (packed ? 8 : 1));
            if (packed) {
                readPacked(into, from, to, width);
            } else {
                long value = Bytes.getLong(bytes, take((width + 7) / 8)) & ((1L << width) - 1);
                Arrays.fill(into, from, to, value);
            }
        }
    }

    /** The lowest bits first. */
    void readPacked(long[] into, int from, int to, int width) throws IOException {
        byte[] source = bytes;
        long bit = 8L * take(((long) (to - from) * width + 7) / 8);
        long mask = width == Long.SIZE ? -1 : (1L << width) - 1;
        if (width <= MAX_WORD_BITS) {
            for (int i = from; i < to; i++, bit += width) {
                into[i] = Bytes.getLong(source, (int) (bit >>> 3)) >>> (bit & 7) & mask;
            }
            return;
        }
        for (int i = from; i < to; i++, bit += width) {
            int first = (int) (bit >>> 3);
            long ninth = (source[first + 8] & 0xFFL) << 1 << (63 - (bit & 7));
            into[i] = (Bytes.getLong(source, first) >>> (bit & 7) | ninth) & mask;
        }
    }

    /** DELTA_BINARY_PACKED. Sums wrap around at the values' width in bytes. */
    void readDeltas(long[] into, int count, int width) throws IOException {
        long block = readVarint();
        long miniBlocks = readVarint();
        if (miniBlocks <= 0 || block / miniBlocks <= 0 || readVarint() < count) {
            throw new IOException("a page of deltas has a bad header");
        }
        int unused = Long.SIZE - 8 * width;
        long value = readZigZag();
        into[0] = value << unused >> unused;
        for (int from = 1; from < count; ) {
            long least = readZigZag();
            int widths = take(miniBlocks);
            for (int mini = 0; mini < miniBlocks && from < count; mini++) {
                int to = (int) Math.min(count, from + block / miniBlocks);
                int bits = bytes[widths + mini] & 0xFF;
                int start = at;
                readPacked(into, from, to, bits);
                // The last mini-block is padded, and strings may follow it.
                at = (int) Math.min(end, start + block / miniBlocks * bits / 8);
                for (; from < to; from++) {
                    value += least + into[from];
                    into[from] = value << unused >> unused;
                }
            }
        }
    }

    /** RLE booleans, after their length. */
    void readBooleans(long[] into, int count) throws IOException {
        take(4);
        readHybrid(into, count, 1);
    }

    /** DELTA_LENGTH_BYTE_ARRAY. The strings are given as by {@link #readStrings}. */
    void readStringsAfterLengths(long[] into, int count) throws IOException {
        readDeltas(into, count, 4);
        for (int i = 0; i < count; i++) {
            into[i] |= (long) take(into[i]) << 32;
        }
    }

    /**
     * DELTA_BYTE_ARRAY, where each string starts as the one before does. Returns the array that
     * they are put together in.
     */
    byte[] readStringsWithPrefixes(long[] into, int count) throws IOException {
        long[] prefixes = new long[count];
        readDeltas(prefixes, count, 4);
        readStringsAfterLengths(into, count);
        byte[] whole = new byte[SLACK];
        for (int i = 0, last = 0, used = 0; i < count; i++) {
            if (prefixes[i] < 0 || prefixes[i] > used - last) {
                throw new IOException("a string's prefix is longer than the string before it");
            }
            int prefix = (int) prefixes[i];
            int length = Math.addExact(prefix, (int) into[i]);
            whole = Bytes.ensure(whole, Math.addExact(used + SLACK, length));
            System.arraycopy(whole, last, whole, used, prefix);
            System.arraycopy(bytes, (int) (into[i] >>> 32), whole, used + prefix, length - prefix);
            into[i] = (long) used << 32 | length;
            last = used;
            used += length;
        }
        return whole;
    }
}
