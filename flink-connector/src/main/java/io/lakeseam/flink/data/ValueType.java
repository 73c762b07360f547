package io.lakeseam.flink.data;

import static java.util.Objects.requireNonNull;

import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.LogicalType;

/**
 * Converts the values of one type between Flink's objects and the forms that columns and binary
 * rows hold. A value that fits a slot is held as a number: a boolean as 0 or 1, and a
 * floating-point number as its bits.
 */
@Internal
public final class ValueType {
    public final Storage storage;
    public final int precision;
    public final int scale;
    private final LogicalType type;

    public ValueType(LogicalType type) {
        this.type = type;
        this.storage = Storage.of(type);
        this.precision = Storage.precision(type);
        this.scale = Storage.scale(type);
    }

    /** Whether a value can be copied from the other type as its number or its bytes. */
    public boolean isHeldAs(ValueType other) {
        return storage == other.storage && scale == other.scale;
    }

    /** Reads a value that is not null and that fits a slot. */
    public long numberOf(RowData row, int field) {
        switch (storage) {
            case BOOLEAN:
                return row.getBoolean(field) ? 1 : 0;
            case BYTE:
                return row.getByte(field);
            case SHORT:
                return row.getShort(field);
            case INT:
                return row.getInt(field);
            case FLOAT:
                return Float.floatToRawIntBits(row.getFloat(field));
            case DOUBLE:
                return Double.doubleToRawLongBits(row.getDouble(field));
            case SHORT_DECIMAL:
                return decimalOf(row, field).toUnscaledLong();
            case SHORT_TIMESTAMP:
                return row.getTimestamp(field, precision).getMillisecond();
            default:
                return row.getLong(field);
        }
    }

    /** Reads a value that is not null and that does not fit a slot. */
    public Object objectOf(RowData row, int field) {
        switch (storage) {
            case STRING:
                return row.getString(field);
            case LONG_DECIMAL:
                return decimalOf(row, field);
            case LONG_TIMESTAMP:
                return row.getTimestamp(field, precision);
            default:
                return requireNonNull(RowData.createFieldGetter(type, field).getFieldOrNull(row));
        }
    }

    /** Reads a decimal with exactly this type's scale, or fails if that would change its value. */
    public DecimalData decimalOf(RowData row, int field) {
        DecimalData value = row.getDecimal(field, precision, scale);
        if (value.scale() == scale && value.precision() <= precision) {
            return value;
        }
        DecimalData exact = DecimalData.fromBigDecimal(value.toBigDecimal(), precision, scale);
        if (exact == null || exact.toBigDecimal().compareTo(value.toBigDecimal()) != 0) {
            throw new ArithmeticException(
                    value + " is no DECIMAL(" + precision + ", " + scale + ")");
        }
        return exact;
    }

    public Object fromNumber(long number) {
        switch (storage) {
            case BOOLEAN:
                return number != 0;
            case BYTE:
                return (byte) number;
            case SHORT:
                return (short) number;
            case INT:
                return (int) number;
            case FLOAT:
                return Float.intBitsToFloat((int) number);
            case DOUBLE:
                return Double.longBitsToDouble(number);
            case SHORT_DECIMAL:
                return DecimalData.fromUnscaledLong(number, precision, scale);
            case SHORT_TIMESTAMP:
                return TimestampData.fromEpochMillis(number);
            default:
                return number;
        }
    }

    public Object fromBytes(byte[] bytes) {
        return storage == Storage.LONG_DECIMAL
                ? DecimalData.fromUnscaledBytes(bytes, precision, scale)
                : storage == Storage.STRING ? StringData.fromBytes(bytes) : bytes;
    }
}
