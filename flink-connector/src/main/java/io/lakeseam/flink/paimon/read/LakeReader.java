package io.lakeseam.flink.paimon.read;

import static io.lakeseam.flink.error.Failures.refuse;
import static io.lakeseam.flink.error.Failures.unavailable;
import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.compat.ErrorTexts;
import io.lakeseam.flink.compat.Line;
import io.lakeseam.flink.compat.PaimonCalls;
import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.column.ColumnBatch;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.paimon.PaimonTable;
import io.lakeseam.flink.paimon.TableCopies;
import io.lakeseam.flink.paimon.repair.OrcLimits;
import io.lakeseam.flink.paimon.repair.RepairedTables;
import io.lakeseam.flink.paimon.row.PaimonFilters;
import io.lakeseam.flink.paimon.row.PaimonTypes;
import io.lakeseam.flink.parquet.read.PaimonReaderFaults;
import io.lakeseam.flink.spill.TaskMemory;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.LogColumns;
import io.lakeseam.flink.table.RowTypes;
import java.io.Closeable;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.function.FunctionWithException;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.deletionvectors.DeletionVector;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.mergetree.SortedRun;
import org.apache.paimon.mergetree.compact.IntervalPartition;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.reader.RecordReader;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.table.source.DeletionFile;
import org.apache.paimon.table.source.InnerTableRead;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypeChecks;
import org.apache.paimon.types.DataTypeFamily;

/** Opens the parts of a lake, each on the engine that was planned for it. */
@Internal
public final class LakeReader implements Closeable {

    private final PaimonTable source;
    private final FileStoreTable table;
    private final FileSchemas schemas;
    private final IOManager spill;
    private final VectorReaders vectors;
    private final boolean dropsRows;

    /** By a file's schema, the columns to read, and whether with their versions. */
    private final Map<List<?>, FileColumns> fileColumns = new HashMap<>();

    /**
     * The table for the sdk engine. Each split brings its own deletion vectors, and says whether to
     * merge.
     */
    private final FileStoreTable merging;

    /**
     * @param budgets gives one for each open file's row group
     * @param dropsRows false if the caller filters over vectors itself, so that a filter need only
     *     skip pages
     */
    public LakeReader(
            PaimonTable source,
            String[] spillDirectories,
            Supplier<TaskMemory.Budget> budgets,
            boolean dropsRows) {
        this.dropsRows = dropsRows;
        source.checkPositive(List.of(CoreOptions.READ_BATCH_SIZE.key()));
        this.source = source;
        this.table = source.unwrap();
        this.schemas = new FileSchemas(table);
        this.spill = IOManager.create(spillDirectories);
        this.vectors = new VectorReaders(table, budgets, dropsRows);
        this.merging = RepairedTables.of(TableCopies.withDeletionVectors(table, false));
    }

    /**
     * Opens some columns of a part.
     *
     * @param filter may skip rows that do not match, and need not skip them all
     * @param versions whether a columnar part adds each row's sequence number and kind
     */
    public BatchReader<?> open(LakePart part, RowType columns, Filter filter, boolean versions)
            throws IOException {
        if (part.until() == LakePart.WHOLE) {
            return openStamped(part, columns, filter, versions);
        }
        RowType stamped = RowTypes.union(columns, new RowType(List.of(storedStamp())));
        return new RowsUpTo(
                openStamped(part, stamped, filter, versions), stamped, columns, part.until());
    }

    private RowType.RowField storedStamp() {
        return RowTypes.require(
                source.name(), PaimonTypes.toFlink(schemas.rowType()), LogColumns.STAMP);
    }

    /** Reads Fluss's stamps in the type that the lake has for them, whichever is asked for. */
    private BatchReader<?> openStamped(
            LakePart part, RowType columns, Filter filter, boolean versions) throws IOException {
        int field = columns.getFieldIndex(LogColumns.STAMP);
        if (field < 0 || RowTypes.sameValues(columns.getTypeAt(field), storedStamp().getType())) {
            return openWhole(part, columns, filter, versions);
        }
        List<RowType.RowField> fields = new ArrayList<>(columns.getFields());
        fields.set(field, storedStamp());
        return new MillisecondStamps(
                openWhole(part, new RowType(fields), filter, versions),
                field,
                Storage.precision(storedStamp().getType()));
    }

    private BatchReader<?> openWhole(
            LakePart part, RowType columns, Filter filter, boolean versions) throws IOException {
        // Parquet treats a filtered column that is not read as all null, and would skip every row.
        List<String> filterable = new ArrayList<>(filter.columns());
        filterable.retainAll(columns.getFieldNames());
        filterable.removeIf(name -> !schemas.rowType().containsField(name));
        filterable.removeAll(table.partitionKeys());
        if (part.merges()) {
            filterable.retainAll(table.primaryKeys());
            return openMerged(part, columns, filter.only(filterable));
        }
        return part.isColumnar()
                ? openColumnar(part, columns, filter.only(filterable), versions)
                : openSdk(part, columns, filter.only(filterable));
    }

