package io.lakeseam.flink.parquet.write;

import io.lakeseam.flink.data.binary.Bytes;
import io.lakeseam.flink.data.column.FlatColumn;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import javax.annotation.Nullable;
import org.apache.paimon.fileindex.rangebitmap.dictionary.chunked.Chunk;
import org.apache.paimon.shade.org.apache.parquet.column.Encoding;
import org.apache.paimon.shade.org.apache.parquet.column.statistics.Statistics;
import org.apache.paimon.shade.org.apache.parquet.io.api.Binary;
import org.apache.paimon.shade.org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;

/**
 * Decimals of more than 18 digits, and timestamps finer than microseconds. Both are written plain.
 */
final class FixedEncoder extends ColumnEncoder {

    private static final long MILLIS_PER_DAY = TimeUnit.DAYS.toMillis(1);

    private final boolean timestamps;
    private final int width;
    private byte[] plain = new byte[0];
    private int used;

    FixedEncoder(Chunk chunk) {
        super(chunk);
        this.timestamps = chunk.type.getPrimitiveTypeName() == PrimitiveTypeName.INT96;
        this.width = timestamps ? 12 : chunk.type.getTypeLength();
    }

    @Override
    void addValues(byte[] bytes, int[] starts, int count, int slot, int[] owners) {
        plain = Bytes.ensure(plain, used + count * width);
        for (int i = 0; i < count; i++, used += width) {
            long value = Bytes.getLong(bytes, starts[i] + slot);
            int from = owners[i] + (int) (value >>> 32);
            if (timestamps) {
                long millis = Bytes.getLong(bytes, from);
                long nanosOfDay = Math.floorMod(millis, MILLIS_PER_DAY) * 1_000_000 + (int) value;
                long day = Math.floorDiv(millis, MILLIS_PER_DAY) + FlatColumn.JULIAN_DAY_OF_EPOCH;
                Bytes.putLong(plain, used, nanosOfDay);
                Bytes.putInt(plain, used + 8, (int) day);
            } else {
                int digits = used + width - (int) value;
                Arrays.fill(plain, used, digits, (byte) (bytes[from] >> 7));
                System.arraycopy(bytes, from, plain, digits, (int) value);
            }
        }
    }

    @Override
    int pendingBytes() {
        return used;
    }

    @Override
    Encoding encodeValues(PageBuffer page, Statistics<?> statistics) {
        for (int at = 0; at < used; at += width) {
            statistics.updateStats(Binary.fromReusedByteArray(plain, at, width));
        }
        page.put(plain, used);
        used = 0;
        return Encoding.PLAIN;
    }

    @Override
    @Nullable
    PageDictionary dictionary() {
        return null;
    }
}
