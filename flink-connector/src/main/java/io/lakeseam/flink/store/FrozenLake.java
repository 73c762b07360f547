package io.lakeseam.flink.store;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.paimon.PaimonTable;
import io.lakeseam.flink.table.TableName;
import java.util.OptionalLong;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.Snapshot;

/** The Paimon snapshot in a context. Its commit time tells it from a later one with the same id. */
@Internal
public final class FrozenLake {
    private final TableName table;
    private final long snapshotId;
    private final long snapshotTime;
    private final OptionalLong until;

    public FrozenLake(TableName table, long snapshotId, long snapshotTime) {
        this(table, snapshotId, snapshotTime, OptionalLong.empty());
    }

    private FrozenLake(TableName table, long snapshotId, long snapshotTime, OptionalLong until) {
        this.until = until;
        this.table = table;
        this.snapshotId = snapshotId;
        this.snapshotTime = snapshotTime;
    }

    public TableName table() {
        return table;
    }

    public long snapshotId() {
        return snapshotId;
    }

    public long snapshotTime() {
        return snapshotTime;
    }

    /**
     * The same snapshot of a log table's lake, without the rows that Fluss stamped after a time.
     */
    public FrozenLake upTo(long millis) {
        return new FrozenLake(table, snapshotId, snapshotTime, OptionalLong.of(millis));
    }

    public OptionalLong until() {
        return until;
    }

    /** The snapshot. It is refused if it has expired, or if another has taken its id. */
    public Snapshot require(PaimonTable lake) {
        Snapshot snapshot = lake.snapshots().find(snapshotId).orElse(null);
        if (snapshot == null || snapshot.timeMillis() != snapshotTime) {
            throw refuse(
                    "Cannot read %s: lake snapshot %d has expired, or the table was rolled back or created again. Start from a new context and retain it, or raise snapshot.time-retained.",
                    table, snapshotId);
        }
        return snapshot;
    }
}
