package io.lakeseam.flink.scan.plan;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.table.RowTypes;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.utils.JoinedRowData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/** The rows that a source gives: columns or fields nested in them, and then metadata. */
@Internal
public final class OutputShape implements Serializable {
    private static final long serialVersionUID = 1L;

    private final RowType declared;
    private final int[][] paths;
    private final MetadataColumn[] metadata;

    private OutputShape(RowType declared, int[][] paths, MetadataColumn[] metadata) {
        this.declared = declared;
        this.paths = paths;
        this.metadata = metadata;
    }

    public static OutputShape of(RowType declared) {
        int[][] paths = new int[declared.getFieldCount()][];
        Arrays.setAll(paths, i -> new int[] {i});
        return new OutputShape(declared, paths, new MetadataColumn[0]);
    }

    /**
     * The shape with only these fields.
     *
     * @param paths each a column of the declared type, and then fields within it
     */
    public OutputShape project(int[][] paths) {
        return new OutputShape(declared, paths.clone(), metadata);
    }

    public OutputShape withMetadata(List<MetadataColumn> columns) {
        return new OutputShape(declared, paths, columns.toArray(new MetadataColumn[0]));
    }

    /** The column that an output field is, or empty for a nested field or metadata. */
    public Optional<RowType.RowField> column(int field) {
        return field < paths.length && paths[field].length == 1
                ? Optional.of(declared.getFields().get(paths[field][0]))
                : Optional.empty();
    }

    public boolean has(MetadataColumn column) {
        return List.of(metadata).contains(column);
    }

    public boolean hasMetadata() {
        return metadata.length > 0;
    }

    /** The paths of the output fields, as {@link #project} took them. */
    public int[][] paths() {
        return paths.clone();
    }

    /** Gives one row of {@link #columns} the output shape, which must have no metadata. */
    public RowData shape(RowData row) {
        RowType read = columns();
        return GenericRowData.of(
                Stream.of(paths)
                        .map(path -> getter(declared, read, path, 0).getFieldOrNull(row))
                        .toArray());
    }

    /** The output fields of a key, or all flat columns if none of the key is among them. */
    public int[] identifying(List<String> key) {
        Predicate<RowType.RowField> isFlat =
                column -> Storage.of(column.getType()) != Storage.NESTED;
        int[] flat =
                IntStream.range(0, paths.length)
                        .filter(field -> column(field).filter(isFlat).isPresent())
                        .toArray();
        int[] ofKey =
                IntStream.of(flat)
                        .filter(field -> key.contains(column(field).orElseThrow().getName()))
                        .toArray();
        return ofKey.length > 0 ? ofKey : flat;
    }

    /** The columns to read, with only the nested fields that are needed. */
    RowType columns() {
        return prune(declared, List.of(paths), 0);
    }

    private static RowType prune(RowType type, List<int[]> paths, int depth) {
        List<RowType.RowField> fields = new ArrayList<>();
        Map<Integer, List<int[]>> byField =
                paths.stream()
                        .collect(groupingBy(path -> path[depth], LinkedHashMap::new, toList()));
        for (List<int[]> within : byField.values()) {
            RowType.RowField field = type.getFields().get(within.get(0)[depth]);
            if (within.stream().noneMatch(path -> path.length == depth + 1)) {
                RowType nested = prune((RowType) field.getType(), within, depth + 1);
                field = new RowType.RowField(field.getName(), nested);
            }
            fields.add(field);
        }
        return RowTypes.withFields(type, fields);
    }

    public RowType outputType() {
        List<LogicalType> types = new ArrayList<>();
        List<String> names = new ArrayList<>();
        RowType.RowField whole = new RowType.RowField("row", declared);
        for (int[] path : paths) {
            RowType.RowField field = whole;
            boolean nullable = false;
            for (int index : path) {
                field = ((RowType) field.getType()).getFields().get(index);
                nullable |= field.getType().isNullable();
            }
            types.add(field.getType().copy(nullable));
            names.add(path.length == 1 ? field.getName() : field.getName() + "$" + names.size());
        }
        for (MetadataColumn column : metadata) {
            types.add(column.type().getLogicalType());
            names.add("$" + column.key());
        }
        return RowType.of(types.toArray(new LogicalType[0]), names.toArray(new String[0]));
    }

    /** Makes the function that turns batches of {@link #columns} into output. */
    Shaper shaper() {
        RowType read = columns();
        boolean flat =
                read.getFieldCount() == paths.length
                        && Stream.of(paths).allMatch(path -> path.length == 1);
        List<RowData.FieldGetter> getters =
                Stream.of(paths).map(path -> getter(declared, read, path, 0)).collect(toList());
        GenericRowData extracted = new GenericRowData(paths.length);
        UnaryOperator<RowData> extract =
                row -> {
                    extracted.setRowKind(row.getRowKind());
                    for (int i = 0; i < paths.length; i++) {
                        extracted.setField(i, getters.get(i).getFieldOrNull(row));
                    }
                    return extracted;
                };
        JoinedRowData joined = new JoinedRowData();
        return (batch, work, origin) -> {
            RowBatch columns =
                    flat
                            ? batch
                            : RowBatch.of(batch.size(), index -> extract.apply(batch.row(index)));
            if (metadata.length == 0) {
                return columns;
            }
            Object[] values = Stream.of(metadata).map(key -> key.valueOf(work, origin)).toArray();
            RowData constants = GenericRowData.of(values);
            return RowBatch.of(
                    batch.size(),
                    index -> {
                        RowData row = columns.row(index);
                        joined.setRowKind(row.getRowKind());
                        return joined.replace(row, constants);
                    });
        };
    }

    private static RowData.FieldGetter getter(
            RowType declared, RowType read, int[] path, int depth) {
        RowType.RowField field = declared.getFields().get(path[depth]);
        int index = read.getFieldIndex(field.getName());
        RowData.FieldGetter outer =
                RowData.createFieldGetter(read.getTypeAt(index).copy(true), index);
        if (depth == path.length - 1) {
            return outer;
        }
        RowData.FieldGetter inner =
                getter((RowType) field.getType(), (RowType) read.getTypeAt(index), path, depth + 1);
        return row -> {
            RowData nested = (RowData) outer.getFieldOrNull(row);
            return nested == null ? null : inner.getFieldOrNull(nested);
        };
    }

    /** Gives a batch its output shape. */
    @FunctionalInterface
    public interface Shaper {
        RowBatch shape(RowBatch batch, BucketWork work, Origin origin);
    }
}
