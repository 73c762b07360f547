package io.lakeseam.flink.data.column;

import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Vector;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;

/** A batch whose values lie in columns. Its reader refills it. */
@Internal
public final class ColumnBatch implements RowBatch {
    private final Column[] columns;
    private ColumnRow view;
    private int size;
    private long first;
    private boolean loaded;

    /** The position of each row, or null if they follow the first without a gap. */
    private @Nullable long[] positions;

    public ColumnBatch(Column[] columns) {
        this.columns = columns;
        this.view = new ColumnRow(columns);
    }

    /** Says that the columns now hold the next rows. */
    public ColumnBatch refill(int count, long first, @Nullable long[] positions) {
        this.size = count;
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

    /** A view of some of the columns, ready to be read at any row. */
    public ColumnRow view(int[] fields) {
        return new ColumnRow(IntStream.of(fields).mapToObj(this::column).toArray(Column[]::new));
    }

    /** One column, ready to be read. */
    public Column column(int field) {
        view.column(field).load();
        return view.column(field);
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
        return view.at(index);
    }

    @Override
    public long position(int index) {
        return positions == null ? first + index : positions[index];
    }

    @Override
    public void gather(int field, int[] rows, int count, Vector into) {
        column(field).gather(rows, count, into.reset(count));
    }
}
