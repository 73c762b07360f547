package io.lakeseam.flink.paimon.read;

import io.lakeseam.flink.compat.DiffSplit;
import io.lakeseam.flink.compat.PaimonCalls;
import io.lakeseam.flink.paimon.TableCopies;
import io.lakeseam.flink.paimon.repair.RepairedTables;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import javax.annotation.Nullable;
import org.apache.flink.util.IOUtils;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.Snapshot;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.serializer.InternalRowSerializer;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.reader.EmptyRecordReader;
import org.apache.paimon.reader.RecordReader;
import org.apache.paimon.reader.RecordReaderIterator;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.table.source.DeletionFile;
import org.apache.paimon.table.source.InnerTableRead;
import org.apache.paimon.table.source.Split;
import org.apache.paimon.table.source.TableRead;
import org.apache.paimon.table.source.snapshot.SnapshotReader;
import org.apache.paimon.types.RowKind;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.IteratorRecordReader;
import org.apache.paimon.utils.ProjectedRow;

/**
 * Gives the rows of a bucket that differ between two snapshots, by walking both in key order.
 *
 * <p>Paimon's own read takes the row with the higher sequence number for the later one, although an
 * overwrite numbers its rows afresh. It also leaves out the files that both snapshots have, which
 * hold a part of each merged row, and the rows that a deletion vector has since removed.
 */
final class DiffRead implements InnerTableRead {
    private final FileStoreTable table;
    private final FileStoreTable merging;
    private final Snapshot start;
    private final Snapshot end;

    /** Whether a key's newest version is its row, so that the files which stayed need no read. */
    private final boolean newFilesSuffice;

    private RowType columns;
    private boolean givesDeletions;
    private @Nullable IOManager spill;

    DiffRead(FileStoreTable table, Snapshot start, Snapshot end) {
        CoreOptions options = table.coreOptions();
        this.table = table;
        this.merging = RepairedTables.of(TableCopies.withDeletionVectors(table, false));
        this.start = start;
        this.end = end;
        this.columns = table.rowType();
        this.newFilesSuffice =
                options.mergeEngine() == CoreOptions.MergeEngine.DEDUPLICATE
                        && options.sequenceField().isEmpty()
                        && !options.deletionVectorsEnabled();
    }

    /** The source has only conditions on partitions, which its scan has applied. */
    @Override
    public InnerTableRead withFilter(Predicate predicate) {
        return this;
    }

    @Override
    public InnerTableRead withReadType(RowType type) {
        columns = type;
        return this;
    }

    @Override
    public InnerTableRead forceKeepDelete() {
        givesDeletions = true;
        return this;
    }

    @Override
    public TableRead withIOManager(IOManager manager) {
        spill = manager;
        return this;
    }

    @Override
    public RecordReader<InternalRow> createReader(Split split) throws IOException {
        DiffSplit bucket = new DiffSplit(split);
        List<DataSplit> earlier = list(start, bucket);
        // A range that ends in the future ends with the newest snapshot at the job's start.
        Snapshot last =
                bucket.endSnapshotId == end.id() ? end : table.snapshot(bucket.endSnapshotId);
        List<DataSplit> later = list(last, bucket);
        Map<DataFileMeta, DeletionFile> before = SnapshotFiles.deletionFiles(earlier);
        Map<DataFileMeta, DeletionFile> after = SnapshotFiles.deletionFiles(later);
        boolean onlyNewFiles = newFilesSuffice && !mayHideRemoved(before.keySet(), after.keySet());
        if (onlyNewFiles || before.equals(after)) {
            Set<DataFileMeta> common = new HashSet<>(before.keySet());
            common.retainAll(after.keySet());
            before.keySet().removeAll(common);
            after.keySet().removeAll(common);
        }
        ProjectedRow projected =
                ProjectedRow.from(table.rowType().getFieldIndices(columns.getFieldNames()));
        return new Differences(open(earlier, before), open(later, after), onlyNewFiles)
                .transform(projected::replaceRow);
    }

