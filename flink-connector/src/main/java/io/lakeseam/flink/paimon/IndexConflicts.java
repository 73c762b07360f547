package io.lakeseam.flink.paimon;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.compat.GuardedFiles;
import io.lakeseam.flink.compat.PaimonHooks;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.Snapshot;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.index.HashIndexFile;
import org.apache.paimon.manifest.IndexManifestEntry;
import org.apache.paimon.manifest.SimpleFileEntry;
import org.apache.paimon.operation.FileStoreScan;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.sink.TableCommitImpl;

/**
 * Refuses a commit of a batch job on Paimon's own sink that would give a key twice. That sink
 * builds deletion vectors and the index of dynamic buckets on what it has loaded, and does not
 * notice that another job has changed them since.
 */
@Internal
public final class IndexConflicts {
    /** When the job got its table. It is never stored. */
    private static final String PLANNED = "lakeseam.planned-millis";

    private final FileStoreTable table;
    private final Set<BinaryRow> partitions = new HashSet<>();
    private final Set<List<Object>> buckets = new HashSet<>();

    private IndexConflicts(FileStoreTable table, Snapshot snapshot) {
        this.table = table;
        for (SimpleFileEntry file : TableSnapshots.changes(table, snapshot)) {
            partitions.add(file.partition());
            buckets.add(List.of(file.partition(), file.bucket()));
        }
    }

    /**
     * Marks a table for {@link #guard} if its catalog is a REST one. The commits of any other pass
     * through {@link SafeCommits}, which checks them.
     */
    public static FileStoreTable watching(FileStoreTable table) {
        return GuardedFiles.guardOf(table.fileIO()).isPresent() || table.primaryKeys().isEmpty()
                ? table
                : table.copyWithoutTimeTravel(
                        Map.of(PLANNED, Long.toString(System.currentTimeMillis())));
    }

    public static void guard(TableCommitImpl commit, FileStoreTable table) {
        String planned = table.options().get(PLANNED);
        if (planned != null) {
            PaimonHooks.beforeEachSnapshot(
                    commit, snapshot -> check(() -> table, snapshot, Long.parseLong(planned)));
        }
    }

    /** Whether Paimon's sink made a snapshot for a batch job. Lakeseam's sink checks its own. */
    private static boolean isOfABatchJob(Snapshot snapshot) {
        return snapshot.commitIdentifier() == BatchWriteBuilder.COMMIT_IDENTIFIER
                && snapshot.id() > Snapshot.FIRST_SNAPSHOT_ID
                && (snapshot.commitKind() == Snapshot.CommitKind.APPEND
                        || snapshot.commitKind() == Snapshot.CommitKind.COMPACT)
                && (snapshot.properties() == null
                        || !snapshot.properties().containsKey("lakeseam.run"));
    }

    /**
     * Checks a snapshot that is about to be written.
     *
     * @param plannedMillis a time before its job loaded anything
     */
    static void check(Supplier<FileStoreTable> opener, Snapshot snapshot, long plannedMillis) {
        if (!isOfABatchJob(snapshot)) {
            return;
        }
        FileStoreTable table = opener.get();
        boolean appends = snapshot.commitKind() == Snapshot.CommitKind.APPEND;
        CoreOptions options = new CoreOptions(table.options());
        // A write that does not compact adds to level 0, and builds on no deletion vector.
        boolean marksRows = options.deletionVectorsEnabled() && !(appends && options.writeOnly());
        boolean placesKeys = appends && options.bucket() == -1;
        if (table.primaryKeys().isEmpty() || !(marksRows || placesKeys)) {
            return;
        }

        Snapshot base = table.snapshot(snapshot.id() - 1);
        if (base.timeMillis() < plannedMillis) {
            return;
        }
        Optional<Snapshot> loaded = loaded(table, snapshot, plannedMillis);
        // The last commit of a stream has a batch job's identifier.
        if (loaded.isPresent()
                && loaded.get().commitUser().equals(snapshot.commitUser())
                && loaded.get().commitIdentifier() != snapshot.commitIdentifier()) {
            return;
        }
        IndexConflicts own = new IndexConflicts(table, snapshot);
        if (own.partitions.isEmpty()
                || (!(placesKeys && mayHaveMovedKeys(table, snapshot, loaded))
                        && loaded.map(then -> own.state(then, marksRows, placesKeys))
                                .orElse(Set.of())
                                .equals(own.state(base, marksRows, placesKeys)))) {
            return;
        }
        throw refuse(
                "Cannot commit to %s: another job has changed the %s of the same buckets while Paimon's sink ran this statement, so keys would appear twice. %s while no other job writes these buckets. A plain INSERT on Lakeseam's sink may run at any time.",
                table.fullName(),
                marksRows ? "deletion vectors" : "key index",
                appends
                        ? "Nothing was committed. Run it again"
                        : "Its new rows, if any, are committed, and show after the next compaction. Call sys.compact");
    }

    /** Keys that move between partitions have no stored index, so any other job's rows count. */
    private static boolean mayHaveMovedKeys(
            FileStoreTable table, Snapshot own, Optional<Snapshot> loaded) {
        return table.schema().crossPartitionUpdate()
                && TableSnapshots.back(table, own.id() - 1, loaded.map(Snapshot::id).orElse(0L))
                        .filter(
                                other ->
                                        other.commitKind() != Snapshot.CommitKind.COMPACT
                                                && !other.commitUser().equals(own.commitUser()))
                        .anyMatch(other -> !TableSnapshots.changes(table, other).isEmpty());
    }

    /**
     * The snapshot that a job's writers have built on: its own overwrite or its last checkpoint, or
     * else the newest one from before the job.
     */
    private static Optional<Snapshot> loaded(
            FileStoreTable table, Snapshot own, long plannedMillis) {
        Predicate<Snapshot> isItsStart =
                earlier ->
                        earlier.commitUser().equals(own.commitUser())
                                && (earlier.commitIdentifier() != own.commitIdentifier()
                                        || earlier.commitKind() == Snapshot.CommitKind.OVERWRITE);
        return TableSnapshots.back(table, own.id() - 1, 0)
                .filter(isItsStart.or(earlier -> earlier.timeMillis() < plannedMillis))
                .findFirst();
    }

    /**
     * The names of the files that the job's indexes were built on. New rows in level 0 are not
     * among them.
     */
    private Set<String> state(Snapshot snapshot, boolean marksRows, boolean placesKeys) {
        Set<String> names = new HashSet<>();
        if (marksRows) {
            FileStoreScan scan = table.store().newScan().withSnapshot(snapshot);
            for (SimpleFileEntry file :
                    scan.withPartitionFilter(new ArrayList<>(partitions)).readSimpleEntries()) {
                if (file.level() > 0
                        && buckets.contains(List.of(file.partition(), file.bucket()))) {
                    names.add(file.fileName());
                }
            }
        }
        if (snapshot.indexManifest() != null) {
            for (IndexManifestEntry index :
                    table.store().newIndexFileHandler().readManifest(snapshot.indexManifest())) {

                if (index.indexFile().indexType().equals(HashIndexFile.HASH_INDEX)
                        ? placesKeys && partitions.contains(index.partition())
                        : buckets.contains(List.of(index.partition(), index.bucket()))) {
                    names.add(index.indexFile().fileName());
                }
            }
        }
        return names;
    }
}
