package io.lakeseam.e2e.support;

import static java.util.stream.Collectors.toList;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.function.ThrowingConsumer;
import org.apache.paimon.Snapshot;
import org.apache.paimon.append.AppendCompactTask;
import org.apache.paimon.codegen.CodeGenUtils;
import org.apache.paimon.codegen.RecordComparator;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.deletionvectors.BitmapDeletionVector;
import org.apache.paimon.deletionvectors.DeletionVector;
import org.apache.paimon.deletionvectors.append.BaseAppendDeleteFileMaintainer;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.flink.FlinkRowData;
import org.apache.paimon.flink.FlinkRowWrapper;
import org.apache.paimon.flink.LogicalTypeConversion;
import org.apache.paimon.format.parquet.ParquetInputFile;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.index.HashBucketAssigner;
import org.apache.paimon.io.CompactIncrement;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.io.DataIncrement;
import org.apache.paimon.manifest.BucketEntry;
import org.apache.paimon.manifest.IndexManifestEntry;
import org.apache.paimon.operation.BaseAppendFileStoreWrite;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.shade.guava30.com.google.common.cache.Cache;
import org.apache.paimon.shade.org.apache.parquet.ParquetReadOptions;
import org.apache.paimon.shade.org.apache.parquet.conf.PlainParquetConfiguration;
import org.apache.paimon.shade.org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.table.sink.RowKeyExtractor;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.table.source.ReadBuilder;
import org.apache.paimon.table.source.ScanMode;
import org.apache.paimon.table.source.Split;
import org.apache.paimon.table.source.TableRead;
import org.apache.paimon.types.DataTypeFamily;
import org.apache.paimon.types.RowType;

/** Reads, writes and compacts a table with Paimon's own code. */
public final class PaimonRows {
    private PaimonRows() {}

