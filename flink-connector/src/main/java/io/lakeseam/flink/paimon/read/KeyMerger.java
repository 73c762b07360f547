package io.lakeseam.flink.paimon.read;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compat.PaimonCalls;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.data.column.ColumnRow;
import io.lakeseam.flink.paimon.Comparators;
import io.lakeseam.flink.paimon.repair.RepairedTables;
import io.lakeseam.flink.paimon.row.PaimonFilters;
import io.lakeseam.flink.paimon.row.PaimonRows;
import io.lakeseam.flink.paimon.row.PaimonTypes;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.RowTypes;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.table.types.logical.RowType;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.KeyValue;
import org.apache.paimon.data.DataGetters;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.mergetree.compact.LookupMergeFunction;
import org.apache.paimon.mergetree.compact.MergeFunctionFactory;
import org.apache.paimon.mergetree.compact.ReducerMergeFunctionWrapper;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.PrimaryKeyTableUtils;

/**
 * Merges the versions of one key with the table's own merge function, in the order that Paimon
 * would give them to it.
 */
final class KeyMerger {
    /**
     * What to read of each file: the scan's columns, and after them the others that a merge needs.
     */
    final RowType read;

    /** The fields of {@link #read} that the merge function takes. */
    final int[] valueFields;

    final int[] keyFields;

    final Comparator<InternalRow> keyOrder;

    private final org.apache.paimon.types.RowType keyType;
    private final ReducerMergeFunctionWrapper function;
    private final Comparator<KeyValue> versionOrder;

    private final List<KeyValue> versions = new ArrayList<>();
    private final Function<DataGetters, ColumnRow> toColumns;
    private final RowEncoder results;

    KeyMerger(FileStoreTable table, List<DataFileMeta> files, RowType columns, IOManager spill) {
        CoreOptions options = table.coreOptions();
        this.keyType = table.rowType().project(table.schema().trimmedPrimaryKeys());
        MergeFunctionFactory<KeyValue> engine = RepairedTables.mergeEngine(table);
        org.apache.paimon.types.RowType valueType =
                PaimonCalls.mergedColumns(engine, table.rowType(), needed(table, files, columns));
        if (options.needLookup()) {
            org.apache.paimon.types.RowType key = PrimaryKeyTableUtils.addKeyNamePrefix(keyType);
            engine = LookupMergeFunction.wrap(engine, options, key, valueType);
        }
        if (engine instanceof LookupMergeFunction.Factory) {
            ((LookupMergeFunction.Factory) engine).withIOManager(spill);
        }
        this.function =
                new ReducerMergeFunctionWrapper(
                        PaimonCalls.mergeFunction(engine, table.rowType(), valueType));
        Comparator<InternalRow> bySequenceField = Comparators.ofSequence(valueType, options);
        Comparator<KeyValue> byNumber = Comparator.comparingLong(KeyValue::sequenceNumber);
        this.versionOrder =
                bySequenceField == null
                        ? byNumber
                        : Comparator.comparing(KeyValue::value, bySequenceField)
                                .thenComparing(byNumber);
        this.keyOrder = Comparators.ofKeys(table);
        RowType value = PaimonTypes.toFlink(valueType);
        // The merge function needs a nested row whole, so its type replaces the scan's.
        Map<String, RowType.RowField> fields = new LinkedHashMap<>();
        Stream.concat(columns.getFields().stream(), value.getFields().stream())
                .forEach(field -> fields.put(field.getName(), field));
        this.read = new RowType(new ArrayList<>(fields.values()));
        this.valueFields = RowTypes.indexes(read, value.getFieldNames());
        this.keyFields = RowTypes.indexes(read, keyType.getFieldNames());

        this.toColumns = PaimonRows.INSTANCE.view(value, columns);
        this.results = new RowEncoder(columns);
    }

    private static List<String> needed(
            FileStoreTable table, List<DataFileMeta> files, RowType columns) {
        // Whether a retraction removes a row can depend on a sequence group that the scan does not
        // read.
        boolean all =
                files.stream().anyMatch(LakeListing::hasRetractions) && hasSequenceGroups(table);
        List<String> names = table.rowType().getFieldNames();
        Set<String> used = new HashSet<>(columns.getFieldNames());
        used.addAll(table.schema().trimmedPrimaryKeys());
        used.addAll(table.coreOptions().sequenceField());
        return names.stream().filter(name -> all || used.contains(name)).collect(toList());
    }

    static boolean hasSequenceGroups(FileStoreTable table) {
        return table.options().keySet().stream().anyMatch(key -> key.endsWith(".sequence-group"));
    }

    /** The test of a key for a filter on its columns, or null if it has no condition. */
    @Nullable
    Predicate test(Filter onKey) {
        return PaimonFilters.toPredicate(onKey, keyType);
    }

    /**
     * Adds a version of the next key. Its value has the {@link #valueFields}, and must stay as it
     * is until {@link #finish}.
     */
    void add(KeyValue version) {
        versions.add(version);
    }

    /**
     * Appends the scan's columns of the merged row, and starts the next key. False if the key has
     * no row.
     */
    boolean finish(RowPage into) {

        versions.sort(versionOrder);
        function.reset();
        versions.forEach(function::add);
        KeyValue merged = function.getResult();
        boolean exists = merged != null && merged.isAdd();
        if (exists) {
            copy(requireNonNull(merged).value(), into);
        }
        versions.clear();

        return exists;
    }

    /** Appends the scan's columns of a row that has the {@link #valueFields}. */
    void copy(InternalRow row, RowPage into) {
        results.append(toColumns.apply(row), into);
    }
}
