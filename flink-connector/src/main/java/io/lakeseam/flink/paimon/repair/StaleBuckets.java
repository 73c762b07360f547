package io.lakeseam.flink.paimon.repair;

import static io.lakeseam.flink.error.Failures.unavailable;
import static java.util.Objects.requireNonNullElse;

import io.lakeseam.flink.compat.StoreInternals;
import io.lakeseam.flink.paimon.TableCopies;
import java.io.FileNotFoundException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.Snapshot;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.table.sink.TableWriteImpl;
import org.apache.paimon.table.source.ScanMode;
import org.slf4j.LoggerFactory;

/**
 * Restarts a stream on Paimon's sink once a batch statement has changed a bucket that it writes.
 *
 * <p>That sink loads a bucket's sequence number and indexes once, so its later rows would lose to
 * the statement's. The check runs before a checkpoint, which then fails, and the restarted writer
 * loads the bucket again. Other streams are not looked at: two of them would restart each other for
 * ever.
 */
@Internal
public final class StaleBuckets {
    /** Marks the table that a streaming job's sink is given. It is never stored. */
    private static final String WATCHED = "lakeseam.watch-statements";

    private final FileStoreTable table;
    private final String user;

    /** The last snapshot in which a statement changed each bucket. */
    private final Map<List<Object>, Long> changed = new HashMap<>();

    private long checked;

    private StaleBuckets(FileStoreTable table, String user) {
        this.table = table;
        this.user = user;
        this.checked = latest();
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

    private long latest() {
        return requireNonNullElse(table.snapshotManager().latestSnapshotId(), 0L);
    }

    private void check(TableWriteImpl<?> write, List<CommitMessage> messages) {
        long latest = latest();
        for (long id = checked + 1; id <= latest; id++) {
            try {
                note(table.snapshotManager().tryGetSnapshot(id));
            } catch (FileNotFoundException expired) {
                LoggerFactory.getLogger(StaleBuckets.class).debug("Snapshot {} has expired.", id);
            }
        }
        checked = latest;
        for (CommitMessage message : messages) {
            Long change = changed.get(List.of(message.partition(), message.bucket()));
            if (change != null
                    && !((CommitMessageImpl) message).newFilesIncrement().isEmpty()
                    && StoreInternals.loadedSnapshot(write, message.partition(), message.bucket())
                            < change) {
                throw unavailable(
                        null,
                        "Cannot go on writing %s: snapshot %d of another job has changed bucket %d since Paimon's sink loaded it. A restart loads it again and loses nothing.",
                        table.fullName(),
                        change,
                        message.bucket());
            }
        }
    }

    private void note(Snapshot snapshot) {
        if (snapshot.commitIdentifier() == BatchWriteBuilder.COMMIT_IDENTIFIER
                && snapshot.commitKind() != Snapshot.CommitKind.COMPACT
                && !snapshot.commitUser().equals(user)) {
            table.store()
                    .newScan()
                    .withSnapshot(snapshot)
                    .withKind(ScanMode.DELTA)
                    .readSimpleEntries()
                    .forEach(
                            file ->
                                    changed.put(
                                            List.of(file.partition(), file.bucket()),
                                            snapshot.id()));
        }
    }
}
