package io.lakeseam.flink.paimon.write.writer;

import io.lakeseam.flink.config.LakeOptions;
import io.lakeseam.flink.config.PaimonKeys;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.paimon.ColumnarFormat;
import io.lakeseam.flink.paimon.PaimonTable;
import io.lakeseam.flink.paimon.TieredLake;
import io.lakeseam.flink.paimon.repair.FloatKeys;
import io.lakeseam.flink.paimon.write.Bundle;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.paimon.write.PaimonPageRow;
import io.lakeseam.flink.paimon.write.SinkTable;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.LongSupplier;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.sink.RowKeyExtractor;
import org.apache.paimon.types.DataTypeFamily;

/** Writes the records of some of a Fluss table's buckets into the same buckets of its lake. */
@Internal
public final class TieredRowsWriter implements AutoCloseable {
    /** One batch of a log can have more rows than the sort takes in one page. */
    private static final int MOST_ROWS = 1 << 13;

    private final SinkTable table;
    private final TableWriter writer;
    private final RowKeyExtractor keys;
    private final PaimonPageRow view;

    /**
     * @param compacts whether the table has {@code table.datalake.auto-compaction}
     */
    public TieredRowsWriter(
            PaimonTable lake, boolean compacts, LongSupplier heapShare, String[] spillDirectories) {
        Map<String, String> options = new HashMap<>(Map.of("write-only", "" + !compacts));
        if (lake.unwrap().options().containsKey("full-compaction.delta-commits")) {
            // This counts a stream's checkpoints, and Fluss's job has none.
            options.put("full-compaction.delta-commits", "-1");
        }
        this.table = SinkTable.ofLake(lake, options);
        this.writer =
                new TableWriter(
                        new WriterSetup(table, TieredLake.TIERING_USER)
                                .columnar(true)
                                .heapShare(heapShare)
                                .spill(spillDirectories, bytes -> {}));
        this.keys = table.unwrap().createRowKeyExtractor();
        this.view = new PaimonPageRow(table.layout().rowType().getFieldCount());
    }

    /** Why this writer would not write a lake as Fluss's own does, if it would not. */
    public static Optional<String> obstacle(PaimonTable lake) {
        FileStoreTable table = lake.unwrap();
        CoreOptions options = table.coreOptions();
        Map<String, Boolean> others = new TreeMap<>();
        table.options()
                .entrySet()
                .forEach(option -> others.put(option.getKey(), PaimonKeys.isUnsupported(option)));
        others.put("row-tracking.enabled", options.rowTrackingEnabled());
        others.put(
                "changelog-producer",
                options.changelogProducer() == CoreOptions.ChangelogProducer.FULL_COMPACTION);
        // Lakeseam's writer looks at a partition's files, and Paimon cannot filter by such a value.
        if (table.schema().logicalPartitionType().getFieldTypes().stream()
                .anyMatch(type -> type.is(DataTypeFamily.BINARY_STRING))) {
            return Optional.of("it is partitioned by a binary column");
        }
        return LakeOptions.changingRows(table.options(), !table.primaryKeys().isEmpty())
                .or(() -> others.keySet().stream().filter(others::get).findFirst())
                .map(key -> "its lake sets " + key)
                .or(() -> ColumnarFormat.encoderObstacle(options))
                // Lakeseam's writer refuses some such keys, which would stop the table for good.
                .or(
                        () ->
                                Optional.ofNullable(FloatKeys.of(table))
                                        .map(keys -> "its key has a FLOAT or a DOUBLE"));
    }

    /** Takes rows of one partition and bucket, in the lake's type, and owns the page from now. */
    public void write(int bucket, RowPage rows) throws Exception {
        keys.setRecord(view.at(rows, 0));
        byte[] partition =
                (table.layout().partitionKey().isEmpty()
                                ? BinaryRow.EMPTY_ROW
                                : keys.partition().copy())
                        .toBytes();
        int target = table.isBucketed() ? bucket : BucketMode.UNAWARE_BUCKET;
        if (rows.size() <= MOST_ROWS) {
            writer.write(new Bundle(partition, target, 0, rows));
            return;
        }
        for (int from = 0; from < rows.size(); from += MOST_ROWS) {
            int to = Math.min(from + MOST_ROWS, rows.size());
            RowPage part = new RowPage(rows.arity(), rows.start(to) - rows.start(from));
            for (int i = from; i < to; i++) {
                part.add(rows, i);
            }
            writer.write(new Bundle(partition, target, 0, part));
        }
    }

    /** Ends the files and their compactions. This writer then never deletes them. */
    public FileChanges finish() throws Exception {
        return writer.prepare(BatchWriteBuilder.COMMIT_IDENTIFIER, true);
    }

    @Override
    public void close() throws InterruptedException {
        writer.close();
    }
}
