package io.lakeseam.flink.spill;

import java.lang.ref.SoftReference;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.annotation.Internal;

/**
 * Keeps values between queries, in the heap that running work leaves free. The values that were
 * used longest ago go first. The garbage collector may take any of them, since work that Lakeseam
 * cannot see may need the heap too.
 */
@Internal
public final class HeapCache {
    /** It has the room that the values leave, since a page is cheap to make again. */
    public final PageCache pages;

    private final Map<Object, Entry> entries = new LinkedHashMap<>(16, 0.75f, true);
    private long limit;
    private long bytes;

    HeapCache(long limit) {
        this.limit = limit;
        this.pages = new PageCache(limit);
    }

    public synchronized <T> Optional<T> get(Object key, Class<T> type) {
        return Optional.ofNullable(entries.get(key))
                .map(entry -> entry.value.get())
                .map(type::cast);
    }

    /**
     * Keeps a value, and drops those that were used least recently to make room.
     *
     * @param value must never change, since any thread may read it
     * @param size the heap that the key and the value take
     */
    public synchronized void put(Object key, Object value, long size) {
        Entry old = entries.remove(key);
        bytes -= old == null ? 0 : old.size;
        if (size <= limit) {
            entries.put(key, new Entry(value, size));
            bytes += size;
        }
        shrinkTo(limit);
    }

    public synchronized long bytes() {
        return bytes;
    }

    public synchronized void clear() {
        shrinkTo(0);
        pages.clear();
    }

    synchronized void setLimit(long most) {
        limit = most;
        shrinkTo(most);
    }

    private void shrinkTo(long most) {
        for (Iterator<Entry> oldest = entries.values().iterator(); bytes > most; oldest.remove()) {
            bytes -= oldest.next().size;
        }
        pages.setLimit(limit - bytes);
    }

    /** A value and its size. */
    private static final class Entry {
        final SoftReference<Object> value;
        final long size;

        Entry(Object value, long size) {
            this.value = new SoftReference<>(value);
            this.size = size;
        }
    }
}
