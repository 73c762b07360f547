package io.lakeseam.flink.paimon.commit;

import io.lakeseam.flink.paimon.write.SinkTable;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.Snapshot;

/** What a snapshot of this sink says about who made it, in its properties. */
@Internal
public final class Stamp {
    static final String RUN = "lakeseam.run";
    static final String TOKEN = "lakeseam.token";
    static final String JOB = "lakeseam.job";
    static final String ONLY = "lakeseam.only-commit";
    static final String MARKER = "lakeseam.recovered";
    static final String COMPACTION_DROPPED = "lakeseam.compaction-dropped";

    private final Snapshot snapshot;

    private Stamp(Snapshot snapshot) {
        this.snapshot = snapshot;
    }

    /** The user's newest snapshot, unless it has none or all have expired. */
    static Optional<Stamp> latest(SinkTable table, String user) {
        return table.unwrap().snapshotManager().latestSnapshotOfUser(user).map(Stamp::new);
    }

    /** Whether all that was pending at a checkpoint is now in the table. */
    public static boolean isRecovered(SinkTable table, String user, long checkpoint) {
        return latest(table, user)
                .filter(
                        last ->
                                last.identifier() > checkpoint
                                        || (last.identifier() == checkpoint && last.has(MARKER)))
                .isPresent();
    }

    long identifier() {
        return snapshot.commitIdentifier();
    }

    long snapshotId() {
        return snapshot.id();
    }

    boolean isCompaction() {
        return snapshot.commitKind() == Snapshot.CommitKind.COMPACT;
    }

    boolean has(String property) {
        return snapshot.properties() != null && snapshot.properties().containsKey(property);
    }

    boolean is(String property, String value) {
        return has(property) && value.equals(snapshot.properties().get(property));
    }
}
