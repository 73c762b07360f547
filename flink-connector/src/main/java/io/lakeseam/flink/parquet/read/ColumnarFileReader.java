package io.lakeseam.flink.parquet.read;

import io.lakeseam.flink.compat.PaimonCalls;
import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.column.ColumnBatch;
import io.lakeseam.flink.spill.TaskMemory;
import io.lakeseam.flink.table.RowTypes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.format.FormatReaderFactory;
import org.apache.paimon.format.parquet.ParquetInputFile;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.shade.org.apache.parquet.ParquetReadOptions;
import org.apache.paimon.shade.org.apache.parquet.column.ColumnDescriptor;
import org.apache.paimon.shade.org.apache.parquet.column.EncodingStats;
import org.apache.paimon.shade.org.apache.parquet.column.page.PageReader;
import org.apache.paimon.shade.org.apache.parquet.conf.PlainParquetConfiguration;
import org.apache.paimon.shade.org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.paimon.shade.org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.paimon.shade.org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.paimon.shade.org.apache.parquet.schema.MessageType;
import org.apache.paimon.shade.org.apache.parquet.schema.Type;

/**
 * Reads some columns of one Parquet file. Parquet's own code finds the pages that a filter needs,
 * and this decodes them. A batch ends where any column's page does, so no value is copied.
 */
@Internal
public final class ColumnarFileReader implements BatchReader<ColumnBatch> {
    /** Parquet's option that skips a row group if no entry of a dictionary passes the filter. */
    public static final String SEARCHES_DICTIONARIES = "parquet.filter.dictionary.enabled";

    private final RowGroups groups;
    private final ColumnTree tree;
    private final ColumnBatch batch;
    private final int batchRows;
    private final PageDecompressor decompressor;
    private final Function<Exception, RuntimeException> failure;
    private final List<ColumnDecoder> decoders = new ArrayList<>();

    /** The batch's first row, counted in its row group. */
    private long row;

    private int size;

    private ColumnarFileReader(
            RowGroups groups,
            ColumnTree tree,
            int batchRows,
            PageDecompressor decompressor,
            Function<Exception, RuntimeException> failure) {
        this.decompressor = decompressor;
        this.failure = failure;
        this.groups = groups;
        this.tree = tree;
        this.batch = new ColumnBatch(tree.columns);
        this.batchRows = batchRows;
    }

    /**
     * Empty if a column is stored in a way that only Paimon's reader knows.
     *
     * @param fields the same columns as the type, as Flink has them
     * @param wanted the same again, but its nested rows may have fewer fields, or another order
     * @param failure explains a damaged page, which is found only when a batch's values are read
     */
    public static Optional<ColumnarFileReader> open(
            FormatReaderFactory.Context where,
            MessageType type,
            RowType fields,
            RowType wanted,
            List<Predicate> filters,
            CoreOptions options,
            TaskMemory.Budget budget,
            Function<Exception, RuntimeException> failure)
            throws IOException {
        if (!RowTypes.hasParts(fields, wanted, any -> true)) {
            return Optional.empty();
        }
        PageDecompressor decompressor = new PageDecompressor();
        ParquetReadOptions.Builder settings =
                ParquetReadOptions.builder(new PlainParquetConfiguration(options.toMap()))
                        .withCodecFactory(decompressor);
        ParquetFileReader file = openFile(where, settings, filters);
        MessageType stored = file.getFileMetaData().getSchema();
        Type clipped = ColumnTree.clip(stored, type).orElse(null);
        MessageType read =
                clipped == null
                        ? null
                        : new MessageType(stored.getName(), clipped.asGroupType().getFields());
        if (read == null || !hasKnownPages(file, read)) {
            file.close();
            return Optional.empty();
        }
        ColumnTree tree = new ColumnTree(read, fields, wanted);
        int batchRows = options.toConfiguration().get(CoreOptions.READ_BATCH_SIZE);
        RowGroups groups = new RowGroups(file, settings.build(), read, budget);
        return Optional.of(new ColumnarFileReader(groups, tree, batchRows, decompressor, failure));
    }

    /** What a file's footer says of its row groups. */
    public static List<BlockMetaData> rowGroups(FormatReaderFactory.Context where)
            throws IOException {
        ParquetReadOptions.Builder settings =
                ParquetReadOptions.builder(new PlainParquetConfiguration())
                        .withCodecFactory(new PageDecompressor());
        try (ParquetFileReader file = openFile(where, settings, List.of())) {
            return file.getRowGroups();
        }
    }

    /** Opens the file, and adds the filters to the settings. */
    private static ParquetFileReader openFile(
            FormatReaderFactory.Context where,
            ParquetReadOptions.Builder settings,
            List<Predicate> filters)
            throws IOException {
        return PaimonCalls.openParquet(
                ParquetInputFile.fromPath(
                        SmallFile.orStored(where), where.filePath(), where.fileSize()),
                settings,
                filters);
    }

    private static boolean hasKnownPages(ParquetFileReader file, MessageType read) {
        for (BlockMetaData group : file.getRowGroups()) {
            for (ColumnChunkMetaData chunk : group.getColumns()) {
                String[] path = chunk.getPath().toArray();
                EncodingStats pages = chunk.getEncodingStats();
                // Without a page index, a writer may end a version 1 page within a row.
                if (read.containsPath(path)
                        && (pages == null
                                || !pages.getDataEncodings().stream().allMatch(ColumnDecoder::knows)
                                || (read.getMaxRepetitionLevel(path) > 0
                                        && chunk.getOffsetIndexReference() == null
                                        && !pages.usesV2Pages()))) {
                    return false;
                }
            }
        }
        return true;
    }

    @Override
    public @Nullable ColumnBatch next() throws IOException {
        row += size;
        while (!align()) {
            if (!nextRowGroup()) {
                return null;
            }
        }
        size = batchRows;
        for (ColumnDecoder decoder : decoders) {
            size = Math.min(size, decoder.show(row));
        }
        tree.show(decoders, row, size);
        return batch.refill(size, groups.firstRow() + row, null);
    }

    /**
     * Moves on to a row that every column has. A filter skips whole pages, and the pages of two
     * columns end at different rows.
     */
    private boolean align() throws IOException {
        for (int i = 0, agreed = 0; agreed < decoders.size(); i = (i + 1) % decoders.size()) {
            long found = decoders.get(i).seek(row);
            if (found < 0) {
                return false;
            }
            agreed = found == row ? agreed + 1 : 1;
            row = found;
        }
        return !decoders.isEmpty();
    }

    private boolean nextRowGroup() throws IOException {
        decoders.clear();
        Function<ColumnDescriptor, PageReader> group = groups.next();
        if (group == null) {
            return false;
        }

        row = 0;
        for (ColumnTree.Leaf leaf : tree.leaves) {
            decoders.add(new ColumnDecoder(leaf, group.apply(leaf.path), decompressor, failure));
        }
        return true;
    }

    @Override
    public void close() throws IOException {
        groups.close();
    }
}
