package io.lakeseam.flink.parquet.read;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.column.ColumnBatch;
import io.lakeseam.flink.data.column.FlatColumn;
import io.lakeseam.flink.paimon.row.PaimonTypes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.format.FormatReaderFactory;
import org.apache.paimon.format.parquet.ParquetInputFile;
import org.apache.paimon.format.parquet.ParquetSchemaConverter;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.shade.org.apache.parquet.ParquetReadOptions;
import org.apache.paimon.shade.org.apache.parquet.column.ColumnDescriptor;
import org.apache.paimon.shade.org.apache.parquet.column.EncodingStats;
import org.apache.paimon.shade.org.apache.parquet.column.page.PageReadStore;
import org.apache.paimon.shade.org.apache.parquet.conf.PlainParquetConfiguration;
import org.apache.paimon.shade.org.apache.parquet.filter2.predicate.ParquetFilters;
import org.apache.paimon.shade.org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.paimon.shade.org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.paimon.shade.org.apache.parquet.schema.MessageType;
import org.apache.paimon.shade.org.apache.parquet.schema.PrimitiveType;
import org.apache.paimon.shade.org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.apache.paimon.shade.org.apache.parquet.schema.Type;
import org.apache.paimon.types.RowType;

/**
 * Reads flat columns of one Parquet file. Parquet's own code finds the pages that a filter needs,
 * and this decodes them. A batch ends where any column's page does, so no value is copied.
 */
@Internal
public final class ColumnarFileReader implements BatchReader<ColumnBatch> {
    private final ParquetFileReader file;
    private final List<ColumnDescriptor> columns;
    private final FlatColumn[] vectors;
    private final ColumnBatch batch;
    private final int batchRows;
    private final PageDecompressor decompressor;
    private final Function<Exception, RuntimeException> failure;
    private final List<ColumnDecoder> decoders = new ArrayList<>();

    /** The place in the file of the row group's first row. */
    private long groupStart;

    /** The batch's first row, counted in its row group. */
    private long row;

    private int size;

    private ColumnarFileReader(
            ParquetFileReader file,
            MessageType columns,
            RowType type,
            int batchRows,
            PageDecompressor decompressor,
            Function<Exception, RuntimeException> failure) {
        this.decompressor = decompressor;
        this.failure = failure;
        file.setRequestedSchema(columns);
        this.file = file;
        this.columns = columns.getColumns();
        this.vectors =
                PaimonTypes.toFlink(type).getChildren().stream()
                        .map(FlatColumn::new)
                        .toArray(FlatColumn[]::new);
        this.batch = new ColumnBatch(vectors);
        this.batchRows = batchRows;
    }

    /**
     * Empty if a column is nested, or is stored in a way that only Paimon's reader knows.
     *
     * @param failure explains a damaged page, which is found only when a batch's values are read
     */
    public static Optional<ColumnarFileReader> open(
            FormatReaderFactory.Context where,
            RowType type,
            List<Predicate> filters,
            CoreOptions options,
            Function<Exception, RuntimeException> failure)
            throws IOException {
        MessageType expected = ParquetSchemaConverter.convertToParquetMessageType(type);
        for (Type field : expected.getFields()) {
            if (!field.isPrimitive()
                    || field.asPrimitiveType().getPrimitiveTypeName() == PrimitiveTypeName.INT96) {
                return Optional.empty();
            }
        }
        PageDecompressor decompressor = new PageDecompressor();
        ParquetFileReader file = openFile(where, options.toMap(), filters, decompressor);
        MessageType stored = file.getFileMetaData().getSchema();
        if (!expected.getFields().stream().allMatch(field -> has(stored, field.asPrimitiveType()))
                || !file.getRowGroups().stream()
                        .flatMap(group -> group.getColumns().stream())
                        .filter(chunk -> expected.containsPath(chunk.getPath().toArray()))
                        .allMatch(ColumnarFileReader::hasKnownPages)) {
            file.close();
            return Optional.empty();
        }
        List<Type> fields = type.getFieldNames().stream().map(stored::getType).collect(toList());
        MessageType read = new MessageType(stored.getName(), fields);
        int batchRows = options.toConfiguration().get(CoreOptions.READ_BATCH_SIZE);
        return Optional.of(
                new ColumnarFileReader(file, read, type, batchRows, decompressor, failure));
    }

    static ParquetFileReader openFile(
            FormatReaderFactory.Context where,
            Map<String, String> options,
            List<Predicate> filters,
            PageDecompressor decompressor)
            throws IOException {
        return new ParquetFileReader(
                ParquetInputFile.fromPath(where.fileIO(), where.filePath(), where.fileSize()),
                ParquetReadOptions.builder(new PlainParquetConfiguration(options))
                        .withCodecFactory(decompressor)
                        .withRecordFilter(ParquetFilters.convert(filters))
                        .build(),
                null);
    }

    private static boolean has(MessageType schema, PrimitiveType expected) {
        if (!schema.containsField(expected.getName())
                || !schema.getType(expected.getName()).isPrimitive()) {
            return false;
        }
        PrimitiveType stored = schema.getType(expected.getName()).asPrimitiveType();
        return !stored.isRepetition(Type.Repetition.REPEATED)
                && stored.getPrimitiveTypeName() == expected.getPrimitiveTypeName()
                && (stored.getPrimitiveTypeName() != PrimitiveTypeName.FIXED_LEN_BYTE_ARRAY
                        || stored.getTypeLength() == expected.getTypeLength())
                && Objects.equals(
                        stored.getLogicalTypeAnnotation(), expected.getLogicalTypeAnnotation());
    }

    private static boolean hasKnownPages(ColumnChunkMetaData chunk) {
        EncodingStats pages = chunk.getEncodingStats();
        return pages != null && pages.getDataEncodings().stream().allMatch(ColumnDecoder::knows);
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
        return batch.refill(size, groupStart + row, null);
    }

    /**
     * Moves on to a row that every column has. A filter skips pages, and those of two columns end
     * at different rows.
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
        PageReadStore group = file.readNextFilteredRowGroup();
        if (group == null) {
            return false;
        }
        groupStart = group.getRowIndexOffset().orElseThrow();
        row = 0;
        for (int i = 0; i < vectors.length; i++) {
            decoders.add(
                    new ColumnDecoder(
                            columns.get(i).getPrimitiveType(),
                            group.getPageReader(columns.get(i)),
                            vectors[i],
                            decompressor,
                            failure));
        }
        return true;
    }

    @Override
    public void close() throws IOException {
        file.close();
    }
}
