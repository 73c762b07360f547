package io.lakeseam.flink.paimon.commit;

import io.lakeseam.flink.paimon.TableSnapshots;
import io.lakeseam.flink.paimon.write.SinkTable;
import java.util.Optional;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.Snapshot;
import org.apache.paimon.utils.SnapshotManager;

/** The {@code lakeseam.*} properties of a snapshot, which say which job, run and commit made it. */
@Internal
public final class SnapshotStamp {
    static final String RUN = "lakeseam.run";
    static final String TOKEN = "lakeseam.token";
    static final String JOB = "lakeseam.job";
    static final String ONLY = "lakeseam.only-commit";
    static final String MARKER = "lakeseam.recovered";
    static final String COMMITTER = "lakeseam.committer";

    private final Snapshot snapshot;

    SnapshotStamp(Snapshot snapshot) {
        this.snapshot = snapshot;
    }

    /**
     * The newest snapshot that the sink made under this user, unless it made none or all have
     * expired.
     *
     * <p>Partition expiry commits under the same user, with no properties and with the identifier
     * of an earlier commit. Such a snapshot is passed over. If nothing else is left, the newest is
     * returned, since it proves that its identifier was reached.
     */
    static Optional<SnapshotStamp> latest(SinkTable table, String user) {
        SnapshotManager snapshots = table.unwrap().snapshotManager();
        Optional<SnapshotStamp> newest =
                snapshots.latestSnapshotOfUser(user).map(SnapshotStamp::new);
        if (newest.isEmpty() || !newest.get().isExpiry()) {
            return newest;
        }
        return TableSnapshots.back(table.unwrap(), newest.get().snapshotId() - 1, 0)
                .filter(earlier -> earlier.commitUser().equals(user))
                .map(SnapshotStamp::new)
                .filter(earlier -> !earlier.isExpiry())
                .findFirst()
                .or(() -> newest);
    }

    /**
     * Whether a snapshot of another user has the commit, as it does after sink.accept-restore-from.
     */
    static boolean isInAnotherUsers(SinkTable table, Commit commit, String user) {
        return TableSnapshots.back(table.unwrap(), table.latestSnapshotId(), commit.baseSnapshot)
                .filter(other -> !other.commitUser().equals(user))
                .map(SnapshotStamp::new)
                .anyMatch(stamp -> stamp.is(TOKEN, commit.token) && !stamp.has(MARKER));
    }

    /** Whether all that was pending at a checkpoint is now in the table. */
    public static boolean isRecovered(SinkTable table, String user, long checkpoint) {
        return latest(table, user)
                .filter(last -> last.identifier() > checkpoint || last.marks(checkpoint))
                .isPresent();
    }

    long identifier() {
        return snapshot.commitIdentifier();
    }

    @Nullable
    String indexManifest() {
        return snapshot.indexManifest();
    }

    long snapshotId() {
        return snapshot.id();
    }

    /** Whether Paimon made it to drop expired partitions. It does not say for which job. */
    boolean isExpiry() {
        return !has(RUN);
    }

    /**
     * Whether the property has another value. False for a partition expiry, which has no
     * properties.
     */
    boolean isNot(String property, String value) {
        return !isExpiry() && !is(property, value);
    }

    boolean marks(long checkpoint) {
        return identifier() == checkpoint && has(MARKER);
    }

    /** Whether no further snapshot of that commit can follow this one, which has reached it. */
    boolean ends(long commit) {
        return identifier() > commit
                || has(MARKER)
                || snapshot.commitKind() == Snapshot.CommitKind.COMPACT;
    }

    boolean has(String property) {
        return snapshot.properties() != null && snapshot.properties().containsKey(property);
    }

    boolean is(String property, String value) {
        return has(property) && value.equals(snapshot.properties().get(property));
    }
}
