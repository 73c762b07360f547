package io.lakeseam.flink.paimon.write;

import io.lakeseam.flink.paimon.TableSnapshots;
import org.apache.flink.annotation.Internal;

/**
 * Tells that a commit user has no snapshot yet. Paimon reads all of the table's snapshots to find
 * that out. A user that this job has made up can be only in those since the job was planned.
 */
@Internal
public final class NewUser {
    private final SinkTable table;
    private final String user;
    private boolean mayHaveNone;

    /**
     * @param madeUp false for a user that may come from the state of an earlier job
     */
    public NewUser(SinkTable table, String user, boolean madeUp) {
        this.table = table;
        this.user = user;
        this.mayHaveNone = madeUp;
    }

    /** False also if that cannot be told, as after the planned snapshot has expired. */
    public boolean hasNoSnapshot() {
        mayHaveNone =
                mayHaveNone
                        && TableSnapshots.back(table.unwrap(), table.latestSnapshotId(), 0)
                                .filter(
                                        snapshot ->
                                                snapshot.commitUser().equals(user)
                                                        || table.wasPlannedOn(snapshot))
                                .findFirst()
                                .filter(snapshot -> !snapshot.commitUser().equals(user))
                                .isPresent();
        return mayHaveNone;
    }
}
