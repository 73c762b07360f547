package io.lakeseam.flink.parquet.write;

import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.binary.RowPage;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.JoinedRow;
import org.apache.paimon.format.FormatWriter;
import org.apache.paimon.format.parquet.writer.StreamOutputFile;
import org.apache.paimon.fs.PositionOutputStream;
import org.apache.paimon.shade.org.apache.parquet.bytes.HeapByteBufferAllocator;
import org.apache.paimon.shade.org.apache.parquet.column.ColumnDescriptor;
import org.apache.paimon.shade.org.apache.parquet.column.ParquetProperties;
import org.apache.paimon.shade.org.apache.parquet.hadoop.ColumnChunkPageWriteStore;
import org.apache.paimon.shade.org.apache.parquet.hadoop.ParquetFileWriter;
import org.apache.paimon.shade.org.apache.parquet.schema.MessageType;
import org.apache.paimon.utils.ProjectedRow;

/**
 * Writes one Parquet file: it stages a few hundred rows, and then encodes them column by column.
 */
@Internal
public final class ColumnarFileWriter implements FormatWriter {
    private static final int STAGED_ROWS = 500;

    private final MessageType schema;
    private final EncoderSettings settings;
    private final RowGroupMemory memory;
    private final ParquetFileWriter file;
    private final PageCompressor compressor;
    private final PageBuffer page = new PageBuffer();
    private final int stagedRows;

    /**
     * A key table's key, sequence number and kind. Paimon joins them to the row that it was given.
     */
    private final StagedRows head;

    private final StagedRows body;
    private final ProjectedRow afterHead;

    private final List<ColumnEncoder> columns = new ArrayList<>();

    /** For each field, null unless it is nested. */
    private final Shredder[] shredders;

    /** For each of the schema's leaves. */
    private final List<Storage> storages = new ArrayList<>();

    private @Nullable ColumnChunkPageWriteStore rowGroup;
    private long rows;
    private long heldBytes;
    private boolean closed;

    public ColumnarFileWriter(
            PositionOutputStream out,
            MessageType schema,
            StagedRows head,
            StagedRows body,
            EncoderSettings settings,
            String compression,
            RowGroupMemory memory)
            throws IOException {
        this.schema = schema;
        this.settings = settings;
        this.memory = memory;
        this.stagedRows = Math.min(STAGED_ROWS, settings.pageRows);
        int split = head.arity();
        this.head = head;
        this.body = body;
        this.shredders = new Shredder[schema.getFieldCount()];
        for (int i = 0; i < shredders.length; i++) {
            LogicalType type = i < split ? head.type(i) : body.type(i - split);
            if (schema.getType(i).isPrimitive()) {
                storages.add(Storage.of(type));
            } else {
                shredders[i] = new Shredder(schema.getType(i), type, settings.table);
                storages.addAll(shredders[i].storages);
            }
        }
        this.afterHead =
                ProjectedRow.from(IntStream.range(split, schema.getFieldCount()).toArray());
        this.file =
                new ParquetFileWriter(
                        new StreamOutputFile(out),
                        schema,
                        ParquetFileWriter.Mode.CREATE,
                        settings.rowGroupBytes,
                        0,
                        ParquetProperties.DEFAULT_COLUMN_INDEX_TRUNCATE_LENGTH,
                        ParquetProperties.DEFAULT_STATISTICS_TRUNCATE_LENGTH,
                        true);
        file.start();
        this.compressor = new PageCompressor(settings.codec(compression), settings);
        memory.opened(this);
    }

    @Override
    public void addElement(InternalRow row) throws IOException {
        if (head.arity() == 0) {
            body.add(row);
        } else if (row instanceof JoinedRow
                && ((JoinedRow) row).row1().getFieldCount() == head.arity()) {
            head.add(((JoinedRow) row).row1());
            body.add(((JoinedRow) row).row2());
        } else {
            head.add(row);
            body.add(afterHead.replaceRow(row));
        }
        if (body.rows().size() == stagedRows || body.rows().isFull()) {
            encodeStaged();
            if (heldBytes >= settings.rowGroupBytes) {
                endRowGroup();
            }
            memory.enforce();
        }
    }

    private void encodeStaged() throws IOException {
        if (body.rows().size() == 0) {
            return;
        }
        if (rowGroup == null) {
            startRowGroup();
        }
        endFullPages(body.rows().size());
        Iterator<ColumnEncoder> encoders = columns.iterator();
        for (int i = 0; i < shredders.length; i++) {
            RowPage staged = (i < head.arity() ? head : body).rows();
            int field = i < head.arity() ? i : i - head.arity();
            if (shredders[i] == null) {
                encoders.next().add(staged, field);
                continue;
            }
            shredders[i].add(staged, field);
            for (LeafEntries leaf : shredders[i].leaves) {
                encoders.next().add(staged, leaf);
            }
        }
        heldBytes = columns.stream().mapToLong(ColumnEncoder::heldBytes).sum();
        rows += body.rows().size();
        head.rows().clear();
        body.rows().clear();
    }

    private void endFullPages(int more) throws IOException {
        boolean any = columns.stream().anyMatch(column -> column.isPageFull(more));
        for (ColumnEncoder column : columns) {
            if (any && (column.isPageFull(more) || column.endsWithEveryPage())) {
                column.endPage();
            }
        }
    }

    private void startRowGroup() {
        ColumnChunkPageWriteStore store =
                new ColumnChunkPageWriteStore(
                        compressor,
                        schema,
                        HeapByteBufferAllocator.getInstance(),
                        ParquetProperties.DEFAULT_COLUMN_INDEX_TRUNCATE_LENGTH,
                        true);
        for (ColumnDescriptor column : schema.getColumns()) {
            Storage storage = storages.get(columns.size());
            ColumnEncoder.Chunk chunk =
                    new ColumnEncoder.Chunk(
                            column.getPrimitiveType(), store.getPageWriter(column), settings, page);
            columns.add(ColumnEncoder.create(storage, chunk));
        }
        rowGroup = store;
    }

    long heldBytes() {
        return heldBytes;
    }

    void endRowGroup() throws IOException {
        if (rowGroup == null) {
            return;
        }
        try (ColumnChunkPageWriteStore store = rowGroup) {
            rowGroup = null;
            for (ColumnEncoder column : columns) {
                column.finish();
            }
            file.startBlock(rows);
            store.flushToFileWriter(file);
            file.endBlock();
        } finally {
            columns.clear();
            rows = 0;
            heldBytes = 0;
        }
    }

    @Override
    public boolean reachTargetSize(boolean suggestedCheck, long targetSize) throws IOException {
        return suggestedCheck && file.getPos() + heldBytes >= targetSize;
    }

    @Override
    public void close() throws IOException {
        if (closed) {
            return;
        }
        closed = true;
        try {
            encodeStaged();
            endRowGroup();
            file.end(Map.of());
        } finally {
            memory.closed(this);
            compressor.release();
        }
    }
}
