package io.lakeseam.flink.paimon.commit;

import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.paimon.repair.KeyIndexes;
import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.paimon.write.FileChanges;
import java.io.FileNotFoundException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import javax.annotation.Nullable;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.index.HashIndexFile;
import org.apache.paimon.index.IndexFileMeta;
import org.apache.paimon.manifest.IndexManifestEntry;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.utils.Int2ShortHashMap;

/**
 * Keeps a key of a table with dynamic buckets in one bucket. A job's assigners load a partition's
 * index once, so they may give a key that another job has added since a second bucket.
 */
final class HashIndexes {

    private final FileStoreTable table;

    /**
     * The index files whose keys this job's assigners all know. Null if their manifest has expired
     * or was never given.
     */
    private @Nullable Map<BinaryRow, Map<Integer, IndexFileMeta>> known;

    /**
     * The partitions whose index another job has changed. Each of their new keys is looked up from
     * then on.
     */
    private final Set<BinaryRow> changed = new HashSet<>();

    HashIndexes(FileStoreTable table) {
        this.table = table;
    }

    /** Takes the index manifest of a moment before any assigner of this run loaded one. */
    void startFrom(@Nullable String manifest) {
        Map<BinaryRow, Map<Integer, IndexFileMeta>> indexes = new HashMap<>();
        try {
            for (IndexManifestEntry entry : StoredBuckets.indexEntries(table, manifest)) {
                add(indexes, new BucketId(entry.partition(), entry.bucket()), entry.indexFile());
            }
            known = indexes;
            changed.clear();
        } catch (RuntimeException e) {
            if (!Failures.causedBy(e, FileNotFoundException.class)) {
                throw e;
            }
            known = null;
        }
    }

    static void add(
            Map<BinaryRow, Map<Integer, IndexFileMeta>> indexes,
            BucketId bucket,
            IndexFileMeta file) {
        if (file.indexType().equals(HashIndexFile.HASH_INDEX)) {
            indexes.computeIfAbsent(bucket.partition(), absent -> new HashMap<>())
                    .put(bucket.bucket(), file);
        }
    }

    private static void addAll(
            Map<BinaryRow, Map<Integer, IndexFileMeta>> indexes, FileChanges changes) {
        for (CommitMessageImpl message : changes.all()) {
            for (IndexFileMeta file : message.newFilesIncrement().newIndexFiles()) {
                add(indexes, BucketId.of(message), file);
            }
        }
    }

    void landed(FileChanges changes) {
        if (known != null) {
            addAll(known, changes);
        }
    }

    /**
     * Has each new key of a partition looked up, since its assigner does not know where the
     * committer has put some.
     */
    void distrust(BinaryRow partition) {
        changed.add(partition);
    }

    /** The partitions in which a commit adds a key to one bucket that the table has in another. */
    Set<BinaryRow> withKeysTwice(FileChanges changes, StoredBuckets stored) {
        Map<BinaryRow, Map<Integer, IndexFileMeta>> written = new HashMap<>();
        addAll(written, changes);
        Map<BinaryRow, Map<Integer, IndexFileMeta>> all = stored.hashIndexes();
        Set<BinaryRow> found = new HashSet<>();
        for (BinaryRow partition : written.keySet()) {
            Map<Integer, IndexFileMeta> present = all.getOrDefault(partition, Map.of());
            if (known == null
                    || !names(known.getOrDefault(partition, Map.of())).equals(names(present))) {
                changed.add(partition);
            }
            if (changed.contains(partition)
                    && hasKeysTwice(partition, written.get(partition), present)) {
                found.add(partition);
            }
        }
        return found;
    }

    private static Set<String> names(Map<Integer, IndexFileMeta> indexes) {
        return indexes.values().stream().map(IndexFileMeta::fileName).collect(toSet());
    }

    private boolean hasKeysTwice(
            BinaryRow partition,
            Map<Integer, IndexFileMeta> own,
            Map<Integer, IndexFileMeta> present) {
        Int2ShortHashMap added = new Int2ShortHashMap();
        for (int bucket : own.keySet()) {
            Int2ShortHashMap old = new Int2ShortHashMap();
            for (int hash : hashes(partition, bucket, present.get(bucket))) {
                old.put(hash, (short) bucket);
            }
            for (int hash : hashes(partition, bucket, own.get(bucket))) {
                if (!old.containsKey(hash)) {
                    added.put(hash, (short) bucket);
                }
            }
        }
        return place(partition, added, present);
    }

    /** Moves each of some keys to the bucket that the table has it in, if there is one. */
    void place(BinaryRow partition, Int2ShortHashMap keys, StoredBuckets stored) {
        place(partition, keys, stored.hashIndexes().getOrDefault(partition, Map.of()));
    }

    /** False if the indexes have none of the keys. */
    private boolean place(
            BinaryRow partition, Int2ShortHashMap keys, Map<Integer, IndexFileMeta> indexes) {
        boolean found = false;
        for (int bucket : indexes.keySet()) {
            for (int hash : hashes(partition, bucket, indexes.get(bucket))) {
                if (keys.containsKey(hash)) {
                    keys.put(hash, (short) bucket);
                    found = true;
                }
            }
        }
        return found;
    }

    private int[] hashes(BinaryRow partition, int bucket, @Nullable IndexFileMeta file) {
        return KeyIndexes.hashes(
                table.store().newIndexFileHandler().hashIndex(partition, bucket), file);
    }
}
