package io.lakeseam.flink.join;

import io.lakeseam.flink.common.RowEncoder;
import io.lakeseam.flink.common.RowPage;
import io.lakeseam.flink.scan.KeyTable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.table.data.RowData;

/** Rows of the build side, numbered as they came, and chained by key. */
final class BuildTable {
    static final int NONE = -1;

    private final KeyTable keys = new KeyTable();
    private final RowEncoder encoder;
    private final List<RowPage> pages = new ArrayList<>();
    private RowPage last;
    private long fullBytes;

    /** For each row, its page and its index there. */
    private long[] places = new long[256];

    private int[] earlier = new int[256];
    private int size;

    BuildTable(RowEncoder encoder) {
        this.encoder = encoder;
        this.last = encoder.newPage();
        pages.add(last);
    }

    void add(RowData row, JoinKeys key) {
        if (last.isFull()) {
            fullBytes += last.usedBytes();
            last = encoder.newPage();
            pages.add(last);
        }
        if (size == places.length) {
            places = Arrays.copyOf(places, 2 * size);
            earlier = Arrays.copyOf(earlier, 2 * size);
        }
        places[size] = (long) (pages.size() - 1) << 32 | last.size();
        encoder.append(row, last);
        earlier[size] = NONE;
        if (key.take(row)) {
            int entry = key.find(keys);
            if (entry == KeyTable.ABSENT) {
                entry = key.insert(keys);
            } else {
                earlier[size] = (int) keys.first(entry);
            }
            keys.set(entry, size, 0);
        }
        size++;
    }

    int size() {
        return size;
    }

    /** It depends on the rows alone, so a split that resumes spills at the same row. */
    long bytes() {
        return fullBytes + last.usedBytes() + 32L * size + keys.peakBytes();
    }

    /** The last row with the key that was just taken, or {@link #NONE}. */
    int first(JoinKeys key) {
        int entry = key.find(keys);
        return entry == KeyTable.ABSENT ? NONE : (int) keys.first(entry);
    }

    /** Another row with the same key, or {@link #NONE}. */
    int next(int row) {
        return earlier[row];
    }

    RowData row(int number) {
        return pages.get((int) (places[number] >>> 32)).row((int) places[number]);
    }
}
