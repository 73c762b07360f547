package io.lakeseam.flink.paimon.write.writer;

import io.lakeseam.flink.paimon.write.CachedIndexFiles;
import io.lakeseam.flink.paimon.write.NewUser;
import org.apache.paimon.operation.FileSystemWriteRestore;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.utils.SnapshotManager;

/** Tells a bucket's writer what the table holds, and so when it may be closed for being idle. */
final class CommittedWriteRestore extends FileSystemWriteRestore {
    private final SnapshotManager snapshots;
    private final NewUser newUser;

    CommittedWriteRestore(FileStoreTable table, NewUser newUser) {
        super(
                table.coreOptions(),
                table.snapshotManager(),
                table.store().newScan(),
                new CachedIndexFiles(table));
        this.snapshots = table.snapshotManager();
        this.newUser = newUser;
    }

    /**
     * Returns an identifier below which all commits are complete, so that idle writers can close.
     * The user's newest commit may still lack its COMPACT snapshot, unless a partition expiry,
     * which has no properties, came after it. Idle writers must close then, or they keep the
     * expired files.
     */
    @Override
    public long latestCommittedIdentifier(String user) {
        if (newUser.hasNoSnapshot()) {
            return Long.MIN_VALUE;
        }
        return snapshots
                .latestSnapshotOfUserFromFilesystem(user)
                .map(last -> last.commitIdentifier() + (last.properties() == null ? 1 : 0))
                .orElse(Long.MIN_VALUE);
    }
}
