package io.lakeseam.flink.paimon.commit;

import static io.lakeseam.flink.error.Failures.unavailable;
import static java.util.stream.Collectors.groupingBy;

import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.paimon.write.SinkTable;
import io.lakeseam.flink.paimon.write.writer.TableWriter;
import io.lakeseam.flink.paimon.write.writer.WriterSetup;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.paimon.CoreOptions;

/**
 * Makes a compaction that was left out again: at once in a table that shows rows or their changelog
 * only after one, and in any other when its buckets are crowded.
 */
final class Recompaction {
    private static final int ATTEMPTS = 20;

    private Recompaction() {}

    static boolean isNeededBy(SinkTable table) {
        return table.compactsByLookup() || table.fullCompactionPeriod(1) > 0;
    }

    static void run(
            SinkTable table,
            Commit commit,
            Set<BucketId> buckets,
            SnapshotWriter snapshots,
            String[] spillDirectories)
            throws Exception {
        for (int attempt = 1; attempt <= ATTEMPTS; attempt++) {
            FileChanges compactions = compact(table, commit, buckets, spillDirectories);
            if (compactions.isEmpty() || snapshots.tryCompaction(commit, compactions)) {
                return;
            }
            Failures.checkInterrupted();
        }
        throw unavailable(
                null,
                "Cannot finish a commit to %s: its last rows need a compaction, and another job's has come first %d times. A restart tries again and loses nothing. Let one job compact the table, and set write-only in the others.",
                table,
                ATTEMPTS);
    }

    /**
     * Compacts the stale buckets that have too many files in level 0. Their writers' compactions
     * never land if another job changes them before every commit.
     */
    static void relieve(
            SinkTable table,
            Commit commit,
            Set<BucketId> stale,
            SnapshotWriter snapshots,
            String[] spillDirectories)
            throws Exception {
        CoreOptions options = table.unwrap().coreOptions();
        StoredBuckets stored =
                new StoredBuckets(table.unwrap(), table.unwrap().latestSnapshot(), stale);
        Set<BucketId> crowded = new HashSet<>(stale);
        crowded.removeIf(
                bucket ->
                        stored.files(bucket).stream().filter(file -> file.level() == 0).count()
                                <= options.numSortedRunStopTrigger());
        FileChanges compactions = compact(table, commit, crowded, spillDirectories);
        if (!compactions.isEmpty()) {
            snapshots.tryCompaction(commit, compactions);
        }
    }

    private static FileChanges compact(
            SinkTable table, Commit commit, Set<BucketId> buckets, String[] spillDirectories)
            throws Exception {
        StoredBuckets stored =
                new StoredBuckets(table.unwrap(), table.unwrap().latestSnapshot(), buckets);
        int planned = table.unwrap().coreOptions().bucket();

        List<FileChanges> parts = new ArrayList<>();
        for (Map.Entry<Integer, List<BucketId>> alike :
                buckets.stream()
                        .filter(bucket -> !stored.files(bucket).isEmpty())
                        .collect(
                                groupingBy(
                                        bucket -> stored.bucketCount(bucket.partition(), planned)))
                        .entrySet()) {
            SinkTable target =
                    table.with(Map.of(CoreOptions.BUCKET.key(), alike.getKey().toString()));
            try (TableWriter writer =
                    new TableWriter(
                            new WriterSetup(target, commit.run.user)
                                    .spill(spillDirectories, bytes -> {}))) {
                writer.resume(alike.getValue());
                parts.add(writer.prepare(commit.identifier, true));
            }
        }
        return FileChanges.concat(parts);
    }
}
