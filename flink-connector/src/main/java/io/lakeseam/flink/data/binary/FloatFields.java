package io.lakeseam.flink.data.binary;

import java.util.List;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;

/**
 * The FLOAT and DOUBLE columns among some columns of a row. Paimon 1.3 hashes them by their bits
 * but compares them as numbers, and the two disagree on NaN and on negative zero.
 */
@Internal
public final class FloatFields {
    private final RowType type;
    private final int[] fields;

    public FloatFields(RowType type, List<String> names) {
        this.type = type;
        this.fields =
                names.stream()
                        .mapToInt(type::getFieldIndex)
                        .filter(i -> type.getTypeAt(i).is(LogicalTypeFamily.APPROXIMATE_NUMERIC))
                        .toArray();
    }

    public boolean isEmpty() {
        return fields.length == 0;
    }

    /** The name of a column that is NaN, if one is. */
    public Optional<String> findNaN(RowData row) {
        for (int field : fields) {
            if (Double.isNaN(get(row, field))) {
                return Optional.of(type.getFieldNames().get(field));
            }
        }
        return Optional.empty();
    }

    /** Turns -0.0 into 0.0. */
    public void unifyZeros(BinaryRowData row) {
        for (int field : fields) {
            if (!row.isNullAt(field) && get(row, field) == 0) {
                set(row, field, 0);
            }
        }
    }

    /** Gives every NaN the same bits, as Parquet's own writer does. */
    public void unifyNaNs(BinaryRowData row) {
        for (int field : fields) {
            if (Double.isNaN(get(row, field))) {
                set(row, field, Double.NaN);
            }
        }
    }

    private double get(RowData row, int field) {
        return row.isNullAt(field)
                ? 0
                : isDouble(field) ? row.getDouble(field) : row.getFloat(field);
    }

    private void set(BinaryRowData row, int field, double value) {
        if (isDouble(field)) {
            row.setDouble(field, value);
        } else {
            row.setFloat(field, (float) value);
        }
    }

    private boolean isDouble(int field) {
        return type.getTypeAt(field).is(LogicalTypeRoot.DOUBLE);
    }
}
