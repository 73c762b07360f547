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
    private final IntFunction<BucketAssigner> newAssigner;
    private final Map<Integer, BucketAssigner> open = new HashMap<>();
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
        this.newAssigner =
                overwrite
                        ? id -> new SimpleHashBucketAssigner(assigners, id, rows, max)
                        : id ->
                                new HashBucketAssigner(
                                        snapshots, user, index, channels, assigners, id, rows, max);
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
        BucketAssigner assigner = open.computeIfAbsent(bundle.bucket, newAssigner::apply);
        RowPage rows = bundle.rows;
        for (int i = 0; i < rows.size(); i++) {
            keys.setRecord(view.at(rows, i));
            bundles.add(
                    partition,
                    assigner.assign(partition, keys.trimmedPrimaryKey().hashCode()),
                    rows,
                    i);
        }
    }

    public void flush() {
        bundles.flush();
    }

    /** Lets the assigner forget partitions whose index has been committed. */
    public void checkpoint(long identifier) {
        open.values().forEach(assigner -> assigner.prepareCommit(identifier));
    }
}
