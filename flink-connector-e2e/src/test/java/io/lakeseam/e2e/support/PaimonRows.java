package io.lakeseam.e2e.support;

import static java.util.stream.Collectors.toList;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.CollectionUtil;
import org.apache.flink.util.function.ThrowingConsumer;
import org.apache.paimon.Snapshot;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.flink.FlinkRowData;
import org.apache.paimon.flink.FlinkRowWrapper;
import org.apache.paimon.flink.LogicalTypeConversion;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.manifest.BucketEntry;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.source.ScanMode;
import org.apache.paimon.table.source.Split;

/** Reads, writes and compacts a table with Paimon's own code. */
public final class PaimonRows {
    private PaimonRows() {}

    public static List<Row> read(FileStoreTable table) throws IOException {
        return read(table, table.newReadBuilder().newScan().plan().splits(), true);
    }

    /** All that the table's changelog files hold, oldest first. */
    public static List<Row> changelog(FileStoreTable table) throws IOException {
        List<Row> rows = new ArrayList<>();
        for (Snapshot snapshot : snapshots(table)) {
            if (snapshot.changelogManifestList() != null) {
                rows.addAll(
                        read(
                                table,
                                table.newSnapshotReader()
                                        .withSnapshot(snapshot)
                                        .withMode(ScanMode.CHANGELOG)
                                        .read()
                                        .splits(),
                                false));
            }
        }
        return rows;
    }

    private static List<Row> read(FileStoreTable table, List<Split> splits, boolean asInserts)
            throws IOException {
        Rows converter = new Rows(LogicalTypeConversion.toLogicalType(table.rowType()));
        List<Row> rows = new ArrayList<>();
        table.newRead()
                .createReader(splits)
                .forEachRemaining(row -> rows.add(converter.plain(new FlinkRowData(row))));
        if (asInserts) {
            rows.forEach(row -> row.setKind(RowKind.INSERT));
        }
        return rows;
    }

    public static List<Snapshot> snapshots(FileStoreTable table) throws IOException {
        return CollectionUtil.iteratorToList(table.snapshotManager().snapshots());
    }

    public static List<DataFileMeta> files(FileStoreTable table) {
        return table.newSnapshotReader().read().dataSplits().stream()
                .flatMap(split -> split.dataFiles().stream())
                .collect(toList());
    }

    /** One commit, for a table with fixed buckets or none. */
    public static void write(FileStoreTable table, List<Row> rows) throws Exception {
        Rows converter = new Rows(LogicalTypeConversion.toLogicalType(table.rowType()));
        commit(
                table,
                write -> {
                    for (Row row : rows) {
                        write.write(new FlinkRowWrapper(converter.internal(row)));
                    }
                });
    }

    public static void compact(FileStoreTable table, boolean full) throws Exception {
        commit(
                table.copy(Map.of("write-only", "false")),
                write -> {
                    for (BucketEntry bucket : table.newSnapshotReader().bucketEntries()) {
                        write.compact(bucket.partition(), bucket.bucket(), full);
                    }
                });
    }

    private static void commit(
            FileStoreTable table, ThrowingConsumer<BatchTableWrite, Exception> work)
            throws Exception {
        BatchWriteBuilder builder = table.newBatchWriteBuilder();
        try (IOManager disk = IOManager.create(System.getProperty("java.io.tmpdir"));
                BatchTableWrite write = builder.newWrite();
                BatchTableCommit commit = builder.newCommit()) {
            write.withIOManager(disk);
            work.accept(write);
            commit.commit(write.prepareCommit());
        }
    }
}
