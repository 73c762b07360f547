package io.lakeseam.flink.paimon.write.writer;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.paimon.write.PaimonPageRow;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.util.IOUtils;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.operation.AbstractFileStoreWrite;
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
        Map<Integer, ? extends AbstractFileStoreWrite.WriterContainer<?>> partition =
                stock.writers().get(id.partition());
        AbstractFileStoreWrite.WriterContainer<?> bucket =
                partition == null ? null : partition.remove(id.bucket());
        if (bucket != null) {
            // Its compaction is of no use any more, and may have failed on files that are gone.
            IOUtils.closeQuietly(bucket.writer::sync);
            bucket.writer.close();
        }
    }

    @Override
    public Set<BucketId> active() {
        Set<BucketId> active = new HashSet<>();
        for (Map.Entry<BinaryRow, List<Integer>> partition : stock.getActiveBuckets().entrySet()) {
            partition
                    .getValue()
                    .forEach(bucket -> active.add(new BucketId(partition.getKey(), bucket)));
        }
        return active;
    }

    @Override
    public void close() throws Exception {
        write.close();
    }

    @Override
    public List<RecordWriter<?>> compactors() {
        return stock.writers().values().stream()
                .flatMap(buckets -> buckets.values().stream())
                .map(bucket -> bucket.writer)
                .collect(toList());
    }
}
