package io.lakeseam.flink.paimon.commit;

import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.paimon.write.BucketView;
import io.lakeseam.flink.paimon.write.SinkTable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import javax.annotation.Nullable;
import org.apache.paimon.Snapshot;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.index.HashIndexFile;
import org.apache.paimon.index.IndexFileMeta;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.manifest.IndexManifestEntry;
import org.apache.paimon.manifest.ManifestEntry;
import org.apache.paimon.operation.FileStoreScan;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;

/** What one snapshot holds in the partitions of some buckets. */
final class StoredBuckets {
    private final FileStoreTable table;
    private final Map<BucketId, List<DataFileMeta>> files = new HashMap<>();
    private final Map<BucketId, List<IndexFileMeta>> indexes = new HashMap<>();
    private final Map<BinaryRow, Integer> counts = new HashMap<>();

    StoredBuckets(FileStoreTable table, Optional<Snapshot> snapshot, Set<BucketId> buckets) {
        this.table = table;
        Set<BinaryRow> partitions = buckets.stream().map(BucketId::partition).collect(toSet());
        if (snapshot.isEmpty() || partitions.isEmpty()) {
            return;
        }
        FileStoreScan scan = table.store().newScan().withSnapshot(snapshot.get()).dropStats();
        for (ManifestEntry entry :
                scan.withPartitionFilter(new ArrayList<>(partitions)).plan().files()) {
            BucketId bucket = new BucketId(entry.partition(), entry.bucket());
            files.computeIfAbsent(bucket, absent -> new ArrayList<>()).add(entry.file());
            counts.put(entry.partition(), entry.totalBuckets());
        }
        for (IndexManifestEntry entry : indexEntries(table, snapshot.get().indexManifest())) {
            // A writer loads only the indexes that the table's options use.
            boolean used =
                    entry.indexFile().indexType().equals(HashIndexFile.HASH_INDEX)
                            ? table.bucketMode() == BucketMode.HASH_DYNAMIC
                            : table.coreOptions().deletionVectorsEnabled();
            if (used && partitions.contains(entry.partition())) {
                BucketId bucket = new BucketId(entry.partition(), entry.bucket());
                indexes.computeIfAbsent(bucket, absent -> new ArrayList<>()).add(entry.indexFile());
            }
        }
    }

    /** What the table's newest snapshot holds. */
    static StoredBuckets latest(SinkTable table, Set<BucketId> buckets) {
        return new StoredBuckets(table.unwrap(), table.unwrap().latestSnapshot(), buckets);
    }

    static List<IndexManifestEntry> indexEntries(FileStoreTable table, @Nullable String manifest) {
        return manifest == null
                ? List.of()
                : table.store().newIndexFileHandler().readManifest(manifest);
    }

    List<DataFileMeta> files(BucketId bucket) {
        return files.getOrDefault(bucket, List.of());
    }

    BucketView view(BucketId bucket) {
        return BucketView.of(files(bucket), indexes.getOrDefault(bucket, List.of()));
    }

    /** How many buckets a partition's files are divided into, or the fallback if it has none. */
    int bucketCount(BinaryRow partition, int fallback) {
        return table.bucketMode() == BucketMode.HASH_FIXED
                ? counts.getOrDefault(partition, fallback)
                : fallback;
    }

    /** The buckets that have more than that many files which no compaction has seen. */
    Set<BucketId> withUncompactedFiles(int moreThan) {
        Set<BucketId> found = new HashSet<>(files.keySet());
        found.removeIf(
                bucket ->
                        files(bucket).stream().filter(file -> file.level() == 0).count()
                                <= moreThan);
        return found;
    }

    /** The hash index of each bucket, by partition. */
    Map<BinaryRow, Map<Integer, IndexFileMeta>> hashIndexes() {
        Map<BinaryRow, Map<Integer, IndexFileMeta>> found = new HashMap<>();
        indexes.forEach(
                (bucket, all) -> all.forEach(index -> HashIndexes.add(found, bucket, index)));
        return found;
    }
}