    private MergedRuns openMerged(LakePart part, RowType columns, Filter onKey) {
        KeyMerger merger = new KeyMerger(merging, part.files().dataFiles(), columns, spill);
        Map<DataFileMeta, DataSplit> alone = SnapshotFiles.singleFiles(List.of(part.files()));
        FunctionWithException<DataFileMeta, ColumnarFile, IOException> opener =
                file -> {
                    LakePart one =
                            new LakePart(requireNonNull(alone.get(file)), true, 0, false, true);
                    return openColumnar(one, merger.read, onKey, true);
                };
        List<RunCursor> runs = new ArrayList<>();
        for (List<SortedRun> section :
                new IntervalPartition(part.files().dataFiles(), merger.keyOrder).partition()) {
            section.forEach(run -> runs.add(new RunCursor(run.files(), merger, opener)));
        }
        return new MergedRuns(runs, merger, columns, merger.test(onKey));
    }

    private ColumnarFile openColumnar(
            LakePart part, RowType columns, Filter filter, boolean versions) throws IOException {
        DataSplit file = part.files();
        if (file.dataFiles().get(0).fileFormat().equals("orc")) {
            OrcLimits.checkReadable(
                    source.name(),
                    schemas.schema(file.dataFiles().get(0).schemaId()).logicalRowType());
        }
        long schema = file.dataFiles().get(0).schemaId();
        FileColumns sources =
                fileColumns.computeIfAbsent(
                        List.of(schema, columns, versions),
                        absent -> new FileColumns(table, schemas, schema, columns, versions));
        Supplier<org.apache.paimon.types.RowType> read =
                () -> PaimonTypes.prune(schemas.rowType(), columns);
        // A join's split of version 1 counted all rows of a file with version 2 pages, so no row
        // may be dropped here.
        boolean countsAll =
                part.wasBegunWithSkips() && inspect(part, read.get()).hasVersion2Pages();
        NumberRanges ranges =
                new NumberRanges(countsAll || !dropsRows ? Filter.ALL : filter, columns);
        DeletionFile deletions = file.deletionFiles().map(files -> files.get(0)).orElse(null);
        DeletionVector deleted =
                deletions == null ? null : DeletionVector.read(table.fileIO(), deletions);
        Filter inFile = sources.inFile(withoutDottedNames(part, filter));
        // The release that began the split read nested columns and nanosecond timestamps with
        // Paimon's reader, which skips other rows than the decoder.
        boolean decodes =
                !part.wasBegunWithSkips()
                        || sources.stored().getFieldTypes().stream()
                                .noneMatch(LakeReader::isNestedOrInt96);
        BatchReader<ColumnBatch> batches =
                vectors.open(
                        file,
                        sources,
                        inFile,
                        decodes,
                        () -> precautions(part, read.get(), !inFile.isAll()),
                        error -> failure(part, error));
        return new ColumnarFile(batches, sources, file.partition(), ranges, deleted);
    }

    private static boolean isNestedOrInt96(DataType type) {
        return type.is(DataTypeFamily.CONSTRUCTED)
                || (type.is(DataTypeFamily.TIMESTAMP) && DataTypeChecks.getPrecision(type) > 6);
    }

    private BatchReader<RowBatch> openSdk(LakePart part, RowType columns, Filter filter)
            throws IOException {
        // Paimon reads the sequence fields too, so they count for the precautions.
        List<RowType.RowField> fields = new ArrayList<>(columns.getFields());
        RowType stored = PaimonTypes.toFlink(schemas.rowType());
        table.coreOptions().sequenceField().stream()
                .filter(name -> columns.getFieldIndex(name) < 0)
                .forEach(name -> fields.add(RowTypes.field(stored, name)));
        org.apache.paimon.types.RowType read =
                PaimonTypes.prune(schemas.rowType(), new RowType(fields));
        // Paimon's readers need a column to count rows by.
        org.apache.paimon.types.RowType some =
                read.getFieldCount() > 0 ? read : schemas.rowType().project(new int[] {0});
        boolean orc =
                part.files().dataFiles().stream().anyMatch(file -> file.fileFormat().equals("orc"));
        Filter known = withoutDottedNames(part, filter);
        Predicate predicate = orc ? null : PaimonFilters.toPredicate(known, schemas.rowType());
        if (predicate != null && part.wasBegunWithSkips() && !PaimonCalls.SKIPS_AS_VERSION_1) {
            throw refuse(
                    "Cannot go on reading %s from this checkpoint: it counts the rows that Paimon 1.3 did not skip in %s, and Paimon %s skips others. Start the job afresh, or let it finish the lake on Flink 1.20.",
                    source.name(), part.files().bucketPath(), Line.PAIMON);
        }
        org.apache.paimon.types.RowType touched =
                table.primaryKeys().isEmpty() || part.files().rawConvertible()
                        ? some
                        : merged(some);
        Map<String, String> precautions = precautions(part, touched, predicate != null);
        InnerTableRead reader =
                (precautions.isEmpty() ? merging : TableCopies.with(merging, precautions))
                        .newRead()
                        .withReadType(some);
        if (predicate != null) {
            reader.withFilter(predicate);
        }
        RecordReader<InternalRow> rows = reader.withIOManager(spill).createReader(part.files());
        if (predicate != null && !part.wasBegunWithSkips()) {
            // Positions count these rows, so they must not depend on what Paimon skips.
            rows = rows.filter(requireNonNull(PaimonFilters.toPredicate(known, some))::test);
        }
        return new SdkRows(rows, PaimonTypes.toFlink(some), columns, part.files().isStreaming());
    }

