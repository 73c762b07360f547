package io.lakeseam.flink.join.hash;

import io.lakeseam.flink.data.Vector;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;

/** Rows of the build side, numbered as they came, and indexed by key. */
final class BuildTable {
    /** The inputs have only inserts, so in a spill file this kind can mark a row as matched. */
    private static final RowKind MATCHED = RowKind.UPDATE_AFTER;

    /** The rows that have met a probe row, if the join's type needs to know. */
    final BitSet matched = new BitSet();

    private final KeyIndex index;
    private final RowEncoder encoder;
    private final List<RowPage> pages = new ArrayList<>();
    private RowPage last;
    private long fullBytes;

    /** For each row, its page and its index there. */
    private long[] places = new long[256];

    private int size;
    private int widest = 1;

    BuildTable(RowEncoder encoder, JoinKeys keys) {
        this.index = KeyIndex.of(keys);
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
        }
        places[size] = (long) (pages.size() - 1) << 32 | last.size();
        encoder.append(row, last);
        widest = Math.max(widest, last.length(last.size() - 1));
        if (row.getRowKind() == MATCHED) {
            matched.set(size);
        }
        index.add(row, size++);
    }

    /** Spills the rows in their order. A table that loads them again knows which were matched. */
    void spillTo(JoinInput side) throws IOException {
        for (int number = 0; number < size; number++) {
            RowData row = row(number);
            row.setRowKind(matched.get(number) ? MATCHED : RowKind.INSERT);
            side.spill(row);
        }
    }

    int size() {
        return size;
    }

    /**
     * Estimates the memory in use from the rows alone, so that a resumed split spills at the same
     * row. Another estimate would reorder the output, and needs a new version of the join's splits.
     */
    long bytes() {
        return fullBytes + last.usedBytes() + index.bytes(size);
    }

    /** The bytes of the longest row. */
    int widest() {
        return widest;
    }

    KeyIndex index() {
        return index;
    }

    RowData row(int number) {
        return pages.get((int) (places[number] >>> 32)).row((int) places[number]);
    }

    /** Fills a vector with a field of some rows, and with null for {@link KeyIndex#NONE}. */
    void gather(int field, int[] rows, int count, Vector into) {
        into.reset(count);
        for (int i = 0; i < count; i++) {
            if (rows[i] == KeyIndex.NONE) {
                into.setNull(i);
            } else if (i > 0 && rows[i] == rows[i - 1]) {
                into.copy(i, into, i - 1);
            } else {
                pages.get((int) (places[rows[i]] >>> 32))
                        .copy((int) places[rows[i]], field, into, i);
            }
        }
    }
}
