package io.lakeseam.flink.join;

import io.lakeseam.flink.common.RowBatch;
import io.lakeseam.flink.common.RowEncoder;
import io.lakeseam.flink.common.RowPage;
import io.lakeseam.flink.scan.KeyTable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import javax.annotation.Nullable;
import org.apache.flink.table.data.RowData;

/** Rows of the build side, numbered as they came, and chained by key. */
final class BuildTable {
    static final int NONE = -1;

    private final KeyTable keys = new KeyTable();
    private final JoinKeys key;
    private final RowEncoder encoder;
    private final List<RowPage> pages = new ArrayList<>();
    private RowPage last;
    private long fullBytes;

    /** For each row, its page and its index there. */
    private long[] places = new long[256];

    private int[] earlier = new int[256];
    private int size;

    // In place of the key table, where the key is a number.
    private final BitSet keyless = new BitSet();
    private long[] numbers = new long[256];
    private long[] wanted = new long[0];
    private @Nullable NumberIndex index;

    BuildTable(RowEncoder encoder, JoinKeys key) {
        this.key = key;
        this.encoder = encoder;
        this.last = encoder.newPage();
        pages.add(last);
    }

    void add(RowData row) {
        if (last.isFull()) {
            fullBytes += last.usedBytes();
            last = encoder.newPage();
            pages.add(last);
        }
        if (size == places.length) {
            places = Arrays.copyOf(places, 2 * size);
            earlier = Arrays.copyOf(earlier, 2 * size);
            numbers = key.isNumber() ? Arrays.copyOf(numbers, 2 * size) : numbers;
        }
        places[size] = (long) (pages.size() - 1) << 32 | last.size();
        encoder.append(row, last);
        earlier[size] = NONE;
        if (!key.take(row)) {
            keyless.set(size);
        } else if (key.isNumber()) {
            numbers[size] = key.number();
        } else {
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
        return fullBytes
                + last.usedBytes()
                + (key.isNumber() ? 64L : 32L) * size
                + keys.peakBytes();
    }

    /** Gives each probe row the last row with its key, or {@link #NONE}. Add no rows after this. */
    void match(RowBatch rows, JoinKeys probe, int[] into) {
        if (key.isNumber() && index == null) {
            index = new NumberIndex(numbers, size, keyless, earlier);
        }
        if (wanted.length < rows.size()) {
            wanted = new long[rows.size()];
        }
        if (index != null && probe.numbers(rows, wanted)) {
            index.find(wanted, rows.size(), into);
            return;
        }
        for (int i = 0; i < rows.size(); i++) {
            into[i] = probe.take(rows.row(i)) ? find(probe) : NONE;
        }
    }

    private int find(JoinKeys probe) {
        if (index != null) {
            return index.find(probe.number());
        }
        int entry = probe.find(keys);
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
