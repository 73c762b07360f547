package io.lakeseam.flink.data.binary;

import org.apache.flink.annotation.Internal;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.table.data.binary.BinaryFormat;
import org.apache.flink.table.data.binary.BinarySegmentUtils;

/**
 * The binary row format that Flink and Paimon share.
 *
 * <p>A row is a kind byte and a null bit for each field, padded to eight bytes, then an eight-byte
 * slot for each field, then the variable-length values, each padded to eight bytes. The slot of a
 * variable-length value holds its offset in the row and its length, or, up to seven bytes, the
 * value itself and a marked length in the last byte.
 */
@Internal
public final class BinaryLayout {
    private static final int MAX_INLINE_BYTES = 7;

    private BinaryLayout() {}

    /**
     * Where a field's slot starts in a row. The slot after the last is where the fixed part ends.
     */
    public static int slot(int arity, int field) {
        return (arity + 71) / 64 * 8 + field * 8;
    }

    public static boolean isNull(byte[] bytes, int row, int field) {
        return (bytes[row + 1 + (field >>> 3)] & (1 << (field & 7))) != 0;
    }

    static void setNull(byte[] bytes, int row, int field) {
        bytes[row + 1 + (field >>> 3)] |= (byte) (1 << (field & 7));
    }

    static void clearNull(byte[] bytes, int row, int field) {
        bytes[row + 1 + (field >>> 3)] &= (byte) ~(1 << (field & 7));
    }

    /** Blanks a row's null bits, and sets its kind. */
    static void startRow(byte[] bytes, int row, int arity, byte kind) {
        for (int at = row + slot(arity, 0) - 8; at > row; at -= 8) {
            Bytes.putLong(bytes, at, 0);
        }
        Bytes.putLong(bytes, row, kind);
    }

    /**
     * Writes a variable-length value of the row that is being added to a page, and returns the
     * row's new end.
     */
    static int putBytes(byte[] source, int from, int length, RowPage page, int slot, int end) {
        if (length > MAX_INLINE_BYTES) {
            int newEnd = makeRoom(length, page, slot, end);
            System.arraycopy(source, from, page.bytes(), end, length);
            return newEnd;
        }
        if (from + Long.BYTES <= source.length) {
            long value = Bytes.getLong(source, from) & ((1L << (8 * length)) - 1);
            Bytes.putLong(page.bytes(), slot, value | inlineLength(length));
        } else {
            Bytes.putLong(page.bytes(), slot, inlineLength(length));
            System.arraycopy(source, from, page.bytes(), slot, length);
        }
        return end;
    }

    /** As the other {@code putBytes}, from Flink's memory. */
    static int putBytes(BinaryFormat value, RowPage page, int slot, int end) {
        MemorySegment[] source = value.getSegments();
        int from = value.getOffset();
        int length = value.getSizeInBytes();
        if (length <= MAX_INLINE_BYTES) {
            Bytes.putLong(page.bytes(), slot, inlineLength(length));
            BinarySegmentUtils.copyToBytes(source, from, page.bytes(), slot, length);
            return end;
        }
        int newEnd = makeRoom(length, page, slot, end);
        BinarySegmentUtils.copyToBytes(source, from, page.bytes(), end, length);
        return newEnd;
    }

    private static long inlineLength(int length) {
        return (long) (length | 0x80) << 56;
    }

    /** Points the slot at the row's end, blanks the padding there, and returns the new end. */
    private static int makeRoom(int length, RowPage page, int slot, int end) {
        int newEnd = end + ((length + 7) & ~7);
        byte[] bytes = page.reserve(newEnd);
        Bytes.putLong(bytes, slot, (long) (end - page.usedBytes()) << 32 | length);
        Bytes.putLong(bytes, newEnd - 8, 0);
        return newEnd;
    }

    public static int length(long slotValue) {
        return slotValue < 0 ? (int) (slotValue >>> 56) & 0x7F : (int) slotValue;
    }

    /** Where a variable-length value starts, counted from the start of its row. */
    public static int offset(long slotValue, int slot) {
        return slotValue < 0 ? slot : (int) (slotValue >>> 32);
    }
}
