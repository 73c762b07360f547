package io.lakeseam.flink.paimon.write.writer;

import io.lakeseam.flink.compat.PaimonHooks;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.paimon.ColumnarFormat;
import io.lakeseam.flink.paimon.TableCopies;
import io.lakeseam.flink.paimon.repair.RepairedTables;
import io.lakeseam.flink.paimon.repair.SplittingMerge;
import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.paimon.write.PaimonPageRow;
import io.lakeseam.flink.paimon.write.sort.KeyOrder;
import io.lakeseam.flink.paimon.write.sort.SortIndex;
import io.lakeseam.flink.paimon.write.sort.SortedRows;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.annotation.Nullable;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.CoreOptions.ChangelogProducer;
import org.apache.paimon.CoreOptions.MergeEngine;
import org.apache.paimon.KeyValue;
import org.apache.paimon.codegen.CodeGenUtils;
import org.apache.paimon.codegen.Projection;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.format.FileFormat;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.io.KeyValueFileWriterFactory;
import org.apache.paimon.io.RollingFileWriter;
import org.apache.paimon.manifest.FileSource;
import org.apache.paimon.mergetree.WriteBuffer.KvConsumer;
import org.apache.paimon.mergetree.compact.MergeFunction;
import org.apache.paimon.operation.AbstractFileStoreWrite.WriterContainer;
import org.apache.paimon.schema.KeyValueFieldsExtractor;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.PrimaryKeyTableUtils;
import org.apache.paimon.types.RowKind;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.FileStorePathFactory;
import org.apache.paimon.utils.ProjectedRow;

/**
 * Writes a key table's level-0 files and input changelog: it sorts each bucket's rows, and merges
 * those of one key.
 */
final class KeyFileWriters {
    private final CoreOptions options;
    private final SpilledRuns runs;
    private final KeyOrder order;
    private final KeyValueFileWriterFactory.Builder files;

    /** The encoder, if it can write the table but Paimon's class loader cannot find it. */
    private final @Nullable FileFormat unseenFormat;

    private final MergeFunction<KeyValue> engine;
    private final Projection binaryKey;
    private final boolean writesChangelog;

    /** Whether only a key's last row counts, so that its earlier rows can be dropped at once. */
    private final boolean lastWins;

    /** Null unless a key may need two records. */
    private final @Nullable SplittingMerge splitting;

    private final long sequenceGap;

    KeyFileWriters(FileStoreTable table, SpilledRuns runs, long sequenceGap) {
        this.sequenceGap = sequenceGap;
        KeyValueFieldsExtractor fields = PrimaryKeyTableUtils.PrimaryKeyFieldsExtractor.EXTRACTOR;
        this.options = table.coreOptions();
        this.runs = runs;
        this.order = new KeyOrder(table);
        this.unseenFormat =
                ColumnarFormat.encoderObstacle(options).isEmpty()
                        ? ColumnarFormat.of(options.toConfiguration())
                        : null;
        Map<String, FileStorePathFactory> paths = new HashMap<>();
        this.files =
                KeyValueFileWriterFactory.builder(
                        table.fileIO(),
                        table.schema().id(),
                        new RowType(fields.keyFields(table.schema())),
                        table.rowType(),
                        unseenFormat == null ? FileFormat.fileFormat(options) : unseenFormat,
                        format -> paths.computeIfAbsent(format, absent -> paths(table, format)),
                        options.targetFileSize(true));
        this.engine = RepairedTables.mergeEngine(table).create();
        this.binaryKey = CodeGenUtils.newProjection(table.rowType(), order.key);
        this.writesChangelog = options.changelogProducer() == ChangelogProducer.INPUT;
        this.splitting = SplittingMerge.of(table);
        this.lastWins = options.mergeEngine() == MergeEngine.DEDUPLICATE;
    }

    private static FileStorePathFactory paths(FileStoreTable table, String format) {
        return TableCopies.with(table, Map.of("file.format", format)).store().pathFactory();
    }

    BucketBuffer newBuffer(BucketId id, WriterContainer<?> stock) {
        return new Buffer(id, stock);
    }

    /** Makes Paimon's record of a row. The row kind moves from the row into the record. */
    private static KeyValue record(
            SortedRows rows, BinaryRow value, ProjectedRow key, KeyValue record) {
        BinaryRow row = rows.row();
        value.pointTo(row.getSegments(), row.getOffset(), row.getSizeInBytes());
        RowKind kind = value.getRowKind();
        value.setRowKind(RowKind.INSERT);
        return record.replace(key.replaceRow(value), rows.sequence(), kind, value);
    }

    private KeyValue newRecord(SortedRows rows) {
        return record(
                rows, new BinaryRow(order.arity), ProjectedRow.from(order.key), new KeyValue());
    }

    private final class Buffer extends BucketBuffer {
        private final KeyValueFileWriterFactory writers;
        private long nextSequence;

