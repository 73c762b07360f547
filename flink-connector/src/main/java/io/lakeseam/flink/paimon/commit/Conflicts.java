package io.lakeseam.flink.paimon.commit;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.paimon.write.BucketView;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.paimon.write.SinkTable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.paimon.KeyValueFileStore;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.table.sink.CommitMessageImpl;

/**
 * How a commit's changes clash with what other jobs have done to its buckets since its writers
 * loaded them.
 */
final class Conflicts {
    final StoredBuckets stored;

    /**
     * The buckets whose files differ from those that their writers loaded. Their compactions cannot
     * be committed.
     */
    final Set<BucketId> stale = new HashSet<>();

    /**
     * The stale buckets whose new rows have too low sequence numbers to replace earlier rows, or
     * lie in the wrong bucket.
     */
    final Set<BucketId> misplaced = new HashSet<>();

    /** The largest distance by which another job's sequence numbers are ahead of this commit's. */
    long lead;

    private final SinkTable table;

    Conflicts(SinkTable table, FileChanges changes, StoredBuckets stored, HashIndexes indexes) {
        this.table = table;
        this.stored = stored;
        Set<BinaryRow> rerouted = new HashSet<>(indexes.withKeysTwice(changes, stored));
        Map<BucketId, List<DataFileMeta>> earlier = new HashMap<>();
        for (CommitMessageImpl message : changes.all()) {
            BucketId bucket = BucketId.of(message);
            int count = bucketCount(table, message);
            if (stored.bucketCount(bucket.partition(), count) != count) {
                rerouted.add(bucket.partition());
            }
            BucketView actual = stored.view(bucket);
            if (changes.view(bucket)
                    .filter(view -> view.equals(actual) || stillApplies(message, view))
                    .isPresent()) {
                continue;
            }
            stale.add(bucket);
            List<DataFileMeta> added = message.newFilesIncrement().newFiles();
            List<DataFileMeta> before =
                    earlier.computeIfAbsent(
                            bucket, absent -> new ArrayList<>(stored.files(bucket)));
            if (!Collections.disjoint(names(added), names(before))) {
                throw new AlreadyCommitted();
            }
            boolean loses = table.layout().hasPrimaryKey() && wouldLose(added, before);
            if (loses) {
                misplaced.add(bucket);
            }
            // The writer's index would replace the other job's, or the table's lacks the writer's
            // keys.
            if (table.hasDynamicBuckets()
                    && !added.isEmpty()
                    && (loses || changes.view(bucket).filter(actual::hasSameHashIndex).isEmpty())) {
                rerouted.add(bucket.partition());
            }
            before.addAll(added);
        }
        // Rows may move between a partition's buckets, so all of its new rows are written together.
        changes.buckets().stream()
                .filter(bucket -> rerouted.contains(bucket.partition()))
                .forEach(misplaced::add);
        stale.addAll(misplaced);
    }

    /**
     * Whether a message is a compaction alone, and other jobs have only added later rows to its
     * bucket. Those lie in level 0, where no lookup and no deletion vector reaches, so the table
     * ends as it would if they had come just after the compaction.
     */
    private boolean stillApplies(CommitMessageImpl message, BucketView view) {
        if (!message.newFilesIncrement().isEmpty()) {
            return false;
        }
        BucketId bucket = BucketId.of(message);
        List<DataFileMeta> inputs = message.compactIncrement().compactBefore();
        Set<String> names = names(inputs);
        if (!table.layout().hasPrimaryKey()) {
            return names(stored.files(bucket)).containsAll(names)
                    && view.hasSameVectors(stored.view(bucket));
        }
        // A compaction of a key table takes all of the level 0 that its writer knows.
        List<DataFileMeta> added =
                stored.files(bucket).stream()
                        .filter(file -> file.level() == 0 && !names.contains(file.fileName()))
                        .collect(toList());
        return view.plus(added).hasSameRows(stored.view(bucket)) && !wouldLose(added, inputs);
    }

    private static Set<String> names(List<DataFileMeta> files) {
        return files.stream().map(DataFileMeta::fileName).collect(toSet());
    }

    static int bucketCount(SinkTable table, CommitMessageImpl message) {
        return requireNonNullElse(message.totalBuckets(), table.unwrap().coreOptions().bucket());
    }

    /**
     * Of a key's rows the one with the higher sequence number is the later, whichever was committed
     * first.
     */
    private boolean wouldLose(List<DataFileMeta> added, List<DataFileMeta> before) {
        Comparator<InternalRow> keys =
                ((KeyValueFileStore) table.unwrap().store()).newKeyComparator();
        boolean loses = false;
        for (DataFileMeta own : added) {
            for (DataFileMeta other : before) {
                if (other.maxSequenceNumber() >= own.minSequenceNumber()
                        && keys.compare(own.minKey(), other.maxKey()) <= 0
                        && keys.compare(other.minKey(), own.maxKey()) <= 0) {
                    loses = true;
                    lead = Math.max(lead, other.maxSequenceNumber() - own.minSequenceNumber() + 1);
                }
            }
        }
        return loses;
    }

    /**
     * The table has one of the commit's files, so a job that was restored from the same state has
     * committed it.
     */
    static final class AlreadyCommitted extends RuntimeException {
        private static final long serialVersionUID = 1L;

        AlreadyCommitted() {
            super("The table has the files of this commit already.");
        }
    }
}
