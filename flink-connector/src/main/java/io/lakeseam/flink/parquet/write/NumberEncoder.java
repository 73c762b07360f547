package io.lakeseam.flink.parquet.write;

import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.binary.Bytes;
import java.util.Arrays;
import org.apache.paimon.fileindex.rangebitmap.dictionary.chunked.Chunk;
import org.apache.paimon.shade.org.apache.parquet.column.Encoding;
import org.apache.paimon.shade.org.apache.parquet.column.statistics.Statistics;
import org.apache.paimon.shade.org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;

/** Booleans, and everything that Parquet stores in four or eight bytes. */
final class NumberEncoder extends ColumnEncoder {
    private final Storage storage;
    private final PrimitiveTypeName physical;
    private final int width;

    /** How many high bits of a slot are not part of the value. */
    private final int unusedBits;

    private final NumberDictionary dictionary;

    /** The page's values, or their ids while the dictionary is open. */
    private long[] values = new long[0];

    private int size;

    // The extremes of the page's values, unless they are floating-point.
    private long least = Long.MAX_VALUE;
    private long greatest = Long.MIN_VALUE;

    NumberEncoder(Storage storage, Chunk chunk) {
        super(chunk);
        this.storage = storage;
        this.physical = chunk.type.getPrimitiveTypeName();
        this.width =
                physical == PrimitiveTypeName.INT64 || physical == PrimitiveTypeName.DOUBLE ? 8 : 4;
        this.unusedBits = Long.numberOfLeadingZeros(storage.slotMask());
        this.dictionary =
                new NumberDictionary(
                        storage == Storage.BOOLEAN ? 0 : chunk.settings.dictionaryBytes, width);
    }

    @Override
    void addValues(byte[] bytes, int[] starts, int count, int slot, int[] owners) {
        if (size + count > values.length) {
            values = Arrays.copyOf(values, 2 * (size + count));
        }
        long[] into = values;
        int first = size;
        if (storage == Storage.LONG_TIMESTAMP) {
            for (int i = 0; i < count; i++) {
                long offsetAndNanos = Bytes.getLong(bytes, starts[i] + slot);
                long millis = Bytes.getLong(bytes, owners[i] + (int) (offsetAndNanos >>> 32));
                into[first + i] = Math.multiplyExact(millis, 1000L) + (int) offsetAndNanos / 1000;
            }
        } else {
            int shift = unusedBits;
            for (int i = 0; i < count; i++) {
                into[first + i] = (Bytes.getLong(bytes, starts[i] + slot) << shift) >> shift;
            }
        }
        size += count;
        digest(first, size);
    }

    /** Does all work on single values now, while they are in the CPU's cache. */
    private void digest(int from, int to) {
        long[] added = values;
        long min = least;
        long max = greatest;
        for (int i = from; i < to; i++) {
            min = Math.min(min, added[i]);
            max = Math.max(max, added[i]);
        }
        least = min;
        greatest = max;
        if (dictionary.isOpen()) {
            dictionary.replaceByIds(added, from, to);
        }
    }

    @Override
    int pendingBytes() {
        return size * width;
    }

    @Override
    Encoding encodeValues(PageBuffer page, Statistics<?> statistics) {
        int count = size;
        size = 0;
        if (count > 0) {
            noteExtremes(count, statistics);
        }
        if (dictionary.isOpen()) {
            if (dictionary.writeIds(values, count, (long) count * width, page)) {
                return DICTIONARY;
            }
            for (int i = 0; i < count; i++) {
                values[i] = dictionary.valueOf(values[i]);
            }
        }
        if (physical == PrimitiveTypeName.BOOLEAN) {
            page.putPacked(values, 0, count, 1);
            return Encoding.PLAIN;
        }
        // Never deltas: Paimon gives wrong values when a filter makes it skip within such a page.

        page.putPlain(values, count, width);
        return Encoding.PLAIN;
    }

    private void noteExtremes(int count, Statistics<?> statistics) {
        if (physical == PrimitiveTypeName.FLOAT || physical == PrimitiveTypeName.DOUBLE) {
            noteFloatingExtremes(count, statistics);
            return;
        }
        long[] extremes = {least, greatest};
        least = Long.MAX_VALUE;
        greatest = Long.MIN_VALUE;
        for (long extreme : extremes) {
            if (physical == PrimitiveTypeName.BOOLEAN) {
                statistics.updateStats(extreme != 0);
            } else if (width == 4) {
                statistics.updateStats((int) extreme);
            } else {
                statistics.updateStats(extreme);
            }
        }
    }

    /** Parquet's own code decides what NaN and negative zero do to statistics. */
    private void noteFloatingExtremes(int count, Statistics<?> statistics) {
        for (int i = 0; i < count; i++) {
            long bits = dictionary.isOpen() ? dictionary.valueOf(values[i]) : values[i];
            if (width == 4) {
                statistics.updateStats(Float.intBitsToFloat((int) bits));
            } else {
                statistics.updateStats(Double.longBitsToDouble(bits));
            }
        }
    }

    @Override
    PageDictionary dictionary() {
        return dictionary;
    }
}
