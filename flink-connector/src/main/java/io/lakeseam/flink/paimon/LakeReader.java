package io.lakeseam.flink.paimon;

import static io.lakeseam.flink.common.Failures.refuse;
import static io.lakeseam.flink.common.Failures.unavailable;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.common.Failures;
import io.lakeseam.flink.common.Filter;
import java.io.Closeable;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.IOUtils;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.deletionvectors.DeletionVector;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.table.source.DeletionFile;
import org.apache.paimon.table.source.InnerTableRead;

/** Opens the parts of a lake, each on the engine that was planned for it. */
@Internal
public final class LakeReader implements Closeable {
    private final PaimonTable source;
    private final FileStoreTable table;
    private final FileSchemas schemas;
    private final IOManager spill;
    private final VectorReaders vectors;

    public LakeReader(PaimonTable source, String[] spillDirectories) {
        PaimonOptions.checkPositive(source, List.of(CoreOptions.READ_BATCH_SIZE.key()));
        this.source = source;
        this.table = source.unwrap();
        this.schemas = new FileSchemas(table);
        this.spill = IOManager.create(spillDirectories);
        this.vectors = new VectorReaders(table);
    }

    /**
     * Opens a part's rows.
     *
     * @param filter may skip rows that do not match, and need not skip them all
     */
    public LakeRows rows(LakePart part, RowType columns, Filter filter) throws IOException {
        return open(part, columns, filter, false);
    }

    /**
     * The key columns. A columnar part adds two more: the sequence number, and the byte of the row
     * kind. Without {@code versions} they are left out.
     */
    public LakeRows keys(LakePart part, RowType key, Filter filter, boolean versions)
            throws IOException {
        return open(part, key, filter, versions);
    }

    private LakeRows open(LakePart part, RowType columns, Filter filter, boolean versions)
            throws IOException {
        org.apache.paimon.types.RowType read = PaimonTypes.prune(table.rowType(), columns);
        // Parquet takes a filter's column that is not read for all null, and skips every row.
        List<String> filterable = new ArrayList<>(read.getFieldNames());
        filterable.removeAll(table.partitionKeys());
        return part.isColumnar()
                ? openColumnar(part.files(), columns, filter.only(filterable), versions)
                : openSdk(part.files(), read, columns, filter.only(filterable));
    }

    private LakeRows openColumnar(DataSplit file, RowType columns, Filter filter, boolean versions)
            throws IOException {
        FileColumns sources = new FileColumns(table, schemas, file, columns, versions);
        NumberRanges ranges = new NumberRanges(filter, columns);
        DeletionFile deletions = file.deletionFiles().map(files -> files.get(0)).orElse(null);
        DeletionVector deleted =
                deletions == null ? null : DeletionVector.read(table.fileIO(), deletions);
        return new ColumnarFile(
                vectors.open(file, sources.fromFile(), sources.inFile(filter)),
                sources,
                ranges,
                deleted);
    }

    private LakeRows openSdk(
            DataSplit files, org.apache.paimon.types.RowType read, RowType columns, Filter filter)
            throws IOException {
        // Paimon's readers need a column to count rows by.
        org.apache.paimon.types.RowType some =
                read.getFieldCount() > 0 ? read : table.rowType().project(new int[] {0});
        InnerTableRead reader = table.newRead().withReadType(some);
        Predicate predicate = PaimonFilters.toPredicate(filter, table.rowType());
        if (predicate != null
                && files.dataFiles().stream().noneMatch(file -> file.fileFormat().equals("orc"))) {
            reader.withFilter(predicate);
        }
        return new SdkRows(
                reader.withIOManager(spill).createReader(files),
                PaimonTypes.toFlink(some),
                columns);
    }

    /** Explains a failure to read a part. */
    public LakeseamException failure(LakePart part, Exception error) {
        if (error instanceof LakeseamException) {
            return (LakeseamException) error;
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

    static LakeseamException expired(PaimonTable table, long snapshot, Exception error) {
        return refuse(
                error,
                "Cannot read %s: files of lake snapshot %d are gone, so it has expired or the table was dropped. Start from a new context and retain it, or raise snapshot.time-retained.",
                table.name(),
                snapshot);
    }

    @Override
    public void close() {
        IOUtils.closeQuietly(spill);
    }
}
