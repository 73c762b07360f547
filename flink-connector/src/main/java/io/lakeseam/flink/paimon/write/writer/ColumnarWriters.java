package io.lakeseam.flink.paimon.write.writer;

import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.paimon.repair.InterimFiles;
import io.lakeseam.flink.paimon.write.BucketId;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import org.apache.flink.util.IOUtils;
import org.apache.paimon.metrics.MetricGroup;
import org.apache.paimon.operation.AbstractFileStoreWrite;
import org.apache.paimon.operation.AbstractFileStoreWrite.WriterContainer;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.utils.RecordWriter;

/**
 * The columnar engine: it buffers, sorts and encodes new rows itself, and leaves compaction to
 * Paimon. All buckets share one memory budget. When it is spent, the largest bucket spills.
 */
final class ColumnarWriters implements BucketWriters {
    /** The group in which Paimon's sink reports its write buffer. */
    static final String BUFFER_METRICS = "writerBuffer";

    private final WriterSetup setup;
    private final FileStoreTable table;
    private final CommittedWriteRestore state;
    private final AbstractFileStoreWrite<?> stock;
    private final SpilledRuns runs;
    private final BiFunction<BucketId, WriterContainer<?>, BucketBuffer> buffers;
    private final Map<BucketId, BucketBuffer> buckets = new LinkedHashMap<>();

    private long heldBytes;
    private long preemptions;

    ColumnarWriters(WriterSetup setup, FileStoreTable table, AbstractFileStoreWrite<?> stock) {
        this.setup = setup;
        this.table = table;
        this.state = new CommittedWriteRestore(table, setup.newUser);
        this.stock = stock;
        this.runs = new SpilledRuns(setup);
        this.buffers =
                table.primaryKeys().isEmpty()
                        ? new AppendFileWriters(setup, table, runs)::newBuffer
                        : new KeyFileWriters(table, runs, setup.sequenceGap)::newBuffer;
        MetricGroup metrics = setup.metrics.createTableMetricGroup(BUFFER_METRICS, table.name());
        metrics.gauge("numWriters", buckets::size);
        metrics.gauge("bufferPreemptCount", () -> preemptions);
        metrics.gauge("usedWriteBufferSizeByte", () -> heldBytes);
        metrics.gauge("totalWriteBufferSizeByte", setup::bufferMemory);
    }

    private BucketBuffer bucket(BucketId id) {
        return buckets.computeIfAbsent(
                id,
                absent ->
                        buffers.apply(
                                id, stock.createWriterContainer(id.partition(), id.bucket())));
    }

    @Override
    public void write(BucketId id, RowPage rows) throws Exception {
        BucketBuffer bucket = bucket(id);
        heldBytes -= bucket.heldBytes();
        bucket.add(rows);
        heldBytes += bucket.heldBytes();
        if (bucket.isFull()) {
            release(bucket);
        }
        while (heldBytes > setup.bufferMemory()) {
            preemptions++;
            release(
                    Collections.max(
                            buckets.values(), Comparator.comparingLong(BucketBuffer::heldBytes)));
        }
    }

    private void release(BucketBuffer bucket) throws Exception {
        heldBytes -= bucket.heldBytes();
        if (!bucket.spill()) {
            bucket.flush();
            bucket.compact(false);
        }
    }

    @Override
    public void compact(BucketId id, boolean full) throws Exception {
        BucketBuffer bucket = bucket(id);
        heldBytes -= bucket.heldBytes();
        bucket.flush();
        bucket.compact(full);
    }

    @Override
    public List<CommitMessage> prepare(boolean waitForCompaction, long identifier)
            throws Exception {
        for (BucketBuffer bucket : buckets.values()) {
            // One bucket's compaction runs while the next is flushed.
            bucket.flush();
            bucket.startCompaction();
        }
        heldBytes = 0;
        List<CommitMessage> messages = new ArrayList<>();
        List<BucketBuffer> idle = new ArrayList<>();
        for (BucketBuffer bucket : buckets.values()) {
            bucket.prepare(waitForCompaction, identifier)
                    .ifPresentOrElse(messages::add, () -> idle.add(bucket));
        }
        if (table.primaryKeys().isEmpty()) {
            InterimFiles.drop(messages, table);
        }
        evict(idle);
        return messages;
    }

    /**
     * Closes idle buckets whose files are committed. A bucket's next writer loads them from the
     * table.
     */
    private void evict(List<BucketBuffer> idle) throws Exception {
        if (idle.isEmpty()) {
            return;
        }
        long committed =
                setup.table.isBucketed()
                        ? state.latestCommittedIdentifier(setup.user)
                        : Long.MAX_VALUE;
        for (BucketBuffer bucket : idle) {
            if (bucket.isSettled(committed)) {
                buckets.remove(bucket.id);
                bucket.close();
            }
        }
    }

    @Override
    public void forget(BucketId id) throws Exception {
        BucketBuffer bucket = buckets.remove(id);
        if (bucket != null) {
            // Its compaction is of no use any more, and may have failed on files that are gone.
            IOUtils.closeQuietly(bucket.stock.writer::sync);
            bucket.close();
        }
    }

    @Override
    public Map<BucketId, RecordWriter<?>> active() {
        Map<BucketId, RecordWriter<?>> active = new HashMap<>();
        buckets.forEach((id, bucket) -> active.put(id, bucket.stock.writer));
        return active;
    }

    @Override
    public void close() throws Exception {
        IOUtils.closeAllQuietly(buckets.values());
        IOUtils.closeAll(stock::close, runs);
    }
}
