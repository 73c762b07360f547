package io.lakeseam.flink.paimon;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.table.FileStoreTable;

/** Copies of a Paimon table with options that only this process sees. */
@Internal
public final class TableCopies {
    private TableCopies() {}

    /** Unlike Paimon's own copy, this does not validate the options. */
    public static FileStoreTable with(FileStoreTable table, Map<String, String> changes) {
        Map<String, String> options = new HashMap<>(table.options());
        options.putAll(changes);
        return table.copy(table.schema().copy(options));
    }

    public static FileStoreTable withDeletionVectors(FileStoreTable table, boolean enabled) {
        return with(
                table,
                Map.of(CoreOptions.DELETION_VECTORS_ENABLED.key(), Boolean.toString(enabled)));
    }

    /**
     * A copy that merges rows in the direction of its own {@code sequence.field.sort-order}.
     *
     * <p>Paimon caches comparators for the whole JVM by the columns' types and positions, and
     * leaves the direction out. So the last sequence field is repeated, once for ascending and
     * twice for descending. That changes no comparison, and gives each direction a cache key that
     * no stored table can have.
     */
    public static FileStoreTable withOwnSequenceOrder(FileStoreTable table) {
        List<String> fields = new ArrayList<>(table.coreOptions().sequenceField());
        if (fields.isEmpty()) {
            return table;
        }
        int repeats = table.coreOptions().sequenceFieldSortOrderIsAscending() ? 1 : 2;
        fields.addAll(Collections.nCopies(repeats, fields.get(fields.size() - 1)));
        return with(table, Map.of(CoreOptions.SEQUENCE_FIELD.key(), String.join(",", fields)));
    }
}
