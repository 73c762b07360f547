package io.lakeseam.flink.tiering;

import io.lakeseam.flink.fluss.lake.TieringLease;
import io.lakeseam.flink.table.TableName;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.connector.source.SourceEvent;

/** Tells a reader to copy some buckets of a table into files of its lake. */
final class CopyTask implements SourceEvent {
    private static final long serialVersionUID = 1L;

    final long id;
    final TableName table;
    final long tableId;
    final ArrayList<BucketBacklog> buckets;

    /** After this time, the reader ends its files where it is. */
    final Duration timeLeft;

    CopyTask(long id, TieringLease lease, List<BucketBacklog> buckets, Duration timeLeft) {
        this.id = id;
        this.table = lease.table;
        this.tableId = lease.tableId;
        this.buckets = new ArrayList<>(buckets);
        this.timeLeft = timeLeft;
    }

    /** Tells the reader to give a task up, and to delete its files. */
    static final class Cancellation implements SourceEvent {
        private static final long serialVersionUID = 1L;

        final long id;

        Cancellation(long id) {
            this.id = id;
        }
    }
}
