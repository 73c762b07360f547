package io.lakeseam.flink.paimon.repair;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.paimon.Comparators;
import io.lakeseam.flink.paimon.SchemaHistory;
import io.lakeseam.flink.paimon.TableCopies;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.types.RowType;

/**
 * Checks a procedure that rewrites a table's files with Paimon's own code. That happens only where
 * Paimon's class loader cannot see Lakeseam, so that the procedure gets no repaired table.
 */
@Internal
public final class UnrepairedWrites {
    private static final Set<String> REWRITING =
            Set.of("compact", "compact_database", "merge_into", "rescale");

    private UnrepairedWrites() {}

    /**
     * Refuses the call while the table needs a repair.
     *
     * @param options those of this call alone
     */
    public static void check(String procedure, FileStoreTable stored, Map<String, String> options) {
        if (!REWRITING.contains(procedure)) {
            return;
        }
        Map<String, String> changes = new HashMap<>(options);
        changes.put(CoreOptions.WRITE_ONLY.key(), "false");
        FileStoreTable table = TableCopies.with(stored, changes);
        new SchemaHistory(table.fullName(), table).checkCompactable();
        Optional<String> fault = fault(table);
        if (fault.isPresent()) {
            throw refuse(
                    "Cannot call sys.%s on %s: %s, where Paimon's own code can store wrong values, and Paimon cannot see Lakeseam in a job's jar. Put the Lakeseam jar beside Paimon's, or rewrite the table with INSERT OVERWRITE.",
                    procedure, table.fullName(), fault.get());
        }
    }

    private static Optional<String> fault(FileStoreTable table) {
        if (CountLimits.areSet(table.options())) {
            return Optional.of("it has a nested_update with a count-limit");
        }
        if (Comparators.descend(table.coreOptions())) {
            return Optional.of("it has a descending sequence.field");
        }
        Map<Long, RowType> schemas = new HashMap<>();
        Function<Long, RowType> load = id -> table.schemaManager().schema(id).logicalRowType();
        return table.newSnapshotReader().read().dataSplits().stream()
                .flatMap(split -> split.dataFiles().stream())
                .map(file -> fault(table, file, schemas.computeIfAbsent(file.schemaId(), load)))
                .flatMap(Optional::stream)
                .findFirst();
    }

    private static Optional<String> fault(FileStoreTable table, DataFileMeta file, RowType inFile) {
        boolean orc = file.fileFormat().equals("orc");
        if (orc && !OrcLimits.asParsed(inFile).equals(inFile)) {
            return Optional.of("its ORC files have a backtick in a column's name");
        }
        if (!orc && OrcLimits.isWritten(table.options()) && OrcLimits.mayBeChanged(inFile)) {
            return Optional.of("its timestamps would move into ORC files");
        }
        return inFile.getFields().stream()
                .filter(old -> FileReading.needsACast(old, table.rowType()))
                .findFirst()
                .map(old -> "some files have '" + old.name() + "' as " + old.type());
    }
}
