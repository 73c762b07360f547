package io.lakeseam.flink.paimon;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.common.RowBatch;
import io.lakeseam.flink.common.RowTypes;
import io.lakeseam.flink.common.RowView;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.binary.BinaryStringData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.apache.paimon.data.columnar.BytesColumnVector;
import org.apache.paimon.data.columnar.ColumnVector;
import org.apache.paimon.data.columnar.ColumnarRow;
import org.apache.paimon.data.columnar.VectorizedColumnBatch;
import org.apache.paimon.data.columnar.heap.AbstractHeapVector;
import org.apache.paimon.data.columnar.heap.HeapBytesVector;
import org.apache.paimon.data.columnar.heap.HeapDoubleVector;
import org.apache.paimon.data.columnar.heap.HeapIntVector;
import org.apache.paimon.data.columnar.heap.HeapLongVector;
import org.apache.paimon.format.parquet.reader.ParquetDecimalVector;

/** A Flink row that reads its flat values straight from column vectors, and copies none. */
final class VectorRow extends RowView {
    private final int arity;
    private final ColumnarRow paimonRow = new ColumnarRow();
    private final PaimonRowData converted;
    private ColumnVector[] vectors = new ColumnVector[0];

    /** For each column the vector that holds its numbers and nulls, if it is a plain one. */
    private final AbstractHeapVector[] heap;

    // A string points into its vector's buffer. The wrapper is remade only when that changes.
    private final byte[][] buffers;
    private final MemorySegment[][] segments;

    private int row;

    /** For each column with a dictionary, the strings of this batch so far, by id. */
    private final StringData[][] decoded;

    VectorRow(RowType stored, RowType wanted) {
        this.arity = wanted.getFieldCount();
        List<RowType.RowField> inOrder =
                wanted.getFields().stream()
                        .map(
                                field ->
                                        stored.getFieldIndex(field.getName()) < 0
                                                ? field
                                                : RowTypes.field(stored, field.getName()))
                        .collect(toList());
        this.converted = new PaimonRowData(new RowType(inOrder), wanted).of(paimonRow);
        this.heap = new AbstractHeapVector[arity];
        this.decoded = new StringData[arity][0];
        this.buffers = new byte[arity][];
        this.segments = new MemorySegment[arity][];
    }

    /**
     * @param vectors one for each wanted column
     */
    void show(ColumnVector[] vectors) {
        this.vectors = vectors;
        paimonRow.setVectorizedColumnBatch(new VectorizedColumnBatch(vectors));
        for (int i = 0; i < arity; i++) {
            ColumnVector inner =
                    vectors[i] instanceof ParquetDecimalVector
                            ? ((ParquetDecimalVector) vectors[i]).getVector()
                            : vectors[i];
            heap[i] = inner instanceof AbstractHeapVector ? (AbstractHeapVector) inner : null;
            Arrays.fill(decoded[i], null);
        }
    }

    VectorRow at(int row) {
        this.row = row;
        setRowKind(RowKind.INSERT);
        return this;
    }

    /** As {@link RowBatch#numbers}, for the given rows of the vectors. */
    boolean numbers(int pos, int[] rows, int count, long[] into) {
        AbstractHeapVector vector = heap[pos];
        boolean hasNull = false;
        for (int i = 0; vector != null && i < count; i++) {
            hasNull |= vector.isNullAt(rows[i]);
        }
        if (vector instanceof HeapLongVector && !hasNull) {
            for (int i = 0; i < count; i++) {
                into[i] = ((HeapLongVector) vector).getLong(rows[i]);
            }
            return true;
        }
        if (vector instanceof HeapIntVector && !hasNull) {
            for (int i = 0; i < count; i++) {
                into[i] = ((HeapIntVector) vector).getInt(rows[i]);
            }
            return true;
        }
        return false;
    }

    private RowData slow() {
        paimonRow.setRowId(row);
        return converted;
    }

    @Override
    public int getArity() {
        return arity;
    }

    // Each getter tests for the one class that Parquet gives, so that the JIT can inline it.

    @Override
    public boolean isNullAt(int pos) {
        AbstractHeapVector vector = heap[pos];
        return vector != null ? vector.isNullAt(row) : vectors[pos].isNullAt(row);
    }

    @Override
    public boolean getBoolean(int pos) {
        return slow().getBoolean(pos);
    }

    @Override
    public byte getByte(int pos) {
        return slow().getByte(pos);
    }

    @Override
    public short getShort(int pos) {
        return slow().getShort(pos);
    }

    @Override
    public int getInt(int pos) {
        AbstractHeapVector vector = heap[pos];
        return vector instanceof HeapIntVector
                ? ((HeapIntVector) vector).getInt(row)
                : slow().getInt(pos);
    }

    @Override
    public long getLong(int pos) {
        AbstractHeapVector vector = heap[pos];
        return vector instanceof HeapLongVector
                ? ((HeapLongVector) vector).getLong(row)
                : slow().getLong(pos);
    }

    @Override
    public float getFloat(int pos) {
        return slow().getFloat(pos);
    }

    @Override
    public double getDouble(int pos) {
        AbstractHeapVector vector = heap[pos];
        return vector instanceof HeapDoubleVector
                ? ((HeapDoubleVector) vector).getDouble(row)
                : slow().getDouble(pos);
    }

    @Override
    public StringData getString(int pos) {
        AbstractHeapVector vector = heap[pos];
        if (!(vector instanceof HeapBytesVector)) {
            return slow().getString(pos);
        }
        HeapBytesVector strings = (HeapBytesVector) vector;
        if (strings.hasDictionary()) {
            return fromDictionary(pos, strings);
        }
        if (buffers[pos] != strings.buffer) {
            buffers[pos] = strings.buffer;
            segments[pos] = new MemorySegment[] {MemorySegmentFactory.wrap(strings.buffer)};
        }
        return new BinaryStringData(segments[pos], strings.start[row], strings.length[row]);
    }

    private StringData fromDictionary(int pos, HeapBytesVector strings) {
        int id = strings.getDictionaryIds().vector[row];
        if (id >= decoded[pos].length) {
            decoded[pos] = Arrays.copyOf(decoded[pos], 2 * id + 1);
        }
        if (decoded[pos][id] == null) {
            BytesColumnVector.Bytes value = strings.getBytes(row);
            decoded[pos][id] = StringData.fromBytes(value.data, value.offset, value.len);
        }
        return decoded[pos][id];
    }

    @Override
    public DecimalData getDecimal(int pos, int precision, int scale) {
        AbstractHeapVector vector = heap[pos];
        if (vector instanceof HeapLongVector) {
            return DecimalData.fromUnscaledLong(
                    ((HeapLongVector) vector).getLong(row), precision, scale);
        }
        if (vector instanceof HeapIntVector) {
            return DecimalData.fromUnscaledLong(
                    ((HeapIntVector) vector).getInt(row), precision, scale);
        }
        return slow().getDecimal(pos, precision, scale);
    }

    @Override
    public TimestampData getTimestamp(int pos, int precision) {
        return slow().getTimestamp(pos, precision);
    }

    @Override
    public byte[] getBinary(int pos) {
        return slow().getBinary(pos);
    }

    @Override
    public ArrayData getArray(int pos) {
        return slow().getArray(pos);
    }

    @Override
    public MapData getMap(int pos) {
        return slow().getMap(pos);
    }

    @Override
    public RowData getRow(int pos, int numFields) {
        return slow().getRow(pos, numFields);
    }
}
