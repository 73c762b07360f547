package io.lakeseam.flink.paimon.commit;

import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.paimon.PaimonTable;
import io.lakeseam.flink.paimon.backfill.Backfill;
import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.paimon.write.FileChanges;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.Snapshot;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.DataGetters;
import org.apache.paimon.io.CompactIncrement;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.io.DataIncrement;
import org.apache.paimon.manifest.FileKind;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.table.source.ScanMode;

/** What a backfill's files mean for a lake. */
@Internal
public final class BackfillChanges {
    private BackfillChanges() {}

    /**
     * The new files of buckets that had none, as they are after their compaction. With deletion
     * vectors a read skips level 0, so only these can all appear with one snapshot.
     */
    public static FileChanges asCompacted(FileChanges changes) {
        List<CommitMessage> messages = new ArrayList<>();
        for (CommitMessageImpl message : changes.all()) {
            CompactIncrement compaction = message.compactIncrement();
            List<DataFileMeta> files = new ArrayList<>(message.newFilesIncrement().newFiles());
            files.removeAll(compaction.compactBefore());
            files.addAll(compaction.compactAfter());
            List<DataFileMeta> changelog =
                    new ArrayList<>(message.newFilesIncrement().changelogFiles());
            changelog.addAll(compaction.changelogFiles());
            messages.add(adding(message, files, changelog));
        }
        return new FileChanges(messages);
    }

    /** The new files that {@link #asCompacted} leaves out. */
    public static FileChanges compactedAway(FileChanges changes) {
        List<CommitMessage> messages = new ArrayList<>();
        for (CommitMessageImpl message : changes.all()) {
            Set<String> kept =
                    message.compactIncrement().compactAfter().stream()
                            .map(DataFileMeta::fileName)
                            .collect(toSet());
            List<DataFileMeta> files = new ArrayList<>(message.newFilesIncrement().newFiles());
            files.retainAll(message.compactIncrement().compactBefore());
            files.removeIf(file -> kept.contains(file.fileName()));
            messages.add(adding(message, files, List.of()));
        }
        return new FileChanges(messages);
    }

    private static CommitMessage adding(
            CommitMessageImpl bucket, List<DataFileMeta> files, List<DataFileMeta> changelog) {
        return new CommitMessageImpl(
                bucket.partition(),
                bucket.bucket(),
                bucket.totalBuckets(),
                new DataIncrement(files, List.of(), changelog),
                CompactIncrement.emptyIncrement());
    }

    /** The names of the partitions that changes have files for. */
    public static Set<String> partitions(PaimonTable lake, FileChanges changes) {
        return changes.buckets().stream()
                .map(BucketId::partition)
                .map(lake.partitionNames())
                .collect(toSet());
    }

    /** The rows of each partition that a snapshot changes. It needs only to have its manifests. */
    public static Map<String, Backfill.RowCounts> counts(
            PaimonTable lake, Optional<Snapshot> base, Snapshot snapshot) {
        FileStoreTable table = lake.unwrap();
        Map<BinaryRow, Long> added = new HashMap<>();

        table.store()
                .newScan()
                .withSnapshot(snapshot)
                .withKind(ScanMode.DELTA)
                .dropStats()
                .plan()
                .files()
                .forEach(
                        entry ->
                                added.merge(
                                        entry.partition(),
                                        entry.file().rowCount()
                                                * (entry.kind() == FileKind.ADD ? 1 : -1),
                                        Long::sum));
        Map<BinaryRow, Long> before = new HashMap<>();
        if (base.isPresent() && !added.isEmpty()) {
            table.store()
                    .newScan()
                    .withSnapshot(base.get())
                    .withPartitionFilter(new ArrayList<>(added.keySet()))
                    .readPartitionEntries()
                    .forEach(entry -> before.put(entry.partition(), entry.recordCount()));
        }
        Function<DataGetters, String> names = lake.partitionNames();
        Map<String, Backfill.RowCounts> counts = new TreeMap<>();
        added.forEach(
                (partition, rows) -> {
                    long had = before.getOrDefault(partition, 0L);
                    counts.put(names.apply(partition), new Backfill.RowCounts(had, had + rows));
                });
        return counts;
    }
}
