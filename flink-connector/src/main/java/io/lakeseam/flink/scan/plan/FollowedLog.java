package io.lakeseam.flink.scan.plan;

import io.lakeseam.flink.store.StoredTable;
import java.io.Serializable;
import org.apache.flink.annotation.Internal;

/** What planning has found out about the log of a table whose changes are read. */
@Internal
public final class FollowedLog implements Serializable {
    private static final long serialVersionUID = 1L;

    public final long tableId;
    public final boolean isTiered;
    public final boolean allowsDeletions;
    public final boolean undoesWrites;

    /** Whether the table has only the rows that its log retains. */
    public final boolean losesExpiredRows;

    FollowedLog(StoredTable store) {
        this.tableId = store.log().id();
        this.isTiered = store.log().isTiered();
        this.allowsDeletions = store.log().allowsDeletions();
        this.undoesWrites = store.log().undoesWrites();
        this.losesExpiredRows = store.losesExpiredRows();
    }
}
