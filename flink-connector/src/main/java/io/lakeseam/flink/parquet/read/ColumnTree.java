package io.lakeseam.flink.parquet.read;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.data.column.Column;
import io.lakeseam.flink.data.column.FlatColumn;
import io.lakeseam.flink.data.nested.ArrayLayout;
import io.lakeseam.flink.data.nested.NestedColumn;
import io.lakeseam.flink.table.RowTypes;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.paimon.shade.org.apache.parquet.column.ColumnDescriptor;
import org.apache.paimon.shade.org.apache.parquet.schema.GroupType;
import org.apache.paimon.shade.org.apache.parquet.schema.MessageType;
import org.apache.paimon.shade.org.apache.parquet.schema.PrimitiveType;
import org.apache.paimon.shade.org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.apache.paimon.shade.org.apache.parquet.schema.Type;

/**
 * The columns that are read from a file, as a tree whose leaves have the pages. It finds the nulls
 * and the offsets of each array, map and row in the levels of its first leaf.
 */
final class ColumnTree {
    final Column[] columns;

    /** In the order of the schema's columns. */
    final List<Leaf> leaves = new ArrayList<>();

    private final List<ColumnDescriptor> paths;
    private final List<Branch> branches = new ArrayList<>();

    /**
     * @param schema the file's own fields, less those that are not read
     * @param stored the type of the schema's fields
     * @param wanted the same, but the fields of its nested rows may be fewer or in another order
     */
    ColumnTree(MessageType schema, RowType stored, RowType wanted) {
        this.paths = schema.getColumns();
        this.columns = new Column[stored.getFieldCount()];
        Depth top = new Depth(0, 0, 0);
        for (int i = 0; i < columns.length; i++) {
            columns[i] = column(schema.getType(i), stored.getTypeAt(i), wanted.getTypeAt(i), top);
        }
    }

    /**
     * A file's field with only the nested fields that are expected. Empty if the file does not
     * store it as Paimon would.
     */
    static Optional<Type> clip(Type stored, Type expected) {
        if (stored.isRepetition(Type.Repetition.REPEATED)
                        != expected.isRepetition(Type.Repetition.REPEATED)
                || stored.isPrimitive() != expected.isPrimitive()) {
            return Optional.empty();
        }
        // The group that repeats within a list or a map has no fixed annotation, and its fields no
        // fixed names.
        boolean repeats =
                stored.isRepetition(Type.Repetition.REPEATED) && !(stored instanceof MessageType);
        if (!repeats
                && !Objects.equals(
                        stored.getLogicalTypeAnnotation(), expected.getLogicalTypeAnnotation())) {
            return Optional.empty();
        }
        if (stored.isPrimitive()) {
            return isAlike(stored.asPrimitiveType(), expected.asPrimitiveType())
                    ? Optional.of(stored)
                    : Optional.empty();
        }
        GroupType group = stored.asGroupType();
        boolean byName = !repeats && stored.getLogicalTypeAnnotation() == null;
        // In lists of an older layout, the group that repeats is itself the element.
        if (!byName
                && (group.getFieldCount() != expected.asGroupType().getFieldCount()
                        || (repeats && stored.getName().matches("array|.*_tuple")))) {
            return Optional.empty();
        }
        List<Type> fields = new ArrayList<>();
        for (Type field : expected.asGroupType().getFields()) {
            if (byName && !group.containsField(field.getName())) {
                return Optional.empty();
            }
            Type inFile = byName ? group.getType(field.getName()) : group.getType(fields.size());
            Optional<Type> clipped = clip(inFile, field);
            if (clipped.isEmpty()) {
                return clipped;
            }
            fields.add(clipped.get());
        }
        return fields.isEmpty() ? Optional.empty() : Optional.of(group.withNewFields(fields));
    }

    private static boolean isAlike(PrimitiveType stored, PrimitiveType expected) {
        return stored.getPrimitiveTypeName() == expected.getPrimitiveTypeName()
                && (stored.getPrimitiveTypeName() != PrimitiveTypeName.FIXED_LEN_BYTE_ARRAY
                        || stored.getTypeLength() == expected.getTypeLength());
    }

