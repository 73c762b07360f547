package io.lakeseam.flink.paimon.write.writer;

import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.paimon.write.PaimonPageRow;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.util.IOUtils;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.operation.AbstractFileStoreWrite;
import org.apache.paimon.operation.AbstractFileStoreWrite.WriterContainer;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.TableWriteImpl;
import org.apache.paimon.utils.RecordWriter;

/** The sdk engine: Paimon's own table write, a row at a time. */
final class SdkWriters implements BucketWriters {
    private final TableWriteImpl<?> write;
    private final AbstractFileStoreWrite<?> stock;
    private final PaimonPageRow view;

    SdkWriters(TableWriteImpl<?> write, int arity) {
        this.write = write;
        this.stock = (AbstractFileStoreWrite<?>) write.getWrite();
        this.view = new PaimonPageRow(arity);
    }

    @Override
    public void write(BucketId bucket, RowPage rows) throws Exception {
        for (int i = 0; i < rows.size(); i++) {
            write.write(view.at(rows, i), bucket.bucket());
        }
    }

    @Override
    public void compact(BucketId bucket, boolean full) throws Exception {
        write.compact(bucket.partition(), bucket.bucket(), full);
    }

    @Override
    public List<CommitMessage> prepare(boolean waitForCompaction, long identifier)
            throws Exception {
        return write.prepareCommit(waitForCompaction, identifier);
    }

    @Override
    public void forget(BucketId id) throws Exception {
        Map<Integer, ? extends WriterContainer<?>> partition = stock.writers().get(id.partition());
        WriterContainer<?> bucket = partition == null ? null : partition.remove(id.bucket());
        if (bucket != null) {
            // Its compaction is of no use any more, and may have failed on files that are gone.
            IOUtils.closeQuietly(bucket.writer::sync);
            bucket.writer.close();
        }
    }

    @Override
    public Map<BucketId, RecordWriter<?>> active() {
        Map<BucketId, RecordWriter<?>> active = new HashMap<>();
        for (Map.Entry<BinaryRow, ? extends Map<Integer, ? extends WriterContainer<?>>> partition :
                stock.writers().entrySet()) {
            BinaryRow values = partition.getKey();
            partition
                    .getValue()
                    .forEach(
                            (bucket, open) ->
                                    active.put(new BucketId(values, bucket), open.writer));
        }
        return active;
    }

    @Override
    public void close() throws Exception {
        write.close();
    }
}
