package io.lakeseam.flink.paimon.write;

import io.lakeseam.flink.paimon.TableCopies;
import io.lakeseam.flink.parquet.read.PaimonReaderFaults;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import java.util.function.Consumer;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.source.ReadBuilder;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypeFamily;
import org.apache.paimon.types.DataTypeRoot;
import org.apache.paimon.utils.InternalRowUtils;

/** Reads the rows that a key table holds now for some keys, in any of its partitions. */
final class StoredRows {
    /** Past this many values of a key column, its range selects the files. */
    private static final int MAX_LISTED = 500;

    private final FileStoreTable table;
    private final List<String> key;

    StoredRows(FileStoreTable table) {
        Map<String, String> options = new HashMap<>(PaimonReaderFaults.againstSkipping(true));
        options.put(CoreOptions.BATCH_SCAN_MODE.key(), ChangeLimits.WITH_LEVEL_0);
        this.table = TableCopies.with(table, options);
        this.key = table.primaryKeys();
    }

    /**
     * Gives each stored row of those keys, and perhaps others.
     *
     * @param keys rows of the primary key's columns
     */
    void read(Collection<BinaryRow> keys, String[] spillDirectories, Consumer<InternalRow> rows)
            throws Exception {
        List<Predicate> conditions = new ArrayList<>();
        for (int i = 0; i < key.size(); i++) {
            condition(keys, i).ifPresent(conditions::add);
        }
        ReadBuilder read = table.newReadBuilder().withFilter(conditions);
        try (IOManager spill = IOManager.create(spillDirectories)) {
            read.newRead()
                    .withIOManager(spill)
                    .createReader(read.newScan().plan())
                    .forEachRemaining(rows);
        }
    }

    private Optional<Predicate> condition(Collection<BinaryRow> keys, int position) {
        String column = key.get(position);
        DataType type = table.rowType().getField(column).type();
        // Paimon's filters drop matching rows of a name with a dot, and of some other types.
        if (column.contains(".")
                || !(type.is(DataTypeFamily.EXACT_NUMERIC)
                        || type.isAnyOf(DataTypeRoot.VARCHAR, DataTypeRoot.DATE))) {
            return Optional.empty();
        }
        InternalRow.FieldGetter getter = InternalRow.createFieldGetter(type, position);
        TreeSet<Object> values =
                new TreeSet<>(
                        (one, other) -> InternalRowUtils.compare(one, other, type.getTypeRoot()));
        keys.forEach(row -> values.add(getter.getFieldOrNull(row)));
        PredicateBuilder builder = new PredicateBuilder(table.rowType());
        int field = table.rowType().getFieldIndex(column);
        return Optional.of(
                values.size() <= MAX_LISTED
                        ? builder.in(field, new ArrayList<>(values))
                        : builder.between(field, values.first(), values.last()));
    }
}