        Buffer(BucketId id, WriterContainer<?> stock) {
            super(id, stock, runs, SortIndex.BYTES_PER_ROW);
            this.writers = files.build(id.partition(), id.bucket(), options);
            if (unseenFormat != null) {
                PaimonHooks.addFormat(writers, unseenFormat);
            }
            this.nextSequence = stock.writer.maxSequenceNumber() + 1 + sequenceGap;
        }

        @Override
        void add(RowPage rows) throws IOException {
            if (stock.dynamicBucketMaintainer != null) {
                PaimonPageRow view = new PaimonPageRow(order.arity);
                KeyValue record = new KeyValue();
                for (int i = 0; i < rows.size(); i++) {
                    BinaryRow row = view.at(rows, i);
                    stock.dynamicBucketMaintainer.notifyNewRecord(
                            record.replace(binaryKey.apply(row), RowKind.INSERT, row));
                }
            }
            super.add(rows);
        }

        private SortedRows sort() {
            SortedRows sorted = SortedRows.of(pages, nextSequence, order);
            nextSequence += pages.stream().mapToLong(RowPage::size).sum();
            return sorted;
        }

        @Override
        void writeRun(SpilledRuns.Run run) throws IOException {
            SortedRows rows = sort();
            RowPage page = new RowPage(order.arity, RowPage.TARGET_BYTES);
            PaimonPageRow previous = new PaimonPageRow(order.arity);
            while (rows.next()) {
                if (lastWins
                        && !writesChangelog
                        && page.size() > 0
                        && rows.repeatsKey(previous.at(page, page.size() - 1), order)) {
                    page.removeLast();
                } else if (page.isFull()) {
                    run.add(page);
                    page.clear();
                }
                rows.copyTo(page);
            }
            run.add(page);
        }

        @Override
        List<DataFileMeta> writeFiles() throws IOException {
            if (pages.isEmpty() && spilled.isEmpty()) {
                return List.of();
            }
            List<SortedRows> inputs = new ArrayList<>(List.of(sort()));
            for (SpilledRuns.Run run : spilled) {
                inputs.add(SortedRows.of(run.read(), order.arity));
            }
            RollingFileWriter<KeyValue, DataFileMeta> data =
                    writers.createRollingMergeTreeFileWriter(0, FileSource.APPEND);
            RollingFileWriter<KeyValue, DataFileMeta> log =
                    writers.createRollingChangelogFileWriter(0);
            RollingFileWriter<KeyValue, DataFileMeta> beyond =
                    writers.createRollingMergeTreeFileWriter(0, FileSource.APPEND);
            try {
                SortedRows rows = SortedRows.merge(inputs, order);
                if (splitting == null) {
                    write(rows, data, log);
                } else {
                    writeSplit(rows, splitting, data::write, beyond::write, log);
                }
                data.close();
                beyond.close();
                log.close();
            } catch (IOException | RuntimeException e) {
                data.abort();
                beyond.abort();
                log.abort();
                throw e;
            }
            changelog.addAll(log.result());
            List<DataFileMeta> written = new ArrayList<>(data.result());
            written.addAll(beyond.result());
            return written;
        }
    }

    private void writeSplit(
            SortedRows rows,
            SplittingMerge merge,
            KvConsumer first,
            KvConsumer second,
            RollingFileWriter<KeyValue, DataFileMeta> log)
            throws IOException {
        List<KeyValue> versions = new ArrayList<>();
        for (boolean more = rows.next(); more; ) {
            Failures.checkInterrupted();
            versions.add(newRecord(rows));
            if (writesChangelog) {
                log.write(versions.get(versions.size() - 1));
            }
            more = rows.next();
            if (!more || !rows.repeatsKey((BinaryRow) versions.get(0).value(), order)) {
                merge.merge(versions, first, second);
                versions.clear();
            }
        }
    }

    /** As in Paimon's own buffer, a key's only row does not pass through the merge engine. */
    private void write(
            SortedRows rows,
            RollingFileWriter<KeyValue, DataFileMeta> data,
            RollingFileWriter<KeyValue, DataFileMeta> log)
            throws IOException {
        BinaryRow value = new BinaryRow(order.arity);
        ProjectedRow key = ProjectedRow.from(order.key);
        KeyValue held = new KeyValue();
        boolean more = rows.next();
        for (long count = 0; more; count++) {
            record(rows, value, key, held);
            if (writesChangelog) {
                log.write(held);
            }
            boolean merging = false;
            for (more = rows.next(); more && rows.repeatsKey(value, order); more = rows.next()) {
                if (!lastWins && !merging) {
                    merging = true;
                    engine.reset();
                    engine.add(held);
                }
                // An engine may keep the records that it is given.
                KeyValue later = lastWins ? record(rows, value, key, held) : newRecord(rows);
                if (writesChangelog) {
                    log.write(later);
                }
                if (merging) {
                    engine.add(later);
                }
            }
            KeyValue result = merging ? engine.getResult() : held;
            if (result != null) {
                data.write(result);
            }
            if (count % 4096 == 0) {
                Failures.checkInterrupted();
            }
        }
    }
}
