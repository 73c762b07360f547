package io.lakeseam.flink.paimon.read;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.data.column.Column;
import io.lakeseam.flink.paimon.row.PaimonFilters;
import io.lakeseam.flink.paimon.row.PaimonRows;
import io.lakeseam.flink.paimon.row.PaimonTypes;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.RowTypes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.schema.SchemaEvolutionUtil;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.SpecialFields;
import org.apache.paimon.types.DataField;

/**
 * Where each wanted column comes from, for the data files of one schema: the file, its partition,
 * or nowhere if it was added later.
 */
final class FileColumns {
    private final List<DataField> stored = new ArrayList<>();
    private final List<RowType.RowField> wanted = new ArrayList<>();

    /** The same fields under their names in the file, with the types that the table has now. */
    private final List<DataField> current = new ArrayList<>();

    /** The cast of each field whose type has changed since the file was written, by its index. */
    private final Map<Integer, UnaryOperator<Column>> casts = new HashMap<>();

    private final Map<String, String> namesInFile = new HashMap<>();

    /** For each column, its index among those that are read from the file, or -1. */
    private final int[] sources;

    private final org.apache.paimon.types.RowType storedType;
    private final RowType storedAsFlink;
    private final RowType wantedType;
    private final RowType partitionType;
    private final RowType output;

    /**
     * @param versions whether to add the sequence number and the row kind after the columns
     */
    FileColumns(
            FileStoreTable table,
            FileSchemas schemas,
            long schema,
            RowType columns,
            boolean versions) {
        Map<String, Integer> places = RowTypes.indexByName(columns);
        for (DataField field : PaimonTypes.prune(schemas.rowType(), columns).getFields()) {
            // Files that were migrated from Hive lack the partition columns.
            DataField inFile =
                    table.partitionKeys().contains(field.name())
                            ? null
                            : schemas.field(schema, field.id()).orElse(null);
            LogicalType type = columns.getTypeAt(requireNonNull(places.get(field.name())));
            if (inFile != null && schemas.changedType(schema, field.id())) {
                // Such a field is read whole, as the file has it.
                DataField now = schemas.rowType().getField(field.id());
                casts.put(
                        stored.size(),
                        read -> new ChangedColumn(table.fullName(), read, inFile, now, type));
                take(now, inFile, PaimonTypes.toFlinkType(inFile.type()));
            } else if (inFile != null) {
                take(field, inFile.newType(field.type()), type);
            }
        }
        List<RowType.RowField> all = new ArrayList<>(columns.getFields());
        if (versions) {
            for (DataField field :
                    List.of(SpecialFields.SEQUENCE_NUMBER, SpecialFields.VALUE_KIND)) {
                LogicalType type = PaimonTypes.toFlinkType(field.type());
                all.add(new RowType.RowField(field.name(), type));
                take(field, field, type);
            }
        }
        this.storedType = new org.apache.paimon.types.RowType(stored);
        this.storedAsFlink = PaimonTypes.toFlink(storedType);
        this.wantedType = RowTypes.withFields(storedAsFlink, wanted);
        Map<String, Integer> taken = RowTypes.indexByName(wantedType);
        this.sources =
                all.stream()
                        .mapToInt(
                                column -> taken.getOrDefault(namesInFile.get(column.getName()), -1))
                        .toArray();
        this.partitionType = PaimonTypes.toFlink(table.schema().logicalPartitionType());
        this.output = RowTypes.withFields(columns, all);
    }

    private void take(DataField now, DataField inFile, LogicalType readAs) {
        stored.add(inFile);
        current.add(inFile.newType(now.type()));
        wanted.add(new RowType.RowField(inFile.name(), readAs));
        namesInFile.put(now.name(), inFile.name());
    }

    /** The fields to read from the file, under the names that they have there. */
    org.apache.paimon.types.RowType stored() {
        return storedType;
    }

    RowType storedAsFlink() {
        return storedAsFlink;
    }

    /** The same fields, with the types that the query declares unless those have changed. */
    RowType wanted() {
        return wantedType;
    }

    /** The part of a filter that the file's own columns decide, under their names there. */
    Filter inFile(Filter filter) {
        return filter.rename(namesInFile::get);
    }

    /** The conditions of such a filter that can be put in the file's own types. */
    List<Predicate> predicates(Filter inFile) {
        List<Predicate> all =
                PredicateBuilder.splitAnd(
                        PaimonFilters.toPredicate(
                                inFile, new org.apache.paimon.types.RowType(current)));
        return casts.isEmpty()
                ? all
                : SchemaEvolutionUtil.devolveFilters(current, stored, all, false);
    }

    /** Gives the scan's columns, from those that were read of a file in this partition. */
    Column[] arrange(Column[] read, BinaryRow partition) {
        Column[] constants = PaimonRows.INSTANCE.columns(row -> partition, partitionType, output);
        Column[] converted = read.clone();
        casts.forEach((i, cast) -> converted[i] = cast.apply(read[i]));
        Column[] columns = new Column[sources.length];
        Arrays.setAll(columns, i -> sources[i] < 0 ? constants[i] : converted[sources[i]]);
        return columns;
    }
}
