package io.lakeseam.flink.data.column;

import io.lakeseam.flink.data.FileBatch;
import io.lakeseam.flink.data.Vector;
import java.util.function.LongPredicate;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;

/**
 * Columns, and a selection of their rows. Its reader refills it, and filters narrow the selection.
 */
@Internal
public final class ColumnBatch implements FileBatch {
    private final Column[] columns;
    private ColumnRow view;
    private int[] rows = new int[0];
    private int size;
    private long first;

    /** Whether the selection is still the first {@link #size} rows. */
    private boolean whole;

    private boolean loaded;
    private int[] picked = new int[0];

    /** The position of each row of the columns, or null if they follow the first without a gap. */
    private @Nullable long[] positions;

    private long[] scratch = new long[0];

    public ColumnBatch(Column[] columns) {
        this.columns = columns;
        this.view = new ColumnRow(columns);
    }

    /** Selects all rows of the columns, which hold the next values now. */
    public ColumnBatch refill(int count, long first, @Nullable long[] positions) {
        if (rows.length < count) {
            rows = new int[count];
        }
        for (int row = 0; row < count; row++) {
            rows[row] = row;
        }
        this.size = count;
        this.whole = true;
        this.loaded = false;
        this.first = first;
        this.positions = positions;
        return this;
    }

    /**
     * Shows other columns, which are chosen among the reader's or have the same value in every row.
     */
    public void project(UnaryOperator<Column[]> chosen) {
        view = new ColumnRow(chosen.apply(columns));
    }

    /** A view of some of the columns, ready to be read at any row's {@link #indexInColumns}. */
    public ColumnRow view(int[] fields) {
        return new ColumnRow(IntStream.of(fields).mapToObj(this::loaded).toArray(Column[]::new));
    }

    public int indexInColumns(int index) {
        return rows[index];
    }

    public void dropPositions(LongPredicate dropped) {
        int kept = 0;
        for (int i = 0; i < size; i++) {
            if (!dropped.test(position(i))) {
                rows[kept++] = rows[i];
            }
        }
        whole &= kept == size;
        size = kept;
    }

    /** Drops the rows whose number is outside a range, if the column gives its numbers at once. */
    public void keepBetween(int field, long least, long greatest) {
        if (scratch.length < size) {
            scratch = new long[rows.length];
        }
        if (size > 0 && numbers(field, scratch)) {
            int kept = keep(scratch, least, greatest, rows, size);
            whole &= kept == size;
            size = kept;
        }
    }

    private static int keep(long[] values, long least, long greatest, int[] rows, int count) {
        long span = greatest - least;
        int kept = 0;
        for (int i = 0; i < count; i++) {
            rows[kept] = rows[i];
            // The borrow of span - distance, unsigned. A branch here is often mispredicted.
            long distance = values[i] - least;
            kept +=
                    1
                            - (int)
                                    (((~span & distance) | (~(span ^ distance) & (span - distance)))
                                            >>> 63);
        }
        return least <= greatest ? kept : 0;
    }

    @Override
    public int size() {
        return size;
    }

    @Override
    public RowData row(int index) {
        if (!loaded) {
            for (Column column : columns) {
                column.load();
            }
            loaded = true;
        }
        return view.at(rows[index]);
    }

    @Override
    public long position(int index) {
        return positions == null ? first + rows[index] : positions[rows[index]];
    }

    @Override
    public boolean numbers(int field, long[] into) {
        return loaded(field).numbers(rows, size, into);
    }

    @Override
    public void gather(int field, int[] wanted, int count, Vector into) {
        if (!whole) {
            picked = picked.length < count ? new int[count] : picked;
            for (int i = 0; i < count; i++) {
                picked[i] = rows[wanted[i]];
            }
        }
        loaded(field).gather(whole ? wanted : picked, count, into.reset(count));
    }

    private Column loaded(int field) {
        view.column(field).load();
        return view.column(field);
    }
}