    /** The columns that Paimon reads to merge these: also the key, or all with sequence groups. */
    private org.apache.paimon.types.RowType merged(org.apache.paimon.types.RowType columns) {
        if (KeyMerger.hasSequenceGroups(table)) {
            return schemas.rowType();
        }
        List<String> names = new ArrayList<>(schemas.rowType().getFieldNames());
        names.removeIf(name -> !columns.containsField(name) && !table.primaryKeys().contains(name));
        return schemas.rowType().project(names);
    }

    private Filter withoutDottedNames(LakePart part, Filter filter) {
        List<String> columns = new ArrayList<>(filter.columns());
        for (DataFileMeta file : part.files().dataFiles()) {
            columns.removeIf(column -> !schemas.isFilterable(file.schemaId(), column));
        }
        return filter.only(columns);
    }

    /** The options under which Paimon's own reader gives the right values of these columns. */
    private Map<String, String> precautions(
            LakePart part, org.apache.paimon.types.RowType columns, boolean filtered)
            throws IOException {
        PaimonReaderFaults faults = inspect(part, columns);
        if (filtered && faults.skipsWrongly() && part.wasBegunWithSkips()) {
            throw refuse(
                    "Cannot go on reading %s from this checkpoint: the release that took it could misread the files in %s under a filter, so rows that the job has emitted may be wrong. Start the job afresh.",
                    source.name(), part.files().bucketPath());
        }
        faults.checkBatchFits(source.name(), part.files().bucketPath());
        return faults.precautions();
    }

    private PaimonReaderFaults inspect(LakePart part, org.apache.paimon.types.RowType columns)
            throws IOException {
        PaimonReaderFaults faults = new PaimonReaderFaults();
        for (DataFileMeta file : part.files().dataFiles()) {
            if (file.fileFormat().equals("parquet")) {
                List<String> names = new ArrayList<>();
                for (DataField field : columns.getFields()) {
                    schemas.field(file.schemaId(), field.id())
                            .ifPresent(old -> names.add(old.name()));
                }
                faults.inspect(vectors.locate(part.files(), file), names);
            }
        }
        return faults;
    }

    /** Explains a failure to read a part. */
    public LakeseamException failure(LakePart part, Exception error) {
        if (error instanceof LakeseamException) {
            return (LakeseamException) error;
        }
        if (ErrorTexts.isDeltaStringFault(error)) {
            return PaimonReaderFaults.nestedStrings(
                    error, source.name(), part.files().bucketPath());
        }
        if (Failures.causedBy(error, FileNotFoundException.class)
                || Failures.causedBy(error, NoSuchFileException.class)) {
            return expired(source, part.files().snapshotId(), error);
        }
        return unavailable(
                error,
                "Cannot read the files of %s in %s: %s. Check that the storage is reachable and the files are whole.",
                source.name(),
                part.files().bucketPath(),
                Failures.reason(error));
    }

    /**
     * Explains a missing file. That is final only if the table confirms that the snapshot is gone.
     */
    static LakeseamException expired(PaimonTable table, long snapshot, Exception error) {
        if (table.snapshots().find(snapshot).isPresent()) {
            return unavailable(
                    error,
                    "Cannot read %s: files of lake snapshot %d are gone, although it has not expired (%s). Check the storage.",
                    table.name(),
                    snapshot,
                    Failures.reason(error));
        }
        return refuse(
                error,
                "Cannot read %s: files of lake snapshot %d are gone, so it has expired. Start from a new context and retain it, or raise snapshot.time-retained.",
                table.name(),
                snapshot);
    }

    @Override
    public void close() {
        IOUtils.closeQuietly(spill);
    }
}
