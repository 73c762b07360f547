package io.lakeseam.flink.data.binary;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.Arrays;
import org.apache.flink.annotation.Internal;

/**
 * A page's form for an exchange that compresses. Binary rows are mostly short runs of zeros, on
 * which LZ4 is at its slowest. So each word of the rows' fixed part is written as a column, with
 * only the bits in which the rows differ.
 */
@Internal
public final class PackedRows {
    /** With fewer rows, the columns' headers would take more than is saved. */
    private static final int LEAST_ROWS = 32;

    private static final long[] HALVES = {0xFFFF_FFFFL, 0xFFFF_FFFFL << 32};

    /** One word of each row. */
    private final long[] words;

    private final byte[] bits;

    private PackedRows(int rows) {
        this.words = new long[rows];
        this.bits = new byte[Integer.BYTES * rows + Long.BYTES];
    }

    public static boolean isWorthPacking(RowPage page) {
        return page.size() >= LEAST_ROWS;
    }

    /** The page must not be empty. */
    public static void write(RowPage page, DataOutput out) throws IOException {
        int rows = page.size();
        out.writeInt(rows);
        out.writeInt(page.arity());
        int fixed = BinaryLayout.slot(page.arity(), page.arity());
        byte[] bytes = page.bytes();
        int[] starts = page.starts();
        PackedRows column = new PackedRows(rows);
        Arrays.setAll(column.words, page::length);
        column.write(out);
        for (int row = 0; row < rows; row++) {
            out.write(bytes, starts[row] + fixed, page.length(row) - fixed);
        }
        for (int offset = 0; offset < fixed; offset += Long.BYTES) {
            column.gather(bytes, starts, offset);
            column.write(out);
        }
    }

    public static RowPage read(DataInput in) throws IOException {
        int rows = in.readInt();
        int arity = in.readInt();
        int fixed = BinaryLayout.slot(arity, arity);
        PackedRows column = new PackedRows(rows);
        column.readWords(in);
        int[] starts = new int[rows + 1];
        for (int row = 0; row < rows; row++) {
            starts[row + 1] = starts[row] + (int) column.words[row];
        }
        // The variable parts are read into the page's end, and each then moves up to its row.
        byte[] bytes = new byte[starts[rows]];
        int from = rows * fixed;
        in.readFully(bytes, from, bytes.length - from);
        for (int row = 0; row < rows; row++) {
            int length = starts[row + 1] - starts[row] - fixed;
            System.arraycopy(bytes, from, bytes, starts[row] + fixed, length);
            from += length;
        }
        for (int offset = 0; offset < fixed; offset += Long.BYTES) {
            column.readWords(in);
            column.scatter(bytes, starts, offset);
        }
        return new RowPage(arity, bytes, starts, rows);
    }

    private void gather(byte[] bytes, int[] starts, int offset) {
        for (int row = 0; row < words.length; row++) {
            words[row] = Bytes.getLong(bytes, starts[row] + offset);
        }
    }

    private void scatter(byte[] bytes, int[] starts, int offset) {
        for (int row = 0; row < words.length; row++) {
            Bytes.putLong(bytes, starts[row] + offset, words[row]);
        }
    }

    /** A word's halves go apart, since those of a string are its offset and its length. */
    private void write(DataOutput out) throws IOException {
        long first = words[0];
        long differing = 0;
        for (long word : words) {
            differing |= word ^ first;
        }
        long mask = span(differing & HALVES[0]) | span(differing & HALVES[1]);
        out.writeLong(mask);
        out.writeLong(first & ~mask);
        for (long half : HALVES) {
            if ((mask & half) != 0) {
                pack(mask & half);
                out.write(bits, 0, bytesOf(mask & half));
            }
        }
    }

    private void readWords(DataInput in) throws IOException {
        long mask = in.readLong();
        Arrays.fill(words, in.readLong());
        for (long half : HALVES) {
            if ((mask & half) != 0) {
                in.readFully(bits, 0, bytesOf(mask & half));
                unpack(mask & half);
            }
        }
    }

    /** All bits from the lowest to the highest that is set. */
    private static long span(long set) {
        return (Long.highestOneBit(set) << 1) - Long.lowestOneBit(set);
    }

    private int bytesOf(long span) {
        return (int) (((long) words.length * Long.bitCount(span) + 7) / 8);
    }

    private void pack(long span) {
        int shift = Long.numberOfTrailingZeros(span);
        int width = Long.bitCount(span);
        long pending = 0;
        int pendingBits = 0;
        int at = 0;
        for (long word : words) {
            pending |= (word & span) >>> shift << pendingBits;
            pendingBits += width;
            Bytes.putLong(bits, at, pending);
            at += pendingBits >>> 3;
            pending >>>= pendingBits & ~7;
            pendingBits &= 7;
        }
    }

    private void unpack(long span) {
        int shift = Long.numberOfTrailingZeros(span);
        int width = Long.bitCount(span);
        long bit = 0;
        for (int row = 0; row < words.length; row++, bit += width) {
            words[row] |= (Bytes.getLong(bits, (int) (bit >>> 3)) >>> (bit & 7) << shift) & span;
        }
    }
}
