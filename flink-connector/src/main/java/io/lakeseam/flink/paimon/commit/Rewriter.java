package io.lakeseam.flink.paimon.commit;

import static java.util.stream.Collectors.groupingBy;

import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.paimon.write.Bundle;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.paimon.write.SinkTable;
import io.lakeseam.flink.paimon.write.writer.TableWriter;
import io.lakeseam.flink.paimon.write.writer.WriterSetup;
import io.lakeseam.flink.spill.TaskMemory;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.ToIntFunction;
import org.apache.flink.util.function.ThrowingConsumer;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.serializer.InternalRowSerializer;
import org.apache.paimon.fs.Path;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.reader.RecordReaderIterator;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.table.sink.RowKeyExtractor;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.utils.Int2ShortHashMap;

/**
 * Writes a commit's misplaced rows again, as if they arrived now. They get sequence numbers after
 * the table's, and the buckets that the table has for their keys. The first files stay, since a
 * checkpoint may hold them.
 */
final class Rewriter {
    /** The buffer is small, since the committer shares its heap with a writer. */
    private static final long MAX_BUFFER_BYTES = Math.min(64 << 20, TaskMemory.HEAP / 16);

    private static final int FIRST_PAGE_BYTES = 1024;

    private final SinkTable table;
    private final String user;
    private final HashIndexes indexes;
    private final String[] spillDirectories;

    Rewriter(SinkTable table, String user, HashIndexes indexes, String[] spillDirectories) {
        this.table = table;
        this.user = user;
        this.indexes = indexes;
        this.spillDirectories = spillDirectories.clone();
    }

    /**
     * The changes without the compactions of stale buckets, and with new files for the misplaced
     * rows.
     *
     * @param gap how many sequence numbers to leave to the jobs that commit meanwhile
     */
    FileChanges resolve(FileChanges changes, Conflicts conflicts, long identifier, long gap)
            throws Exception {
        FileChanges rows = changes.withoutCompactions(conflicts.stale::contains);
        List<FileChanges> parts = new ArrayList<>();
        parts.add(rows.only(bucket -> !conflicts.misplaced.contains(bucket)));
        Map<BinaryRow, List<CommitMessageImpl>> partitions =
                rows.only(conflicts.misplaced::contains).all().stream()
                        .collect(groupingBy(CommitMessageImpl::partition));
        for (List<CommitMessageImpl> partition : partitions.values()) {
            parts.add(rewrite(partition, conflicts.stored, identifier, gap));
        }
        return FileChanges.concat(parts);
    }

    private FileChanges rewrite(
            List<CommitMessageImpl> messages, StoredBuckets stored, long identifier, long gap)
            throws Exception {
        BinaryRow partition = messages.get(0).partition();
        int count = stored.bucketCount(partition, Conflicts.bucketCount(table, messages.get(0)));
        long buffer = Math.min(MAX_BUFFER_BYTES, table.unwrap().coreOptions().writeBufferSize());
        Map<String, String> options = new HashMap<>();
        options.put(CoreOptions.BUCKET.key(), Integer.toString(count));
        options.put(CoreOptions.WRITE_ONLY.key(), "true");
        options.put(CoreOptions.WRITE_BUFFER_SIZE.key(), Long.toString(buffer));
        SinkTable target = table.with(options);
        ToIntFunction<InternalRow> buckets = buckets(target.unwrap(), messages, stored);

        // The columnar engine keeps each row's kind as it is, and a descending sequence.
        WriterSetup setup =
                new WriterSetup(target, user)
                        .columnar(table.layout().hasPrimaryKey() || table.obstacle().isEmpty())
                        .sequenceGap(gap)
                        .spill(spillDirectories, bytes -> {});
        try (TableWriter writer = new TableWriter(setup)) {
            for (CommitMessageImpl message : messages) {
                copy(message, buckets, writer);
            }
            return writer.prepare(identifier, true);
        }
    }

    private void copy(
            CommitMessageImpl message, ToIntFunction<InternalRow> buckets, TableWriter writer)
            throws Exception {
        InternalRowSerializer binary = new InternalRowSerializer(table.unwrap().rowType());
        byte[] partition = message.partition().toBytes();
        Map<Integer, RowPage> pages = new HashMap<>();
        Function<Integer, RowPage> newPage =
                bucket -> new RowPage(binary.getArity(), FIRST_PAGE_BYTES);
        read(
                message,
                row -> {
                    int bucket = buckets.applyAsInt(row);
                    RowPage page = pages.computeIfAbsent(bucket, newPage);
                    byte[] bytes = binary.toBinaryRow(row).toBytes();
                    page.add(bytes, 0, bytes.length);
                    if (page.isFull()) {
                        pages.remove(bucket);
                        writer.write(new Bundle(partition, bucket, 0, page));
                        Failures.checkInterrupted();
                    }
                });
        for (Map.Entry<Integer, RowPage> page : pages.entrySet()) {
            writer.write(new Bundle(partition, page.getKey(), 0, page.getValue()));
        }
    }

    /**
     * With dynamic buckets, a key that the table lacks stays in the bucket that its assigner gave
     * it.
     */
    private ToIntFunction<InternalRow> buckets(
            FileStoreTable target, List<CommitMessageImpl> messages, StoredBuckets stored)
            throws Exception {
        RowKeyExtractor keys = target.createRowKeyExtractor();
        if (!table.hasDynamicBuckets()) {
            return row -> {
                keys.setRecord(row);
                return keys.bucket();
            };
        }
        ToIntFunction<InternalRow> hash =
                row -> {
                    keys.setRecord(row);
                    return keys.trimmedPrimaryKey().hashCode();
                };
        Int2ShortHashMap placed = new Int2ShortHashMap();
        for (CommitMessageImpl message : messages) {
            read(message, row -> placed.put(hash.applyAsInt(row), (short) message.bucket()));
        }
        indexes.place(messages.get(0).partition(), placed, stored);
        indexes.distrust(messages.get(0).partition());
        return row -> placed.get(hash.applyAsInt(row));
    }

    /**
     * Reads each key's rows in their order, unmerged. If the message has an input changelog, that
     * is read instead of the data files, so that the new changelog has every version too.
     */
    private void read(CommitMessageImpl message, ThrowingConsumer<InternalRow, Exception> rows)
            throws Exception {
        FileStoreTable stored = table.unwrap();
        Path folder =
                stored.store().pathFactory().bucketPath(message.partition(), message.bucket());
        List<DataFileMeta> changelog = message.newFilesIncrement().changelogFiles();
        for (DataFileMeta file :
                changelog.isEmpty() ? message.newFilesIncrement().newFiles() : changelog) {
            DataSplit split =
                    DataSplit.builder()
                            .withPartition(message.partition())
                            .withBucket(message.bucket())
                            .withBucketPath(folder.toString())
                            .withDataFiles(List.of(file))
                            .isStreaming(true)
                            .build();
            try (RecordReaderIterator<InternalRow> reader =
                    new RecordReaderIterator<>(stored.newRead().createReader(split))) {
                while (reader.hasNext()) {
                    rows.accept(reader.next());
                }
            }
        }
    }
}
