package io.lakeseam.flink.paimon.read;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.column.Column;
import io.lakeseam.flink.data.column.ColumnBatch;
import io.lakeseam.flink.paimon.repair.OrcLimits;
import io.lakeseam.flink.parquet.read.ColumnarFileReader;
import io.lakeseam.flink.spill.TaskMemory;
import io.lakeseam.flink.table.Filter;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.flink.util.function.SupplierWithException;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.format.FileFormat;
import org.apache.paimon.format.FormatReaderContext;
import org.apache.paimon.format.parquet.ParquetSchemaConverter;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.Path;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.options.Options;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.types.RowType;

/**
 * Chooses the reader of each data file's columns: Lakeseam's decoder where it can, and else
 * Paimon's.
 */
final class VectorReaders {
    /**
     * Each batch is handed between two threads. With Paimon's 1,024 rows, that takes a tenth of a
     * scan's time.
     */
    private static final int BATCH_ROWS = 8192;

    private final FileIO files;
    private final Supplier<TaskMemory.Budget> budgets;
    private final CoreOptions options;

    /**
     * Parquet tests a dictionary by making an object of each entry, which seldom skips anything for
     * a range.
     */
    private final boolean searchesDictionaries;

    private final CoreOptions withoutDictionaries;

    private final Map<String, FileFormat> formats = new HashMap<>();

    VectorReaders(
            FileStoreTable table,
            Supplier<TaskMemory.Budget> budgets,
            boolean searchesDictionaries) {
        this.searchesDictionaries = searchesDictionaries;
        this.budgets = budgets;
        Map<String, String> all = new HashMap<>(table.options());
        all.putIfAbsent(CoreOptions.READ_BATCH_SIZE.key(), Integer.toString(BATCH_ROWS));
        this.files = table.fileIO();
        this.options = new CoreOptions(all);
        this.withoutDictionaries =
                new CoreOptions(
                        new Options(
                                options.toMap(),
                                Map.of(ColumnarFileReader.SEARCHES_DICTIONARIES, "false")));
    }

    /**
     * Opens a split of one file. The filter has the names that the columns have in that file.
     *
     * @param decodes false if only Paimon's reader may be used
     * @param precautions gives the options that Paimon's reader needs, if it is used
     */
    BatchReader<ColumnBatch> open(
            DataSplit split,
            FileColumns columns,
            Filter filter,
            boolean decodes,
            SupplierWithException<Map<String, String>, IOException> precautions,
            Function<Exception, RuntimeException> failure)
            throws IOException {
        DataFileMeta file = split.dataFiles().get(0);
        RowType type = columns.stored();
        if (type.getFieldCount() == 0) {
            return withoutColumns(file.rowCount());
        }
        boolean parquet = file.fileFormat().equals("parquet");
        // ORC's search arguments compare CHAR and timestamps in their own way.
        List<Predicate> filters = parquet ? columns.predicates(filter) : List.of();
        FormatReaderContext where = locate(split, file);
        Optional<ColumnarFileReader> own =
                parquet && decodes
                        ? ColumnarFileReader.open(
                                where,
                                ParquetSchemaConverter.convertToParquetMessageType(type),
                                columns.storedAsFlink(),
                                columns.wanted(),
                                filters,
                                settings(filter),
                                budgets.get(),
                                failure)
                        : Optional.empty();
        if (own.isPresent()) {
            return own.get();
        }
        Map<String, String> more = precautions.get();
        FileFormat format =
                more.isEmpty()
                        ? formats.computeIfAbsent(
                                file.fileFormat(),
                                name -> FileFormat.fromIdentifier(name, options.toConfiguration()))
                        : FileFormat.fromIdentifier(
                                file.fileFormat(), new Options(options.toMap(), more));
        RowType named = parquet ? type : OrcLimits.asParsed(type);
        return new PaimonVectors(
                format.createReaderFactory(named, named, filters).createReader(where),
                columns.storedAsFlink(),
                columns.wanted());
    }

    private CoreOptions settings(Filter filter) {
        return searchesDictionaries || filter.isAll() || filter.has(Filter.Op.IN)
                ? options
                : withoutDictionaries;
    }

    FormatReaderContext locate(DataSplit split, DataFileMeta file) {
        Path path =
                file.externalPath()
                        .map(Path::new)
                        .orElse(new Path(split.bucketPath(), file.fileName()));
        return new FormatReaderContext(files, path, file.fileSize());
    }

    /** Gives batches with no columns, for which the file need not be opened. */
    private static BatchReader<ColumnBatch> withoutColumns(long rows) {
        ColumnBatch batch = new ColumnBatch(new Column[0]);
        AtomicLong read = new AtomicLong();
        return () -> {
            long first = read.getAndAdd(BATCH_ROWS);
            return first < rows
                    ? batch.refill((int) Math.min(BATCH_ROWS, rows - first), first, null)
                    : null;
        };
    }
}
