package io.lakeseam.flink.data.binary;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.ValueType;
import io.lakeseam.flink.data.column.Column;
import io.lakeseam.flink.data.column.ColumnRow;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.binary.BinarySection;
import org.apache.flink.table.data.binary.BinaryStringData;
import org.apache.flink.table.runtime.typeutils.ArrayDataSerializer;
import org.apache.flink.table.runtime.typeutils.InternalSerializers;
import org.apache.flink.table.runtime.typeutils.MapDataSerializer;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/**
 * Appends chosen fields of any row to a page, as a binary row. It writes in place and boxes
 * nothing, and equal values give equal bytes.
 */
@Internal
public final class RowEncoder {
    private final int arity;
    private final int fixedLength;
    private final int[] sources;
    private final ValueType[] types;

    private final long[] masks;

    private final Map<Integer, Function<RowData, BinarySection>> nested = new HashMap<>();

    /**
     * The last view that was given, and those of its columns whose values can be copied as they
     * are.
     */
    private @Nullable ColumnRow view;

    private final Column[] columns;

    /** Encodes every field of rows of the given type. */
    public RowEncoder(RowType type) {
        this(type, IntStream.range(0, type.getFieldCount()).toArray());
    }

    /**
     * @param type the type of the encoded rows
     * @param sources for each of its fields the position in the input, or -1 for null
     */
    public RowEncoder(RowType type, int[] sources) {
        this.arity = type.getFieldCount();
        this.fixedLength = BinaryLayout.slot(arity, arity);
        this.sources = sources.clone();
        this.types = type.getChildren().stream().map(ValueType::new).toArray(ValueType[]::new);
        this.masks = Stream.of(types).mapToLong(field -> field.storage.slotMask()).toArray();
        this.columns = new Column[arity];
        for (int i = 0; i < arity; i++) {
            if (types[i].storage == Storage.NESTED) {
                nested.put(i, nestedEncoder(type.getTypeAt(i), sources[i]));
            }
        }
    }

    public RowPage newPage() {
        return new RowPage(arity, RowPage.TARGET_BYTES);
    }

    public void append(RowData row, RowPage page) {
        int start = page.usedBytes();
        int end = start + fixedLength;
        BinaryLayout.startRow(page.reserve(end), start, arity, row.getRowKind().toByteValue());
        if (row instanceof ColumnRow) {
            end = appendColumns((ColumnRow) row, page, end);
        } else {
            for (int i = 0, slot = end - 8 * arity; i < arity; i++, slot += 8) {
                end = appendField(row, i, page, slot, end);
            }
        }
        page.finishRow(end);
    }

    @SuppressWarnings("ReferenceEquality") // A view never changes its columns.
    private int appendColumns(ColumnRow row, RowPage page, int fixedEnd) {
        if (row != view) {
            view = row;
            for (int i = 0; i < arity; i++) {
                boolean alike = sources[i] >= 0 && row.column(sources[i]).type.isHeldAs(types[i]);
                columns[i] = alike ? row.column(sources[i]) : null;
            }
        }
        int index = row.index();
        int end = fixedEnd;
        for (int i = 0, slot = end - 8 * arity; i < arity; i++, slot += 8) {
            Column column = columns[i];
            if (column == null || column.isNullAt(index)) {
                end = appendField(row, i, page, slot, end);
            } else if (masks[i] != 0) {
                Bytes.putLong(page.bytes(), slot, column.number(index) & masks[i]);
            } else if (!types[i].storage.isText()) {
                end = appendVariable(row, i, page, slot, end);
            } else if (column.text() != null) {
                long place = column.place(index);
                byte[] text = column.text();
                end =
                        BinaryLayout.putBytes(
                                text, (int) (place >>> 32), (int) place, page, slot, end);
            } else {
                byte[] bytes = column.bytes(index);
                end = BinaryLayout.putBytes(bytes, 0, bytes.length, page, slot, end);
            }
        }
        return end;
    }

    /** Returns the row's new end. */
    private int appendField(RowData row, int field, RowPage page, int slot, int end) {
        if (sources[field] < 0 || row.isNullAt(sources[field])) {
            BinaryLayout.setNull(page.bytes(), page.usedBytes(), field);
            Bytes.putLong(page.bytes(), slot, 0);
        } else if (masks[field] != 0) {
            long number = types[field].numberOf(row, sources[field]);
            Bytes.putLong(page.bytes(), slot, number & masks[field]);
        } else {
            return appendVariable(row, field, page, slot, end);
        }
        return end;
    }

    /** Writes a value that needs room after the fixed part, and returns the row's new end. */
    private int appendVariable(RowData row, int field, RowPage page, int slot, int end) {
        int source = sources[field];
        long offset = (long) (end - page.usedBytes()) << 32;
        switch (types[field].storage) {
            case STRING:
                return BinaryLayout.putBytes(
                        (BinaryStringData) row.getString(source), page, slot, end);
            case BINARY:
                byte[] binary = row.getBinary(source);
                return BinaryLayout.putBytes(binary, 0, binary.length, page, slot, end);
            case LONG_TIMESTAMP:
                TimestampData timestamp = row.getTimestamp(source, types[field].precision);
                Bytes.putLong(page.reserve(end + 8), end, timestamp.getMillisecond());
                Bytes.putLong(page.bytes(), slot, offset | timestamp.getNanoOfMillisecond());
                return end + 8;
            case LONG_DECIMAL:
                byte[] unscaled = types[field].decimalOf(row, source).toUnscaledBytes();
                Arrays.fill(page.reserve(end + 16), end, end + 16, (byte) 0);
                System.arraycopy(unscaled, 0, page.bytes(), end, unscaled.length);
                Bytes.putLong(page.bytes(), slot, offset | unscaled.length);
                return end + 16;
            default:
                // Nested values are never short enough to be taken for inline ones.
                BinarySection part = requireNonNull(nested.get(field)).apply(row);
                return BinaryLayout.putBytes(part, page, slot, end);
        }
    }

    private static Function<RowData, BinarySection> nestedEncoder(LogicalType type, int source) {
        TypeSerializer<?> serializer = InternalSerializers.create(type);
        if (type instanceof RowType) {
            int fields = type.getChildren().size();
            return row -> ((RowDataSerializer) serializer).toBinaryRow(row.getRow(source, fields));
        }
        if (type instanceof ArrayType) {
            return row -> ((ArrayDataSerializer) serializer).toBinaryArray(row.getArray(source));
        }
        return row -> ((MapDataSerializer) serializer).toBinaryMap(row.getMap(source));
    }

    /** Encodes some fields of rows of the given type, such as their key. */
    public static RowEncoder ofFields(RowType input, int[] fields) {
        LogicalType[] types =
                IntStream.of(fields).mapToObj(input::getTypeAt).toArray(LogicalType[]::new);
        return new RowEncoder(RowType.of(types), fields);
    }
}
