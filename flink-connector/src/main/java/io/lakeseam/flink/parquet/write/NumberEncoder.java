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
    private long[] values = new long[0];
    private int size;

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
            long[] ids = page.scratch(count);
            for (int i = 0; i < count; i++) {
                ids[i] = dictionary.idOf(values[i]);
            }
            if (dictionary.writeIds(ids, count, (long) count * width, page)) {
                return DICTIONARY;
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
        long min = values[0];
        long max = min;
        for (int i = 1; i < count; i++) {
            min = Math.min(min, values[i]);
            max = Math.max(max, values[i]);
        }
        for (long extreme : new long[] {min, max}) {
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
            if (width == 4) {
                statistics.updateStats(Float.intBitsToFloat((int) values[i]));
            } else {
                statistics.updateStats(Double.longBitsToDouble(values[i]));
            }
        }
    }

    @Override
    PageDictionary dictionary() {
        return dictionary;
    }
}
