package io.lakeseam.flink.parquet.write;

import io.lakeseam.flink.data.binary.Bytes;
import java.util.Arrays;

/** A dictionary of byte strings, held in their plain encoding. */
final class StringDictionary extends PageDictionary {
    private byte[] plain = new byte[256];
    private int[] starts = new int[64];
    private int[] lastPages = new int[64];

    StringDictionary(int maxBytes) {
        super(maxBytes);
    }

    /** The array must have eight spare bytes after the value. */
    int idOf(byte[] bytes, int from, int length) {
        // Up to seven bytes the hash is the value and its length, so equal hashes mean equal
        // values.
        long hash =
                length < 8
                        ? (Bytes.getLong(bytes, from) & ((1L << (8 * length)) - 1))
                                | (long) length << 56
                        : longHash(bytes, from, length);
        for (int at = home(hash); ; at = (at + 1) & (slots.length - 1)) {
            int id = slots[at] - 1;
            if (id < 0) {
                store(bytes, from, length);
                return added(at, hash);
            }
            if (hashes[id] == hash
                    && (length < 8
                            || Arrays.equals(
                                    plain,
                                    starts[id] + 4,
                                    starts[id + 1],
                                    bytes,
                                    from,
                                    from + length))) {
                return id;
            }
        }
    }

    private static long longHash(byte[] bytes, int from, int length) {
        long hash = length;
        for (int at = from; at < from + length - 8; at += 8) {
            hash = Bytes.mix(hash + Bytes.getLong(bytes, at));
        }
        return Bytes.mix(hash + Bytes.getLong(bytes, from + length - 8)) | Long.MIN_VALUE;
    }

    private void store(byte[] bytes, int from, int length) {
        if (size + 1 == starts.length) {
            starts = Arrays.copyOf(starts, 2 * starts.length);
            lastPages = Arrays.copyOf(lastPages, starts.length);
        }
        int start = starts[size];
        plain = Bytes.ensure(plain, start + 4 + length);
        Bytes.putInt(plain, start, length);
        System.arraycopy(bytes, from, plain, start + 4, length);
        starts[size + 1] = start + 4 + length;
    }

    /** Whether this is the entry's first use in the page with that number, counted from 1. */
    boolean isFirstUse(int id, int page) {
        boolean first = lastPages[id] != page;
        lastPages[id] = page;
        return first;
    }

    @Override
    int plainBytes() {
        return starts[size];
    }

    @Override
    void writeUsed(PageBuffer page) {
        page.put(plain, starts[used()]);
    }
}
