package io.lakeseam.flink.data.column;

import io.lakeseam.flink.data.Vector;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.logical.LogicalType;

/** Shows computed values as a column. */
@Internal
public final class VectorColumn extends Column {
    private Vector vector;

    public VectorColumn(LogicalType type) {
        super(type);
        this.vector = new Vector(type);
    }

    public void show(Vector next) {
        vector = next;
    }

    @Override
    public boolean isNullAt(int row) {
        return vector.nulls[row];
    }

    @Override
    public long number(int row) {
        return vector.values[row];
    }

    @Override
    public byte[] bytes(int row) {
        return type.storage.isText()
                ? vector.bytes(row)
                : ((DecimalData) object(row)).toUnscaledBytes();
    }

    @Override
    public Object object(int row) {
        return vector.object(row);
    }

    @Override
    public StringData string(int row) {
        return vector.string(row);
    }

    @Override
    public byte[] text() {
        return vector.text();
    }

    @Override
    public long place(int row) {
        return vector.place(row);
    }

    @Override
    public void gather(int[] rows, int count, Vector into) {
        FlatColumn.pick(vector.values, 0, rows, count, into.values);
        into.lendText(vector.text(), vector.dictionary());
        for (int i = 0; (vector.hasNulls() || vector.hasBoxes()) && i < count; i++) {
            if (vector.nulls[rows[i]] || vector.isBoxed(rows[i])) {
                into.copy(i, vector, rows[i]);
            }
        }
    }
}
