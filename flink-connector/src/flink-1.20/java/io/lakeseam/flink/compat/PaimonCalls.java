package io.lakeseam.flink.compat;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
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
import org.apache.paimon.io.DataFilePathFactory;
import org.apache.paimon.io.RowDataRollingFileWriter;
import org.apache.paimon.manifest.FileSource;
import org.apache.paimon.mergetree.LookupLevels.PositionedKeyValue;
import org.apache.paimon.mergetree.compact.MergeFunction;
import org.apache.paimon.mergetree.compact.MergeFunctionFactory;
import org.apache.paimon.options.Options;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.shade.org.apache.parquet.ParquetReadOptions;
import org.apache.paimon.shade.org.apache.parquet.filter2.predicate.ParquetFilters;
import org.apache.paimon.shade.org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.PrimaryKeyTableUtils;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.LongCounter;
import org.apache.paimon.utils.StatsCollectorFactories;

/** The calls into Paimon whose form is particular to release 1.3. */
@Internal
public final class PaimonCalls {
    /** Whether a file's statistics have the bounds of its binary columns. */
    public static final boolean BOUNDS_BINARY = false;

    /** Whether a filtered read skips the rows that it did under state version 1. */
    public static final boolean SKIPS_AS_VERSION_1 = true;

    /** Whether 0.0 and -0.0 are the same key. */
    public static final boolean EQUATES_ZEROS = true;

    /**
     * Whether scan.partitions chooses the partitions that have some values, as Lakeseam's source
     * takes it.
     */
    public static final boolean MATCHES_PARTIAL_PARTITIONS = true;

    /** Whether a nested_update at its count-limit drops the update of a key that it holds. */
    public static final boolean DROPS_NESTED_UPDATES = true;

    /** The private fields that lead from a key table's writer to what runs its compactions. */
    static final List<String> COMPACTIONS = List.of();

    private PaimonCalls() {}

    /** Whether Paimon hides an option. This release has no such list. */
    public static boolean isSecret(String key) {
        return false;
    }

    /** A field of a {@link org.apache.paimon.casting.CastedRow} whose getter does the cast. */
    public static CastFieldGetter castField(InternalRow.FieldGetter getter) {
        return new CastFieldGetter(getter, CastExecutors.identityCastExecutor());
    }

    public static FlinkCatalog flinkCatalog(
            Catalog catalog, String name, String database, ClassLoader loader, Options options) {
        return new FlinkCatalog(catalog, name, database, loader, options);
    }

    public static MergeFunctionFactory<KeyValue> mergeEngine(TableSchema schema) {
        return PrimaryKeyTableUtils.createMergeFunctionFactory(
                schema, PrimaryKeyTableUtils.PrimaryKeyFieldsExtractor.EXTRACTOR);
    }

    /** Some columns of a table, and the others that its merge function needs with them. */
    public static RowType mergedColumns(
            MergeFunctionFactory<KeyValue> engine, RowType table, List<String> columns) {
        return table.project(
                Stream.of(
                                requireNonNull(
                                        engine.adjustProjection(paths(table, columns))
                                                .pushdownProjection))
                        .mapToInt(path -> path[0])
                        .toArray());
    }

    public static MergeFunction<KeyValue> mergeFunction(
            MergeFunctionFactory<KeyValue> engine, RowType table, RowType merged) {
        return engine.create(paths(table, merged.getFieldNames()));
    }

    private static int[][] paths(RowType table, List<String> columns) {
        return columns.stream()
                .map(name -> new int[] {table.getFieldIndex(name)})
                .toArray(int[][]::new);
    }

    /** Whether a deletion vector marks the row that a compaction's lookup has found. */
    static boolean isDeleted(Object found, BucketedDvMaintainer vectors) {
        PositionedKeyValue row = (PositionedKeyValue) found;
        return vectors.deletionVectorOf(row.fileName())
                .filter(vector -> vector.isDeleted(row.rowPosition()))
                .isPresent();
    }

    public static RecordComparator ascending(RowType type, int[] fields) {
        return CodeGenUtils.newRecordComparator(type.getFieldTypes(), fields, true);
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
                sequence,
                options.fileCompression(),
                StatsCollectorFactories.createStatsFactories(
                        options.statsMode(), options, table.rowType().getFieldNames()),
                options.indexColumnsOptions(),
                FileSource.APPEND,
                options.asyncFileWrite(),
                options.statsDenseStore(),
                null);
    }

    public static ParquetFileReader openParquet(
            ParquetInputFile file, ParquetReadOptions.Builder options, List<Predicate> filters)
            throws IOException {
        return new ParquetFileReader(
                file, options.withRecordFilter(ParquetFilters.convert(filters)).build(), null);
    }
}
