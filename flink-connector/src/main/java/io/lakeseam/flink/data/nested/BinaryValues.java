package io.lakeseam.flink.data.nested;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.binary.BinaryLayout;
import io.lakeseam.flink.data.binary.Bytes;
import io.lakeseam.flink.data.column.Column;
import java.math.BigInteger;
import java.util.Arrays;
import org.apache.flink.table.data.TimestampData;

/**
 * Writes nested values in the binary format. The bytes are those that Flink's serializers give,
 * since Flink groups and joins such values by their bytes.
 */
final class BinaryValues {
    private static final int MAX_INLINE_BYTES = 7;

    /** It is filled with zeros again after each value. */
    private byte[] bytes = new byte[0];

    private int end;

    byte[] encode(NestedColumn column, int index) {
        try {
            putNested(column, index);
            return Arrays.copyOf(bytes, end);
        } finally {
            Arrays.fill(bytes, 0, end, (byte) 0);
            end = 0;
        }
    }

    /**
     * Adds that many zeros, and returns where they start. A whole word can be written at the last.
     */
    private int grow(int length) {
        int start = end;
        bytes = Bytes.ensure(bytes, Math.addExact(start, length + Long.BYTES));
        end += length;
        return start;
    }

    private static int padded(int length) {
        return (length + 7) & ~7;
    }

    private void putNested(NestedColumn column, int index) {
        Column[] parts = column.parts;
        if (column.isRow) {
            int start = grow(BinaryLayout.slot(parts.length, parts.length));
            for (int i = 0, slot = end - 8 * parts.length; i < parts.length; i++, slot += 8) {
                if (parts[i].isNullAt(index)) {
                    setBit(start + 1, i);
                } else if (parts[i].type.storage.slotMask() != 0) {
                    Bytes.putLong(
                            bytes, slot, parts[i].number(index) & parts[i].type.storage.slotMask());
                } else {
                    putVariable(parts[i], index, start, slot);
                }
            }
            return;
        }
        int from = column.offsets[index];
        int size = column.offsets[index + 1] - from;
        if (parts.length == 2) {
            int start = grow(4);
            putArray(parts[0], from, size);
            Bytes.putInt(bytes, start, end - start - 4);
        }
        putArray(parts[parts.length - 1], from, size);
    }

    private void putArray(Column elements, int from, int size) {
        Storage storage = elements.type.storage;
        int width = ArrayLayout.slotBytes(storage);
        int start = grow(padded(ArrayLayout.firstSlot(size) + Math.multiplyExact(width, size)));
        Bytes.putInt(bytes, start, size);
        for (int i = 0, slot = start + ArrayLayout.firstSlot(size); i < size; i++, slot += width) {
            if (elements.isNullAt(from + i)) {
                setBit(start + 4, i);
            } else if (storage.slotMask() != 0) {
                // The zeros above a narrow value fall on slots that are still empty.
                Bytes.putLong(
                        bytes,
                        slot,
                        withOneNaN(storage, elements.number(from + i)) & storage.slotMask());
            } else {
                putVariable(elements, from + i, start, slot);
            }
        }
    }

    private static long withOneNaN(Storage storage, long bits) {
        if (storage == Storage.FLOAT) {
            return Float.floatToIntBits(Float.intBitsToFloat((int) bits));
        }
        return storage == Storage.DOUBLE
                ? Double.doubleToLongBits(Double.longBitsToDouble(bits))
                : bits;
    }

    private void setBit(int bits, int index) {
        bytes[bits + (index >>> 3)] |= (byte) (1 << (index & 7));
    }

    /**
     * Writes a value that does not fit the slot of the row or array that begins at {@code owner}.
     */
    private void putVariable(Column column, int index, int owner, int slot) {
        int start = end;
        int length;
        switch (column.type.storage) {
            case NESTED:
                putNested((NestedColumn) column, index);
                length = end - start;
                grow(padded(length) - length);
                break;
            case LONG_TIMESTAMP:
                TimestampData time = (TimestampData) column.object(index);
                grow(Long.BYTES);
                Bytes.putLong(bytes, start, time.getMillisecond());
                length = time.getNanoOfMillisecond();
                break;
            case LONG_DECIMAL:
                // A file pads the digits, and Flink does not.
                byte[] digits = new BigInteger(column.bytes(index)).toByteArray();
                length = digits.length;
                grow(16);
                System.arraycopy(digits, 0, bytes, start, length);
                break;
            default:
                long place = column.place(index);
                length = (int) place;
                boolean inline = length <= MAX_INLINE_BYTES;
                grow(inline ? 0 : padded(length));
                byte[] text = requireNonNull(column.text());
                System.arraycopy(text, (int) (place >>> 32), bytes, inline ? slot : start, length);
                if (inline) {
                    bytes[slot + MAX_INLINE_BYTES] = (byte) (length | 0x80);
                    return;
                }
        }
        Bytes.putLong(bytes, slot, (long) (start - owner) << 32 | length);
    }
}
