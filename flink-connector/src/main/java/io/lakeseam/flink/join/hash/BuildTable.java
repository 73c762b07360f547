package io.lakeseam.flink.join.hash;

import io.lakeseam.flink.data.Vector;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.join.plan.JoinSplit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.table.data.RowData;

/** Rows of the build side, numbered as they came, and indexed by key. */
final class BuildTable {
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
        index.add(row, size++);
    }

    int size() {
        return size;
    }

    /**
     * Estimates the memory in use from the rows alone, so that a resumed split spills at the same
     * row. Another estimate would reorder the output, and needs a new version of {@link JoinSplit}.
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
