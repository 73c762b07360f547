package io.lakeseam.flink.compat;

import java.io.IOException;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.IOUtils;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.KeyValue;
import org.apache.paimon.casting.CastExecutors;
import org.apache.paimon.casting.CastFieldGetter;
import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.codegen.CodeGenUtils;
import org.apache.paimon.codegen.RecordComparator;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.deletionvectors.BucketedDvMaintainer;
import org.apache.paimon.flink.FlinkCatalog;
import org.apache.paimon.format.FileFormat;
import org.apache.paimon.format.parquet.ParquetInputFile;
import org.apache.paimon.format.parquet.ParquetInputStream;
import org.apache.paimon.io.DataFilePathFactory;
import org.apache.paimon.io.RowDataRollingFileWriter;
import org.apache.paimon.manifest.FileSource;
import org.apache.paimon.mergetree.compact.MergeFunction;
import org.apache.paimon.mergetree.compact.MergeFunctionFactory;
import org.apache.paimon.mergetree.lookup.FilePosition;
import org.apache.paimon.mergetree.lookup.PositionedKeyValue;
import org.apache.paimon.options.Options;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.shade.org.apache.parquet.ParquetReadOptions;
import org.apache.paimon.shade.org.apache.parquet.filter2.predicate.ParquetFilters;
import org.apache.paimon.shade.org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.paimon.shade.org.apache.parquet.hadoop.metadata.ParquetMetadata;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.PrimaryKeyTableUtils;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.LongCounter;
import org.apache.paimon.utils.SensitiveConfigUtils;
import org.apache.paimon.utils.StatsCollectorFactories;

/** The calls into Paimon whose form is particular to release 2.0. */
@Internal
public final class PaimonCalls {
    /** Whether a file's statistics have the bounds of its binary columns. */
    public static final boolean BOUNDS_BINARY = true;

    /** Whether a filtered read skips the rows that it did under state version 1. */
    public static final boolean SKIPS_AS_VERSION_1 = false;

    /** Whether 0.0 and -0.0 are the same key. */
    public static final boolean EQUATES_ZEROS = false;

    /**
     * Whether scan.partitions chooses the partitions that have some values, as Lakeseam's source
     * takes it.
     */
    public static final boolean MATCHES_PARTIAL_PARTITIONS = false;

    /** Whether a nested_update at its count-limit drops the update of a key that it holds. */
    public static final boolean DROPS_NESTED_UPDATES = false;

    /** The private fields that lead from a key table's writer to what runs its compactions. */
    static final List<String> COMPACTIONS = List.of("compactManagerFactory");

    private PaimonCalls() {}

    /** Whether Paimon hides an option. It looks for "sas", which the settings of SASL all have. */
    public static boolean isSecret(String key) {
        return SensitiveConfigUtils.isSensitive(key.replace("sasl", ""));
    }

    /** A field of a {@link org.apache.paimon.casting.CastedRow} whose getter does the cast. */
    public static CastFieldGetter castField(InternalRow.FieldGetter getter) {
        return new CastFieldGetter(getter, CastExecutors.identityCastExecutor(), "");
    }

    public static FlinkCatalog flinkCatalog(
            Catalog catalog, String name, String database, ClassLoader loader, Options options) {
        return new FlinkCatalog(catalog, name, database, options);
    }

    public static MergeFunctionFactory<KeyValue> mergeEngine(TableSchema schema) {
        return PrimaryKeyTableUtils.createMergeFunctionFactory(schema);
    }

    /** Some columns of a table, and the others that its merge function needs with them. */
    public static RowType mergedColumns(
            MergeFunctionFactory<KeyValue> engine, RowType table, List<String> columns) {
        return engine.adjustReadType(table.project(columns));
    }

    public static MergeFunction<KeyValue> mergeFunction(
            MergeFunctionFactory<KeyValue> engine, RowType table, RowType merged) {
        return engine.create(merged);
    }

    /** Whether a deletion vector marks the row that a compaction's lookup has found. */
    static boolean isDeleted(Object found, BucketedDvMaintainer vectors) {
        FilePosition row;
        if (found instanceof PositionedKeyValue) {
            PositionedKeyValue whole = (PositionedKeyValue) found;
            row = new FilePosition(whole.fileName(), whole.rowPosition());
        } else {
            row = (FilePosition) found;
        }
        return vectors.deletionVectorOf(row.fileName())
                .filter(vector -> vector.isDeleted(row.rowPosition()))
                .isPresent();
    }

    public static RecordComparator ascending(RowType type, int[] fields) {
        return CodeGenUtils.newRecordComparator(type.getFieldTypes(), fields);
    }

    public static RowDataRollingFileWriter appendFiles(
            FileStoreTable table,
            FileFormat format,
            DataFilePathFactory paths,
            LongCounter sequence) {
        CoreOptions options = table.coreOptions();
        return new RowDataRollingFileWriter(
                table.fileIO(),
                table.schema().id(),
                format,
                options.targetFileSize(false),
                table.rowType(),
                paths,
                () -> sequence,
                options.fileCompression(),
                new StatsCollectorFactories(options)
                        .statsCollectors(table.rowType().getFieldNames()),
                options.indexColumnsOptions(),
                FileSource.APPEND,
                options.asyncFileWrite(),
                options.statsDenseStore(),
                null,
                null,
                options.targetFileRowNum());
    }

    public static ParquetFileReader openParquet(
            ParquetInputFile file, ParquetReadOptions.Builder options, List<Predicate> filters)
            throws IOException {
        ParquetInputStream in = file.newStream();
        try {
            ParquetMetadata footer = ParquetFileReader.readFooter(file, options.build(), in, true);
            options.withRecordFilter(
                    ParquetFilters.convert(filters, footer.getFileMetaData().getSchema(), true));
            return new ParquetFileReader(file, footer, options.build(), in, null);
        } catch (IOException | RuntimeException e) {
            IOUtils.closeQuietly(in);
            throw e;
        }
    }
}
