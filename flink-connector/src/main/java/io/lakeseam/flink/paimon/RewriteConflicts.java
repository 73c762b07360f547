package io.lakeseam.flink.paimon;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.toSet;

import java.util.Collections;
import java.util.List;
import java.util.Set;
import org.apache.paimon.Snapshot;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.manifest.FileKind;
import org.apache.paimon.manifest.SimpleFileEntry;
import org.apache.paimon.table.FileStoreTable;

/**
 * Refuses the commit of a sorting compaction or a rescale that would lose rows. Both read a
 * snapshot and then overwrite its partitions, with whatever other jobs have added to them
 * meanwhile.
 */
final class RewriteConflicts {
    private RewriteConflicts() {}

    /**
     * Checks an overwrite that is about to be written.
     *
     * @param readId a snapshot at or before the one that its job has read
     */
    static void check(FileStoreTable table, Snapshot overwrite, long readId) {
        List<SimpleFileEntry> changes = TableSnapshots.changes(table, overwrite);
        if (table.coreOptions().partitionExpireTime() != null
                && changes.stream().noneMatch(file -> file.kind() == FileKind.ADD)) {
            // A compaction job expires partitions by an overwrite with no rows.
            return;
        }
        Set<BinaryRow> replaced = partitions(changes);
        for (long id = readId + 1; id < overwrite.id(); id++) {
            Snapshot other = TableSnapshots.kept(table, id).orElse(null);
            if (other == null
                    || (other.commitKind() != Snapshot.CommitKind.COMPACT
                            && !Collections.disjoint(
                                    replaced, partitions(TableSnapshots.changes(table, other))))) {
                throw refuse(
                        "Cannot sort or rescale %s: another job has written the same partitions meanwhile, and the overwrite would undo that. Nothing was committed. Run it again on partitions that no job writes.",
                        TableFolders.nameOf(table.location()));
            }
        }
    }

    private static Set<BinaryRow> partitions(List<SimpleFileEntry> changes) {
        return changes.stream().map(SimpleFileEntry::partition).collect(toSet());
    }
}
