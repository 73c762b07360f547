package io.lakeseam.flink.paimon;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.common.Filter;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.PartitionInfo;
import org.apache.paimon.data.columnar.ColumnVector;
import org.apache.paimon.data.columnar.ColumnarRow;
import org.apache.paimon.data.columnar.VectorizedColumnBatch;
import org.apache.paimon.deletionvectors.DeletionVector;
import org.apache.paimon.flink.LogicalTypeConversion;
import org.apache.paimon.format.FileFormat;
import org.apache.paimon.format.FormatReaderContext;
import org.apache.paimon.fs.Path;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.reader.FileRecordIterator;
import org.apache.paimon.reader.FileRecordReader;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.SpecialFields;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.table.source.DeletionFile;
import org.apache.paimon.types.DataField;
import org.apache.paimon.utils.VectorMappingUtils;

/** The columnar engine: one data file's column batches, less the rows in its deletion vector. */
final class ColumnarFile implements LakeRows {
    private static final int COUNTED_BATCH = 4096;

    private final FileStoreTable table;
    private final DataSplit split;
    private final DataFileMeta file;

    /** The fields to take from the file, under the names that they have there. */
    private final List<DataField> fromFile = new ArrayList<>();

    private final Map<String, String> fileNames = new HashMap<>();

    /** For each column: its index among the file's vectors and then the partition's, or -1. */
    private final int[] sources;

    private final ColumnVector[] partition;
    private final VectorRow view;
    private final RowType columns;
    private @Nullable NumberRanges ranges;

    private @Nullable FileRecordReader<InternalRow> reader;
    private @Nullable FileRecordIterator<InternalRow> batch;
    private @Nullable DeletionVector deleted;
    private int[] rows = new int[COUNTED_BATCH];
    private long[] positions = new long[COUNTED_BATCH];
    private int size;
    private long counted;

    ColumnarFile(
            FileStoreTable table,
            FileSchemas schemas,
            DataSplit split,
            org.apache.paimon.types.RowType read,
            RowType columns,
            boolean versions) {
        this.table = table;
        this.split = split;
        this.columns = columns;
        this.file = split.dataFiles().get(0);
        for (DataField field : read.getFields()) {
            // Files that were migrated from Hive lack the partition columns.
            if (!table.partitionKeys().contains(field.name())) {
                schemas.field(file.schemaId(), field.id())
                        .ifPresent(
                                stored -> {
                                    fromFile.add(stored.newType(field.type()));
                                    fileNames.put(field.name(), stored.name());
                                });
            }
        }
        List<RowType.RowField> wanted = new ArrayList<>(columns.getFields());
        List<DataField> stored = new ArrayList<>(read.getFields());
        if (versions) {
            for (DataField field :
                    List.of(SpecialFields.SEQUENCE_NUMBER, SpecialFields.VALUE_KIND)) {
                fromFile.add(field);
                stored.add(field);
                fileNames.put(field.name(), field.name());
                wanted.add(
                        new RowType.RowField(
                                field.name(), LogicalTypeConversion.toLogicalType(field.type())));
            }
        }
        List<String> names = fromFile.stream().map(DataField::name).collect(toList());
        this.sources =
                wanted.stream()
                        .map(RowType.RowField::getName)
                        .mapToInt(
                                name ->
                                        table.partitionKeys().contains(name)
                                                ? names.size() + table.partitionKeys().indexOf(name)
                                                : names.indexOf(fileNames.get(name)))
                        .toArray();
        this.partition = partitionVectors();
        this.view =
                new VectorRow(
                        PaimonTypes.toFlink(new org.apache.paimon.types.RowType(stored)),
                        new RowType(wanted));
    }

    private ColumnVector[] partitionVectors() {
        int count = table.partitionKeys().size();
        // Paimon's code for "partition field i" is -(i + 1), and the map has one spare entry.
        int[] map = IntStream.rangeClosed(0, count).map(i -> -(i + 1)).toArray();
        return VectorMappingUtils.createPartitionMappedVectors(
                new PartitionInfo(map, table.schema().logicalPartitionType(), split.partition()),
                new ColumnVector[0]);
    }

    ColumnarFile open(FileFormat format, Filter filter) throws IOException {
        DeletionFile deletions = split.deletionFiles().map(files -> files.get(0)).orElse(null);
        if (deletions != null) {
            deleted = DeletionVector.read(table.fileIO(), deletions);
        }
        if (fromFile.isEmpty()) {
            // No column is needed, so the file's row count says it all.
            show(new ColumnVector[0]);
            return this;
        }
        org.apache.paimon.types.RowType type = new org.apache.paimon.types.RowType(fromFile);
        ranges = new NumberRanges(filter, columns);
        // ORC's search arguments compare CHAR and timestamps in their own way.
        Predicate predicate =
                file.fileFormat().equals("parquet")
                        ? PaimonFilters.toPredicate(filter.rename(fileNames::get), type)
                        : null;
        Path path =
                file.externalPath()
                        .map(Path::new)
                        .orElse(new Path(split.bucketPath(), file.fileName()));
        reader =
                format.createReaderFactory(type, type, PredicateBuilder.splitAnd(predicate))
                        .createReader(
                                new FormatReaderContext(table.fileIO(), path, file.fileSize()));
        return this;
    }

    @Override
    public boolean advance() throws IOException {
        size = 0;
        if (reader == null) {
            long end = Math.min(file.rowCount(), counted + COUNTED_BATCH);
            boolean more = counted < end;
            for (; counted < end; counted++) {
                add(0, counted);
            }
            return more;
        }
        release();
        FileRecordIterator<InternalRow> next = reader.readBatch();
        batch = next;
        if (next == null) {
            return false;
        }
        InternalRow first = next.next();
        if (first != null) {
            VectorizedColumnBatch vectors = ((ColumnarRow) first).batch();
            if (rows.length < vectors.getNumRows()) {
                rows = new int[vectors.getNumRows()];
                positions = new long[vectors.getNumRows()];
            }
            show(vectors.columns);
            int row = 0;
            do {
                add(row++, next.returnedPosition());
            } while (next.next() != null);
            size = requireNonNull(ranges).keep(view, rows, positions, size);
        }
        return true;
    }

    private void add(int row, long position) {
        if (deleted == null || !deleted.isDeleted(position)) {
            rows[size] = row;
            positions[size++] = position;
        }
    }

    private void show(ColumnVector[] vectors) {
        ColumnVector[] all = Arrays.copyOf(vectors, vectors.length + partition.length);
        System.arraycopy(partition, 0, all, vectors.length, partition.length);
        view.show(VectorMappingUtils.createMappedVectors(sources, all));
    }

    @Override
    public long position(int index) {
        return positions[index];
    }

    @Override
    public int size() {
        return size;
    }

    @Override
    public RowData row(int index) {
        return view.at(rows[index]);
    }

    @Override
    public boolean numbers(int field, long[] into) {
        return view.numbers(field, rows, size, into);
    }

    private void release() {
        if (batch != null) {
            batch.releaseBatch();
            batch = null;
        }
    }

    @Override
    public void close() throws IOException {
        release();
        if (reader != null) {
            reader.close();
        }
    }
}
