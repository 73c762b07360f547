package io.lakeseam.flink.lookup.rows;

import io.lakeseam.flink.data.binary.KeyTable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.table.data.RowData;

/** Rows on the heap. Those that share a lookup key are linked both ways, from the newest on. */
final class HeapRows implements RowStore {
    private static final int NEXT = 0;
    private static final int PREVIOUS = 1;

    private final RowCodec codec;
    private final RowArena arena;
    private final AddressTable byKey = new AddressTable();
    private final AddressTable byIdentity;
    private long size;

    HeapRows(RowCodec codec) {
        this.codec = codec;
        this.arena = new RowArena(codec.isUnique ? 0 : codec.hasIdentity ? 2 : 1);
        this.byIdentity = codec.isUnique ? byKey : new AddressTable();
    }

    @Override
    public void put(RowData values) {
        byte[] row = codec.row(values);
        if (!codec.hasIdentity) {
            link(arena.add(row), codec.key(values));
            size++;
            return;
        }
        byte[] identity = codec.identity(values);
        int slot = slotOf(identity);
        if (slot != AddressTable.ABSENT) {
            int old = byIdentity.address(slot);
            if (arena.length(old) == row.length
                    && (codec.isUnique || hasKey(old, codec.key(values), codec))) {
                arena.overwrite(old, row);
                return;
            }
            delete(slot);
        }
        add(identity, row);
        closeGaps();
    }

    @Override
    public void remove(RowData values) {
        int slot = codec.hasIdentity ? slotOf(codec.identity(values)) : AddressTable.ABSENT;
        if (slot != AddressTable.ABSENT) {
            delete(slot);
            closeGaps();
        }
    }

    private void closeGaps() {
        for (List<byte[]> rows = arena.rowsToMove(); !rows.isEmpty(); rows = arena.rowsToMove()) {
            for (byte[] row : rows) {
                byte[] identity = codec.identity(codec.view(row));
                delete(slotOf(identity));
                add(identity, row);
            }
        }
    }

    private void add(byte[] identity, byte[] row) {
        int address = arena.add(row);
        byIdentity.add(hash(identity), address);
        if (!codec.isUnique) {
            link(address, codec.key(codec.view(row)));
        }
        size++;
    }

    private void link(int address, byte[] key) {
        int slot = firstOf(key, codec);
        int next = slot == AddressTable.ABSENT ? RowArena.NONE : byKey.address(slot);
        arena.setLink(address, NEXT, next);
        setPrevious(address, RowArena.NONE);
        setPrevious(next, address);
        if (slot == AddressTable.ABSENT) {
            byKey.add(hash(key), address);
        } else {
            byKey.set(slot, address);
        }
    }

    /** Only rows that can be removed need that link. */
    private void setPrevious(int address, int previous) {
        if (codec.hasIdentity && address != RowArena.NONE) {
            arena.setLink(address, PREVIOUS, previous);
        }
    }

    private void delete(int slot) {
        int address = byIdentity.address(slot);
        byIdentity.remove(slot);
        if (!codec.isUnique) {
            unlink(address);
        }
        arena.free(address);
        size--;
    }

    private void unlink(int address) {
        int next = arena.link(address, NEXT);
        int previous = arena.link(address, PREVIOUS);
        setPrevious(next, previous);
        if (previous != RowArena.NONE) {
            arena.setLink(previous, NEXT, next);
            return;
        }
        int slot = byKey.find(hash(codec.key(view(address, codec))), first -> first == address);
        if (next == RowArena.NONE) {
            byKey.remove(slot);
        } else {
            byKey.set(slot, next);
        }
    }

    @Override
    public List<RowData> find(byte[] key, RowCodec callers) {
        int slot = firstOf(key, callers);
        if (slot == AddressTable.ABSENT) {
            return List.of();
        }
        if (codec.isUnique) {
            return List.of(callers.wrap(arena.copy(byKey.address(slot))));
        }
        List<RowData> rows = new ArrayList<>();
        for (int at = byKey.address(slot); at != RowArena.NONE; at = arena.link(at, NEXT)) {
            rows.add(callers.wrap(arena.copy(at)));
        }
        return rows;
    }

    private int firstOf(byte[] key, RowCodec callers) {
        return byKey.find(hash(key), address -> hasKey(address, key, callers));
    }

    private boolean hasKey(int address, byte[] key, RowCodec callers) {
        return Arrays.equals(callers.key(view(address, callers)), key);
    }

    private int slotOf(byte[] identity) {
        return byIdentity.find(
                hash(identity),
                address -> Arrays.equals(codec.identity(view(address, codec)), identity));
    }

    private RowData view(int address, RowCodec callers) {
        return callers.view(arena.page(address), arena.start(address), arena.length(address));
    }

    private static int hash(byte[] key) {
        return (int) (KeyTable.hash(key, 0, key.length) >>> 32);
    }

    void copyTo(RowStore other) {
        arena.forEach(row -> other.put(codec.wrap(row)));
    }

    @Override
    public long size() {
        return size;
    }

    @Override
    public long bytes() {
        return arena.bytes() + indexBytes();
    }

    private long indexBytes() {
        return byKey.bytes() + (codec.isUnique ? 0 : byIdentity.bytes());
    }

    /** Counts the second copy that an index has while it grows. */
    long peakBytes() {
        return arena.isFull() ? Long.MAX_VALUE : bytes() + indexBytes();
    }

    @Override
    public void close() {
        // The garbage collector frees it.
    }
}
