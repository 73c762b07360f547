package io.lakeseam.flink.paimon.repair;

import static io.lakeseam.flink.error.Failures.refuse;
import static io.lakeseam.flink.error.Failures.unavailable;
import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.compat.StoreInternals;
import io.lakeseam.flink.paimon.Comparators;
import io.lakeseam.flink.paimon.TableCopies;
import io.lakeseam.flink.paimon.TableSnapshots;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.annotation.Internal;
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
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.table.sink.TableWriteImpl;

/**
 * Stops a stream on Paimon's sink once another job has changed a bucket that it writes.
 *
 * <p>That sink loads a bucket's sequence number and indexes once, so its later rows would lose to
 * the other job's. The check runs before a checkpoint, which then fails, and the restarted writer
 * loads the bucket again. Two streams would restart each other for ever, so a stream is refused if
 * the other one has committed both before and after the bucket was loaded.
 */
@Internal
public final class StaleBuckets {
    /** Marks the table that a streaming job's sink is given. It is never stored. */
    private static final String WATCHED = "lakeseam.watch-statements";

    /** Stands for the commit users of all batch statements. */
    private static final String STATEMENTS = "";

    /** The aggregate functions that give the same in any order of rows. */
    private static final String COMMUTATIVE = "sum|product|min|max|bool_.*|collect|rbm.*|.*_sketch";

    private final FileStoreTable table;
    private final String user;
    private final Comparator<InternalRow> keys;

    /** Whether the writer builds on an index that any other writer of a bucket makes void. */
    private final boolean keepsIndexes;

    /** What each other job has changed, by {@link #scope}. */
    private final Map<List<Object>, Map<String, Change>> changed = new HashMap<>();

    private long checked;

    private StaleBuckets(FileStoreTable table, String user) {
        CoreOptions options = table.coreOptions();
        this.table = table;
        this.user = user;
        this.keys = Comparators.ofKeys(table);
        this.keepsIndexes =
                hasDynamicBuckets() || (options.deletionVectorsEnabled() && !options.writeOnly());
        this.checked = TableSnapshots.latestId(table);
    }

    /** A copy of a repaired table whose writers are checked. */
    public static FileStoreTable watching(FileStoreTable table) {
        return TableCopies.with(table, Map.of(WATCHED, "true"));
    }

    static <T> TableWriteImpl<T> guarded(
            TableWriteImpl<T> write, FileStoreTable table, String user) {
        if (!table.options().containsKey(WATCHED)
                || table.bucketMode() == BucketMode.POSTPONE_MODE) {
            return write;
        }
        StaleBuckets buckets = new StaleBuckets(table, user);
        return StoreInternals.afterEachPrepare(write, messages -> buckets.check(write, messages));
    }

    private boolean hasDynamicBuckets() {
        return table.bucketMode() != BucketMode.HASH_FIXED;
    }

    /** With dynamic buckets, another job may have put a key into any bucket of the partition. */
    private List<Object> scope(BinaryRow partition, int bucket) {
        return List.of(partition, hasDynamicBuckets() ? 0 : bucket);
    }

    private void check(TableWriteImpl<?> write, List<CommitMessage> messages) {
        long latest = TableSnapshots.latestId(table);
        for (long id = checked + 1; id <= latest; id++) {
            TableSnapshots.kept(table, id).ifPresent(this::note);
        }
        checked = latest;
        for (CommitMessage message : messages) {
            List<DataFileMeta> added = ((CommitMessageImpl) message).newFilesIncrement().newFiles();
            Map<String, Change> others = changed.get(scope(message.partition(), message.bucket()));
            if (others == null || added.isEmpty()) {
                continue;
            }
            Map<Integer, Long> open = StoreInternals.loadedSnapshots(write, message.partition());
            long loaded =
                    hasDynamicBuckets()
                            ? Collections.min(open.values())
                            : requireNonNull(open.get(message.bucket()));
            others.forEach(
                    (other, change) -> {
                        if (change.snapshot > loaded
                                && (other.equals(STATEMENTS)
                                        || keepsIndexes
                                        || added.stream().anyMatch(change::overlaps))) {
                            throw stop(other, change.snapshot, loaded, message.bucket());
                        }
                    });
        }
    }

    private void note(Snapshot snapshot) {
        boolean statement = snapshot.commitIdentifier() == BatchWriteBuilder.COMMIT_IDENTIFIER;
        boolean matters =
                statement
                        ? snapshot.commitKind() != Snapshot.CommitKind.COMPACT
                        : snapshot.commitKind() == Snapshot.CommitKind.APPEND
                                && (keepsIndexes || dependsOnOrder());
        if (matters && !snapshot.commitUser().equals(user)) {
            for (SimpleFileEntry file : TableSnapshots.changes(table, snapshot)) {
                changed.computeIfAbsent(
                                scope(file.partition(), file.bucket()), absent -> new HashMap<>())
                        .computeIfAbsent(
                                statement ? STATEMENTS : snapshot.commitUser(),
                                absent -> new Change(file))
                        .add(snapshot.id(), file);
            }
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
            MergeOptions.sequenceGroups(options)
                    .forEach(
                            (sequence, columns) -> {
                                values.remove(sequence);
                                columns.forEach(values::remove);
                            });
        } else {
            return options.sequenceField().isEmpty();
        }
        return options.sequenceField().isEmpty() && !values.isEmpty();
    }

    private LakeseamException stop(String other, long snapshot, long loaded, int bucket) {
        if (!other.equals(STATEMENTS)
                && TableSnapshots.back(table, loaded, 0)
                        .map(Snapshot::commitUser)
                        .anyMatch(other::equals)) {
            return refuse(
                    "Cannot go on writing %s: another stream writes bucket %d too, and on Paimon's sink a later row would lose to an earlier one. Restore this job once the other has stopped. To run both, give each its own partitions, or give the table a sequence.field, fixed buckets, and write-only with a compaction job.",
                    table.fullName(), bucket);
        }
        return unavailable(
                null,
                "Cannot go on writing %s: snapshot %d of another job has changed bucket %d since Paimon's sink loaded it. A restart loads it again and loses nothing.",
                table.fullName(),
                snapshot,
                bucket);
    }

    /** The last snapshot in which one job changed a bucket, and the range of all its keys there. */
    private final class Change {
        long snapshot;
        private BinaryRow least;
        private BinaryRow greatest;

        Change(SimpleFileEntry first) {
            this.least = first.minKey();
            this.greatest = first.maxKey();
        }

        void add(long id, SimpleFileEntry file) {
            snapshot = id;
            least = keys.compare(file.minKey(), least) < 0 ? file.minKey() : least;
            greatest = keys.compare(file.maxKey(), greatest) > 0 ? file.maxKey() : greatest;
        }

        boolean overlaps(DataFileMeta file) {
            return keys.compare(file.minKey(), greatest) <= 0
                    && keys.compare(least, file.maxKey()) <= 0;
        }
    }
}
