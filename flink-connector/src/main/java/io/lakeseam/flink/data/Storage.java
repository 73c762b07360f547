package io.lakeseam.flink.data;

import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/** How a value is held in a binary row and in a column. Several Flink types share each storage. */
@Internal
public enum Storage {
    BOOLEAN(8),
    BYTE(8),
    SHORT(16),
    INT(32),
    LONG(64),
    FLOAT(32),
    DOUBLE(64),
    /** An unscaled long, up to precision 18. */
    SHORT_DECIMAL(64),
    LONG_DECIMAL(0),
    /** Milliseconds, up to precision 3. */
    SHORT_TIMESTAMP(64),
    LONG_TIMESTAMP(0),
    STRING(0),
    BINARY(0),
    NESTED(0);

    private final long slotMask;

    Storage(int slotBits) {
        this.slotMask = slotBits == 0 ? 0 : -1L >>> (Long.SIZE - slotBits);
    }

    /** Whether it is a string, of characters or of bytes. */
    public boolean isText() {
        return this == STRING || this == BINARY;
    }

    /** Whether a column gives a value as bytes: a string's own, or a decimal's unscaled ones. */
    public boolean isBytes() {
        return this == STRING || this == BINARY || this == LONG_DECIMAL;
    }

    /**
     * Whether it is an int or a long, which the filters and hash tables take a column at a time.
     */
    public boolean isNumber() {
        return this == INT || this == LONG || this == SHORT_DECIMAL;
    }

    /** The bits of a slot that hold the value, or 0 if it does not lie in the slot. */
    public long slotMask() {
        return slotMask;
    }

    public static Storage of(LogicalType type) {
        switch (type.getTypeRoot()) {
            case BOOLEAN:
                return BOOLEAN;
            case TINYINT:
                return BYTE;
            case SMALLINT:
                return SHORT;
            case INTEGER:
            case DATE:
            case TIME_WITHOUT_TIME_ZONE:
                return INT;
            case BIGINT:
                return LONG;
            case FLOAT:
                return FLOAT;
            case DOUBLE:
                return DOUBLE;
            case DECIMAL:
                return DecimalData.isCompact(precision(type)) ? SHORT_DECIMAL : LONG_DECIMAL;
            case TIMESTAMP_WITHOUT_TIME_ZONE:
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE:
                return TimestampData.isCompact(precision(type)) ? SHORT_TIMESTAMP : LONG_TIMESTAMP;
            case CHAR:
            case VARCHAR:
                return STRING;
            case BINARY:
            case VARBINARY:
                return BINARY;
            case ARRAY:
            case MAP:
            case MULTISET:
            case ROW:
                return NESTED;
            default:
                throw new IllegalArgumentException("Neither store has the type " + type);
        }
    }

    /** The precision of a decimal or a timestamp, and 0 for other types. */
    public static int precision(LogicalType type) {
        return type.is(LogicalTypeRoot.DECIMAL) || type.is(LogicalTypeFamily.TIMESTAMP)
                ? LogicalTypeChecks.getPrecision(type)
                : 0;
    }

    public static int scale(LogicalType type) {
        return type instanceof DecimalType ? ((DecimalType) type).getScale() : 0;
    }
}
