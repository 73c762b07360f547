package io.lakeseam.flink.scan.mask;

import io.lakeseam.flink.data.Bitmap;
import io.lakeseam.flink.data.binary.Bytes;
import io.lakeseam.flink.data.binary.KeyTable;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.spill.SpillFile;
import io.lakeseam.flink.spill.SpillSpace;
import io.lakeseam.flink.spill.TaskMemory;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * Finds the rows that a newer row with the same key has replaced, and marks their numbers.
 *
 * <p>It holds the newest version of each key that may replace another row. When its budget is
 * spent, it spreads the keys over files by hash and works through one file at a time. The marks
 * never depend on the budget.
 */
final class NewestVersions implements Closeable {
    private static final int FAN_OUT_BITS = 5;
    private static final int MAX_DEPTH = 32 / FAN_OUT_BITS;
    private static final int RECORD_HEADER = 20;

    /** The sequence number of a row that is older than every contender. */
    private static final long OLDEST = Long.MIN_VALUE;

    private final SpillSpace space;
    private final TaskMemory.Budget budget;
    private final Bitmap replaced;
    private final int depth;
    private final List<SpillFile> files = new ArrayList<>();
    private final long[] records = new long[1 << FAN_OUT_BITS];
    private KeyTable table = new KeyTable();

    /**
     * A Bloom filter of the table's keys. It stays in the CPU's cache, where the table does not.
     */
    private long[] bloom = new long[0];

    private byte[] scratch = new byte[64];
    private long[] expected = new long[0];

    NewestVersions(SpillSpace space, TaskMemory.Budget budget, Bitmap replaced) {
        this(space, budget, replaced, 0);
    }

    private NewestVersions(SpillSpace space, TaskMemory.Budget budget, Bitmap replaced, int depth) {
        this.space = space;
        this.budget = budget;
        this.replaced = replaced;
        this.depth = depth;
    }

    boolean isEmpty() {
        return table.size() == 0 && files.isEmpty();
    }

    /** Says which keys will be added next, which makes that faster. */
    void expect(RowPage keys) {
        expected = expected.length < keys.size() ? new long[2 * keys.size()] : expected;
        for (int i = 0; i < keys.size(); i++) {
            expected[i] = KeyTable.hash(keys.bytes(), keys.start(i), keys.length(i));
        }
        table.prefetch(expected, keys.size());
    }

    /** Adds a row that may be its key's newest. Of two with one sequence number, the later wins. */
    void contend(RowPage keys, int row, long sequence, long number) throws IOException {
        add(keys.bytes(), keys.start(row), keys.length(row), sequence, number);
    }

    /**
     * Adds a row that is older than any contender. Call this only after the last {@link #contend}.
     */
    void probe(RowPage keys, int row, long number) throws IOException {
        add(keys.bytes(), keys.start(row), keys.length(row), OLDEST, number);
    }

    /**
     * False if no contender has a key with that hash. Call this only after the last {@link
     * #contend}.
     */
    boolean mayHave(long hash) throws IOException {
        return !files.isEmpty() || misses(bloom(), hash) == 0;
    }

    /**
     * As {@link #mayHave} for many hashes. Lists the indexes of those that pass, and returns how
     * many they are.
     */
    int filterHashes(long[] hashes, int count, int[] into) throws IOException {
        // With all bits set, every hash passes.
        return filterHashes(files.isEmpty() ? bloom() : new long[] {-1}, hashes, count, into);
    }

    private static int filterHashes(long[] bloom, long[] hashes, int count, int[] into) {
        int passed = 0;
        for (int i = 0; i < count; i++) {
            into[passed] = i;
            long misses = misses(bloom, hashes[i]);
            passed += 1 - (int) ((misses | -misses) >>> 63);
        }
        return passed;
    }

    private long[] bloom() throws IOException {
        if (bloom.length == 0) {
            bloom = new long[Integer.highestOneBit(Math.max(1, table.size() / 2))];
            table.forEach(
                    (row, length, sequence, number) -> {
                        long key = KeyTable.hash(row, 0, length);
                        bloom[(int) (key >>> 32) & (bloom.length - 1)] |= bloomBits(key);
                    });
        }
        return bloom;
    }

    private static long misses(long[] bloom, long hash) {
        return ~bloom[(int) (hash >>> 32) & (bloom.length - 1)] & bloomBits(hash);
    }

    private static long bloomBits(long hash) {
        return 1L << hash | 1L << (hash >>> 6);
    }

    private void add(byte[] bytes, int row, int length, long sequence, long number)
            throws IOException {
        long hash = KeyTable.hash(bytes, row, length);
        if (table.size() > records.length
                && depth < MAX_DEPTH
                && !budget.allows(table.peakBytes())) {
            startSpilling();
        }
        if (!files.isEmpty()) {
            spill(bytes, row, length, hash, sequence, number);
            return;
        }
        int entry = table.find(bytes, row, length, hash);
        if (entry != KeyTable.ABSENT) {
            if (sequence >= table.first(entry)) {
                replaced.set(table.second(entry));
                table.set(entry, sequence, number);
            } else {
                replaced.set(number);
            }
        } else if (sequence != OLDEST) {
            table.set(table.insert(bytes, row, length, hash), sequence, number);
        }
    }

    private void startSpilling() throws IOException {
        for (int i = 0; i < records.length; i++) {
            files.add(space.newFile());
        }
        table.forEach(
                (row, length, sequence, number) ->
                        spill(row, 0, length, KeyTable.hash(row, 0, length), sequence, number));
        table = new KeyTable();
        budget.release();
    }

    private void spill(byte[] bytes, int row, int length, long hash, long sequence, long number)
            throws IOException {
        // The table takes the hash's high half, and each depth other bits of the low half.
        int file = (int) (hash >>> (depth * FAN_OUT_BITS)) & (records.length - 1);
        scratch = Bytes.ensure(scratch, RECORD_HEADER + length);
        Bytes.putInt(scratch, 0, length);
        Bytes.putLong(scratch, 4, sequence);
        Bytes.putLong(scratch, 12, number);
        System.arraycopy(bytes, row + 8, scratch, RECORD_HEADER, length - 8);
        files.get(file).out().write(scratch, 0, RECORD_HEADER + length - 8);
        records[file]++;
    }

    /** Completes the marks. */
    void finish() throws IOException {
        for (SpillFile file : files) {
            file.finish();
        }
        for (int i = 0; i < files.size(); i++) {
            try (SpillFile file = files.get(i);
                    NewestVersions part = new NewestVersions(space, budget, replaced, depth + 1)) {
                DataInputStream in = file.read();
                for (long left = records[i]; left > 0; left--) {
                    in.readFully(scratch, 0, RECORD_HEADER);
                    int length = Bytes.getInt(scratch, 0);
                    in.readFully(scratch, RECORD_HEADER, length - 8);
                    long sequence = Bytes.getLong(scratch, 4);
                    long number = Bytes.getLong(scratch, 12);
                    part.add(scratch, RECORD_HEADER - 8, length, sequence, number);
                }
                part.finish();
            }
            Failures.checkInterrupted();
        }
    }

    @Override
    public void close() throws IOException {
        budget.release();
        for (SpillFile file : files) {
            file.close();
        }
    }
}
