package io.lakeseam.flink.paimon.commit;

import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.paimon.write.FileChanges;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.IntConsumer;
import javax.annotation.Nullable;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.index.HashIndexFile;
import org.apache.paimon.index.IndexFileMeta;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.utils.Int2ShortHashMap;
import org.apache.paimon.utils.IntIterator;

/**
 * Keeps a key of a table with dynamic buckets in one bucket. A job's assigners load a partition's
 * index once, so they may give a key that another job has added since a second bucket.
 */
final class HashIndexes {

    private final FileStoreTable table;

    /** The indexes of which the assigners know every key, or null while that is unknown. */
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
            StoredBuckets.indexEntries(table, manifest)
                    .forEach(
                            entry ->
                                    add(
                                            indexes,
                                            new BucketId(entry.partition(), entry.bucket()),
                                            entry.indexFile()));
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
        changes.all()
                .forEach(
                        message ->
                                message.newFilesIncrement()
                                        .newIndexFiles()
                                        .forEach(file -> add(indexes, BucketId.of(message), file)));
    }

    void landed(FileChanges changes) {
        if (known != null) {
            addAll(known, changes);
        }
    }

    /** For a partition whose keys the committer has placed itself. */
    void distrust(BinaryRow partition) {
        changed.add(partition);
    }

    /** The partitions in which a commit adds a key to one bucket that the table has in another. */
    Set<BinaryRow> withKeysTwice(FileChanges changes, StoredBuckets stored) {
        Map<BinaryRow, Map<Integer, IndexFileMeta>> written = new HashMap<>();
        addAll(written, changes);
        Map<BinaryRow, Map<Integer, IndexFileMeta>> all = stored.hashIndexes();
        Set<BinaryRow> found = new HashSet<>();
        written.forEach(
                (partition, own) -> {
                    Map<Integer, IndexFileMeta> present = all.getOrDefault(partition, Map.of());
                    if (known == null
                            || !names(known.getOrDefault(partition, Map.of()))
                                    .equals(names(present))) {
                        changed.add(partition);
                    }
                    if (changed.contains(partition) && hasKeysTwice(partition, own, present)) {
                        found.add(partition);
                    }
                });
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
        own.forEach(
                (bucket, file) -> {
                    Int2ShortHashMap old = new Int2ShortHashMap();
                    Optional.ofNullable(present.get(bucket))
                            .ifPresent(
                                    earlier ->
                                            read(
                                                    partition,
                                                    bucket,
                                                    earlier,
                                                    hash -> old.put(hash, bucket.shortValue())));
                    read(
                            partition,
                            bucket,
                            file,
                            hash -> {
                                if (!old.containsKey(hash)) {
                                    added.put(hash, bucket.shortValue());
                                }
                            });
                });
        AtomicBoolean twice = new AtomicBoolean();
        present.forEach(
                (bucket, file) ->
                        read(
                                partition,
                                bucket,
                                file,
                                hash -> {
                                    if (added.containsKey(hash)) {
                                        twice.set(true);
                                    }
                                }));
        return twice.get();
    }

    /** Moves each of some keys to the bucket that the table has it in, if there is one. */
    void place(BinaryRow partition, Int2ShortHashMap keys, StoredBuckets stored) {
        stored.hashIndexes()
                .getOrDefault(partition, Map.of())
                .forEach(
                        (bucket, file) ->
                                read(
                                        partition,
                                        bucket,
                                        file,
                                        hash -> {
                                            if (keys.containsKey(hash)) {
                                                keys.put(hash, bucket.shortValue());
                                            }
                                        }));
    }

    private void read(BinaryRow partition, int bucket, IndexFileMeta file, IntConsumer hashes) {
        try (IntIterator iterator =
                table.store().newIndexFileHandler().hashIndex(partition, bucket).read(file)) {
            for (long left = file.rowCount(); left > 0; left--) {
                hashes.accept(iterator.next());
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
