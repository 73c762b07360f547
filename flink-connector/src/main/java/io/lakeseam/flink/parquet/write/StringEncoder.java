package io.lakeseam.flink.parquet.write;

import io.lakeseam.flink.data.binary.BinaryLayout;
import io.lakeseam.flink.data.binary.Bytes;
import java.util.Arrays;
import org.apache.paimon.fileindex.rangebitmap.dictionary.chunked.Chunk;
import org.apache.paimon.shade.org.apache.parquet.column.Encoding;
import org.apache.paimon.shade.org.apache.parquet.column.statistics.Statistics;
import org.apache.paimon.shade.org.apache.parquet.io.api.Binary;

/**
 * Strings and binary values. It holds a page in plain encoding, and tries the dictionary at its
 * end.
 */
final class StringEncoder extends ColumnEncoder {
    private static final int SLACK = 16;

    private final StringDictionary dictionary;
    private byte[] plain = new byte[256];
    private int used;
    private int size;
    private int pages;

    // Where the page's extremes start, and their first bytes as numbers.
    private int least;
    private int greatest;
    private long leastPrefix;
    private long greatestPrefix;

    StringEncoder(Chunk chunk) {
        super(chunk);
        this.dictionary = new StringDictionary(chunk.settings.dictionaryBytes);
    }

    @Override
    void addValues(byte[] bytes, int[] starts, int count, int slot, int[] owners) {
        int at = used;
        byte[] into = plain;
        for (int i = 0; i < count; i++) {
            long value = Bytes.getLong(bytes, starts[i] + slot);
            int length = BinaryLayout.length(value);
            into = Bytes.ensure(into, at + length + SLACK);
            Bytes.putInt(into, at, length);
            if (value < 0) {
                Bytes.putLong(into, at + 4, value);
            } else {
                System.arraycopy(bytes, owners[i] + (int) (value >>> 32), into, at + 4, length);
            }
            at += 4 + length;
        }
        plain = into;
        used = at;
        size += count;
    }

    @Override
    int pendingBytes() {
        return used;
    }

    @Override
    Encoding encodeValues(PageBuffer page, Statistics<?> statistics) {
        least = 0;
        greatest = 0;
        leastPrefix = size == 0 ? 0 : prefix(0);
        greatestPrefix = leastPrefix;
        boolean asIds = dictionary.isOpen() ? lookUp(page) : noteAll();
        if (size > 0) {
            statistics.updateStats(value(least));
            statistics.updateStats(value(greatest));
        }
        if (!asIds) {
            page.put(plain, used);
        }
        used = 0;
        size = 0;
        return asIds ? DICTIONARY : Encoding.PLAIN;
    }

    private boolean lookUp(PageBuffer page) {
        long[] ids = page.scratch(size);
        pages++;
        for (int i = 0, at = 0; i < size; i++) {
            int length = Bytes.getInt(plain, at);
            int id = dictionary.idOf(plain, at + 4, length);
            ids[i] = id;
            if (dictionary.isFirstUse(id, pages)) {
                note(at);
            }
            at += 4 + length;
        }
        return dictionary.writeIds(ids, size, used, page);
    }

    private boolean noteAll() {
        for (int at = 0; at < used; at += 4 + Bytes.getInt(plain, at)) {
            note(at);
        }
        return false;
    }

    private void note(int at) {
        long prefix = prefix(at);
        if (prefix <= leastPrefix && compare(at, least) < 0) {
            least = at;
            leastPrefix = prefix;
        }
        if (prefix >= greatestPrefix && compare(at, greatest) > 0) {
            greatest = at;
            greatestPrefix = prefix;
        }
    }

    private long prefix(int at) {
        return Bytes.orderedPrefix(plain, at + 4, Bytes.getInt(plain, at));
    }

    private int compare(int a, int b) {
        int aEnd = a + 4 + Bytes.getInt(plain, a);
        int bEnd = b + 4 + Bytes.getInt(plain, b);
        return Arrays.compareUnsigned(plain, a + 4, aEnd, plain, b + 4, bEnd);
    }

    private Binary value(int at) {
        return Binary.fromConstantByteArray(
                Arrays.copyOfRange(plain, at + 4, at + 4 + Bytes.getInt(plain, at)));
    }

    @Override
    PageDictionary dictionary() {
        return dictionary;
    }
}
