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

    private final SinkTable table;
    private final Commit commit;
    private final SnapshotWriter snapshots;
    private final String[] spillDirectories;

    Recompaction(
            SinkTable table, Commit commit, SnapshotWriter snapshots, String[] spillDirectories) {
        this.table = table;
        this.commit = commit;
        this.snapshots = snapshots;
        this.spillDirectories = spillDirectories.clone();
    }

    static boolean isNeededBy(SinkTable table) {
        return table.compactsByLookup() || table.fullCompactionPeriod(1) > 0;
    }

    void run(Set<BucketId> stale) throws Exception {
        if (isNeededBy(table)) {
            insist(stale);
        } else if (table.isBucketed() && !table.unwrap().coreOptions().writeOnly()) {
            relieve(stale);
        }
    }

    private void insist(Set<BucketId> buckets) throws Exception {
        for (int attempt = 1; attempt <= ATTEMPTS; attempt++) {
            FileChanges compactions = compact(buckets);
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
    private void relieve(Set<BucketId> stale) throws Exception {
        int most = table.unwrap().coreOptions().numSortedRunStopTrigger();
        Set<BucketId> crowded = StoredBuckets.latest(table, stale).withUncompactedFiles(most);
        crowded.retainAll(stale);
        FileChanges compactions = compact(crowded);
        if (!compactions.isEmpty()) {
            snapshots.tryCompaction(commit, compactions);
        }
    }

    private FileChanges compact(Set<BucketId> buckets) throws Exception {
        StoredBuckets stored = StoredBuckets.latest(table, buckets);
        int planned = table.unwrap().coreOptions().bucket();
        Map<Integer, List<BucketId>> byCount =
                buckets.stream()
                        .filter(bucket -> !stored.files(bucket).isEmpty())
                        .collect(groupingBy(id -> stored.bucketCount(id.partition(), planned)));
        List<FileChanges> parts = new ArrayList<>();
        for (Map.Entry<Integer, List<BucketId>> alike : byCount.entrySet()) {
            SinkTable target =
                    table.with(Map.of(CoreOptions.BUCKET.key(), alike.getKey().toString()));
            WriterSetup setup = new WriterSetup(target, commit.run.user);
            try (TableWriter writer = new TableWriter(setup.spill(spillDirectories, bytes -> {}))) {
                writer.resume(alike.getValue());
                parts.add(writer.prepare(commit.identifier, true));
            }
        }
        return FileChanges.concat(parts);
    }
}
