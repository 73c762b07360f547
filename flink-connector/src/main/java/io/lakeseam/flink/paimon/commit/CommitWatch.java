package io.lakeseam.flink.paimon.commit;

import static io.lakeseam.flink.error.Failures.refuse;
import static io.lakeseam.flink.error.Failures.unavailable;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.compat.StoreCalls;
import io.lakeseam.flink.paimon.write.SinkTable;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.paimon.Snapshot;
import org.apache.paimon.fs.Path;
import org.apache.paimon.options.Options;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.FileStoreTableFactory;
import org.apache.paimon.utils.SnapshotManager;

/**
 * Notices when another job's snapshot has replaced one of ours. That can happen on an object store
 * without a lock, where a rename is a copy.
 */
final class CommitWatch {
    /** The table to commit to. */
    final FileStoreTable watched;

    private final SinkTable table;

    /**
     * The snapshots that have not been looked at since they were written, and those of the commit
     * before.
     */
    private final Map<Path, Snapshot> fresh = new ConcurrentHashMap<>();

    private final Map<Path, Snapshot> earlier = new HashMap<>();

    CommitWatch(SinkTable table) {
        this.table = table;
        FileStoreTable stored = table.unwrap();
        this.watched =
                !table.isOnAnObjectStore()
                        ? stored
                        : FileStoreTableFactory.createWithoutFallbackBranch(
                                StoreCalls.observed(
                                        stored.fileIO(), this::checkFresh, this::written),
                                stored.location(),
                                stored.schema(),
                                new Options(),
                                stored.catalogEnvironment());
    }

    private void written(Path file, String content) {
        if (table.commitsWithoutALock()
                && file.getName().startsWith(SnapshotManager.SNAPSHOT_PREFIX)) {
            fresh.put(file, Snapshot.fromJson(content));
        }
    }

    /**
     * Checks the snapshots of the commit that is being made. Its checkpoint still holds it, so a
     * restart makes it again. That goes by our newest snapshot, so none may follow a replaced one.
     */
    void checkFresh() {
        firstReplaced(fresh)
                .ifPresent(
                        lost -> {
                            throw restart(lost);
                        });
    }

    void afterCommit() {
        checkFresh();
        earlier.putAll(fresh);
        fresh.keySet().removeAll(earlier.keySet());
    }

    /**
     * Checks the last commit once more, since a slow rival may have replaced it after the first
     * look.
     */
    void beforeCommit() {
        firstReplaced(earlier)
                .ifPresent(
                        lost -> {
                            throw hasRows(lost) ? stop(lost) : restart(lost);
                        });
        earlier.clear();
    }

    private static boolean hasRows(Snapshot snapshot) {
        return snapshot.commitKind() == Snapshot.CommitKind.OVERWRITE
                || (snapshot.commitKind() == Snapshot.CommitKind.APPEND
                        && !Long.valueOf(0).equals(snapshot.deltaRecordCount()));
    }

    private LakeseamException restart(Snapshot lost) {
        return unavailable(
                null,
                "Cannot commit to %s: another job committed at the same moment, and has replaced snapshot %d. A restart tries again and loses nothing. Use a catalog with lock.enabled, or let one job write the table.",
                table,
                lost.id());
    }

    /** If the next snapshot was built on ours, it is the rival's rows that are lost. */
    private LakeseamException stop(Snapshot lost) {
        return refuse(
                "Cannot go on writing %s: another job has replaced snapshot %d, so the table lacks either that job's rows or the rows of checkpoint %d. Check which, and write them again. Use a catalog with lock.enabled, or let one job write the table.",
                table, lost.id(), lost.commitIdentifier());
    }

    private Optional<Snapshot> firstReplaced(Map<Path, Snapshot> ours) {
        return ours.entrySet().stream()
                .filter(own -> isReplaced(own.getKey(), own.getValue()))
                .map(Map.Entry::getValue)
                .min(Comparator.comparingLong(Snapshot::id));
    }

    private boolean isReplaced(Path file, Snapshot own) {
        try {
            // No two commits have the same manifest list.
            return !Snapshot.fromJson(table.unwrap().fileIO().readFileUtf8(file))
                    .deltaManifestList()
                    .equals(own.deltaManifestList());
        } catch (FileNotFoundException expired) {
            return false;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
