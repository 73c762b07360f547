package io.lakeseam.flink.paimon.repair;

import io.lakeseam.flink.paimon.TableCopies;
import io.lakeseam.flink.parquet.read.PaimonReaderFaults;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import java.util.function.Consumer;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.serializer.InternalRowSerializer;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.table.source.ReadBuilder;
import org.apache.paimon.table.source.snapshot.SnapshotReader;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypeFamily;
import org.apache.paimon.types.DataTypeRoot;
import org.apache.paimon.types.RowKind;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.InternalRowUtils;

/** Reads the rows that a key table holds now for some keys, in any of its partitions. */
@Internal
public final class StoredRows {
    /** The batch-scan-mode under which a scan also has the rows that wait for a compaction. */
    public static final String WITH_LEVEL_0 = "compact";

    /** Past this many values of a key column, its range selects the files. */
    private static final int MAX_LISTED = 500;

    private final FileStoreTable table;
    private final List<String> key;

    public StoredRows(FileStoreTable table) {
        Map<String, String> options = new HashMap<>(PaimonReaderFaults.againstSkipping(true));
        options.put(CoreOptions.BATCH_SCAN_MODE.key(), WITH_LEVEL_0);
        this.table = TableCopies.with(table, options);
        this.key = table.primaryKeys();
    }

    /**
     * Gives each stored row of those keys, and perhaps others.
     *
     * @param keys rows of the primary key's columns
     */
    public void read(
            Collection<BinaryRow> keys, String[] spillDirectories, Consumer<InternalRow> rows)
            throws Exception {
        ReadBuilder read = table.newReadBuilder().withFilter(conditions(keys));
        try (IOManager spill = IOManager.create(spillDirectories)) {
            read.newRead()
                    .withIOManager(spill)
                    .createReader(read.newScan().plan())
                    .forEachRemaining(rows);
        }
    }

    /** The files of a snapshot, of all levels, that may hold those keys. */
    List<DataSplit> splits(long snapshot, Collection<BinaryRow> keys) {
        if (keys.isEmpty()) {
            return List.of();
        }
        SnapshotReader files = table.newSnapshotReader().withSnapshot(snapshot);
        List<Predicate> conditions = conditions(keys);
        if (!conditions.isEmpty()) {
            files.withFilter(PredicateBuilder.and(conditions));
        }
        return files.read().dataSplits();
    }

    /**
     * Gives the primary keys that are alive in a split.
     *
     * @param wanted if it has any keys, others may be left out
     */
    void readKeys(DataSplit split, Collection<BinaryRow> wanted, Consumer<BinaryRow> keys) {
        RowType type = table.rowType().project(key);
        InternalRowSerializer serializer = new InternalRowSerializer(type);
        ReadBuilder read =
                table.newReadBuilder()
                        .withReadType(type)
                        .withFilter(wanted.isEmpty() ? List.of() : conditions(wanted));
        try {
            read.newRead()
                    .createReader(split)
                    .forEachRemaining(
                            row -> {
                                BinaryRow copy = serializer.toBinaryRow(row).copy();
                                // Binary rows of different kinds are not equal.
                                copy.setRowKind(RowKind.INSERT);
                                keys.accept(copy);
                            });
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private List<Predicate> conditions(Collection<BinaryRow> keys) {
        List<Predicate> conditions = new ArrayList<>();
        for (int i = 0; i < key.size(); i++) {
            condition(keys, i).ifPresent(conditions::add);
        }
        return conditions;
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
