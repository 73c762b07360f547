package io.lakeseam.flink.paimon.read;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.FirstFields;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.Vector;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.LogColumns;
import io.lakeseam.flink.table.RowTypes;
import java.io.IOException;
import java.util.List;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LocalZonedTimestampType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/**
 * The records of a {@link RecordRange} in one lake part, each with the kind that it had in the log.
 * The part is a data file of a log table, or a changelog file of a key table.
 */
@Internal
public final class LakeRecords implements BatchReader<RowBatch>, RowBatch {
    private static final RowType LOG_COLUMNS =
            RowType.of(
                    new LogicalType[] {
                        new IntType(), new BigIntType(), new LocalZonedTimestampType(3)
                    },
                    LogColumns.ALL.toArray(new String[0]));

    private final BatchReader<?> batches;
    private final RecordRange range;
    private final int bucketField;
    private final int offsetField;
    private final int stampField;

    /** The field with each row's kind, or -1 if the rows carry their kinds themselves. */
    private final int kindField;

    private final FirstFields wanted;
    private final Selection kept = new Selection();
    private RowBatch batch = kept;

    /**
     * @param filter may skip records that do not match, and need not skip them all
     */
    public LakeRecords(
            LakeReader lake, LakePart part, RowType columns, Filter filter, RecordRange range)
            throws IOException {
        RowType read = RowTypes.union(columns, LOG_COLUMNS);
        boolean versions = part.isColumnar() && part.files().isStreaming();
        this.range = range;
        this.bucketField = read.getFieldIndex(LogColumns.BUCKET);
        this.offsetField = read.getFieldIndex(LogColumns.OFFSET);
        this.stampField = read.getFieldIndex(LogColumns.STAMP);
        this.kindField = versions ? read.getFieldCount() + 1 : -1;
        this.wanted = new FirstFields(columns.getFieldCount());
        this.batches = lake.open(part, read, Filter.and(List.of(filter, range.filter())), versions);
    }

    /**
     * Whether a log table's parts have each record of the range exactly once. Each offset of such a
     * log is one row. A start or an end in time must have the neighbouring record beyond it.
     */
    public static boolean areWhole(LakeReader lake, List<LakePart> parts, RecordRange range) {
        RecordCount count = new RecordCount(range);
        for (LakePart part : parts) {
            try (LakeRecords records =
                    new LakeRecords(lake, part, new RowType(List.of()), Filter.ALL, range)) {
                records.batches.forEach(rows -> records.count(rows, count));
            } catch (IOException | RuntimeException e) {
                throw lake.failure(part, e);
            }
        }
        return count.isWhole();
    }

    private void count(RowBatch rows, RecordCount count) {
        for (int i = 0; i < rows.size(); i++) {
            RowData row = rows.row(i);
            if (hasOffset(row)) {
                count.add(row.getLong(offsetField), stamp(row));
            }
        }
    }

    private boolean hasOffset(RowData row) {
        return row.getInt(bucketField) == range.bucket && range.hasOffset(row.getLong(offsetField));
    }

    private long stamp(RowData row) {
        return row.getTimestamp(stampField, 3).getMillisecond();
    }

    @Override
    public @Nullable RowBatch next() throws IOException {
        RowBatch rows = batches.next();
        if (rows == null) {
            return null;
        }
        batch = rows;
        wanted.of(rows);
        kept.reset(this);
        for (int i = 0; i < rows.size(); i++) {
            RowData row = rows.row(i);
            if (hasOffset(row) && range.hasStamp(stamp(row))) {
                kept.add(i);
            }
        }
        return kept;
    }

    @Override
    public int size() {
        return batch.size();
    }

    @Override
    public RowData row(int index) {
        if (kindField < 0) {
            return wanted.row(index);
        }
        // Paimon and Flink give the kinds the same codes.
        RowKind kind = RowKind.fromByteValue(batch.row(index).getByte(kindField));
        RowData row = wanted.row(index);
        row.setRowKind(kind);
        return row;
    }

    @Override
    public long position(int index) {
        return batch.position(index);
    }

    @Override
    public void gather(int field, int[] rows, int count, Vector into) {
        batch.gather(field, rows, count, into);
    }

    @Override
    public void close() throws IOException {
        batches.close();
    }
}
