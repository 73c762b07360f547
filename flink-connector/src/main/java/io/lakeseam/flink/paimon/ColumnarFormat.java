package io.lakeseam.flink.paimon;

import io.lakeseam.flink.paimon.row.PaimonRows;
import io.lakeseam.flink.paimon.row.PaimonTypes;
import io.lakeseam.flink.parquet.write.ColumnarFileWriter;
import io.lakeseam.flink.parquet.write.EncoderSettings;
import io.lakeseam.flink.parquet.write.FooterStatistics;
import io.lakeseam.flink.parquet.write.RowGroupMemory;
import io.lakeseam.flink.parquet.write.StagedRows;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.factories.FactoryException;
import org.apache.paimon.format.FileFormat;
import org.apache.paimon.format.FileFormatFactory;
import org.apache.paimon.format.FileFormatFactory.FormatContext;
import org.apache.paimon.format.FormatReaderFactory;
import org.apache.paimon.format.FormatWriterFactory;
import org.apache.paimon.format.SimpleStatsExtractor;
import org.apache.paimon.format.parquet.ParquetSchemaConverter;
import org.apache.paimon.options.Options;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.statistics.SimpleColStatsCollector;
import org.apache.paimon.table.SpecialFields;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.RowType;

/**
 * Parquet, written by the columnar encoder and read by Paimon's own code. Readers go by a file's
 * last suffix, so they need no Lakeseam.
 */
@Internal
public final class ColumnarFormat extends FileFormat {
    public static final String IDENTIFIER = "lakeseam.parquet";

    /** A table option for the writer alone: the bytes that one file's open row group may take. */
    public static final String ROW_GROUP_MEMORY = "lakeseam.row-group-memory";

    private final FileFormat stock;
    private final EncoderSettings settings;
    private final Supplier<RowGroupMemory> memory;

    private ColumnarFormat(Options options, Supplier<RowGroupMemory> memory) {
        super(IDENTIFIER);
        this.stock = FileFormat.fromIdentifier("parquet", options);
        this.settings = new EncoderSettings(options);
        this.memory = memory;
    }

    /** A format whose open files share one budget. They must all be written on one thread. */
    public static FileFormat sharing(Options options, long bytes) {
        RowGroupMemory shared = new RowGroupMemory(bytes);
        return new ColumnarFormat(options, () -> shared);
    }

    /** A format that gives each open file a budget of its own. */
    public static FileFormat of(Options options) {
        long bytes = options.getLong(ROW_GROUP_MEMORY, Long.MAX_VALUE);
        return new ColumnarFormat(options, () -> new RowGroupMemory(bytes));
    }

    /** Why the encoder cannot write a table's new files and its compactions, if it cannot. */
    public static Optional<String> obstacle(CoreOptions options) {
        Optional<String> obstacle = encoderObstacle(options);
        return obstacle.isEmpty() && !isVisible(options)
                ? Optional.of("Paimon's class loader cannot see the Lakeseam jar")
                : obstacle;
    }

    /** Why it cannot even write new files, for which Paimon need not find the format itself. */
    public static Optional<String> encoderObstacle(CoreOptions options) {
        return options.fileFormatString().equals("parquet")
                ? EncoderSettings.unsupported(options.toConfiguration())
                        .map(key -> "it sets " + key)
                : Optional.of("its file.format is " + options.fileFormatString());
    }

    private static boolean isVisible(CoreOptions options) {
        try {
            return FileFormat.fromIdentifier(IDENTIFIER, options.toConfiguration())
                    instanceof ColumnarFormat;
        } catch (FactoryException e) {
            return false;
        }
    }

    @Override
    public FormatWriterFactory createWriterFactory(RowType type) {
        // A key table's files start with the key, the sequence number and the kind.
        int split = type.getFieldIndex(SpecialFields.VALUE_KIND.name()) + 1;
        List<DataField> fields = type.getFields();
        return (out, compression) ->
                new ColumnarFileWriter(
                        out,
                        ParquetSchemaConverter.convertToParquetMessageType(type),
                        staged(fields.subList(0, split)),
                        staged(fields.subList(split, fields.size())),
                        settings,
                        compression,
                        memory.get());
    }

    private static StagedRows staged(List<DataField> fields) {
        RowType row = new RowType(fields);
        return new StagedRows(row, PaimonTypes.toFlink(row), PaimonRows.INSTANCE);
    }

    @Override
    public FormatReaderFactory createReaderFactory(
            RowType stored, RowType projected, @Nullable List<Predicate> filters) {
        return stock.createReaderFactory(stored, projected, filters);
    }

    @Override
    public void validateDataFields(RowType type) {
        stock.validateDataFields(type);
    }

    @Override
    public Optional<SimpleStatsExtractor> createStatsExtractor(
            RowType type, SimpleColStatsCollector.Factory[] collectors) {
        return Optional.of(new FooterStatistics(type, collectors));
    }

    /** Lets Paimon find the format, so that its compactions use the encoder too. */
    public static final class Factory implements FileFormatFactory {
        @Override
        public String identifier() {
            return IDENTIFIER;
        }

        @Override
        public FileFormat create(FormatContext context) {
            return of(context.options());
        }
    }
}
