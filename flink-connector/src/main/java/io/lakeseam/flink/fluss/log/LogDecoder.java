package io.lakeseam.flink.fluss.log;

import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.data.column.Column;
import io.lakeseam.flink.data.column.ColumnRow;
import io.lakeseam.flink.data.column.ComputedColumn;
import io.lakeseam.flink.fluss.FlussRows;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.fluss.FlussTypes;
import io.lakeseam.flink.table.LogColumns;
import io.lakeseam.flink.table.RowTypes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntToLongFunction;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.apache.fluss.metadata.LogFormat;
import org.apache.fluss.record.ChangeType;
import org.apache.fluss.record.LogRecord;
import org.apache.fluss.record.LogRecordBatch;
import org.apache.fluss.record.LogRecordReadContext;
import org.apache.fluss.row.GenericRow;
import org.apache.fluss.row.InternalRow;
import org.apache.fluss.utils.CloseableIterator;

/**
 * Turns log batches of any format and schema version into pages of the wanted columns. Those may
 * include a record's offset and stamp, under the names of {@link LogColumns}.
 */
final class LogDecoder implements AutoCloseable {
    /** Stands for the schema of batches that the server has projected. */
    private static final int PROJECTED = -1;

    private static final int MOST_RESERVED = 32 << 20;

    private final FlussTable table;
    private final RowType wanted;
    private final RowEncoder encoder;
    private final boolean keepUpdateBefore;
    private final int[] projection;
    private final Map<Integer, Version> versions = new HashMap<>();

    /** How large the rows of the last batch were, for each of its records and of its bytes. */
    private double bytesPerRecord;

    private double bytesPerByte;

    LogDecoder(FlussTable table, RowType wanted, boolean keepUpdateBefore) {
        this.table = table;
        this.wanted = wanted;
        this.encoder = new RowEncoder(wanted);
        this.keepUpdateBefore = keepUpdateBefore;
        this.projection = safeProjection(table, wanted);
    }

    /**
     * The server projects by position, and fails on batches that are older than a column. So only
     * the columns of the first schema are safe. It also rejects an empty projection.
     */
    private static int[] safeProjection(FlussTable table, RowType wanted) {
        List<String> names = new ArrayList<>(wanted.getFieldNames());
        names.removeAll(LogColumns.ALL);
        if (table.config().getLogFormat() != LogFormat.ARROW
                || names.size() == table.layout().rowType().getFieldCount()) {
            return new int[0];
        }
        List<String> first = table.schema(1).getColumnNames();
        if (!first.containsAll(names)) {
            return new int[0];
        }
        return names.isEmpty()
                ? new int[] {0}
                : names.stream().mapToInt(first::indexOf).sorted().toArray();
    }

    /** The columns to ask the server for, or none to ask for whole batches. */
    int[] projection() {
        return projection;
    }

    RowPage newPage(int capacity) {
        return new RowPage(wanted.getFieldCount(), capacity);
    }

    /** Appends the batch's records whose offsets are in {@code [from, stop)}. */
    void decode(LogRecordBatch batch, boolean projected, long from, long stop, RowPage page) {
        if (!projected && table.scanner().checksCrc) {
            // Projection leaves the checksum of the whole batch in place.
            batch.ensureValid();
        }
        if (batch.getRecordCount() == 0) {
            return;
        }
        int version = projected ? PROJECTED : batch.schemaId();
        int before = page.usedBytes();
        // One batch can be far larger than a page, which would be copied each time that it doubles.
        page.reserve(
                before
                        + (int)
                                Math.min(
                                        MOST_RESERVED,
                                        1.1
                                                * Math.min(
                                                        bytesPerRecord * batch.getRecordCount(),
                                                        bytesPerByte * batch.sizeInBytes())));
        versions.computeIfAbsent(version, Version::new).decode(batch, from, stop, page);
        bytesPerRecord = (double) (page.usedBytes() - before) / batch.getRecordCount();
        bytesPerByte = (double) (page.usedBytes() - before) / batch.sizeInBytes();
    }

    private org.apache.fluss.types.RowType storedType(int version) {
        return version == PROJECTED
                ? table.schema(1).getRowType().project(projection)
                : table.schema(version).getRowType();
    }

    private LogRecordReadContext newContext(int version) {
        // Each read context decodes one schema version, so it needs no way to fetch others.
        switch (table.config().getLogFormat()) {
            case ARROW:
                return LogRecordReadContext.createArrowReadContext(
                        storedType(version), version, null, version == PROJECTED);
            case INDEXED:
                return LogRecordReadContext.createIndexedReadContext(
                        storedType(version), version, null);
            default:
                return LogRecordReadContext.createCompactedRowReadContext(
                        storedType(version), version);
        }
    }

    private static RowKind kind(ChangeType type) {
        switch (type) {
            case UPDATE_BEFORE:
                return RowKind.UPDATE_BEFORE;
            case UPDATE_AFTER:
                return RowKind.UPDATE_AFTER;
            case DELETE:
                return RowKind.DELETE;
            default:
                return RowKind.INSERT;
        }
    }

    @Override
    public void close() {
        versions.values().forEach(version -> version.context.close());
        versions.clear();
    }

    /**
     * Decodes the batches of one schema version. Fluss only ever adds columns, so they are matched
     * by name.
     */
    private final class Version {
        final LogRecordReadContext context;
        private final List<ArrowColumn> arrow = new ArrayList<>();
        private final ColumnRow view;
        private InternalRow current = GenericRow.of();
        private long baseOffset;
        private long stamp;

        Version(int id) {
            RowType stored = FlussTypes.toFlink(storedType(id));
            Column[] columns = new FlussRows(table.name()).columns(row -> current, stored, wanted);
            boolean isArrow = table.config().getLogFormat() == LogFormat.ARROW;
            for (int i = 0; isArrow && i < columns.length; i++) {
                int source = RowTypes.partOf(stored, wanted, i);
                LogicalType type = wanted.getTypeAt(i);
                if (source >= 0
                        && RowTypes.hasParts(
                                stored.getTypeAt(source), type, ArrowColumn::decodes)) {
                    ArrowColumn decoded = new ArrowColumn(stored.getTypeAt(source), type, source);
                    arrow.add(decoded);
                    columns[i] = decoded.column;
                }
            }
            give(columns, LogColumns.OFFSET, row -> baseOffset + row);
            give(columns, LogColumns.STAMP, row -> stamp);
            this.view = new ColumnRow(columns);
            this.context = newContext(id);
        }

        private void give(Column[] columns, String name, IntToLongFunction values) {
            int index = wanted.getFieldIndex(name);
            if (index >= 0) {
                columns[index] = new ComputedColumn(wanted.getTypeAt(index), values);
            }
        }

        void decode(LogRecordBatch batch, long from, long stop, RowPage page) {
            baseOffset = batch.baseLogOffset();
            stamp = batch.commitTimestamp();
            try (CloseableIterator<LogRecord> records = batch.records(context)) {
                for (ArrowColumn column : arrow) {
                    column.load(
                            context.getVectorSchemaRoot(batch.schemaId()).getFieldVectors(),
                            batch.getRecordCount());
                }

                while (records.hasNext()) {
                    LogRecord record = records.next();
                    RowKind kind = kind(record.getChangeType());
                    if (record.logOffset() >= from
                            && record.logOffset() < stop
                            && (keepUpdateBefore || kind != RowKind.UPDATE_BEFORE)) {
                        current = record.getRow();
                        view.at((int) (record.logOffset() - baseOffset)).setRowKind(kind);
                        encoder.append(view, page);
                    }
                }
            }
        }
    }
}
