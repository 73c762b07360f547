package io.lakeseam.flink.join.hash;

import io.lakeseam.flink.data.Vector;
import io.lakeseam.flink.data.binary.BinaryLayout;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;

/** Rows of the build side, numbered as they came, and indexed by key. */
final class BuildTable {
    /** The inputs have only inserts, so in a spill file this kind can mark a row as matched. */
    private static final RowKind MATCHED = RowKind.UPDATE_AFTER;

    /** About this many pages stay in the CPU's cache. */
    private static final int CACHED_PAGES = 8;

    /** The rows that have met a probe row, if the join's type needs to know. */
    final BitSet matched = new BitSet();

    private final KeyIndex index;
    private final RowEncoder encoder;
    private final JoinKeys keys;
    private final List<RowPage> pages = new ArrayList<>();
    private long fullBytes;

    /** For each row, its page and its index there. */
    private long[] places = new long[256];

    private int size;
    private int widest = 1;

    @SuppressWarnings("UnusedVariable") // Without it, the JIT compiler would drop the loads.
    private int touched;

    private @Nullable Map<Integer, KeyFilter> filters;

    /** By field, the place of each row's string, if the table has one page. */
    private final Map<Integer, long[]> dictionaries = new HashMap<>();

    BuildTable(RowEncoder encoder, JoinKeys keys) {
        this(encoder, keys, KeyIndex.of(keys));
        pages.add(encoder.newPage());
    }

    private BuildTable(RowEncoder encoder, JoinKeys keys, KeyIndex index) {
        this.index = index;
        this.encoder = encoder;
        this.keys = keys;
    }

    /** The table of some pages, which it keeps unless all their rows fit into one. */
    static BuildTable of(List<RowPage> whole, JoinInput side) {
        BuildTable table = new BuildTable(side.encoder, side.keys, KeyIndex.of(side.keys));
        if (whole.stream().mapToLong(RowPage::usedBytes).sum() <= RowPage.TARGET_BYTES) {
            RowPage one = new RowPage(side.arity, 0);
            whole.forEach(
                    page -> IntStream.range(0, page.size()).forEach(row -> one.add(page, row)));
            table.pages.add(one);
        } else {
            table.pages.addAll(whole);
        }
        for (int page = 0; page < table.pages.size(); page++) {
            RowPage rows = table.pages.get(page);
            for (int row = 0; row < rows.size(); row++) {
                table.enter(page, row, rows.row(row));
            }
        }
        return table;
    }

    /** The same table for another thread. No row may be added to either after this. */
    BuildTable share() {
        BuildTable other = new BuildTable(encoder, keys, index());
        pages.forEach(page -> other.pages.add(page.share()));
        other.places = places;
        other.size = size;
        other.widest = widest;
        other.filters = filters();
        return other;
    }

    private RowPage last() {
        return pages.get(pages.size() - 1);
    }

    void add(RowData row) {
        if (last().isFull()) {
            fullBytes += last().usedBytes();
            pages.add(encoder.newPage());
        }
        encoder.append(row, last());
        if (row.getRowKind() == MATCHED) {
            matched.set(size);
        }
        enter(pages.size() - 1, last().size() - 1, row);
    }

    private void enter(int page, int inPage, RowData row) {
        if (size == places.length) {
            places = Arrays.copyOf(places, 2 * size);
        }
        places[size] = (long) page << 32 | inPage;
        widest = Math.max(widest, pages.get(page).length(inPage));
        index.add(row, size++);
    }

    /**
     * The filter of each key column that has one, by its place in the key. Add no rows after this.
     */
    Map<Integer, KeyFilter> filters() {
        if (filters == null) {
            Map<Integer, KeyFilter> ofKeys = new TreeMap<>();
            for (int i = 0; i < keys.fields.length; i++) {
                int key = i;
                KeyFilter.of(this, keys.fields[key], keys.types[key])
                        .ifPresent(filter -> ofKeys.put(key, filter));
            }
            filters = ofKeys;
        }
        return filters;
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
        return fullBytes + last().usedBytes() + index.bytes(size);
    }

    /** The bytes of the longest row. */
    int widest() {
        return widest;
    }

    /** Add no rows after this. */
    KeyIndex index() {
        index.seal();
        return index;
    }

    RowData row(int number) {
        return pages.get((int) (places[number] >>> 32)).row((int) places[number]);
    }

    /** Fills a vector with a field of some rows, and with null for {@link KeyIndex#NONE}. */
    void gather(int field, int[] rows, int count, Vector into) {
        into.reset(count);
        if (pages.size() == 1 && field >= 0 && into.type.storage.isText()) {
            gatherIds(field, rows, count, into);
            return;
        }
        if (field >= 0
                && keys.isNumber()
                && field == keys.fields[0]
                && ((NumberIndex) index).gather(rows, count, into)) {
            return;
        }
        touch(rows, count);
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

    /** Loads some rows with no branch between them, so that their cache misses overlap. */
    private void touch(int[] rows, int count) {
        int sum = 0;
        for (int i = 0; pages.size() > CACHED_PAGES && size > 0 && i < count; i++) {
            long place = places[Math.max(0, rows[i])];
            RowPage page = pages.get((int) (place >>> 32));
            sum += page.bytes()[page.start((int) place)];
        }
        touched = sum;
    }

    /** Shows one page's strings as a dictionary, so that each is tested or grouped only once. */
    private void gatherIds(int field, int[] rows, int count, Vector into) {
        RowPage page = pages.get(0);
        long[] dictionary = dictionaries.get(field);
        if (dictionary == null) {
            page.gather(field, IntStream.range(0, size).toArray(), size, into);
            dictionary = Arrays.copyOf(into.values, size);
            dictionaries.put(field, dictionary);
            into.reset(count);
        }
        into.lendText(page.bytes(), dictionary);
        for (int i = 0; i < count; i++) {
            if (rows[i] == KeyIndex.NONE
                    || BinaryLayout.isNull(page.bytes(), page.start(rows[i]), field)) {
                into.setNull(i);
            } else {
                into.values[i] = rows[i];
            }
        }
    }
}
