package io.lakeseam.flink.paimon.write.route;

import static java.util.Objects.requireNonNullElse;

import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.paimon.write.Bundle;
import io.lakeseam.flink.paimon.write.CachedIndexFiles;
import io.lakeseam.flink.paimon.write.PaimonPageRow;
import io.lakeseam.flink.paimon.write.SinkTable;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.index.BucketAssigner;
import org.apache.paimon.index.HashBucketAssigner;
import org.apache.paimon.index.IndexFileHandler;
import org.apache.paimon.index.SimpleHashBucketAssigner;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.RowKeyExtractor;
import org.apache.paimon.utils.SnapshotManager;

/**
 * Gives each key its bucket from Paimon's hash index, and bundles the rows again by bucket.
 *
 * <p>Keys are divided among as many assigners as the job was planned with. The scheduler may run
 * more tasks than that, or fewer, so a task holds whichever assigners its bundles name.
 */
@Internal
public final class DynamicBuckets {
    private final IntFunction<KeyAssigner> newAssigner;
    private final Map<Integer, KeyAssigner> open = new HashMap<>();
    private final RowKeyExtractor keys;
    private final PaimonPageRow view;
    private final BundleBuffer bundles;
    private final int partitionColumns;

    public DynamicBuckets(
            SinkTable table, String user, int channels, boolean overwrite, Consumer<Bundle> out) {
        FileStoreTable stored = table.unwrap();
        CoreOptions options = stored.coreOptions();
        int assigners = assignersPerPartition(table, channels);
        long rows = options.dynamicBucketTargetRowNum();
        int max = options.dynamicBucketMaxBuckets();
        SnapshotManager snapshots = stored.snapshotManager();
        IndexFileHandler index = new CachedIndexFiles(stored);
        IntFunction<BucketAssigner> paimons =
                overwrite
                        ? id -> new SimpleHashBucketAssigner(assigners, id, rows, max)
                        : id ->
                                new HashBucketAssigner(
                                        snapshots, user, index, channels, assigners, id, rows, max);
        this.newAssigner = id -> new KeyAssigner(paimons.apply(id), options);
        this.keys = stored.createRowKeyExtractor();
        this.view = new PaimonPageRow(stored.rowType().getFieldCount());
        this.bundles = new BundleBuffer(out, BucketId::route);
        this.partitionColumns = stored.partitionKeys().size();
    }

    static int assignersPerPartition(SinkTable table, int channels) {
        CoreOptions options = table.unwrap().coreOptions();
        int wanted =
                Math.min(
                        channels,
                        requireNonNullElse(options.dynamicBucketInitialBuckets(), channels));
        // Each assigner needs a bucket of its own.
        return options.dynamicBucketMaxBuckets() > 0
                ? Math.min(wanted, options.dynamicBucketMaxBuckets())
                : wanted;
    }

    public void add(Bundle bundle) {
        BinaryRow partition = BucketId.of(bundle, partitionColumns).partition();
        KeyAssigner assigner = open.computeIfAbsent(bundle.bucket, newAssigner::apply);
        RowPage rows = bundle.rows;
        int[] buckets = new int[rows.size()];
        for (int i = 0; i < buckets.length; i++) {
            keys.setRecord(view.at(rows, i));
            buckets[i] = keys.trimmedPrimaryKey().hashCode();
        }
        assigner.assign(partition, buckets);
        if (rows.isFull()
                && bundles.isEmpty()
                && IntStream.of(buckets).allMatch(bucket -> bucket == buckets[0])) {
            bundles.addWhole(partition, buckets[0], rows);
            return;
        }
        for (int i = 0; i < buckets.length; i++) {
            bundles.add(partition, buckets[i], rows, i);
        }
    }

    public void flush() {
        bundles.flush();
    }

    /** Lets the assigner forget partitions whose index has been committed. */
    public void checkpoint(long identifier) {
        open.values().forEach(assigner -> assigner.checkpoint(identifier));
    }
}
