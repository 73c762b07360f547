package io.lakeseam.flink.parquet.read;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import io.lakeseam.flink.spill.TaskMemory;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import javax.annotation.Nullable;
import org.apache.paimon.shade.org.apache.parquet.ParquetReadOptions;
import org.apache.paimon.shade.org.apache.parquet.column.ColumnDescriptor;
import org.apache.paimon.shade.org.apache.parquet.column.page.DataPage;
import org.apache.paimon.shade.org.apache.parquet.column.page.DictionaryPage;
import org.apache.paimon.shade.org.apache.parquet.column.page.PageReadStore;
import org.apache.paimon.shade.org.apache.parquet.column.page.PageReader;
import org.apache.paimon.shade.org.apache.parquet.filter2.compat.FilterCompat;
import org.apache.paimon.shade.org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.paimon.shade.org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.paimon.shade.org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.paimon.shade.org.apache.parquet.hadoop.metadata.ColumnPath;
import org.apache.paimon.shade.org.apache.parquet.internal.column.columnindex.OffsetIndex;
import org.apache.paimon.shade.org.apache.parquet.internal.filter2.columnindex.ColumnIndexFilter;
import org.apache.paimon.shade.org.apache.parquet.internal.filter2.columnindex.ColumnIndexStore;
import org.apache.paimon.shade.org.apache.parquet.internal.filter2.columnindex.RowRanges;
import org.apache.paimon.shade.org.apache.parquet.schema.MessageType;
import org.apache.paimon.shade.org.apache.parquet.schema.Type;
import org.apache.paimon.utils.BinPacking;

/**
 * Fetches the pages of a file's row groups that a filter needs. Parquet fetches a whole row group
 * at once, which is fastest, but may be 128 MB for each slot. Where the budget does not allow that,
 * each column is fetched a slice at a time. The pages are the same either way.
 */
final class RowGroups implements Closeable {
    /** Each slice of a column costs a request to an object store. */
    private static final long LEAST_SLICE = 256 << 10;

    private final ParquetFileReader file;
    private final ParquetReadOptions options;
    private final MessageType columns;
    private final TaskMemory.Budget budget;
    private int index = -1;

    /**
     * @param options those that the file was opened with
     */
    RowGroups(
            ParquetFileReader file,
            ParquetReadOptions options,
            MessageType columns,
            TaskMemory.Budget budget) {
        this.file = file;
        this.options = options;
        this.columns = columns;
        this.budget = budget;
    }

    /** The place in the file of the current row group's first row. */
    long firstRow() {
        return file.getRowGroups().get(index).getRowIndexOffset();
    }

    /** Each column's pages in the next row group that has any, or null at the end. */
    @Nullable
    Function<ColumnDescriptor, PageReader> next() throws IOException {
        while (++index < file.getRowGroups().size()) {
            BlockMetaData group = file.getRowGroups().get(index);
            Function<ColumnDescriptor, PageReader> pages =
                    group.getRowCount() == 0 ? null : fetch(group);
            if (pages != null) {
                return pages;
            }
        }
        return null;
    }

    private @Nullable Function<ColumnDescriptor, PageReader> fetch(BlockMetaData group)
            throws IOException {
        budget.release();
        file.setRequestedSchema(columns);
        Map<ColumnPath, ColumnChunkMetaData> chunks =
                group.getColumns().stream()
                        .filter(chunk -> columns.containsPath(chunk.getPath().toArray()))
                        .collect(toMap(ColumnChunkMetaData::getPath, chunk -> chunk));
        long bytes = chunks.values().stream().mapToLong(ColumnChunkMetaData::getTotalSize).sum();
        long sliceBytes = budget.safeLimit() / 4;
        if (bytes <= sliceBytes
                || chunks.values().stream()
                        .anyMatch(chunk -> chunk.getOffsetIndexReference() == null)
                || budget.allowsIfFree(bytes)) {
            PageReadStore whole = file.readFilteredRowGroup(index);
            return whole == null ? null : whole::getPageReader;
        }
        budget.release();
        ColumnIndexStore indexes = file.getColumnIndexStore(index);
        FilterCompat.Filter filter =
                options.useColumnIndexFilter() ? options.getRecordFilter() : FilterCompat.NOOP;
        RowRanges wanted =
                ColumnIndexFilter.calculateRowRanges(
                        filter, indexes, chunks.keySet(), group.getRowCount());
        if (wanted.rowCount() == 0) {
            return null;
        }
        return column -> {
            ColumnPath path = ColumnPath.get(column.getPath());
            ColumnChunkMetaData chunk = requireNonNull(chunks.get(path));
            double part = (double) chunk.getTotalSize() / (double) bytes;
            long share =
                    Math.max(
                            Math.min(sliceBytes, LEAST_SLICE), (long) (part * (double) sliceBytes));
            return new Slices(
                    column,
                    chunk,
                    slices(indexes.getOffsetIndex(path), wanted, group.getRowCount(), share));
        };
    }

    /** The rows of a column's wanted pages, in slices of about that many bytes. */
    private static List<RowRanges> slices(
            OffsetIndex pages, RowRanges wanted, long rows, long bytes) {
        List<Integer> chosen = new ArrayList<>();
        for (int page = 0; page < pages.getPageCount(); page++) {
            if (wanted.isOverlapping(
                    pages.getFirstRowIndex(page), pages.getLastRowIndex(page, rows))) {
                chosen.add(page);
            }
        }
        Function<Integer, Long> size = page -> (long) pages.getCompressedPageSize(page);
        List<RowRanges> slices = new ArrayList<>();
        for (List<Integer> slice : BinPacking.packForOrdered(chosen, size, bytes)) {
            slices.add(
                    RowRanges.create(
                            rows, slice.stream().mapToInt(page -> page).iterator(), pages));
        }
        return slices;
    }

    /** A schema with only one of the leaves. */
    private MessageType only(String[] leaf) {
        Type field = columns.getType(leaf);
        for (int depth = leaf.length - 1; depth > 0; depth--) {
            field = columns.getType(Arrays.copyOf(leaf, depth)).asGroupType().withNewFields(field);
        }
        return new MessageType(columns.getName(), field);
    }

    @Override
    public void close() throws IOException {
        budget.release();
        file.close();
    }

    /** One column's pages in the current row group, of which one slice is in memory. */
    private final class Slices implements PageReader {
        private final ColumnDescriptor column;
        private final ColumnChunkMetaData chunk;
        private final Iterator<RowRanges> left;
        private PageReader current;

        Slices(ColumnDescriptor column, ColumnChunkMetaData chunk, List<RowRanges> slices) {
            this.column = column;
            this.chunk = chunk;
            this.left = slices.iterator();
            this.current = fetchSlice(column, left.next());
        }

        @Override
        public @Nullable DictionaryPage readDictionaryPage() {
            return current.readDictionaryPage();
        }

        @Override
        public long getTotalValueCount() {
            return chunk.getValueCount();
        }

        @Override
        public @Nullable DataPage readPage() {
            DataPage page = current.readPage();
            if (page != null || !left.hasNext()) {
                return page;
            }
            current = fetchSlice(column, left.next());
            return current.readPage();
        }
    }

    private PageReader fetchSlice(ColumnDescriptor column, RowRanges rows) {
        file.setRequestedSchema(only(column.getPath()));
        try {
            PageReadStore slice = file.readFilteredRowGroup(index, rows);
            return slice.getPageReader(column);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