    /** Starts again if a running job has replaced and expired the snapshot that was being read. */
    public static List<Row> read(FileStoreTable table) throws IOException {
        while (true) {
            Long before = table.snapshotManager().latestSnapshotId();
            try {
                return read(table, table.newReadBuilder().newScan().plan().splits(), true);
            } catch (IOException | RuntimeException e) {
                if (ExceptionUtils.findThrowable(e, FileNotFoundException.class).isEmpty()
                        || Objects.equals(before, table.snapshotManager().latestSnapshotId())) {
                    throw e;
                }
            }
        }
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

    /**
     * What Paimon's reader leaves of a table under a filter. That may include rows which do not
     * match.
     */
    public static List<Row> read(FileStoreTable table, Predicate filter) throws IOException {
        return read(table, filter, table.rowType().getFieldCount());
    }

    /** As above, for only the first columns. */
    public static List<Row> read(FileStoreTable table, Predicate filter, int columns)
            throws IOException {
        ReadBuilder builder =
                table.newReadBuilder()
                        .withFilter(filter)
                        .withProjection(IntStream.range(0, columns).toArray());
        return read(builder.readType(), builder.newRead(), builder.newScan().plan().splits(), true);
    }

    /**
     * Paimon caches comparators without their direction, so as an oracle it must start without
     * another table's.
     */
    public static void forgetComparators() throws ReflectiveOperationException {
        Field cache = CodeGenUtils.class.getDeclaredField("COMPILED_CLASS_CACHE");
        cache.setAccessible(true);
        Map<?, ?> classes = ((Cache<?, ?>) cache.get(null)).asMap();
        for (Object key : classes.keySet()) {
            Field kind = key.getClass().getDeclaredField("classType");
            kind.setAccessible(true);
            if (kind.get(key) == RecordComparator.class) {
                classes.remove(key);
            }
        }
    }

    private static List<Row> read(FileStoreTable table, List<Split> splits, boolean asInserts)
            throws IOException {
        return read(table.rowType(), table.newRead(), splits, asInserts);
    }

    private static List<Row> read(
            RowType type, TableRead reader, List<Split> splits, boolean asInserts)
            throws IOException {
        Rows converter = new Rows(LogicalTypeConversion.toLogicalType(type));
        List<Row> rows = new ArrayList<>();
        reader.createReader(splits)
                .forEachRemaining(row -> rows.add(converter.plain(new FlinkRowData(row))));
        if (asInserts) {
            rows.forEach(row -> row.setKind(RowKind.INSERT));
        }
        return rows;
    }

    /** Oldest first, without those that expire meanwhile. */
    public static List<Snapshot> snapshots(FileStoreTable table) throws IOException {
        return table.snapshotManager().safelyGetAllSnapshots().stream()
                .sorted(Comparator.comparingLong(Snapshot::id))
                .collect(toList());
    }

    public static List<DataFileMeta> files(FileStoreTable table) {
        return table.newSnapshotReader().read().dataSplits().stream()
                .flatMap(split -> split.dataFiles().stream())
                .collect(toList());
    }

    /** One commit. */
    public static void write(FileStoreTable table, List<Row> rows) throws Exception {
        Rows converter = new Rows(LogicalTypeConversion.toLogicalType(table.rowType()));
        commit(
                table,
                write -> {
                    RowKeyExtractor keys = table.createRowKeyExtractor();
                    HashBucketAssigner buckets =
                            new HashBucketAssigner(
                                    table.snapshotManager(),
                                    "test",
                                    table.store().newIndexFileHandler(),
                                    1,
                                    1,
                                    0,
                                    table.coreOptions().dynamicBucketTargetRowNum(),
                                    -1);
                    for (Row row : rows) {
                        InternalRow wrapped = new FlinkRowWrapper(converter.internal(row));
                        if (table.bucketMode() == BucketMode.HASH_DYNAMIC) {
                            keys.setRecord(wrapped);
                            write.write(
                                    wrapped,
                                    buckets.assign(
                                            keys.partition(), keys.trimmedPrimaryKey().hashCode()));
                        } else {
                            write.write(wrapped);
                        }
                    }
                });
    }

    /** Joins the files of each partition of a table without buckets, as its compaction job does. */
    private static void compactWithoutBuckets(FileStoreTable table) throws Exception {
        Map<BinaryRow, List<DataFileMeta>> files = new HashMap<>();
        for (DataSplit split : table.newSnapshotReader().read().dataSplits()) {
            files.computeIfAbsent(split.partition(), any -> new ArrayList<>())
                    .addAll(split.dataFiles());
        }
        files.values().removeIf(ofPartition -> ofPartition.size() < 2);
        BaseAppendFileStoreWrite write =
                (BaseAppendFileStoreWrite) table.store().newWrite("compactor");
        try (BatchTableCommit commit = table.newBatchWriteBuilder().newCommit()) {
            List<CommitMessage> messages = new ArrayList<>();
            for (BinaryRow partition : files.keySet()) {
                messages.add(
                        new AppendCompactTask(partition, files.get(partition))
                                .doCompact(table, write));
            }
            commit.commit(messages);
        } finally {
            write.close();
        }
    }

    public static void compact(FileStoreTable table, boolean full) throws Exception {
        if (table.bucketMode() == BucketMode.BUCKET_UNAWARE) {
            compactWithoutBuckets(table);
            return;
        }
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
        // Paimon's default lookup files fail on binary keys.
        boolean binaryKey =
                table.schema().primaryKeysFields().stream()
                        .anyMatch(field -> field.type().is(DataTypeFamily.BINARY_STRING));
        BatchWriteBuilder builder =
                (binaryKey ? table.copy(Map.of("lookup.local-file-type", "hash")) : table)
                        .newBatchWriteBuilder();
        try (IOManager disk = IOManager.create(System.getProperty("java.io.tmpdir"));
                BatchTableWrite write = builder.newWrite();
                BatchTableCommit commit = builder.newCommit()) {
            write.withIOManager(disk);
            work.accept(write);
            commit.commit(write.prepareCommit());
        }
    }

    /** Marks the first row of a partition of a bucket-unaware table as deleted, as Spark does. */
    public static void deleteFirstRow(FileStoreTable table, String column, String value)
            throws Exception {
        DataSplit split =
                table.newSnapshotReader()
                        .withPartitionFilter(Map.of(column, value))
                        .read()
                        .dataSplits()
                        .get(0);
        BaseAppendDeleteFileMaintainer vectors =
                BaseAppendDeleteFileMaintainer.forUnawareAppend(
                        table.store().newIndexFileHandler(),
                        table.snapshotManager().latestSnapshot(),
                        split.partition());
        DeletionVector first = new BitmapDeletionVector();
        first.delete(0);
        vectors.notifyNewDeletionVector(
                Collections.min(split.dataFiles(), Comparator.comparing(DataFileMeta::creationTime))
                        .fileName(),
                first);
        DataIncrement marks =
                new DataIncrement(
                        List.of(),
                        List.of(),
                        List.of(),
                        vectors.persist().stream()
                                .map(IndexManifestEntry::indexFile)
                                .collect(toList()),
                        List.of());
        try (BatchTableCommit commit = table.newBatchWriteBuilder().newCommit()) {
            commit.commit(
                    List.of(
                            new CommitMessageImpl(
                                    split.partition(),
                                    0,
                                    -1,
                                    marks,
                                    CompactIncrement.emptyIncrement())));
        }
    }

    public static ParquetFileReader openParquet(
            FileIO files, org.apache.paimon.fs.Path path, long size) throws IOException {
        return new ParquetFileReader(
                ParquetInputFile.fromPath(files, path, size),
                ParquetReadOptions.builder(new PlainParquetConfiguration()).build(),
                null);
    }
}
