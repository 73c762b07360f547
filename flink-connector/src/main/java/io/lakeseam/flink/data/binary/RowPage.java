package io.lakeseam.flink.data.binary;

import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.Vector;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.table.data.binary.BinaryRowData;

/** Binary rows, end to end in one array. It is how rows are held, spilled and shipped. */
@Internal
public final class RowPage implements RowBatch {
    /** The size at which readers start another page: small enough to stay in the CPU's cache. */
    public static final int TARGET_BYTES = 128 << 10;

    private static final MemorySegment[] NO_SEGMENTS = new MemorySegment[0];

    private final int arity;
    private byte[] bytes;
    private int[] starts;
    private int count;
    private @Nullable BinaryRowData view;
    private MemorySegment[] segments = NO_SEGMENTS;

    public RowPage(int arity, int capacity) {
        this(arity, new byte[capacity], new int[16], 0);
    }

    RowPage(int arity, byte[] bytes, int[] starts, int count) {
        this.arity = arity;
        this.bytes = bytes;
        this.starts = starts;
        this.count = count;
    }

    /** The same rows for another thread. Neither page may change after this. */
    public RowPage share() {
        return new RowPage(arity, bytes, starts, count);
    }

    public int arity() {
        return arity;
    }

    @Override
    public int size() {
        return count;
    }

    public byte[] bytes() {
        return bytes;
    }

    /** Where each row starts, and after them where the last one ends. */
    public int[] starts() {
        return starts;
    }

    public int start(int row) {
        return starts[row];
    }

    public int length(int row) {
        return starts[row + 1] - starts[row];
    }

    public int usedBytes() {
        return starts[count];
    }

    public long heapBytes() {
        return bytes.length + 4L * starts.length + 128;
    }

    public boolean isFull() {
        return usedBytes() >= TARGET_BYTES - TARGET_BYTES / 32;
    }

    /** Grows the page's array to at least that many bytes, and returns it. */
    public byte[] reserve(int total) {
        if (total > bytes.length) {
            moveTo(Bytes.ensure(bytes, total));
        }
        return bytes;
    }

    /** Counts what was written after the last row, up to {@code end}, as one more row. */
    public void finishRow(int end) {
        if (count + 1 == starts.length) {
            starts = Arrays.copyOf(starts, starts.length * 2);
        }
        starts[++count] = end;
    }

    public void add(byte[] source, int offset, int length) {
        int start = usedBytes();
        System.arraycopy(source, offset, reserve(start + length), start, length);
        finishRow(start + length);
    }

    public void add(RowPage source, int row) {
        add(source.bytes, source.starts[row], source.length(row));
    }

    /** Gives a field of every row the same value, which must fit a slot. */
    public void fill(int field, long value) {
        int slot = BinaryLayout.slot(arity, field);
        for (int row = 0; row < count; row++) {
            BinaryLayout.clearNull(bytes, starts[row], field);
            Bytes.putLong(bytes, starts[row] + slot, value);
        }
    }

    public void removeLast() {
        count--;
    }

    public void clear() {
        count = 0;
    }

    /** Frees the unused room of a page that will be held for long. */
    public RowPage trim() {
        if (usedBytes() < bytes.length - bytes.length / 8) {
            moveTo(Arrays.copyOf(bytes, usedBytes()));
        }
        return this;
    }

    /** Drops all that refers to the former array, which no budget counts. */
    private void moveTo(byte[] array) {
        bytes = array;
        view = null;
        segments = NO_SEGMENTS;
    }

    @Override
    public BinaryRowData row(int index) {
        BinaryRowData row = view;
        if (row == null) {
            row = new BinaryRowData(arity);
            segments = new MemorySegment[] {MemorySegmentFactory.wrap(bytes)};
            view = row;
        }
        row.pointTo(segments, starts[index], length(index));
        return row;
    }

    @Override
    public void gather(int field, int[] rows, int size, Vector into) {
        into.reset(size);
        if (!into.type.storage.isText()) {
            for (int i = 0; i < size; i++) {
                copy(rows[i], field, into, i);
            }
            return;
        }
        into.lendText(bytes, null);
        int slot = BinaryLayout.slot(arity, field);
        for (int i = 0; i < size; i++) {
            int start = starts[rows[i]];
            long word = Bytes.getLong(bytes, start + slot);
            if (BinaryLayout.isNull(bytes, start, field)) {
                into.setNull(i);
            } else {
                into.values[i] =
                        (long) (start + BinaryLayout.offset(word, slot)) << 32
                                | BinaryLayout.length(word);
            }
        }
    }

    /** Puts one value into a vector, and makes no object of it unless it must be boxed. */
    public void copy(int row, int field, Vector into, int index) {
        Storage storage = into.type.storage;
        int slot = BinaryLayout.slot(arity, field);
        long word = Bytes.getLong(bytes, starts[row] + slot);
        if (BinaryLayout.isNull(bytes, starts[row], field)) {
            into.setNull(index);
        } else if (storage.slotMask() != 0) {
            int unused = Long.numberOfLeadingZeros(storage.slotMask());
            into.values[index] = word << unused >> unused;
        } else if (storage.isText()) {
            into.setBytes(
                    index,
                    bytes,
                    starts[row] + BinaryLayout.offset(word, slot),
                    BinaryLayout.length(word));
        } else {
            into.set(index, row(row), field);
        }
    }

    public void writeTo(DataOutput out) throws IOException {
        out.writeInt(arity);
        out.writeInt(count);
        ByteBuffer index = ByteBuffer.allocate(4 * count).order(ByteOrder.LITTLE_ENDIAN);
        index.asIntBuffer().put(starts, 1, count);
        out.write(index.array());
        out.write(bytes, 0, usedBytes());
    }

    public static RowPage readFrom(DataInput in) throws IOException {
        int arity = in.readInt();
        int count = in.readInt();
        byte[] index = new byte[4 * count];
        in.readFully(index);
        int[] starts = new int[count + 1];
        ByteBuffer.wrap(index).order(ByteOrder.LITTLE_ENDIAN).asIntBuffer().get(starts, 1, count);
        byte[] bytes = new byte[starts[count]];
        in.readFully(bytes);
        return new RowPage(arity, bytes, starts, count);
    }
}
