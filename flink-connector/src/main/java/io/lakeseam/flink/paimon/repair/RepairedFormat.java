package io.lakeseam.flink.paimon.repair;

import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.compat.ErrorTexts;
import io.lakeseam.flink.paimon.ColumnarFormat;
import io.lakeseam.flink.paimon.row.PaimonTypes;
import io.lakeseam.flink.parquet.read.PaimonReaderFaults;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import javax.annotation.Nullable;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.format.FileFormat;
import org.apache.paimon.format.FormatReaderFactory;
import org.apache.paimon.format.FormatWriterFactory;
import org.apache.paimon.options.Options;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.reader.FileRecordIterator;
import org.apache.paimon.reader.FileRecordReader;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.DataTypeFamily;
import org.apache.paimon.types.DataTypeRoot;
import org.apache.paimon.types.RowType;

/**
 * One of Paimon's file formats, with readers that cast older columns and avoid the faults of the
 * format's own.
 */
final class RepairedFormat extends FileFormat {
    private final FileReading reading;
    private final FileStoreTable table;
    private final FileFormat stock;

    RepairedFormat(String name, FileReading reading) {
        super(name);
        this.reading = reading;
        this.table = reading.table;
        this.stock = FileFormat.fromIdentifier(name, new Options(table.options()));
    }

    @Override
    public FormatReaderFactory createReaderFactory(
            RowType all, RowType wanted, @Nullable List<Predicate> filters) {
        RowType file = inFile(all);
        RowType stored = inFile(wanted);
        Set<String> unfilterable =
                all.getFields().stream()
                        .filter(field -> !isFilterable(field))
                        .map(DataField::name)
                        .collect(toSet());
        List<Predicate> safe = PredicateBuilder.excludePredicateWithFields(filters, unfilterable);
        FormatReaderFactory readers;
        if (formatIdentifier.equals("orc")) {
            OrcLimits.checkReadable(table.fullName(), file);
            readers =
                    stock.createReaderFactory(
                            OrcLimits.asParsed(file), OrcLimits.asParsed(stored), safe);
        } else {
            readers = stock.createReaderFactory(file, stored, safe);
        }
        if (formatIdentifier.equals("parquet") && PaimonTypes.holdsStrings(stored)) {
            readers = withWholeStrings(readers, file, stored, safe);
        }
        return converting(readers, stored, wanted);
    }

    private RowType inFile(RowType shown) {
        return shown.copy(shown.getFields().stream().map(reading::inFile).collect(toList()));
    }

    /**
     * The filters of Parquet and ORC take a dot in a name for a nested field. ORC also compares
     * CHAR and timestamps in its own way.
     */
    private boolean isFilterable(DataField field) {
        boolean orcDiffers =
                field.name().contains("`")
                        || field.type().is(DataTypeRoot.CHAR)
                        || field.type().is(DataTypeFamily.TIMESTAMP);
        return reading.inFile(field).equals(field)
                && !field.name().contains(".")
                && !(formatIdentifier.equals("orc") && orcDiffers);
    }

    /** Reads each row group in one batch, in a file whose strings share their prefixes. */
    private FormatReaderFactory withWholeStrings(
            FormatReaderFactory usual,
            RowType file,
            RowType stored,
            @Nullable List<Predicate> filters) {
        return where -> {
            if (where.filePath().getName().endsWith("." + ColumnarFormat.IDENTIFIER)) {
                return usual.createReader(where);
            }
            PaimonReaderFaults faults = new PaimonReaderFaults();
            faults.inspect(where, stored.getFieldNames());
            if (faults.neededBatchValues() == 0) {
                return usual.createReader(where);
            }
            faults.checkBatchFits(table.fullName(), where.filePath().getParent());
            FileFormat careful =
                    FileFormat.fromIdentifier(
                            formatIdentifier, new Options(table.options(), faults.precautions()));
            return new Explaining(
                    careful.createReaderFactory(file, stored, filters).createReader(where), where);
        };
    }

    private FormatReaderFactory converting(
            FormatReaderFactory readers, RowType stored, RowType wanted) {
        boolean casts = !stored.getFieldNames().equals(wanted.getFieldNames());
        // A value that ORC has stored in the same type passes through it unchanged.
        boolean guards =
                reading.feedsOrc
                        && (casts || !formatIdentifier.equals("orc"))
                        && OrcLimits.mayBeChanged(wanted);
        if (!guards && !casts) {
            return readers;
        }
        List<Conversion> conversions = new ArrayList<>();
        for (int i = 0; i < wanted.getFieldCount(); i++) {
            DataField field = wanted.getFields().get(i);
            DataField now =
                    table.rowType().containsField(field.id())
                            ? field.newName(table.rowType().getField(field.id()).name())
                            : field;
            Conversion cast = Casts.of(table.fullName(), stored.getFields().get(i), now);
            Conversion guard = OrcLimits.guard(table.fullName(), now);
            conversions.add(guards ? value -> guard.applyOrNull(cast.apply(value)) : cast);
        }
        ConvertedRow view = ConvertedRow.of(stored, wanted, conversions);
        return where -> new Converting(readers.createReader(where), view);
    }

    @Override
    public FormatWriterFactory createWriterFactory(RowType type) {
        return stock.createWriterFactory(type);
    }

    @Override
    public void validateDataFields(RowType type) {
        stock.validateDataFields(type);
    }

    /** Names the cause when Paimon's reader fails on nested strings that share their prefixes. */
    private final class Explaining implements FileRecordReader<InternalRow> {
        private final FileRecordReader<InternalRow> reader;
        private final FormatReaderFactory.Context where;

        Explaining(FileRecordReader<InternalRow> reader, FormatReaderFactory.Context where) {
            this.reader = reader;
            this.where = where;
        }

        @Override
        public @Nullable FileRecordIterator<InternalRow> readBatch() throws IOException {
            try {
                return reader.readBatch();
            } catch (IOException | RuntimeException e) {
                if (ErrorTexts.isDeltaStringFault(e)) {
                    throw PaimonReaderFaults.nestedStrings(
                            e, table.fullName(), where.filePath().getParent());
                }
                throw e;
            }
        }

        @Override
        public void close() throws IOException {
            reader.close();
        }
    }

    /** Shows a file's rows through a view. */
    private static final class Converting implements FileRecordReader<InternalRow> {
        private final FileRecordReader<InternalRow> reader;
        private final ConvertedRow view;

        Converting(FileRecordReader<InternalRow> reader, ConvertedRow view) {
            this.reader = reader;
            this.view = view;
        }

        @Override
        public @Nullable FileRecordIterator<InternalRow> readBatch() throws IOException {
            FileRecordIterator<InternalRow> batch = reader.readBatch();
            // A merge still holds the last row of a batch when it takes the first of the next.
            return batch == null ? null : batch.transform(view.another()::replaceRow);
        }

        @Override
        public void close() throws IOException {
            reader.close();
        }
    }
}
