package io.lakeseam.flink.common;

import org.apache.flink.annotation.Internal;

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
    public static final int MAX_INLINE_BYTES = 7;

    private BinaryLayout() {}

    /** The offset of a field's slot. With {@code field == arity}, the length of the fixed part. */
    public static int slot(int arity, int field) {
        return (arity + 71) / 64 * 8 + field * 8;
    }

    public static boolean isNull(byte[] bytes, int row, int field) {
        return (bytes[row + 1 + (field >>> 3)] & (1 << (field & 7))) != 0;
    }

    public static void setNull(byte[] bytes, int row, int field) {
        bytes[row + 1 + (field >>> 3)] |= (byte) (1 << (field & 7));
    }

    public static int length(long slotValue) {
        return slotValue < 0 ? (int) (slotValue >>> 56) & 0x7F : (int) slotValue;
    }

    /** Where a variable-length value starts, counted from the start of its row. */
    public static int offset(long slotValue, int slot) {
        return slotValue < 0 ? slot : (int) (slotValue >>> 32);
    }

    public static int padded(int length) {
        return (length + 7) & ~7;
    }
}
