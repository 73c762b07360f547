package io.lakeseam.flink.paimon.repair;

import io.lakeseam.flink.paimon.Comparators;
import io.lakeseam.flink.paimon.TableSnapshots;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.Snapshot;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.manifest.SimpleFileEntry;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.sink.CommitMessage;

/**
 * The changes of other jobs that matter to a stream on Paimon's sink, since one of its tasks
 * started.
 */
final class OtherJobs {
    /** Stands for the commit users of all batch statements. */
    private static final String STATEMENTS = "";

    /** The aggregate functions that give the same in any order of rows. */
    private static final String COMMUTATIVE = "sum|product|min|max|bool_.*|collect|rbm.*|.*_sketch";

    /** The newest snapshot when the task started. */
    final long start;

    /** Whether the stream writes deletion vectors, which name the files that it has loaded. */
    final boolean marksRows;

    final boolean hasDynamicBuckets;

    private final FileStoreTable table;
    private final String user;
    private final Comparator<InternalRow> keys;

    /** What each other job has changed, by {@link #scope}. */
    private final Map<List<Object>, Map<String, Change>> changed = new HashMap<>();

    private long seen;

    OtherJobs(FileStoreTable table, String user) {
        CoreOptions options = table.coreOptions();
        this.table = table;
        this.user = user;
        this.keys = Comparators.ofKeys(table);
        this.marksRows = options.deletionVectorsEnabled() && !options.writeOnly();
        this.hasDynamicBuckets = table.bucketMode() != BucketMode.HASH_FIXED;
        this.start = TableSnapshots.latestId(table);
        this.seen = start;
    }

    /** Whether the stream builds on an index that any other writer of a bucket makes void. */
    boolean keepsIndexes() {
        return marksRows || hasDynamicBuckets;
    }

    /** Reads the snapshots up to an id. */
    void follow(long latest) {
        for (long id = seen + 1; id <= latest; id++) {
            TableSnapshots.kept(table, id).filter(this::matters).ifPresent(this::note);
        }
        seen = latest;
    }

    /** The changes of the places where a key of this bucket may lie. */
    Collection<Change> around(CommitMessage bucket) {
        return changed.getOrDefault(scope(bucket.partition(), bucket.bucket()), Map.of()).values();
    }

    /** Whether the table has a snapshot of any other job, also from before the task started. */
    boolean exist() {
        return TableSnapshots.back(table, seen, 0).anyMatch(any -> !any.commitUser().equals(user));
    }

    /**
     * With dynamic buckets, another job may have put a key into any bucket of the partition, or of
     * the table if keys move between partitions.
     */
    private List<Object> scope(BinaryRow partition, int bucket) {
        return table.bucketMode() == BucketMode.KEY_DYNAMIC
                ? List.of()
                : List.of(partition, hasDynamicBuckets ? 0 : bucket);
    }

    private static boolean isOfAStatement(Snapshot snapshot) {
        return snapshot.commitIdentifier() == BatchWriteBuilder.COMMIT_IDENTIFIER;
    }

    private boolean matters(Snapshot snapshot) {
        if (snapshot.commitUser().equals(user)) {
            return false;
        }
        return marksRows
                || (isOfAStatement(snapshot)
                        ? snapshot.commitKind() != Snapshot.CommitKind.COMPACT
                        : snapshot.commitKind() == Snapshot.CommitKind.APPEND
                                && (hasDynamicBuckets || dependsOnOrder()));
    }

    private void note(Snapshot snapshot) {
        for (SimpleFileEntry file : TableSnapshots.changes(table, snapshot)) {
            changed.computeIfAbsent(
                            scope(file.partition(), file.bucket()), absent -> new HashMap<>())
                    .computeIfAbsent(
                            isOfAStatement(snapshot) ? STATEMENTS : snapshot.commitUser(),
                            job -> new Change(job, file))
                    .add(snapshot, file);
        }
    }

    /** Whether a key's row or its changelog depends on the order in which its versions came. */
    private boolean dependsOnOrder() {
        CoreOptions options = table.coreOptions();
        if (options.needLookup() && !options.writeOnly()) {
            return true;
        }
        Set<String> values = new HashSet<>(table.rowType().getFieldNames());
        table.primaryKeys().forEach(values::remove);
        if (options.mergeEngine() == CoreOptions.MergeEngine.AGGREGATE
                && !Removals.areSet(table.options())) {
            values.removeIf(column -> MergeOptions.aggregate(options, column).matches(COMMUTATIVE));
        } else if (options.mergeEngine() == CoreOptions.MergeEngine.PARTIAL_UPDATE) {
            Map<String, List<String>> groups = MergeOptions.sequenceGroups(options);
            values.removeAll(groups.keySet());
            groups.values().forEach(columns -> columns.forEach(values::remove));
        } else {
            return options.sequenceField().isEmpty();
        }
        return options.sequenceField().isEmpty() && !values.isEmpty();
    }

    /** What one job has done in one {@link #scope}. */
    final class Change {
        /** The id of its last snapshot there. */
        long snapshot;

        boolean addedRows;
        boolean replacedFiles;
        private final String job;
        private final List<Object> scope;
        private BinaryRow least;
        private BinaryRow greatest;

        private Change(String job, SimpleFileEntry first) {
            this.job = job;
            this.scope = scope(first.partition(), first.bucket());
            this.least = first.minKey();
            this.greatest = first.maxKey();
        }

        private void add(Snapshot next, SimpleFileEntry file) {
            snapshot = next.id();
            addedRows |= next.commitKind() == Snapshot.CommitKind.APPEND;
            replacedFiles |= next.commitKind() != Snapshot.CommitKind.APPEND;
            least = keys.compare(file.minKey(), least) < 0 ? file.minKey() : least;
            greatest = keys.compare(file.maxKey(), greatest) > 0 ? file.maxKey() : greatest;
        }

        /** Whether a writer that has missed this change must not commit these new files. */
        boolean outdates(List<DataFileMeta> added) {
            return job.equals(STATEMENTS)
                    || keepsIndexes()
                    || added.stream().anyMatch(this::overlaps);
        }

        private boolean overlaps(DataFileMeta file) {
            return keys.compare(file.minKey(), greatest) <= 0
                    && keys.compare(least, file.maxKey()) <= 0;
        }

        /**
         * Whether the job is a stream that has changed this scope both by a snapshot and after it.
         */
        boolean spans(long id) {
            return snapshot > id
                    && !job.equals(STATEMENTS)
                    && TableSnapshots.back(table, id, 0)
                            .filter(earlier -> earlier.commitUser().equals(job))
                            .flatMap(earlier -> TableSnapshots.changes(table, earlier).stream())
                            .anyMatch(file -> scope(file.partition(), file.bucket()).equals(scope));
        }
    }
}
