package io.lakeseam.flink.scan.mask;

import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.Vector;
import io.lakeseam.flink.data.binary.Bytes;
import io.lakeseam.flink.data.column.ColumnBatch;
import io.lakeseam.flink.data.column.FlatColumn;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.paimon.read.LakePart;
import io.lakeseam.flink.spill.HeapCache;
import io.lakeseam.flink.table.Filter;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Optional;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.function.ThrowingConsumer;

/**
 * The keys of one lake file, kept between queries so that a few new rows of the tail need no pass
 * over the file. It takes keys of whole numbers only.
 *
 * <p>Each chunk holds a column as its distances from the least value, in as few bytes as they need.
 * The file is usually sorted, so that a key is found by its first column with little search.
 */
final class PackedKeys {
    private final List<Chunk> chunks = new ArrayList<>();
    private long bytes;

    private PackedKeys() {}

    static boolean takes(RowType key) {
        return key.getFieldCount() > 0
                && key.getChildren().stream().allMatch(type -> Storage.of(type).isNumber());
    }

    /**
     * The keys of a part, from the cache or else from its file. Empty if they outgrow the budget.
     */
    static Optional<PackedKeys> of(LakePart part, MaskInput input, HeapCache cache, long maxBytes) {
        RowType key = input.key();
        Object name = List.of(part.identity(), key);
        Optional<PackedKeys> known = cache.get(name, PackedKeys.class);
        if (known.isPresent() || part.rows() * key.getFieldCount() * Long.BYTES > maxBytes) {
            return known;
        }
        PackedKeys keys = new PackedKeys();
        Selection all = new Selection();
        Vector[] columns = key.getChildren().stream().map(Vector::new).toArray(Vector[]::new);
        input.readKeys(
                part,
                Filter.ALL,
                false,
                batch -> {
                    if (batch.size() > 0) {
                        keys.add(new Chunk(all.selectAll(batch), columns));
                    }
                });
        cache.put(name, keys, keys.bytes + 1024);
        return Optional.of(keys);
    }

    private void add(Chunk chunk) {
        chunks.add(chunk);
        bytes +=
                64
                        + chunk.positions.heapBytes()
                        + Stream.of(chunk.columns).mapToLong(Numbers::heapBytes).sum();
    }

    /**
     * Shows the rows that may have one of some keys.
     *
     * @param firsts the first column of those keys, in rising order
     */
    void forCandidates(long[] firsts, RowType key, ThrowingConsumer<RowBatch, IOException> action)
            throws IOException {
        FlatColumn[] columns =
                key.getChildren().stream().map(FlatColumn::new).toArray(FlatColumn[]::new);
        ColumnBatch batch = new ColumnBatch(columns);
        int[] rows = new int[0];
        for (Chunk chunk : chunks) {
            rows = rows.length < chunk.size ? new int[chunk.size] : rows;
            int count = chunk.find(firsts, rows);
            if (count > 0) {
                Failures.checkInterrupted();
                for (int i = 0; i < columns.length; i++) {
                    columns[i].set(chunk.columns[i].pick(rows, count), null, null);
                }
                long[] positions = chunk.positions.pick(rows, count);
                for (int i = 0; i < count; i++) {
                    positions[i] += rows[i];
                }
                action.accept(batch.refill(count, 0, positions));
            }
        }
    }

    /** The keys of one batch. */
    private static final class Chunk {
        final int size;
        final Numbers[] columns;

        /**
         * Each row's position less its index, which is the same for all rows if none was deleted.
         */
        final Numbers positions;

        private final boolean sorted;

        Chunk(Selection rows, Vector[] vectors) {
            this.size = rows.size();
            this.columns = new Numbers[vectors.length];
            Arrays.setAll(columns, i -> new Numbers(rows.column(i, vectors[i]).values, size));
            long[] shifts = new long[size];
            Arrays.setAll(shifts, row -> rows.position(row) - row);
            this.positions = new Numbers(shifts, size);
            long[] first = vectors[0].values;
            this.sorted = IntStream.range(1, size).allMatch(row -> first[row - 1] <= first[row]);
        }

        /** Lists the rows whose first column may be among some rising values, and counts them. */
        int find(long[] values, int[] into) {
            Numbers first = columns[0];
            int next = firstAtLeast(first.least, i -> values[i], 0, values.length);
            int count = 0;
            for (int row = 0;
                    row < size && next < values.length && values[next] <= first.greatest;
                    next++) {
                row = sorted ? firstAtLeast(values[next], first::get, row, size) : 0;
                for (; row < size && (!sorted || first.get(row) == values[next]); row++) {
                    into[count++] = row;
                }
            }
            return count;
        }

        private static int firstAtLeast(long value, IntToLongFunction rising, int from, int to) {
            int low = from;
            for (int high = to; low < high; ) {
                int middle = (low + high) >>> 1;
                if (rising.applyAsLong(middle) < value) {
                    low = middle + 1;
                } else {
                    high = middle;
                }
            }
            return low;
        }
    }

    /** Some numbers, packed. */
    private static final class Numbers {
        final long least;
        final long greatest;
        private final int width;
        private final byte[] packed;

        Numbers(long[] values, int count) {
            LongSummaryStatistics range = Arrays.stream(values, 0, count).summaryStatistics();
            this.least = range.getMin();
            this.greatest = range.getMax();
            this.width = (Long.SIZE + 7 - Long.numberOfLeadingZeros(greatest - least)) / 8;
            this.packed = new byte[width * count + Long.BYTES];
            for (int i = 0; i < count; i++) {
                Bytes.putLong(packed, i * width, values[i] - least);
            }
        }

        long get(int index) {
            long mask = width == Long.BYTES ? -1 : (1L << (8 * width)) - 1;
            return least + (Bytes.getLong(packed, index * width) & mask);
        }

        long[] pick(int[] indexes, int count) {
            long[] values = new long[count];
            Arrays.setAll(values, i -> get(indexes[i]));
            return values;
        }

        long heapBytes() {
            return packed.length + 64L;
        }
    }
}
