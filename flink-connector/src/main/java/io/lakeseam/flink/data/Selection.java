package io.lakeseam.flink.data;

import static java.util.Objects.requireNonNull;

import java.util.function.LongPredicate;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;

/**
 * Some rows of another batch, in order. Whatever drops rows narrows one of these, and copies no
 * value. It is refilled for each batch.
 */
@Internal
public final class Selection implements RowBatch {

    private @Nullable RowBatch source;
    private int[] rows = new int[1024];
    private int size;
    private int[] picked = new int[0];

    public void reset(RowBatch source) {
        this.source = source;
        this.size = 0;
        if (rows.length < source.size()) {
            rows = new int[source.size()];
        }
    }

    public void add(int row) {
        rows[size++] = row;
    }

    /** Selects all rows of a batch. If that is a selection, it is copied rather than wrapped. */
    public Selection selectAll(RowBatch batch) {
        if (batch instanceof Selection) {
            Selection other = (Selection) batch;
            reset(requireNonNull(other.source));
            System.arraycopy(other.rows, 0, rows, 0, other.size);
            size = other.size;
        } else {
            reset(batch);
            size = batch.size();
            for (int i = 0; i < size; i++) {
                rows[i] = i;
            }
        }
        return this;
    }

    /**
     * Keeps the rows that have a 1 and drops those that have a 0, without a branch to mispredict.
     */
    public void keep(byte[] verdicts) {
        int[] selected = rows;
        int kept = 0;
        for (int i = 0, count = size; i < count; i++) {
            selected[kept] = selected[i];
            kept += verdicts[i];
        }
        size = kept;
    }

    /** Drops the rows at some {@link #position positions}. */
    public void dropPositions(LongPredicate dropped) {
        RowBatch batch = requireNonNull(source);
        int kept = 0;
        for (int i = 0, count = size; i < count; i++) {
            if (!dropped.test(batch.position(rows[i]))) {
                rows[kept++] = rows[i];
            }
        }
        size = kept;
    }

    /** Drops each row whose {@link #position position}, plus {@code first}, is in a bitmap. */
    public void dropMarked(Bitmap marks, long first) {
        if (size == 0) {
            return;
        }
        RowBatch batch = requireNonNull(source);
        long shift = batch.position(rows[0]) - rows[0];
        if (batch.position(rows[size - 1]) - rows[size - 1] != shift) {
            dropPositions(position -> marks.get(first + position));
            return;
        }
        dropMarkedIndexes(marks, first + shift);
    }

    /** Drops each row whose {@link #indexInSource index}, plus {@code first}, is in a bitmap. */
    public void dropMarkedIndexes(Bitmap marks, long first) {
        int[] selected = rows;
        int kept = 0;
        for (int i = 0; i < size; ) {
            int base = selected[i];
            long live = ~marks.bitsFrom(first + base);
            if (i + Long.SIZE <= size && selected[i + Long.SIZE - 1] == base + Long.SIZE - 1) {
                for (i += Long.SIZE; live != 0; live &= live - 1) {
                    selected[kept++] = base + Long.numberOfTrailingZeros(live);
                }
            } else {
                for (; i < size && selected[i] - base < Long.SIZE; i++) {
                    selected[kept] = selected[i];
                    kept += (int) (live >>> (selected[i] - base)) & 1;
                }
            }
        }
        size = kept;
    }

    /** Drops the rows of another selection, which was narrowed from this one. */
    public void remove(Selection subset) {
        int kept = 0;
        for (int i = 0, next = 0; i < size; i++) {
            if (next < subset.size && subset.rows[next] == rows[i]) {
                next++;
            } else {
                rows[kept++] = rows[i];
            }
        }
        size = kept;
    }

    /** A row's index in the batch that it was selected from. These rise. */
    public int indexInSource(int index) {
        return rows[index];
    }

    /** Fills a vector with a field's values in all selected rows. */
    public Vector column(int field, Vector into) {
        if (size == 0) {
            return into.reset(0);
        }
        requireNonNull(source).gather(field, rows, size, into);
        return into;
    }

    @Override
    public void gather(int field, int[] wanted, int count, Vector into) {
        picked = picked.length < count ? new int[count] : picked;
        for (int i = 0; i < count; i++) {
            picked[i] = rows[wanted[i]];
        }
        requireNonNull(source).gather(field, picked, count, into);
    }

    @Override
    public int size() {
        return size;
    }

    @Override
    public RowData row(int index) {
        return requireNonNull(source).row(rows[index]);
    }

    @Override
    public long position(int index) {
        return requireNonNull(source).position(rows[index]);
    }
}
