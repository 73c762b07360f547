package io.lakeseam.flink.data;

import static java.util.Objects.requireNonNull;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Arrays;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.binary.BinaryStringData;
import org.apache.flink.table.types.logical.LogicalType;

/**
 * The values of one field for some rows, in arrays that a loop can run over. Whoever fills it owns
 * it, and fills it again for the next batch.
 *
 * <p>A value is one long: a {@link ValueType number}, a decimal's unscaled digits, a string's
 * {@link #place}, or its id in a dictionary. What fits no long is boxed. The long of a null or a
 * boxed value is 0.
 */
@Internal
public final class Vector {
    public final ValueType type;
    public long[] values = new long[0];
    public boolean[] nulls = new boolean[0];
    private boolean hasNulls;
    private Object[] boxes = new Object[0];
    private boolean hasBoxes;
    private byte[] ownText = new byte[0];
    private int ownBytes;
    private byte[] text = ownText;
    private @Nullable long[] dictionary;
    private MemorySegment[] segments = new MemorySegment[0];

    public Vector(LogicalType type) {
        this.type = new ValueType(type);
    }

    /** Makes room for that many values. Each must then be set. */
    public Vector reset(int size) {
        if (values.length < size) {
            values = new long[size];
            nulls = new boolean[size];
        } else if (hasNulls) {
            Arrays.fill(nulls, false);
        }
        if (hasBoxes) {
            Arrays.fill(boxes, null);
        }
        hasNulls = false;
        hasBoxes = false;
        ownBytes = 0;
        lendText(ownText, null);
        return this;
    }

    /**
     * Says that the strings lie in an array that the caller owns. With a dictionary, the values are
     * indexes into it.
     */
    public void lendText(byte[] text, @Nullable long[] dictionary) {
        this.text = text;
        this.dictionary = dictionary;
    }

    public boolean hasNulls() {
        return hasNulls;
    }

    public boolean hasBoxes() {
        return hasBoxes;
    }

    public void setNull(int index) {
        values[index] = 0;
        nulls[index] = true;
        hasNulls = true;
    }

    /** Makes each of the first values null where the other vector's is. */
    public void addNulls(Vector other, int size) {
        for (int i = 0; other.hasNulls && i < size; i++) {
            if (other.nulls[i]) {
                setNull(i);
            }
        }
    }

    /** Takes a field of any row. */
    public void set(int index, RowData row, int field) {
        if (row.isNullAt(field)) {
            setNull(index);
        } else if (type.storage.slotMask() != 0) {
            values[index] = type.numberOf(row, field);
        } else {
            setObject(index, type.objectOf(row, field));
        }
    }

    /** Takes one of Flink's objects that does not fit a slot, or a decimal of this type's scale. */
    public void setObject(int index, @Nullable Object value) {
        if (value == null) {
            setNull(index);
        } else if (value instanceof StringData || value instanceof byte[]) {
            byte[] bytes =
                    value instanceof byte[] ? (byte[]) value : ((StringData) value).toBytes();
            setBytes(index, bytes, 0, bytes.length);
        } else if (value instanceof DecimalData && unscaled(value).bitLength() < Long.SIZE) {
            values[index] = unscaled(value).longValue();
        } else {
            if (boxes.length < values.length) {
                boxes = new Object[values.length];
            }
            values[index] = 0;
            boxes[index] = value;
            hasBoxes = true;
        }
    }

    private static BigInteger unscaled(Object decimal) {
        return ((DecimalData) decimal).toBigDecimal().unscaledValue();
    }

    /** Copies a string into the vector's own array. */
    public void setBytes(int index, byte[] from, int start, int length) {
        ownText =
                ownBytes + length <= ownText.length
                        ? ownText
                        : Arrays.copyOf(
                                ownText, Math.max(Math.addExact(ownBytes, length), 2 * ownBytes));
        text = ownText;
        System.arraycopy(from, start, ownText, ownBytes, length);
        values[index] = (long) ownBytes << 32 | length;
        ownBytes += length;
    }

    /** Takes a value of another vector of the same type, or an earlier one of this. */
    @SuppressWarnings("ReferenceEquality")
    public void copy(int index, Vector from, int at) {
        if (from.nulls[at]) {
            setNull(index);
        } else if (from.isBoxed(at)) {
            setObject(index, from.boxes[at]);
        } else if (from != this && type.storage.isText()) {
            setBytes(index, from.text, (int) (from.place(at) >>> 32), (int) from.place(at));
        } else {
            values[index] = from.values[at];
        }
    }

    /** Readies a vector that will not change again, so that several threads may read it. */
    public Vector seal() {
        segments = new MemorySegment[] {MemorySegmentFactory.wrap(text)};
        return this;
    }

    public long heapBytes() {
        return 9L * values.length + ownText.length + 96L * boxes.length + 256;
    }

    public boolean isBoxed(int index) {
        return hasBoxes && boxes[index] != null;
    }

    /** The array that holds the strings. */
    public byte[] text() {
        return text;
    }

    /**
     * The places of the strings whose ids the values are. It stays the same array for many batches.
     */
    public @Nullable long[] dictionary() {
        return dictionary;
    }

    /** Where a string starts in the {@link #text}, in the high half, and its length in the low. */
    public long place(int index) {
        return dictionary == null ? values[index] : dictionary[(int) values[index]];
    }

    /** A view of a string, with no copy. */
    public BinaryStringData string(int index) {
        if (segments.length == 0 || segments[0].getArray() != text) {
            segments = new MemorySegment[] {MemorySegmentFactory.wrap(text)};
        }
        long place = place(index);
        return new BinaryStringData(segments, (int) (place >>> 32), (int) place);
    }

    public byte[] bytes(int index) {
        int start = (int) (place(index) >>> 32);
        return Arrays.copyOfRange(text, start, start + (int) place(index));
    }

    /** A whole or floating-point number, converted as Java does. */
    public double asDouble(int index) {
        return type.storage == Storage.DOUBLE
                ? Double.longBitsToDouble(values[index])
                : type.storage == Storage.FLOAT
                        ? Float.intBitsToFloat((int) values[index])
                        : (double) values[index];
    }

    /** A value that is not null, as Flink's object. A string is copied. */
    public Object object(int index) {
        if (isBoxed(index)) {
            return requireNonNull(boxes[index]);
        }
        if (type.storage == Storage.LONG_DECIMAL) {
            return requireNonNull(
                    DecimalData.fromBigDecimal(
                            BigDecimal.valueOf(values[index], type.scale),
                            type.precision,
                            type.scale));
        }
        return type.storage.isText()
                ? type.fromBytes(bytes(index))
                : type.fromNumber(values[index]);
    }

    /**
     * Compares two values that are neither null, nested nor floating-point. Strings go by their
     * bytes.
     */
    @SuppressWarnings("unchecked")
    public int compare(int index, Vector other, int at) {
        if (type.storage.isText()) {
            int start = (int) (place(index) >>> 32);
            int otherStart = (int) (other.place(at) >>> 32);
            return Arrays.compareUnsigned(
                    text,
                    start,
                    start + (int) place(index),
                    other.text,
                    otherStart,
                    otherStart + (int) other.place(at));
        }
        return ((Comparable<Object>) object(index)).compareTo(other.object(at));
    }
}
