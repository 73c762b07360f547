package io.lakeseam.flink.parquet.write;

import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.binary.BinaryLayout;
import io.lakeseam.flink.data.binary.Bytes;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.data.column.ColumnRow;
import io.lakeseam.flink.data.column.RowConverter;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.function.Function;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.DataGetters;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.serializer.InternalRowSerializer;
import org.apache.paimon.memory.MemorySegmentUtils;
import org.apache.paimon.types.DataTypeFamily;

/** Collects Paimon's rows in binary form. One that has that form already is copied whole. */
@Internal
public final class StagedRows {
    private final RowType type;
    private final RowEncoder encoder;
    private final Function<DataGetters, ColumnRow> view;
    private final RowPage rows;

    /**
     * Null unless all fields are BIGINT, INT or TINYINT, as a key table's key and versions often
     * are.
     */
    private final @Nullable Storage[] numbers;

    /** Null unless a field is nested. It copies such values with no objects in between. */
    private final @Nullable InternalRowSerializer nested;

    /** The two types have the same fields. */
    public StagedRows(
            org.apache.paimon.types.RowType row, RowType type, RowConverter<DataGetters> values) {
        this.type = type;
        this.encoder = new RowEncoder(type);
        this.view = values.view(type, type);
        this.nested =
                row.getFieldTypes().stream().anyMatch(field -> field.is(DataTypeFamily.CONSTRUCTED))
                        ? new InternalRowSerializer(row)
                        : null;
        this.rows = new RowPage(row.getFieldCount(), 4096);
        Storage[] storages = type.getChildren().stream().map(Storage::of).toArray(Storage[]::new);
        this.numbers =
                EnumSet.of(Storage.LONG, Storage.INT, Storage.BYTE).containsAll(List.of(storages))
                        ? storages
                        : null;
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
            int length = binary.getSizeInBytes();
            byte[] into = rows.reserve(start + length);
            MemorySegmentUtils.copyToBytes(
                    binary.getSegments(), binary.getOffset(), into, start, length);
            rows.finishRow(start + length);
        } else if (nested != null && !(row instanceof BinaryRow)) {
            add(nested.toBinaryRow(row));
        } else if (numbers == null || !addNumbers(row, numbers)) {
            encoder.append(view.apply(row), rows);
        }
    }

    /** False if a field is null. */
    private boolean addNumbers(InternalRow row, Storage[] storages) {
        int start = rows.usedBytes();
        int slot = start + BinaryLayout.slot(storages.length, 0);
        byte[] into = rows.reserve(slot + 8 * storages.length);
        Arrays.fill(into, start, slot, (byte) 0);
        for (int i = 0; i < storages.length; i++, slot += 8) {
            if (row.isNullAt(i)) {
                return false;
            }
            long value =
                    storages[i] == Storage.LONG
                            ? row.getLong(i)
                            : storages[i] == Storage.INT ? row.getInt(i) : row.getByte(i);
            Bytes.putLong(into, slot, value & storages[i].slotMask());
        }
        rows.finishRow(slot);
        return true;
    }
}
