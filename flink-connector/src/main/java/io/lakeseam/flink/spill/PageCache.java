package io.lakeseam.flink.spill;

import java.io.IOException;
import java.lang.ref.SoftReference;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.zip.CRC32C;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.FlinkUserCodeClassLoader;
import org.apache.flink.util.function.SupplierWithException;

/**
 * Keeps the decompressed form of pages that are read again and again. A page is found by its
 * compressed bytes, which the caller has just read from the store. So no entry can be stale, and
 * none tells a job what it could not read itself.
 *
 * <p>A page is kept from its second read on, and displaces only pages that have not been used since
 * its last read. So a single scan leaves nothing behind, and repeated scans of more than fits keep
 * one part, where they would otherwise replace each page just before its next use.
 */
@Internal
public final class PageCache {
    /** How many pages' last reads are remembered. That is several gigabytes of pages. */
    private static final int READS = 1 << 15;

    private static final int ENTRY_BYTES = 200;

    /** In a job's own jar, no later query would gain, and each job would fill a cache. */
    private static final boolean OUTLASTS_JOBS =
            !(PageCache.class.getClassLoader() instanceof FlinkUserCodeClassLoader);

    /** By fingerprint, with the one that was used longest ago first. */
    private final Map<Long, Entry> entries = new LinkedHashMap<>(16, 0.75f, true);

    // The fingerprint and the time of the last read that fell into each slot.
    private final long[] readPages = new long[READS];
    private final long[] readTimes = new long[READS];

    /** Counts the reads. */
    private long now;

    private long limit;
    private long bytes;

    PageCache(long most) {
        this.limit = most;
    }

    /**
     * The decompressed page, which nobody may change.
     *
     * @param decompress gives a new array, which depends on the packed bytes alone
     */
    public byte[] get(ByteBuffer packed, SupplierWithException<byte[], IOException> decompress)
            throws IOException {
        if (!OUTLASTS_JOBS) {
            return decompress.get();
        }
        CRC32C checksum = new CRC32C();
        checksum.update(packed.duplicate());
        long fingerprint = (long) packed.remaining() << 32 | checksum.getValue();
        Page kept = find(fingerprint);
        if (kept != null && ByteBuffer.wrap(kept.packed).equals(packed)) {
            return kept.plain;
        }
        byte[] plain = decompress.get();
        offer(fingerprint, packed, plain);
        return plain;
    }

    private synchronized @Nullable Page find(long fingerprint) {
        now++;
        Entry entry = entries.get(fingerprint);
        if (entry == null) {
            return null;
        }
        entry.used = now;
        return entry.page.get();
    }

    private synchronized void offer(long fingerprint, ByteBuffer packed, byte[] plain) {
        // The garbage collector has taken this entry's page, or it is another with that checksum.
        Entry old = entries.remove(fingerprint);
        bytes -= old == null ? 0 : old.size;
        int slot = (int) fingerprint & (READS - 1);
        long lastRead = readPages[slot] == fingerprint ? readTimes[slot] : 0;
        readPages[slot] = fingerprint;
        readTimes[slot] = now;
        long size = (long) ENTRY_BYTES + packed.remaining() + plain.length;
        if (lastRead > 0 && size <= limit && shrinkTo(limit - size, lastRead)) {
            byte[] copy = new byte[packed.remaining()];
            packed.duplicate().get(copy);
            entries.put(fingerprint, new Entry(new Page(copy, plain), size, now));
            bytes += size;
        }
    }

    /** Drops pages that were last used before a time, and says whether that was enough. */
    private boolean shrinkTo(long most, long usedBefore) {
        for (Iterator<Entry> oldest = entries.values().iterator(); bytes > most; oldest.remove()) {
            Entry entry = oldest.next();
            if (entry.used >= usedBefore) {
                return false;
            }
            bytes -= entry.size;
        }
        return true;
    }

    public synchronized long bytes() {
        return bytes;
    }

    /** Forgets the pages, and that any was read. */
    public synchronized void clear() {
        shrinkTo(0, Long.MAX_VALUE);
        Arrays.fill(readTimes, 0);
    }

    synchronized void setLimit(long most) {
        limit = most;
        shrinkTo(limit, Long.MAX_VALUE);
    }

    /** A page in both its forms. */
    private static final class Page {
        final byte[] packed;
        final byte[] plain;

        Page(byte[] packed, byte[] plain) {
            this.packed = packed;
            this.plain = plain;
        }
    }

    /** A page that the garbage collector may take, its size, and when it was last used. */
    private static final class Entry {
        final SoftReference<Page> page;
        final long size;
        long used;

        Entry(Page page, long size, long used) {
            this.page = new SoftReference<>(page);
            this.size = size;
            this.used = used;
        }
    }
}
