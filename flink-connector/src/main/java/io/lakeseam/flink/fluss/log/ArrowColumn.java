package io.lakeseam.flink.fluss.log;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.binary.Bytes;
import io.lakeseam.flink.data.column.Column;
import io.lakeseam.flink.data.column.FlatColumn;
import io.lakeseam.flink.data.nested.NestedColumn;
import io.lakeseam.flink.table.RowTypes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.apache.fluss.shaded.arrow.org.apache.arrow.memory.ArrowBuf;
import org.apache.fluss.shaded.arrow.org.apache.arrow.vector.FieldVector;

/**
 * Decodes one column of each Arrow log batch straight from its buffers. Fluss's own view makes
 * objects for each string and decimal.
 */
final class ArrowColumn {
    private static final int DECIMAL_BYTES = 16;

    final Column column;

    /** The index of its vector among its parent's. */
    private final int source;

    private final List<ArrowColumn> parts = new ArrayList<>();
    private final boolean isRow;
    private boolean[] nulls = new boolean[0];
    private int[] offsets = new int[0];
    private long[] values = new long[0];
    private long[] levels = new long[0];
    private byte[] data = new byte[0];
    private byte[] scratch = new byte[0];

    /**
     * The wanted type is the stored one, but its nested rows may have fewer fields, or another
     * order.
     */
    ArrowColumn(LogicalType stored, LogicalType wanted, int source) {
        this.source = source;
        this.isRow = stored instanceof RowType;
        for (int i = 0; i < wanted.getChildren().size(); i++) {
            int part = RowTypes.partOf(stored, wanted, i);
            parts.add(
                    new ArrowColumn(
                            stored.getChildren().get(part), wanted.getChildren().get(i), part));
        }
        this.column =
                Storage.of(stored) == Storage.NESTED
                        ? new NestedColumn(
                                wanted, parts.stream().map(part -> part.column).collect(toList()))
                        : new FlatColumn(stored);
    }

    /** Whether the type can be decoded here. A column with another goes through Fluss's view. */
    static boolean decodes(LogicalType stored) {
        return !Set.of(Storage.LONG_DECIMAL, Storage.BINARY).contains(Storage.of(stored))
                && !stored.isAnyOf(LogicalTypeRoot.TIME_WITHOUT_TIME_ZONE, LogicalTypeRoot.CHAR);
    }

    /** Finds this column's vector among its parent's, and loads that many rows from it. */
    void load(List<FieldVector> vectors, int rows) {
        FieldVector vector = vectors.get(source);
        if (values.length < rows) {
            values = new long[rows];
            levels = new long[rows];
        }
        scratch = copy(vector.getValidityBuffer(), scratch);
        unpack(scratch, levels, rows);
        if (column instanceof NestedColumn) {
            loadNested(vector, rows);
        } else {
            loadFlat((FlatColumn) column, vector, rows);
        }
    }

    private void loadNested(FieldVector vector, int rows) {
        if (offsets.length <= rows) {
            nulls = new boolean[rows];
            offsets = new int[rows + 1];
        }
        for (int row = 0; row < rows; row++) {
            nulls[row] = levels[row] == 0;
        }
        int elements = isRow ? rows : 0;
        List<FieldVector> children = vector.getChildrenFromFields();
        if (!isRow && rows > 0) {
            scratch = copy(vector.getOffsetBuffer(), scratch);
            Arrays.setAll(offsets, row -> row <= rows ? Bytes.getInt(scratch, 4 * row) : 0);
            elements = children.get(0).getValueCount();
        }
        for (ArrowColumn part : parts) {
            // A map is a list of rows.
            part.load(
                    isRow || parts.size() == 1 ? children : children.get(0).getChildrenFromFields(),
                    elements);
        }
        ((NestedColumn) column).set(nulls, offsets);
    }

    private void loadFlat(FlatColumn flat, FieldVector vector, int rows) {
        data = copy(vector.getDataBuffer(), data);
        if (column.type.storage != Storage.STRING) {
            readNumbers(rows);
            flat.set(values, levels, null);
            return;
        }
        scratch = copy(vector.getOffsetBuffer(), scratch);
        for (int row = 0; row < rows; row++) {
            long from = Bytes.getInt(scratch, 4 * row);
            values[row] = from << 32 | (Bytes.getInt(scratch, 4 * row + 4) - from);
        }
        flat.set(values, levels, new FlatColumn.Strings(data, null));
    }

    private void readNumbers(int rows) {
        Storage storage = column.type.storage;
        if (storage == Storage.BOOLEAN) {
            unpack(data, values, rows);
            return;
        }
        int unusedBits = Long.numberOfLeadingZeros(storage.slotMask()) % Long.SIZE;
        int width = storage == Storage.SHORT_DECIMAL ? DECIMAL_BYTES : 8 - unusedBits / 8;
        // Arrow counts a timestamp of precision 0 in seconds.
        int factor = storage == Storage.SHORT_TIMESTAMP && column.type.precision == 0 ? 1000 : 1;
        for (int row = 0; row < rows; row++) {
            values[row] = (Bytes.getLong(data, width * row) << unusedBits >> unusedBits) * factor;
        }
    }

    private static void unpack(byte[] bits, long[] into, int rows) {
        for (int row = 0; row < rows; row++) {
            into[row] = bits[row >>> 3] >> (row & 7) & 1;
        }
    }

    /** Leaves room to read a whole word at the last value. */
    private static byte[] copy(ArrowBuf buffer, byte[] reused) {
        int length = Math.toIntExact(buffer.capacity());
        byte[] bytes = reused.length < length + 8 ? new byte[length + length / 4 + 8] : reused;
        buffer.getBytes(0, bytes, 0, length);
        return bytes;
    }
}
