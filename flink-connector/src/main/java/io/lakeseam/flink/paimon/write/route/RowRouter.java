package io.lakeseam.flink.paimon.write.route;

import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.paimon.write.Bundle;
import io.lakeseam.flink.paimon.write.SinkTable;
import java.util.List;
import java.util.function.Consumer;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.index.BucketAssigner;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.sink.RowKeyExtractor;

/** Encodes each input row once, finds its partition and bucket, and bundles it. */
@Internal
public final class RowRouter {
    private final RowPreparer preparer;
    private final RowKeyExtractor keys;
    private final BundleBuffer bundles;
    private final BucketMode mode;
    private final boolean partitioned;
    private final int channels;
    private final int assigners;

    /**
     * @param columns the names of the input's fields
     * @param channels how many bucket assigners there are. With dynamic buckets, a bundle's bucket
     *     is the assigner that it goes to.
     */
    public RowRouter(SinkTable table, List<String> columns, int channels, Consumer<Bundle> out) {
        this.preparer = new RowPreparer(table, columns);
        this.keys = table.unwrap().createRowKeyExtractor();
        this.mode = table.unwrap().bucketMode();
        this.bundles =
                new BundleBuffer(
                        out, table.hasDynamicBuckets() ? BucketId::bucket : BucketId::route);
        this.partitioned = !table.layout().partitionKey().isEmpty();
        this.channels = channels;
        this.assigners = DynamicBuckets.assignersPerPartition(table, channels);
    }

    /** Says that whoever gets a bundle is done with it on return, as an exchange is. */
    public void reusePages() {
        bundles.reusesPages = true;
    }

    public void add(RowData input) {
        BinaryRow row = preparer.prepare(input);
        if (row == null) {
            return;
        }
        keys.setRecord(row);
        BinaryRow partition = partitioned ? keys.partition() : BinaryRow.EMPTY_ROW;
        int bucket = mode == BucketMode.HASH_FIXED ? keys.bucket() : BucketMode.UNAWARE_BUCKET;
        if (mode == BucketMode.HASH_DYNAMIC) {
            int key = keys.trimmedPrimaryKey().hashCode();
            bucket = BucketAssigner.computeAssigner(partition.hashCode(), key, channels, assigners);
        }
        bundles.add(partition, bucket, preparer.page(), 0);
    }

    public void flush() {
        bundles.flush();
    }
}
