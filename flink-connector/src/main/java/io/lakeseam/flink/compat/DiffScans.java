package io.lakeseam.flink.compat;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.Snapshot;
import org.apache.paimon.table.DelegatedFileStoreTable;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.source.snapshot.IncrementalDiffStartingScanner;
import org.apache.paimon.table.system.AuditLogTable;

/** The private parts of Paimon's incremental reads, which compare two snapshots. */
@Internal
public final class DiffScans {
    static final String CHOOSES_SCANNER = "createStartingScanner";

    private DiffScans() {}

    /** The two snapshots that a batch read of the table compares, or none if it is no diff. */
    public static List<Snapshot> ends(FileStoreTable table) throws Exception {
        FileStoreTable plain = table;
        while (plain instanceof DelegatedFileStoreTable) {
            plain = ((DelegatedFileStoreTable) plain).wrapped();
        }
        Object scan = plain.newScan();
        Method choose = scannerChoice(scan.getClass());
        choose.setAccessible(true);
        Object scanner;
        try {
            scanner = choose.invoke(scan, false);
        } catch (InvocationTargetException e) {
            // Paimon's source fails in the same way, with the error that its users know.
            if (e.getCause() instanceof IllegalArgumentException) {
                return List.of();
            }
            throw e;
        }
        return scanner instanceof IncrementalDiffStartingScanner
                ? List.of(
                        (Snapshot) StoreInternals.get(scanner, "start"),
                        (Snapshot) StoreInternals.get(scanner, "end"))
                : List.of();
    }

    static Method scannerChoice(Class<?> scan) throws NoSuchMethodException {
        try {
            return scan.getDeclaredMethod(CHOOSES_SCANNER, boolean.class);
        } catch (NoSuchMethodException e) {
            if (scan.getSuperclass() == null) {
                throw e;
            }
            return scannerChoice(scan.getSuperclass());
        }
    }

    /**
     * The table behind {@code t$audit_log} or {@code t$binlog}. Empty for any other system table.
     */
    public static Optional<FileStoreTable> loggedTable(Table system) {
        return system instanceof AuditLogTable
                ? Optional.of((FileStoreTable) StoreInternals.get(system, "wrapped"))
                : Optional.empty();
    }
}
