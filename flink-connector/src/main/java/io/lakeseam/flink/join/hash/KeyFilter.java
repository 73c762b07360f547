package io.lakeseam.flink.join.hash;

import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.Vector;
import io.lakeseam.flink.data.binary.Bytes;
import io.lakeseam.flink.table.Filter;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;

/**
 * The values that a hash table has in one key column. It is a run-time filter: the scan that probes
 * the table tests its rows with it before their other columns are decoded.
 *
 * <p>Numbers that lie close together are held exactly, as a bitmap. Any others, and strings, are
 * held as a Bloom filter. It never changes, so threads may share it.
 */
@Internal
public final class KeyFilter {
    /** Up to this many numbers are listed, so that the pages between them are skipped too. */
    private static final int MAX_LISTED = 16;

    private static final int BATCH_ROWS = 1024;

    private final boolean text;
    private final Set<Long> listed = new TreeSet<>();
    private long least = Long.MAX_VALUE;
    private long greatest = Long.MIN_VALUE;
    private final boolean exact;
    private final long[] words;

    private KeyFilter(BuildTable table, int field, LogicalType type) {
        this.text = Storage.of(type).isText();
        long[] keys = new long[table.size()];
        int count = read(table, field, type, keys);
        for (int i = 0; i < count; i++) {
            note(keys[i]);
        }
        long span = greatest - least;
        long affordable = Math.max(64L * table.size(), Math.min(1 << 24, 1024L * table.size()));
        this.exact = !text && !isEmpty() && span >= 0 && span < affordable;
        this.words =
                new long
                        [exact
                                ? (int) (span >>> 6) + 1
                                : Integer.highestOneBit(1 + table.size() / 2)];
        for (int i = 0; i < count; i++) {
            add(keys[i]);
        }
    }

    /** Empty for a type that has no filter. */
    static Optional<KeyFilter> of(BuildTable table, int field, LogicalType type) {
        return Storage.of(type).isNumber() || Storage.of(type).isText()
                ? Optional.of(new KeyFilter(table, field, type))
                : Optional.empty();
    }

    /** Fills an array with the keys that are not null, and returns how many they are. */
    private int read(BuildTable table, int field, LogicalType type, long[] into) {
        int found = 0;
        Vector keys = new Vector(type);
        int[] rows = new int[Math.min(BATCH_ROWS, table.size())];
        for (int first = 0; first < table.size(); first += rows.length) {
            int count = Math.min(rows.length, table.size() - first);
            for (int i = 0; i < count; i++) {
                rows[i] = first + i;
            }
            table.gather(field, rows, count, keys);
            for (int i = 0; i < count; i++) {
                if (!keys.nulls[i]) {
                    into[found++] = numberOf(keys, i);
                }
            }
        }
        return found;
    }

    /** A number itself, or a string's hash. */
    private long numberOf(Vector keys, int index) {
        if (!text) {
            return keys.values[index];
        }
        int start = (int) (keys.place(index) >>> 32);
        long hash = 0;
        for (int at = start, end = start + (int) keys.place(index); at < end; at += Long.BYTES) {
            hash = Bytes.mix(hash + Bytes.orderedPrefix(keys.text(), at, end - at));
        }
        return hash;
    }

    private void note(long key) {
        least = Math.min(least, key);
        greatest = Math.max(greatest, key);
        if (listed.size() <= MAX_LISTED) {
            listed.add(key);
        }
    }

    private void add(long key) {
        if (exact) {
            words[(int) ((key - least) >>> 6)] |= 1L << (key - least);
        } else {
            long hash = hash(key);
            words[(int) (hash >>> 32) & (words.length - 1)] |= bloomBits(hash);
        }
    }

    private static long hash(long key) {
        return Bytes.mix(Bytes.mix(key));
    }

    private static long bloomBits(long hash) {
        return 1L << hash | 1L << (hash >>> 6) | 1L << (hash >>> 12);
    }

    /** Whether no row can match. */
    public boolean isEmpty() {
        return least > greatest;
    }

    /** A condition by which a scan of that column can skip row groups and pages. */
    public Filter toFilter(RowType.RowField column) {
        if (isEmpty()
                || !column.getType()
                        .isAnyOf(
                                LogicalTypeRoot.INTEGER,
                                LogicalTypeRoot.BIGINT,
                                LogicalTypeRoot.DATE)) {
            return Filter.ALL;
        }
        return listed.size() <= MAX_LISTED
                ? Filter.of(Filter.Op.IN, column.getName(), List.copyOf(listed))
                : Filter.and(
                        List.of(
                                Filter.of(
                                        Filter.Op.GREATER_OR_EQUAL,
                                        column.getName(),
                                        List.of(least)),
                                Filter.of(
                                        Filter.Op.LESS_OR_EQUAL,
                                        column.getName(),
                                        List.of(greatest))));
    }

    /** Gives each of the first values a 0 if the table certainly lacks it, and else a 1. */
    public void judge(Vector keys, int size, byte[] verdicts) {
        if (exact) {
            judgeExactly(keys.values, size, verdicts);
        } else {
            for (int i = 0; i < size; i++) {
                long hash = keys.nulls[i] ? 0 : hash(numberOf(keys, i));
                long misses = ~words[(int) (hash >>> 32) & (words.length - 1)] & bloomBits(hash);
                verdicts[i] = (byte) (1 - ((misses | -misses) >>> 63));
            }
        }
        for (int i = 0; keys.hasNulls() && i < size; i++) {
            verdicts[i] = keys.nulls[i] ? 0 : verdicts[i];
        }
    }

    private void judgeExactly(long[] keys, int size, byte[] verdicts) {
        for (int i = 0; i < size; i++) {
            long bit = keys[i] - least;
            long word = bit >>> 6;
            verdicts[i] = word < words.length ? (byte) (words[(int) word] >>> bit & 1) : 0;
        }
    }
}
