package io.lakeseam.flink.lookup.rows;

import static org.apache.flink.util.Preconditions.checkState;

import io.lakeseam.flink.data.binary.Bytes;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Binary rows in large arrays, each at an int address. A row has no object of its own, so that it
 * costs little more than its bytes.
 */
final class RowArena {
    /** No row has this address. */
    static final int NONE = -1;

    /** Below the size at which the garbage collector gives an array a whole region. */
    private static final int PAGE_BYTES = 256 << 10;

    /**
     * An address has 16 bits for its page, and some pages are left for the batch that fills them.
     */
    private static final int MOST_PAGES = 60_000;

    private final int headerBytes;
    private final List<Page> pages = new ArrayList<>();
    private final Deque<Page> unused = new ArrayDeque<>();
    private final Set<Page> sparse = new LinkedHashSet<>();
    private Page filling;
    private long bytes;

    /**
     * @param links how many ints each row has for the caller's use
     */
    RowArena(int links) {
        this.headerBytes = Integer.BYTES * (1 + links);
        this.filling = newPage(0);
    }

    long bytes() {
        return bytes;
    }

    boolean isFull() {
        return pages.size() - unused.size() >= MOST_PAGES;
    }

    int add(byte[] row) {
        int size = headerBytes + row.length;
        Page page = filling;
        if (size > PAGE_BYTES / 4) {
            page = newPage(size);
        } else if (size > page.bytes.length - page.used) {
            Page full = filling;
            filling = newPage(PAGE_BYTES);
            page = filling;
            tidy(full);
        }
        int address = page.number << 16 | page.used / 4;
        Bytes.putInt(page.bytes, page.used, row.length);
        page.used += size;
        page.live += size;
        overwrite(address, row);
        return address;
    }

    private Page newPage(int size) {
        if (unused.isEmpty()) {
            checkState(pages.size() < 0xFFFF, "A cache has run out of pages.");
            pages.add(new Page(pages.size()));
            unused.add(pages.get(pages.size() - 1));
        }
        Page page = unused.remove();
        page.bytes = new byte[size];
        bytes += size;
        return page;
    }

    /** The row must have the length of the one that it replaces. */
    void overwrite(int address, byte[] row) {
        System.arraycopy(row, 0, page(address), start(address), row.length);
    }

    void free(int address) {
        Page page = pages.get(address >>> 16);
        int length = length(address);
        Bytes.putInt(page.bytes, offset(address), -length);
        page.live -= headerBytes + length;
        tidy(page);
    }

    private void tidy(Page page) {
        if (page.number == filling.number) {
            return;
        }
        if (page.live == 0) {
            bytes -= page.bytes.length;
            page.bytes = new byte[0];
            page.used = 0;
            sparse.remove(page);
            unused.add(page);
        } else if (page.live < page.used - page.used / 6) {
            sparse.add(page);
        }
    }

    /**
     * Copies of the rows of a page with many gaps, if there is one. It goes once they are freed.
     */
    List<byte[]> rowsToMove() {
        return sparse.isEmpty() ? List.of() : rowsOf(sparse.iterator().next());
    }

    void forEach(Consumer<byte[]> action) {
        pages.forEach(page -> rowsOf(page).forEach(action));
    }

    private List<byte[]> rowsOf(Page page) {
        List<byte[]> rows = new ArrayList<>();
        for (int at = 0;
                at < page.used;
                at += headerBytes + Math.abs(Bytes.getInt(page.bytes, at))) {
            if (Bytes.getInt(page.bytes, at) > 0) {
                rows.add(copy(page.number << 16 | at / 4));
            }
        }
        return rows;
    }

    byte[] copy(int address) {
        return Arrays.copyOfRange(page(address), start(address), start(address) + length(address));
    }

    byte[] page(int address) {
        return pages.get(address >>> 16).bytes;
    }

    int start(int address) {
        return offset(address) + headerBytes;
    }

    int length(int address) {
        return Bytes.getInt(page(address), offset(address));
    }

    int link(int address, int which) {
        return Bytes.getInt(page(address), offset(address) + Integer.BYTES * (1 + which));
    }

    void setLink(int address, int which, int value) {
        Bytes.putInt(page(address), offset(address) + Integer.BYTES * (1 + which), value);
    }

    private static int offset(int address) {
        return (address & 0xFFFF) * 4;
    }

    /**
     * Each entry has its row's length, which is negated once it is freed, its links, and the row.
     */
    private static final class Page {
        final int number;
        byte[] bytes = new byte[0];
        int used;
        int live;

        Page(int number) {
            this.number = number;
        }
    }
}
