package io.lakeseam.flink.paimon.repair;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.paimon.TableSnapshots;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.paimon.Snapshot;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.table.source.DeletionFile;
import org.apache.paimon.utils.Pair;

/**
 * Refuses a stream's checkpoint that would give a cross-partition key twice.
 *
 * <p>Paimon's sink reads where each key lies when its tasks start, and stores no index. So the
 * checkpoint's keys are looked for in the buckets that other jobs may have written since.
 */
final class CrossPartitionKeys {
    /** The keys of a checkpoint are looked for in portions that take about this much heap. */
    private static final int PORTION_BYTES = 16 << 20;

    private static final int BYTES_PER_ENTRY = 128;

    private final FileStoreTable table;
    private final String user;
    private final Set<Pair<BinaryRow, Integer>> writtenByOthers = new HashSet<>();
    private boolean missedSnapshots;
    private long seen;

    CrossPartitionKeys(FileStoreTable table, String user, long planned) {
        this.table = table;
        this.user = user;
        // Another task reads the keys, perhaps before this one starts. But it does so after the
        // job was planned, and after the last commit of an earlier run.
        this.seen =
                TableSnapshots.back(table, TableSnapshots.latestId(table), planned)
                        .filter(snapshot -> snapshot.commitUser().equals(user))
                        .mapToLong(Snapshot::id)
                        .findFirst()
                        .orElse(planned);
    }

    /**
     * @param anywhere whether other jobs may have written any bucket, at an unknown time
     */
    void check(long latest, List<CommitMessageImpl> messages, boolean anywhere) {
        follow(latest);
        if (anywhere || missedSnapshots) {
            new Search(latest, messages, bucket -> true).run();
        } else if (!writtenByOthers.isEmpty()) {
            new Search(latest, messages, writtenByOthers::contains).run();
        }
    }

    private void follow(long latest) {
        for (Snapshot snapshot : TableSnapshots.back(table, latest, seen).collect(toList())) {
            if (!snapshot.commitUser().equals(user)) {
                missedSnapshots |= TableSnapshots.kept(table, seen + 1).isEmpty();
                if (snapshot.commitKind() != Snapshot.CommitKind.COMPACT) {
                    TableSnapshots.changes(table, snapshot)
                            .forEach(
                                    file ->
                                            writtenByOthers.add(
                                                    Pair.of(file.partition(), file.bucket())));
                }
            }
        }
        seen = latest;
    }

    /** The search for the keys of one checkpoint. */
    private final class Search {
        private final StoredRows stored = new StoredRows(table);
        private final long snapshot;
        private final Predicate<Pair<BinaryRow, Integer>> suspect;
        private final Map<Pair<BinaryRow, Integer>, List<DataFileMeta>> added = new HashMap<>();

        /** Keys that the checkpoint leaves alive, each with its partition and bucket. */
        private final Map<BinaryRow, Pair<BinaryRow, Integer>> portion = new HashMap<>();

        private long bytes;

        Search(
                long snapshot,
                List<CommitMessageImpl> messages,
                Predicate<Pair<BinaryRow, Integer>> suspect) {
            this.snapshot = snapshot;
            this.suspect = suspect;
            for (CommitMessageImpl message : messages) {
                added.computeIfAbsent(
                                Pair.of(message.partition(), message.bucket()),
                                absent -> new ArrayList<>())
                        .addAll(message.newFilesIncrement().newFiles());
            }
        }

        void run() {
            for (Pair<BinaryRow, Integer> bucket : added.keySet()) {
                stored.readKeys(
                        merged(bucket, List.of(), List.of()), List.of(), key -> add(key, bucket));
            }
            checkPortion();
        }

        private void add(BinaryRow key, Pair<BinaryRow, Integer> bucket) {
            portion.put(key, bucket);
            bytes += key.getSizeInBytes() + BYTES_PER_ENTRY;
            if (bytes > PORTION_BYTES) {
                checkPortion();
            }
        }

        private void checkPortion() {
            for (DataSplit split : stored.splits(snapshot, portion.keySet())) {
                Pair<BinaryRow, Integer> bucket = Pair.of(split.partition(), split.bucket());
                if (suspect.test(bucket)) {
                    stored.readKeys(
                            merged(
                                    bucket,
                                    split.dataFiles(),
                                    split.deletionFiles().orElse(List.of())),
                            portion.keySet(),
                            key -> checkPlace(key, bucket));
                }
            }
            portion.clear();
            bytes = 0;
        }

        private void checkPlace(BinaryRow key, Pair<BinaryRow, Integer> found) {
            if (!portion.getOrDefault(key, found).equals(found)) {
                throw refuse(
                        "Cannot commit to %s: another job has put a key of this checkpoint into another partition or bucket, so it would appear twice. Nothing of this checkpoint was committed, and it cannot be restored. Go back to an earlier checkpoint or savepoint, and give a table with cross-partition keys one writer at a time.",
                        table.fullName());
            }
        }

        /** Stored files under the checkpoint's new ones, which delete the keys that it moves. */
        private DataSplit merged(
                Pair<BinaryRow, Integer> bucket,
                List<DataFileMeta> old,
                List<DeletionFile> oldVectors) {
            List<DataFileMeta> files = new ArrayList<>(old);
            files.addAll(added.getOrDefault(bucket, List.of()));
            List<DeletionFile> vectors = new ArrayList<>(oldVectors);
            vectors.addAll(Collections.nCopies(files.size() - vectors.size(), null));
            return DataSplit.builder()
                    .withPartition(bucket.getLeft())
                    .withBucket(bucket.getRight())
                    .withBucketPath(
                            table.store()
                                    .pathFactory()
                                    .bucketPath(bucket.getLeft(), bucket.getRight())
                                    .toString())
                    .withDataFiles(files)
                    .withDataDeletionFiles(vectors)
                    .build();
        }
    }
}
