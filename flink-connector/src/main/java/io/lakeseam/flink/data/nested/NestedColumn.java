package io.lakeseam.flink.data.nested;

import io.lakeseam.flink.data.column.Column;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.table.data.binary.BinaryArrayData;
import org.apache.flink.table.data.binary.BinaryMapData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.data.binary.BinarySection;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/** A column of arrays, maps or rows, whose parts lie in other columns. */
@Internal
public final class NestedColumn extends Column {
    final boolean isRow;

    /** One for each of the type's {@link ArrayLayout#parts}. */
    final Column[] parts;

    /** Where each array or map starts in the parts, and after them where the last one ends. */
    int[] offsets = new int[0];

    private boolean[] nulls = new boolean[0];
    private final BinaryValues values = new BinaryValues();

    public NestedColumn(LogicalType type, List<Column> parts) {
        super(type);
        this.isRow = type instanceof RowType;
        this.parts = parts.toArray(new Column[0]);
    }

    /** A row's fields have the row's own index, and need no offsets. */
    public void set(boolean[] nulls, int[] offsets) {
        this.nulls = nulls;
        this.offsets = offsets;
    }

    @Override
    public void load() {
        for (Column part : parts) {
            part.load();
        }
        super.load();
    }

    @Override
    public boolean isNullAt(int row) {
        return nulls[row];
    }

    @Override
    public long number(int row) {
        throw new IllegalStateException("A nested value is no number.");
    }

    @Override
    public byte[] bytes(int row) {
        return values.encode(this, row);
    }

    /** Gives the binary form, since Flink's generated code takes only binary and generic maps. */
    @Override
    public Object object(int row) {
        byte[] bytes = bytes(row);
        BinarySection value =
                isRow
                        ? new BinaryRowData(parts.length)
                        : parts.length == 1 ? new BinaryArrayData() : new BinaryMapData();
        value.pointTo(new MemorySegment[] {MemorySegmentFactory.wrap(bytes)}, 0, bytes.length);
        return value;
    }
}
