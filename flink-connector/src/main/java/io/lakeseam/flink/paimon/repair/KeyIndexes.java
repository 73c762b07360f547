package io.lakeseam.flink.paimon.repair;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.groupingBy;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.Snapshot;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.index.HashIndexFile;
import org.apache.paimon.index.IndexFileHandler;
import org.apache.paimon.index.IndexFileMeta;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.utils.Int2ShortHashMap;
import org.apache.paimon.utils.IntHashSet;
import org.apache.paimon.utils.IntIterator;

/**
 * The index files of dynamic buckets. Each has the hashes of all keys of one bucket, so a commit's
 * file replaces the one that another job has committed.
 */
@Internal
public final class KeyIndexes {
    private KeyIndexes() {}

    /**
     * Adds to the messages' index files the keys that other jobs have put into their buckets.
     * Refuses if they add a key that the snapshot has in another bucket.
     */
    static void reconcile(FileStoreTable table, Snapshot base, Stream<CommitMessageImpl> messages) {
        messages.collect(groupingBy(CommitMessageImpl::partition))
                .forEach((partition, own) -> reconcile(table, base, partition, own));
    }

    private static void reconcile(
            FileStoreTable table,
            Snapshot base,
            BinaryRow partition,
            List<CommitMessageImpl> messages) {
        IndexFileHandler handler = table.store().newIndexFileHandler();
        Map<Integer, IndexFileMeta> stored = new HashMap<>();
        handler.scanEntries(base, HashIndexFile.HASH_INDEX, Set.of(partition))
                .forEach(entry -> stored.put(entry.bucket(), entry.indexFile()));
        Int2ShortHashMap added = new Int2ShortHashMap();
        for (CommitMessageImpl message : messages) {
            HashIndexFile index = handler.hashIndex(partition, message.bucket());
            // The deletion vectors of a key table come with its compactions, and are not here.
            message.newFilesIncrement()
                    .newIndexFiles()
                    .replaceAll(own -> union(index, stored.get(message.bucket()), own, added));
        }
        for (int bucket : stored.keySet()) {
            if (IntStream.of(hashes(handler.hashIndex(partition, bucket), stored.get(bucket)))
                    .anyMatch(added::containsKey)) {
                throw refuse(
                        "Cannot commit to %s: another job has put a new key of this checkpoint into another dynamic bucket, so it would appear twice. Nothing of this checkpoint was committed, and it cannot be restored. Go back to an earlier checkpoint or savepoint. To run both jobs, write with Lakeseam's sink, or give the table fixed buckets.",
                        table.fullName());
            }
        }
    }

    /** A file with the hashes of both. Those that only the job's own has go into {@code added}. */
    private static IndexFileMeta union(
            HashIndexFile index,
            @Nullable IndexFileMeta stored,
            IndexFileMeta own,
            Int2ShortHashMap added) {
        IntHashSet all = new IntHashSet();
        IntStream.of(hashes(index, stored)).forEach(all::add);
        for (int hash : hashes(index, own)) {
            if (all.add(hash)) {
                added.put(hash, (short) 0);
            }
        }
        try {
            return all.size() == own.rowCount() ? own : index.write(all.toInts());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The hashes in a file, or none if there is no file. */
    public static int[] hashes(HashIndexFile index, @Nullable IndexFileMeta file) {
        if (file == null) {
            return new int[0];
        }
        try (IntIterator iterator = index.read(file)) {
            int[] hashes = new int[Math.toIntExact(file.rowCount())];
            for (int i = 0; i < hashes.length; i++) {
                hashes[i] = iterator.next();
            }
            return hashes;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
