package io.lakeseam.flink.parquet.write;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.binary.BinaryLayout;
import io.lakeseam.flink.data.binary.Bytes;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.data.nested.ArrayLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.paimon.shade.org.apache.parquet.schema.GroupType;
import org.apache.paimon.shade.org.apache.parquet.schema.Type;

/**
 * Takes the binary values of a nested column, or of a part of one, apart into the entries of
 * Parquet's leaves.
 */
final class Shredder {
    /** In the order of the schema's columns. */
    final LeafEntries[] leaves;

    final List<Storage> storages = new ArrayList<>();

    private final String path;
    private final boolean optional;
    private final boolean isRow;
    private final int slotBytes;

    /** The repetition level of an array's or a map's elements after the first. */
    private final int repetition;

    /** The definition level at which a value is not null. */
    private final int definition;

    private final Shredder[] parts;

    Shredder(Type field, LogicalType type, String table) {
        this(field, type, table + "." + field.getName(), 0, 0);
    }

    private Shredder(
            Type field, LogicalType type, String path, int repeatsAbove, int definedAbove) {
        List<LogicalType> types = ArrayLayout.parts(type);
        this.path = path;
        this.optional = field.isRepetition(Type.Repetition.OPTIONAL);
        this.isRow = type instanceof RowType;
        this.slotBytes = ArrayLayout.slotBytes(Storage.of(type));
        this.repetition = repeatsAbove + 1;
        this.definition = definedAbove + (optional ? 1 : 0);
        this.parts = new Shredder[types.size()];
        if (field.isPrimitive()) {
            this.leaves = new LeafEntries[] {new LeafEntries(repeatsAbove, definition)};
            storages.add(Storage.of(type));
            return;
        }
        GroupType group =
                isRow ? field.asGroupType() : field.asGroupType().getType(0).asGroupType();
        for (int i = 0; i < parts.length; i++) {
            parts[i] =
                    new Shredder(
                            group.getType(i),
                            types.get(i),
                            path + "." + group.getFieldName(i),
                            isRow ? repeatsAbove : repetition,
                            isRow ? definition : definition + 1);
            storages.addAll(parts[i].storages);
        }
        this.leaves =
                Stream.of(parts)
                        .flatMap(part -> Stream.of(part.leaves))
                        .toArray(LeafEntries[]::new);
    }

    /** Adds a field of all rows. */
    void add(RowPage rows, int field) {
        // The slot of a narrow element is read as a whole word.
        byte[] bytes = rows.reserve(rows.usedBytes() + Long.BYTES);
        int slot = BinaryLayout.slot(rows.arity(), field);
        for (int i = 0; i < rows.size(); i++) {
            int row = rows.start(i);
            add(bytes, row, row + slot, BinaryLayout.isNull(bytes, row, field), 0);
        }
    }

    /** Adds the value in a slot of the row or array that starts at {@code owner}. */
    private void add(byte[] bytes, int owner, int slot, boolean isNull, int level) {
        if (isNull) {
            if (!optional) {
                throw refuse(
                        "Cannot write NULL to '%s', which is NOT NULL or the key of a map. Give it a value, or make it nullable.",
                        path);
            }
            addMissing(level, definition - 1);
        } else if (parts.length == 0) {
            leaves[0].addValue(level, owner, slot);
        } else {
            addParts(bytes, owner + Bytes.getInt(bytes, slot + 4), level);
        }
    }

    private void addParts(byte[] bytes, int start, int level) {
        if (isRow) {
            for (int i = 0; i < parts.length; i++) {
                int slot = start + BinaryLayout.slot(parts.length, i);
                parts[i].add(bytes, start, slot, BinaryLayout.isNull(bytes, start, i), level);
            }
            return;
        }
        int first = parts.length == 1 ? start : start + 4;
        if (Bytes.getInt(bytes, first) == 0) {
            addMissing(level, definition);
            return;
        }
        addElements(parts[0], bytes, first, level);
        if (parts.length == 2) {
            addElements(parts[1], bytes, first + Bytes.getInt(bytes, start), level);
        }
    }

    private void addElements(Shredder part, byte[] bytes, int array, int level) {
        int size = Bytes.getInt(bytes, array);
        int slot = array + ArrayLayout.firstSlot(size);
        for (int i = 0; i < size; i++, slot += part.slotBytes) {
            boolean isNull = ArrayLayout.isNull(bytes, array, i);
            part.add(bytes, array, slot, isNull, i == 0 ? level : repetition);
        }
    }

    private void addMissing(int level, int defined) {
        for (LeafEntries leaf : leaves) {
            leaf.addMissing(level, defined);
        }
    }
}
