package io.lakeseam.flink.data.column;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.data.Vector;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.binary.BinaryStringData;
import org.apache.flink.table.types.logical.LogicalType;

/**
 * A column that is not nested, decoded from a Parquet page or an Arrow vector into one long for
 * each value.
 */
@Internal
public final class FlatColumn extends Column {
    public static final long JULIAN_DAY_OF_EPOCH = 2_440_588;

    /** For each row: a number, a string's {@link #place}, or a string's id in the dictionary. */
    private long[] values = new long[0];

    /** For each row, 0 if it is null. The array itself is null if no row is. */
    private @Nullable long[] levels;

    private @Nullable Strings strings;
    private int start;

    public FlatColumn(LogicalType type) {
        super(type);
    }

    public void set(long[] values, @Nullable long[] levels, @Nullable Strings strings) {
        this.values = values;
        this.levels = levels;
        this.strings = strings;
    }

    @Override
    public void gather(int[] rows, int count, Vector into) {
        if (type.storage.slotMask() == 0 && !type.storage.isText()) {
            super.gather(rows, count, into);
            return;
        }
        pick(values, start, rows, count, into.values);
        if (strings != null) {
            into.lendText(strings.text, strings.dictionary);
        }
        for (int i = 0; levels != null && i < count; i++) {
            if (isNullAt(rows[i])) {
                into.setNull(i);
            }
        }
    }

    static void pick(long[] from, int start, int[] rows, int count, long[] into) {
        for (int i = 0; i < count; i++) {
            into[i] = from[start + rows[i]];
        }
    }

    public void startAt(int start) {
        this.start = start;
    }

    @Override
    public boolean isNullAt(int row) {
        return levels != null && levels[start + row] == 0;
    }

    @Override
    public long number(int row) {
        return values[start + row];
    }

    @Override
    public boolean isDecoded() {
        return true;
    }

    @Override
    public byte[] bytes(int row) {
        long place = place(row);
        return Arrays.copyOfRange(text(), (int) (place >>> 32), (int) (place >>> 32) + (int) place);
    }

    /**
     * A timestamp is counted in microseconds up to precision 6. A finer one is counted in
     * nanoseconds in Arrow, and in Parquet is twelve bytes: nanoseconds of the day, and the Julian
     * day.
     */
    @Override
    public Object object(int row) {
        if (strings != null) {
            ByteBuffer bytes =
                    ByteBuffer.wrap(strings.text, (int) (place(row) >>> 32), 12)
                            .order(ByteOrder.LITTLE_ENDIAN);
            // Paimon writes negative nanoseconds before 1970.
            long nanos = bytes.getLong();
            return TimestampData.fromEpochMillis(
                    TimeUnit.DAYS.toMillis(bytes.getInt() - JULIAN_DAY_OF_EPOCH)
                            + Math.floorDiv(nanos, 1_000_000),
                    Math.floorMod(nanos, 1_000_000));
        }
        int perMilli = type.precision <= 6 ? 1000 : 1_000_000;
        return TimestampData.fromEpochMillis(
                Math.floorDiv(number(row), perMilli),
                Math.floorMod(number(row), perMilli) * (1_000_000 / perMilli));
    }

    /** A view of the page's bytes, with no copy. */
    @Override
    public StringData string(int row) {
        return requireNonNull(strings).get(values[start + row]);
    }

    @Override
    public byte[] text() {
        return requireNonNull(strings).text;
    }

    @Override
    public long place(int row) {
        long[] dictionary = requireNonNull(strings).dictionary;
        return dictionary == null ? values[start + row] : dictionary[(int) values[start + row]];
    }

    /** The byte strings of a page or of a dictionary. */
    public static final class Strings {
        private final byte[] text;
        private final MemorySegment[] bytes;
        private final @Nullable long[] dictionary;
        private final StringData[] entries;

        public Strings(byte[] bytes, @Nullable long[] dictionary) {
            this.bytes = new MemorySegment[] {MemorySegmentFactory.wrap(bytes)};
            this.dictionary = dictionary;
            this.text = bytes;
            this.entries = new StringData[dictionary == null ? 0 : dictionary.length];
        }

        StringData get(long value) {
            if (dictionary == null) {
                return at(value);
            }
            int id = (int) value;
            if (entries[id] == null) {
                entries[id] = at(dictionary[id]);
            }
            return entries[id];
        }

        private StringData at(long place) {
            return new BinaryStringData(bytes, (int) (place >>> 32), (int) place);
        }
    }
}
