package io.lakeseam.flink.paimon;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.toSet;

import java.util.Collections;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.paimon.Snapshot;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.manifest.FileKind;
import org.apache.paimon.manifest.SimpleFileEntry;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.source.ScanMode;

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
        if (table.coreOptions().partitionExpireTime() != null
                && changes(table, overwrite).noneMatch(file -> file.kind() == FileKind.ADD)) {
            // A compaction job expires partitions by an overwrite with no rows.
            return;
        }
        Set<BinaryRow> replaced = partitions(table, overwrite);
        for (long id = readId + 1; id < overwrite.id(); id++) {
            Snapshot other = table.snapshotManager().snapshotExists(id) ? table.snapshot(id) : null;
            if (other == null
                    || (other.commitKind() != Snapshot.CommitKind.COMPACT
                            && !Collections.disjoint(replaced, partitions(table, other)))) {
                throw refuse(
                        "Cannot sort or rescale %s: another job has written the same partitions meanwhile, and the overwrite would undo that. Nothing was committed. Run it again on partitions that no job writes.",
                        SafeCommits.nameOf(table.location()));
            }
        }
    }

    private static Set<BinaryRow> partitions(FileStoreTable table, Snapshot snapshot) {
        return changes(table, snapshot).map(SimpleFileEntry::partition).collect(toSet());
    }

    private static Stream<SimpleFileEntry> changes(FileStoreTable table, Snapshot snapshot) {
        return table
                .store()
                .newScan()
                .withSnapshot(snapshot)
                .withKind(ScanMode.DELTA)
                .readSimpleEntries()
                .stream();
    }
}