    /**
     * Whether a file that stayed may hold a newer row than one that a compaction has removed. It
     * does if it was committed while that compaction ran.
     */
    private static boolean mayHideRemoved(Set<DataFileMeta> before, Set<DataFileMeta> after) {
        int oldestRemoved =
                before.stream()
                        .filter(file -> !after.contains(file))
                        .mapToInt(DataFileMeta::level)
                        .max()
                        .orElse(-1);
        return before.stream()
                .filter(after::contains)
                .mapToInt(DataFileMeta::level)
                .anyMatch(level -> level == 0 ? oldestRemoved >= 0 : level < oldestRemoved);
    }

    private List<DataSplit> list(Snapshot snapshot, DiffSplit bucket) {
        SnapshotReader files =
                table.newSnapshotReader().withSnapshot(snapshot).withBucket(bucket.bucket);
        if (!table.partitionKeys().isEmpty()) {
            files.withPartitionFilter(List.of(bucket.partition));
        }
        if (table.coreOptions().batchScanSkipLevel0()) {
            files.withLevelFilter(level -> level > 0);
        }
        return files.read().dataSplits();
    }

    private RecordReaderIterator<InternalRow> open(
            List<DataSplit> splits, Map<DataFileMeta, DeletionFile> files) throws IOException {
        if (files.isEmpty()) {
            return new RecordReaderIterator<>(new EmptyRecordReader<>());
        }
        InnerTableRead read = merging.newRead().forceKeepDelete();
        if (spill != null) {
            read.withIOManager(spill);
        }
        return new RecordReaderIterator<>(
                read.createReader(SnapshotFiles.merging(splits.get(0), files)));
    }

    /** The walk over both snapshots' rows. */
    private final class Differences implements RecordReader<InternalRow> {
        private static final int BATCH_ROWS = 1024;

        private final RecordReaderIterator<InternalRow> before;
        private final RecordReaderIterator<InternalRow> after;
        private final InternalRowSerializer serializer = new InternalRowSerializer(table.rowType());
        private final Comparator<InternalRow> byKey =
                PaimonCalls.ascending(
                        table.rowType(),
                        table.rowType().getFieldIndices(table.schema().trimmedPrimaryKeys()));
        private final boolean onlyNewFiles;
        private @Nullable BinaryRow old;
        private @Nullable BinaryRow current;

        Differences(
                RecordReaderIterator<InternalRow> before,
                RecordReaderIterator<InternalRow> after,
                boolean onlyNewFiles) {
            this.onlyNewFiles = onlyNewFiles;
            this.before = before;
            this.after = after;
            this.old = next(before);
            this.current = next(after);
        }

        private @Nullable BinaryRow next(RecordReaderIterator<InternalRow> rows) {
            return rows.hasNext() ? serializer.toBinaryRow(rows.next()).copy() : null;
        }

        @Override
        public @Nullable RecordIterator<InternalRow> readBatch() throws IOException {
            List<InternalRow> rows = new ArrayList<>();
            while (rows.size() < BATCH_ROWS && (old != null || current != null)) {
                int order = old == null ? 1 : current == null ? -1 : byKey.compare(old, current);
                change(order <= 0 ? old : null, order >= 0 ? current : null)
                        .filter(row -> givesDeletions || row.getRowKind().isAdd())
                        .ifPresent(rows::add);
                old = order <= 0 ? next(before) : old;
                current = order >= 0 ? next(after) : current;
            }
            return rows.isEmpty() ? null : new IteratorRecordReader<>(rows.iterator()).readBatch();
        }

        /** What became of one key. Either of its versions may be missing, or be a deletion. */
        private Optional<BinaryRow> change(@Nullable BinaryRow was, @Nullable BinaryRow is) {
            if (was == null || was.getRowKind().isRetract()) {
                // The row that a deletion removes may lie in a file that was left out.
                return Optional.ofNullable(is)
                        .filter(row -> row.getRowKind().isAdd() || (was == null && onlyNewFiles));
            }
            if (is == null || is.getRowKind().isRetract()) {
                was.setRowKind(RowKind.DELETE);
                return Optional.of(was);
            }
            was.setRowKind(is.getRowKind());
            return was.equals(is) ? Optional.empty() : Optional.of(is);
        }

        @Override
        public void close() {
            IOUtils.closeAllQuietly(before, after);
        }
    }
}
