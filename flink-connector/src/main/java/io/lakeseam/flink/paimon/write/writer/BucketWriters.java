package io.lakeseam.flink.paimon.write.writer;

import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.paimon.write.BucketId;
import java.util.List;
import java.util.Map;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.utils.RecordWriter;

/** One engine's writers for the buckets that are routed to a task. */
interface BucketWriters extends AutoCloseable {
    void write(BucketId bucket, RowPage rows) throws Exception;

    void compact(BucketId bucket, boolean full) throws Exception;

    /** Ends the open files, and describes all that has changed since the last call. */
    List<CommitMessage> prepare(boolean waitForCompaction, long identifier) throws Exception;

    /**
     * Closes a bucket, if it is open, right after {@link #prepare}. Its next row loads it from the
     * table again.
     */
    void forget(BucketId bucket) throws Exception;

    /**
     * The open buckets, each with Paimon's writer, which runs its compactions. No other bucket has
     * a compaction left to do.
     */
    Map<BucketId, RecordWriter<?>> active();
}
