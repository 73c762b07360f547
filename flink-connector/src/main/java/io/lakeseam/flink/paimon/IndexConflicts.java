package io.lakeseam.flink.paimon;

import static io.lakeseam.flink.error.Failures.refuse;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.Snapshot;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.Path;
import org.apache.paimon.index.HashIndexFile;
import org.apache.paimon.manifest.IndexManifestEntry;
import org.apache.paimon.manifest.SimpleFileEntry;
import org.apache.paimon.options.Options;
import org.apache.paimon.schema.SchemaManager;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.table.CatalogEnvironment;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.FileStoreTableFactory;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.source.ScanMode;

/**
 * Refuses a commit of a batch job on Paimon's own sink that would give a key twice. That sink
 * builds deletion vectors and the index of dynamic buckets on what it has loaded, and does not
 * notice that another job has changed them since.
 */
final class IndexConflicts {
    private final FileStoreTable table;
    private final Set<BinaryRow> partitions = new HashSet<>();
    private final Set<List<Object>> buckets = new HashSet<>();

    private IndexConflicts(FileStoreTable table, Snapshot snapshot) {
        this.table = table;
        for (SimpleFileEntry file :
                table.store()
                        .newScan()
                        .withSnapshot(snapshot)
                        .withKind(ScanMode.DELTA)
                        .readSimpleEntries()) {
            partitions.add(file.partition());
            buckets.add(List.of(file.partition(), file.bucket()));
        }
    }

    /**
     * @param file where the snapshot is about to be written
     * @param plannedMillis a time before its job loaded anything
     */
    static void check(FileIO files, Path file, Snapshot snapshot, long plannedMillis)
            throws IOException {
        boolean appends = snapshot.commitKind() == Snapshot.CommitKind.APPEND;
        // Lakeseam's sink checks its commits itself.
        if (snapshot.commitIdentifier() != BatchWriteBuilder.COMMIT_IDENTIFIER
                || snapshot.id() == Snapshot.FIRST_SNAPSHOT_ID
                || !(appends || snapshot.commitKind() == Snapshot.CommitKind.COMPACT)
                || (snapshot.properties() != null
                        && snapshot.properties().containsKey("lakeseam.run"))) {
            return;
        }
        Snapshot base =
                Snapshot.fromJson(
                        files.readFileUtf8(
                                new Path(file.getParent(), "snapshot-" + (snapshot.id() - 1))));
        if (base.timeMillis() < plannedMillis) {
            return;
        }
        Path folder = file.getParent().getParent();
        TableSchema schema = new SchemaManager(files, folder).schema(snapshot.schemaId());
        CoreOptions options = new CoreOptions(schema.options());
        // A write that does not compact adds to level 0, and builds on no deletion vector.
        boolean marksRows = options.deletionVectorsEnabled() && !(appends && options.writeOnly());
        boolean placesKeys = appends && schema.numBuckets() == -1;
        if (schema.primaryKeys().isEmpty() || !(marksRows || placesKeys)) {
            return;
        }
        FileStoreTable table = open(files, folder, schema);
        IndexConflicts own = new IndexConflicts(table, snapshot);
        Optional<Snapshot> loaded =
                Optional.ofNullable(
                                table.snapshotManager().earlierOrEqualTimeMills(plannedMillis - 1))
                        .filter(found -> found.timeMillis() < plannedMillis);
        long since = loaded.map(Snapshot::id).orElse(0L);
        for (long id = base.id(); id > since && table.snapshotManager().snapshotExists(id); id--) {
            Snapshot earlier = table.snapshotManager().snapshot(id);
            if (!earlier.commitUser().equals(snapshot.commitUser())) {
                continue;
            }
            if (earlier.commitIdentifier() != BatchWriteBuilder.COMMIT_IDENTIFIER) {
                // The last commit of a stream has a batch job's identifier.
                return;
            }
            if (earlier.commitKind() == Snapshot.CommitKind.OVERWRITE) {
                // An overwrite's compaction builds on the overwrite alone.
                loaded = Optional.of(earlier);
                break;
            }
        }
        if (own.partitions.isEmpty()
                || loaded.map(then -> own.state(then, marksRows, placesKeys))
                        .orElse(Set.of())
                        .equals(own.state(base, marksRows, placesKeys))) {
            return;
        }
        throw refuse(
                "Cannot commit to %s: another job has changed the %s of the same buckets while Paimon's sink ran this statement, so keys would appear twice. %s while no other job writes these buckets. A plain INSERT on Lakeseam's sink may run at any time.",
                SafeCommits.nameOf(table.location()),
                marksRows ? "deletion vectors" : "key index",
                appends
                        ? "Nothing was committed. Run it again"
                        : "Its new rows, if any, are committed, and show after the next compaction. Call sys.compact");
    }

    /**
     * A branch has its snapshots in branch/branch-NAME, and its manifests in the table's folder.
     */
    static FileStoreTable open(FileIO files, Path folder, TableSchema schema) {
        boolean isBranch = folder.getParent().getName().equals("branch");
        Map<String, String> options = new HashMap<>(schema.options());
        options.keySet().removeIf(key -> key.startsWith("scan."));
        if (isBranch) {
            options.put(CoreOptions.BRANCH.key(), folder.getName().substring("branch-".length()));
        }
        return FileStoreTableFactory.createWithoutFallbackBranch(
                files,
                isBranch ? folder.getParent().getParent() : folder,
                schema.copy(options),
                new Options(),
                CatalogEnvironment.empty());
    }

    /**
     * The names of the files that the job's indexes were built on. New rows in level 0 are not
     * among them.
     */
    private Set<String> state(Snapshot snapshot, boolean marksRows, boolean placesKeys) {
        Set<String> names = new HashSet<>();
        if (marksRows) {
            table
                    .store()
                    .newScan()
                    .withSnapshot(snapshot)
                    .withPartitionFilter(new ArrayList<>(partitions))
                    .readSimpleEntries()
                    .stream()
                    .filter(
                            file ->
                                    file.level() > 0
                                            && buckets.contains(
                                                    List.of(file.partition(), file.bucket())))
                    .forEach(file -> names.add(file.fileName()));
        }
        if (snapshot.indexManifest() != null) {
            for (IndexManifestEntry index :
                    table.store().newIndexFileHandler().readManifest(snapshot.indexManifest())) {
                // A key that may move between partitions can be in any of them.
                if (index.indexFile().indexType().equals(HashIndexFile.HASH_INDEX)
                        ? placesKeys
                                && (table.schema().crossPartitionUpdate()
                                        || partitions.contains(index.partition()))
                        : buckets.contains(List.of(index.partition(), index.bucket()))) {
                    names.add(index.indexFile().fileName());
                }
            }
        }
        return names;
    }
}
