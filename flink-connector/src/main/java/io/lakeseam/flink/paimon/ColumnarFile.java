package io.lakeseam.flink.paimon;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.common.Filter;
import io.lakeseam.flink.parquet.ColumnarFileReader;
import io.lakeseam.flink.parquet.VectorReader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.data.PartitionInfo;
import org.apache.paimon.data.columnar.ColumnVector;
import org.apache.paimon.deletionvectors.DeletionVector;
import org.apache.paimon.flink.LogicalTypeConversion;
import org.apache.paimon.format.FileFormat;
import org.apache.paimon.format.FormatReaderContext;
import org.apache.paimon.fs.Path;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.SpecialFields;
import org.apache.paimon.table.source.DataSplit;
import org.apache.paimon.table.source.DeletionFile;
import org.apache.paimon.types.DataField;
import org.apache.paimon.utils.VectorMappingUtils;

/** The columnar engine: one data file's column batches, less the rows in its deletion vector. */
final class ColumnarFile implements LakeRows {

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
    private NumberRanges ranges;
    private VectorReader reader;
    private @Nullable DeletionVector deleted;
    private int[] rows = new int[0];
    private int size;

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
        this.ranges = new NumberRanges(Filter.ALL, columns);
        this.reader = new NoColumns(file.rowCount());
    }

    private ColumnVector[] partitionVectors() {
        int count = table.partitionKeys().size();
        // Paimon's code for "partition field i" is -(i + 1), and the map has one spare entry.
        int[] map = IntStream.rangeClosed(0, count).map(i -> -(i + 1)).toArray();
        return VectorMappingUtils.createPartitionMappedVectors(
                new PartitionInfo(map, table.schema().logicalPartitionType(), split.partition()),
                new ColumnVector[0]);
    }

    ColumnarFile open(CoreOptions options, Filter filter) throws IOException {
        DeletionFile deletions = split.deletionFiles().map(files -> files.get(0)).orElse(null);
        if (deletions != null) {
            deleted = DeletionVector.read(table.fileIO(), deletions);
        }
        if (fromFile.isEmpty()) {

            return this;
        }
        org.apache.paimon.types.RowType type = new org.apache.paimon.types.RowType(fromFile);
        ranges = new NumberRanges(filter, columns);
        // ORC's search arguments compare CHAR and timestamps in their own way.
        boolean parquet = file.fileFormat().equals("parquet");
        Predicate predicate =
                parquet ? PaimonFilters.toPredicate(filter.rename(fileNames::get), type) : null;
        Path path =
                file.externalPath()
                        .map(Path::new)
                        .orElse(new Path(split.bucketPath(), file.fileName()));
        List<Predicate> filters = PredicateBuilder.splitAnd(predicate);
        FormatReaderContext where = new FormatReaderContext(table.fileIO(), path, file.fileSize());
        Optional<VectorReader> own =
                parquet ? ColumnarFileReader.open(where, type, filters, options) : Optional.empty();
        reader =
                own.isPresent()
                        ? own.get()
                        : new PaimonVectors(
                                FileFormat.fromIdentifier(
                                                file.fileFormat(), options.toConfiguration())
                                        .createReaderFactory(type, type, filters)
                                        .createReader(where));
        return this;
    }

    @Override
    public boolean advance() throws IOException {

        int count = reader.next();
        if (count < 0) {
            return false;
        }
        if (rows.length < count) {
            rows = new int[count];
        }
        show(reader.vectors());
        size =
                ranges.keep(
                        view,
                        rows,
                        deleted == null ? listAll(rows, count) : listLive(deleted, count));
        return true;
    }

    private static int listAll(int[] rows, int count) {
        for (int row = 0; row < count; row++) {
            rows[row] = row;
        }
        return count;
    }

    private int listLive(DeletionVector deletions, int count) {
        int live = 0;
        for (int row = 0; row < count; row++) {
            if (!deletions.isDeleted(reader.position(row))) {
                rows[live++] = row;
            }
        }
        return live;
    }

    private void show(ColumnVector[] vectors) {
        ColumnVector[] all =
                Arrays.copyOf(vectors, vectors.length + partition.length, ColumnVector[].class);
        System.arraycopy(partition, 0, all, vectors.length, partition.length);
        view.show(VectorMappingUtils.createMappedVectors(sources, all));
    }

    @Override
    public long position(int index) {
        return reader.position(rows[index]);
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

    @Override
    public void close() throws IOException {
        reader.close();
    }

    /** Where no column of a file is needed, its row count says it all. */
    private static final class NoColumns implements VectorReader {
        private static final int BATCH_ROWS = 4096;

        private final long rows;
        private long first = -BATCH_ROWS;

        NoColumns(long rows) {
            this.rows = rows;
        }

        @Override
        public int next() {
            first += BATCH_ROWS;
            return first < rows ? (int) Math.min(BATCH_ROWS, rows - first) : -1;
        }

        @Override
        public ColumnVector[] vectors() {
            return new ColumnVector[0];
        }

        @Override
        public long position(int row) {
            return first + row;
        }

        @Override
        public void close() {
            // It opens nothing.
        }
    }
}
