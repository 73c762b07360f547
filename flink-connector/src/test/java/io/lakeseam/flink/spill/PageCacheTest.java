package io.lakeseam.flink.spill;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.Test;

/** Which pages are kept, and which give way. */
class PageCacheTest {
    private static final int PAGE = 100_000;

    /** Ten pages fit, and no more. */
    private static final int LIMIT = 10 * PAGE + PAGE / 2;

    private final HeapCache heap = new HeapCache(LIMIT);
    private int decompressed;

    private void read(long page) throws IOException {
        // A page lies anywhere in the array of its column.
        int start = decompressed % 5;
        ByteBuffer packed = ByteBuffer.allocate(16).putLong(start, page);
        byte[] plain =
                heap.pages.get(
                        packed.position(start).limit(start + Long.BYTES),
                        () -> {
                            decompressed++;
                            return ByteBuffer.allocate(PAGE).putLong(page).array();
                        });
        assertThat(ByteBuffer.wrap(plain).getLong()).isEqualTo(page);
        assertThat(packed.remaining()).isEqualTo(Long.BYTES);
    }

    /** Reads some pages in turn, and tells how many had to be decompressed. */
    private int scan(int from, int to) throws IOException {
        int before = decompressed;
        for (int page = from; page < to; page++) {
            read(page);
        }
        return decompressed - before;
    }

    @Test
    void aPageIsKeptFromItsSecondRead() throws IOException {
        assertThat(scan(0, 8)).isEqualTo(8);
        assertThat(heap.pages.bytes()).isZero();
        assertThat(scan(0, 8)).isEqualTo(8);
        assertThat(scan(0, 8)).isZero();

        heap.clear();
        assertThat(scan(0, 8)).isEqualTo(8);
        assertThat(heap.pages.bytes()).isZero();
    }

    @Test
    void scansOfMoreThanFitsKeepOnePartUntilOtherPagesAreWanted() throws IOException {
        scan(0, 25);
        scan(0, 25);
        assertThat(scan(0, 25)).isEqualTo(15);
        assertThat(scan(0, 25)).isEqualTo(15);
        assertThat(heap.pages.bytes()).isLessThanOrEqualTo(LIMIT);

        scan(100, 110);
        scan(100, 110);
        assertThat(scan(100, 110)).isZero();
    }

    @Test
    void pagesGiveWayToTailsAndToRunningWork() throws IOException {
        scan(0, 10);
        scan(0, 10);

        heap.put("tail", "rows", 6 * PAGE);
        assertThat(heap.pages.bytes()).isBetween(4L * PAGE, LIMIT - 6L * PAGE);
        heap.setLimit(6 * PAGE);
        assertThat(heap.pages.bytes()).isZero();
        assertThat(heap.get("tail", String.class)).contains("rows");

        heap.setLimit(LIMIT);
        scan(0, 4);
        assertThat(scan(0, 4)).isZero();
    }

    @Test
    void twoPagesWithOneChecksumAreToldApart() throws IOException {
        Map<Long, Long> byChecksum = new HashMap<>();
        Random random = new Random(0);
        long page;
        Long twin;
        do {
            page = random.nextLong();
            CRC32C checksum = new CRC32C();
            checksum.update(ByteBuffer.allocate(Long.BYTES).putLong(page).array());
            twin = byChecksum.put(checksum.getValue(), page);
        } while (twin == null);

        for (long next : Arrays.asList(page, page, page, twin, page, twin, twin)) {
            read(next);
        }
        assertThat(decompressed).isEqualTo(5);
    }
}
