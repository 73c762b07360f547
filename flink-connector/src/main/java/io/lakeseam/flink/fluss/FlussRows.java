package io.lakeseam.flink.fluss;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.ValueType;
import io.lakeseam.flink.data.column.RowConverter;
import io.lakeseam.flink.table.TableName;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.LocalZonedTimestampType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.TimestampType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.apache.fluss.row.BinaryString;
import org.apache.fluss.row.DataGetters;
import org.apache.fluss.row.Decimal;
import org.apache.fluss.row.GenericRow;
import org.apache.fluss.row.InternalArray;
import org.apache.fluss.row.InternalMap;
import org.apache.fluss.row.TimestampLtz;
import org.apache.fluss.row.TimestampNtz;

/** Reads the rows of a Fluss table, in any of Fluss's formats, as Flink's values. */
@Internal
public final class FlussRows extends RowConverter<DataGetters> {
    private final TableName table;

    public FlussRows(TableName table) {
        this.table = table;
    }

    @Override
    protected boolean isNull(DataGetters from, int pos) {
        return from.isNullAt(pos);
    }

    @Override
    protected NumberGetter<DataGetters> numberGetter(LogicalType logical) {
        ValueType type = new ValueType(logical);
        switch (type.storage) {
            case BOOLEAN:
                return (from, pos) -> from.getBoolean(pos) ? 1 : 0;
            case BYTE:
                return DataGetters::getByte;
            case SHORT:
                return DataGetters::getShort;
            case INT:
                return DataGetters::getInt;
            case FLOAT:
                return (from, pos) -> Float.floatToRawIntBits(from.getFloat(pos));
            case DOUBLE:
                return (from, pos) -> Double.doubleToRawLongBits(from.getDouble(pos));
            case SHORT_DECIMAL:
                return (from, pos) ->
                        from.getDecimal(pos, type.precision, type.scale).toUnscaledLong();
            case SHORT_TIMESTAMP:
                return (from, pos) -> timestamp(from, pos, logical).getMillisecond();
            default:
                return DataGetters::getLong;
        }
    }

    @Override
    protected Getter<DataGetters> objectGetter(LogicalType logical) {
        ValueType type = new ValueType(logical);
        switch (logical.getTypeRoot()) {
            case CHAR:
                int chars = LogicalTypeChecks.getLength(logical);
                return (from, pos) -> from.getChar(pos, chars).toBytes();
            case VARCHAR:
                return (from, pos) -> from.getString(pos).toBytes();
            case BINARY:
                // Some of Fluss's row formats trim trailing zeros.
                int length = LogicalTypeChecks.getLength(logical);
                return (from, pos) -> Arrays.copyOf(from.getBinary(pos, length), length);
            case VARBINARY:
                return DataGetters::getBytes;
            case DECIMAL:
                return (from, pos) ->
                        from.getDecimal(pos, type.precision, type.scale).toUnscaledBytes();
            default:
                return (from, pos) -> timestamp(from, pos, logical);
        }
    }

    private static TimestampData timestamp(DataGetters from, int pos, LogicalType type) {
        if (type instanceof TimestampType) {
            TimestampNtz time = from.getTimestampNtz(pos, ((TimestampType) type).getPrecision());
            return TimestampData.fromEpochMillis(
                    time.getMillisecond(), time.getNanoOfMillisecond());
        }
        TimestampLtz time =
                from.getTimestampLtz(pos, ((LocalZonedTimestampType) type).getPrecision());
        return TimestampData.fromEpochMillis(
                time.getEpochMillisecond(), time.getNanoOfMillisecond());
    }

    @Override
    protected DataGetters row(DataGetters from, int pos, int fields) {
        return from.getRow(pos, fields);
    }

    @Override
    protected List<DataGetters> arrays(DataGetters from, int pos, boolean map) {
        if (!map) {
            return List.of(from.getArray(pos));
        }
        InternalMap entries = from.getMap(pos);
        return List.of(entries.keyArray(), entries.valueArray());
    }

    @Override
    protected int size(DataGetters array) {
        return ((InternalArray) array).size();
    }

    @Override
    protected RuntimeException unreadable(RowType.RowField column, IllegalArgumentException error) {
        return refuse(
                error,
                "Cannot read %s: Fluss cannot give back a value that it stored in column '%s' of type %s. It does that with nested timestamps before 1970 that have a fraction of a millisecond. Leave that column out, or write the row again with another value.",
                table,
                column.getName(),
                column.getType().asSummaryString());
    }

    /** Converts a key the other way, from Flink to Fluss. Its values are flat and not null. */
    public static GenericRow toFluss(RowData key, RowType type) {
        GenericRow row = new GenericRow(type.getFieldCount());
        for (int i = 0; i < type.getFieldCount(); i++) {
            Object value = RowData.createFieldGetter(type.getTypeAt(i), i).getFieldOrNull(key);
            row.setField(i, toFluss(requireNonNull(value), type.getTypeAt(i)));
        }
        return row;
    }

    private static Object toFluss(Object value, LogicalType type) {
        if (value instanceof StringData) {
            return BinaryString.fromBytes(((StringData) value).toBytes());
        }
        if (value instanceof DecimalData) {
            BigDecimal number = ((DecimalData) value).toBigDecimal();
            return requireNonNull(
                    Decimal.fromBigDecimal(number, Storage.precision(type), Storage.scale(type)));
        }
        if (value instanceof TimestampData) {
            TimestampData time = (TimestampData) value;
            return type.is(LogicalTypeRoot.TIMESTAMP_WITHOUT_TIME_ZONE)
                    ? TimestampNtz.fromLocalDateTime(time.toLocalDateTime())
                    : TimestampLtz.fromInstant(time.toInstant());
        }
        return value;
    }
}