    private Column column(Type field, LogicalType stored, LogicalType wanted, Depth above) {
        if (field.isPrimitive()) {
            Leaf leaf = new Leaf(paths.get(leaves.size()), stored, above.slot);
            leaves.add(leaf);
            return leaf.column;
        }
        int optional = field.isRepetition(Type.Repetition.OPTIONAL) ? 1 : 0;
        Depth own = new Depth(above.repetition, above.slot, above.definition + optional);
        boolean isRow = stored instanceof RowType;
        GroupType group =
                isRow ? field.asGroupType() : field.asGroupType().getType(0).asGroupType();
        Depth below =
                isRow ? own : new Depth(own.repetition + 1, own.definition + 1, own.definition + 1);
        List<LogicalType> storedParts = ArrayLayout.parts(stored);
        List<LogicalType> wantedParts = ArrayLayout.parts(wanted);
        List<Integer> sources =
                IntStream.range(0, wantedParts.size())
                        .mapToObj(i -> RowTypes.partOf(stored, wanted, i))
                        .collect(toList());
        int firstLeaf = leaves.size();
        List<Column> parts = new ArrayList<>();
        for (int i = 0; i < storedParts.size(); i++) {
            LogicalType part = storedParts.get(i);
            LogicalType shown = sources.contains(i) ? wantedParts.get(sources.indexOf(i)) : part;
            parts.add(column(group.getType(i), part, shown, below));
        }
        NestedColumn column =
                new NestedColumn(wanted, sources.stream().map(parts::get).collect(toList()));
        branches.add(new Branch(column, own, firstLeaf));
        return column;
    }

    /** Shows some rows, which the current pages of all leaves hold. */
    void show(List<ColumnDecoder> decoders, long row, int size) {
        for (Branch branch : branches) {
            ColumnDecoder pages = decoders.get(branch.leaf);
            branch.column.setLater(
                    () -> branch.decode(leaves.get(branch.leaf), pages.inPage(row), size));
        }
    }

    /** One column of the file. */
    static final class Leaf {
        final ColumnDescriptor path;
        final FlatColumn column;

        /** Null for a column that is not nested. */
        final @Nullable NestedLevels levels;

        Leaf(ColumnDescriptor path, LogicalType type, int slotLevel) {
            this.path = path;
            this.column = new FlatColumn(type);
            this.levels = path.getPath().length == 1 ? null : new NestedLevels(path, slotLevel);
        }
    }

    /** The levels at a place in the tree. */
    private static final class Depth {
        /** How many arrays and maps lie above it. */
        final int repetition;

        /** The definition level at which the innermost of them has an element. */
        final int slot;

        /** The definition level at which it is not null. */
        final int definition;

        Depth(int repetition, int slot, int definition) {
            this.repetition = repetition;
            this.slot = slot;
            this.definition = definition;
        }
    }

    /** An array, a map or a row. */
    private static final class Branch {
        final NestedColumn column;
        final int leaf;
        private final Depth depth;
        private boolean[] nulls = new boolean[0];
        private int[] offsets = new int[0];

        Branch(NestedColumn column, Depth depth, int leaf) {
            this.column = column;
            this.depth = depth;
            this.leaf = leaf;
        }

        void decode(Leaf first, int row, int size) {
            first.column.load();
            NestedLevels levels = requireNonNull(first.levels);
            int from = levels.firstEntry(row);
            int to = levels.firstEntry(row + size);
            if (offsets.length <= to - from) {
                nulls = new boolean[2 * (to - from)];
                offsets = new int[2 * (to - from) + 1];
            }
            int slots = 0;
            int elements = 0;
            for (int i = from; i < to; i++) {
                long repetition = levels.repetitions[i];
                long definition = levels.definitions[i];
                if (repetition <= depth.repetition && definition >= depth.slot) {
                    nulls[slots] = definition < depth.definition;
                    offsets[slots++] = elements;
                }
                elements +=
                        repetition <= depth.repetition + 1 && definition > depth.definition ? 1 : 0;
            }
            offsets[slots] = elements;
            column.set(nulls, offsets);
        }
    }
}
