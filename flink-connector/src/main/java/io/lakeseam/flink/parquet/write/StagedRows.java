package io.lakeseam.flink.parquet.write;

import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.data.column.ColumnRow;
import io.lakeseam.flink.paimon.row.PaimonRows;
import io.lakeseam.flink.paimon.row.PaimonTypes;
import java.util.List;
import java.util.function.Function;
import javax.annotation.Nullable;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.DataGetters;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.serializer.InternalRowSerializer;
import org.apache.paimon.memory.MemorySegmentUtils;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.DataTypeFamily;

/** Collects Paimon's rows in binary form. One that has that form already is copied whole. */
final class StagedRows {
    private final RowType type;
    private final RowEncoder encoder;
    private final Function<DataGetters, ColumnRow> view;
    private final RowPage rows;

    /** Null unless a field is nested. It copies such values with no objects in between. */
    private final @Nullable InternalRowSerializer nested;

    StagedRows(List<DataField> fields) {
        this.type = PaimonTypes.toFlink(new org.apache.paimon.types.RowType(fields));
        this.encoder = new RowEncoder(type);
        this.view = PaimonRows.INSTANCE.view(type, type);
        this.nested =
                fields.stream().anyMatch(field -> field.type().is(DataTypeFamily.CONSTRUCTED))
                        ? new InternalRowSerializer(new org.apache.paimon.types.RowType(fields))
                        : null;
        this.rows = new RowPage(fields.size(), 4096);
    }

    int arity() {
        return rows.arity();
    }

    LogicalType type(int field) {
        return type.getTypeAt(field);
    }

    RowPage rows() {
        return rows;
    }

    /** Adds a row, or its first fields if it has more. */
    void add(InternalRow row) {
        if (row instanceof BinaryRow && row.getFieldCount() == arity()) {
            BinaryRow binary = (BinaryRow) row;
            int start = rows.usedBytes();
            int end = start + binary.getSizeInBytes();
            MemorySegmentUtils.copyToBytes(
                    binary.getSegments(),
                    binary.getOffset(),
                    rows.reserve(end),
                    start,
                    end - start);
            rows.finishRow(end);
        } else if (nested != null && !(row instanceof BinaryRow)) {
            add(nested.toBinaryRow(row));
        } else {
            encoder.append(view.apply(row), rows);
        }
    }
}
