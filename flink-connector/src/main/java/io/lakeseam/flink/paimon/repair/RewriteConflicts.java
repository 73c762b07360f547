package io.lakeseam.flink.paimon.repair;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.compat.PaimonHooks;
import io.lakeseam.flink.paimon.SchemaHistory;
import io.lakeseam.flink.paimon.TableSnapshots;
import java.util.Collections;
import java.util.Map;
import java.util.Set;
import org.apache.paimon.Snapshot;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.manifest.SimpleFileEntry;
import org.apache.paimon.operation.FileStoreScan;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.TableCommitImpl;

/**
 * Refuses the commit of a sorting compaction or a rescale that would lose rows. Both read a
 * snapshot and then overwrite its partitions, with whatever other jobs have added to them
 * meanwhile.
 */
final class RewriteConflicts {
    /** The newest snapshot when the procedure got its table. It is never stored. */
    private static final String SINCE = "lakeseam.rewrites-since";

    private RewriteConflicts() {}

    /** A copy of a table whose overwrites are checked, once it is repaired. */
    static FileStoreTable watching(FileStoreTable table) {
        return table.copyWithoutTimeTravel(
                Map.of(SINCE, Long.toString(TableSnapshots.latestId(table))));
    }

    /**
     * Has a commit check its overwrites, if its table is marked. The overwrite that expires
     * partitions has a commit of its own, and so is not checked.
     */
    static void guard(TableCommitImpl commit, FileStoreTable table) {
        String since = table.options().get(SINCE);
        if (since != null) {
            PaimonHooks.beforeEachSnapshot(
                    commit, snapshot -> check(table, snapshot, Long.parseLong(since)));
        }
    }

    private static void check(FileStoreTable table, Snapshot overwrite, long readId) {
        if (overwrite.commitKind() != Snapshot.CommitKind.OVERWRITE) {
            return;
        }
        Set<BinaryRow> replaced = partitions(table, overwrite);
        checkAllWasRead(table, readId, replaced);
        for (long id = readId + 1; id < overwrite.id(); id++) {
            Snapshot other = TableSnapshots.kept(table, id).orElse(null);
            if (other == null
                    || (other.commitKind() != Snapshot.CommitKind.COMPACT
                            && !Collections.disjoint(replaced, partitions(table, other)))) {
                throw refuse(
                        "Cannot sort or rescale %s: another job has written the same partitions meanwhile, and the overwrite would undo that. Nothing was committed. Run it again on partitions that no job writes.",
                        table.fullName());
            }
        }
    }

    /** With deletion vectors or first-row, Paimon's scan leaves the files of level 0 out. */
    private static void checkAllWasRead(
            FileStoreTable table, long readId, Set<BinaryRow> replaced) {
        new SchemaHistory(table.fullName(), table).checkPaimonReads();
        if (table.primaryKeys().isEmpty() || !table.coreOptions().batchScanSkipLevel0()) {
            return;
        }
        FileStoreScan scan = table.store().newScan().withLevel(0);
        TableSnapshots.kept(table, readId).ifPresent(scan::withSnapshot);
        if (scan.readSimpleEntries().stream()
                .anyMatch(file -> file.bucket() >= 0 && replaced.contains(file.partition()))) {
            throw refuse(
                    "Cannot sort or rescale %s: Paimon does not read its rows until they are compacted, and the overwrite would drop those that are not. Nothing was committed. Call sys.compact first.",
                    table.fullName());
        }
    }

    private static Set<BinaryRow> partitions(FileStoreTable table, Snapshot snapshot) {
        return TableSnapshots.changes(table, snapshot).stream()
                .map(SimpleFileEntry::partition)
                .collect(toSet());
    }
}
