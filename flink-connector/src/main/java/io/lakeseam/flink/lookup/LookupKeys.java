package io.lakeseam.flink.lookup;

import io.lakeseam.flink.data.Storage;
import java.math.BigDecimal;
import javax.annotation.Nullable;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/**
 * Gives the keys that Flink asks for their columns' types. A constant comes in its literal's type.
 */
final class LookupKeys {
    private LookupKeys() {}

    /**
     * Null if no row can have the key. A constant may be rounded, since Flink tests it again.
     *
     * @param given as Flink makes it for a lookup and for a shuffle
     */
    static @Nullable GenericRowData typed(RowData given, RowType type) {
        GenericRowData key = new GenericRowData(given.getArity());
        for (int i = 0; i < key.getArity(); i++) {
            Object value = ((GenericRowData) given).getField(i);
            if (value instanceof Number || value instanceof DecimalData) {
                value = number(value, type.getTypeAt(i));
            }
            if (value == null) {
                return null;
            }
            key.setField(i, value);
        }
        return key;
    }

    private static @Nullable Object number(Object value, LogicalType type) {
        Number number =
                value instanceof DecimalData
                        ? ((DecimalData) value).toBigDecimal()
                        : (Number) value;
        switch (type.getTypeRoot()) {
            case TINYINT:
                return number.byteValue();
            case SMALLINT:
                return number.shortValue();
            case INTEGER:
                return number.intValue();
            case BIGINT:
                return number.longValue();
            case FLOAT:
                return number.floatValue();
            case DOUBLE:
                return number.doubleValue();
            case DECIMAL:
                return DecimalData.fromBigDecimal(
                        number instanceof BigDecimal
                                ? (BigDecimal) number
                                : new BigDecimal(number.toString()),
                        Storage.precision(type),
                        Storage.scale(type));
            default:
                return value;
        }
    }
}
