package io.lakeseam.flink.fluss.lake;

import io.lakeseam.flink.table.TableName;
import org.apache.flink.annotation.Internal;

/** The coordinator's permission to run one round of tiering on a table. */
@Internal
public final class TieringLease {
    public final TableName table;
    public final long tableId;
    final long epoch;
    final int coordinatorEpoch;

    public TieringLease(TableName table, long tableId, long epoch, int coordinatorEpoch) {
        this.table = table;
        this.tableId = tableId;
        this.epoch = epoch;
        this.coordinatorEpoch = coordinatorEpoch;
    }

    /** What a heartbeat says of a lease. All but the first give it back. */
    public enum State {
        RUNNING,
        /** The table is due again after its freshness. */
        DONE,
        /** The round has left rows behind, so the table is due again at once. */
        CUT_SHORT,
        FAILED
    }
}
