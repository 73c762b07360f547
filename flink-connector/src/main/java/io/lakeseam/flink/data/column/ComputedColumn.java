package io.lakeseam.flink.data.column;

import io.lakeseam.flink.data.Storage;
import java.util.function.IntToLongFunction;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.LogicalType;

/** A column without nulls of numbers or whole milliseconds, computed from each row's index. */
@Internal
public final class ComputedColumn extends Column {
    private final IntToLongFunction values;

    public ComputedColumn(LogicalType type, IntToLongFunction values) {
        super(type);
        this.values = values;
    }

    @Override
    public boolean isNullAt(int row) {
        return false;
    }

    @Override
    public long number(int row) {
        return values.applyAsLong(row);
    }

    @Override
    public byte[] bytes(int row) {
        throw new IllegalStateException("This column has only numbers.");
    }

    @Override
    public Object object(int row) {
        return type.storage == Storage.LONG_TIMESTAMP
                ? TimestampData.fromEpochMillis(number(row))
                : type.fromNumber(number(row));
    }
}
