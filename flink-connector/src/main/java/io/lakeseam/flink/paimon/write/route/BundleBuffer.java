package io.lakeseam.flink.paimon.write.route;

import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.paimon.write.Bundle;
import io.lakeseam.flink.spill.TaskMemory;
import java.util.Arrays;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.ToIntFunction;
import javax.annotation.Nullable;
import org.apache.paimon.data.BinaryRow;

/** The bundles being filled, one for each bucket that has rows waiting. */
final class BundleBuffer {
    private static final long MAX_WAITING_BYTES = Math.min(8 << 20, TaskMemory.HEAP / 128);
    private static final int FIRST_CAPACITY = 1024;

    private final Consumer<Bundle> out;
    private final ToIntFunction<BucketId> routes;
    private final Map<BinaryRow, Partition> partitions = new LinkedHashMap<>();
    private @Nullable Partition last;
    private long waitingBytes;

    /**
     * Whether a bundle has been serialized once it is sent, so that its page can be filled again.
     */
    boolean reusesPages;

    BundleBuffer(Consumer<Bundle> out, ToIntFunction<BucketId> routes) {
        this.out = out;
        this.routes = routes;
    }

    void add(BinaryRow values, int bucket, RowPage source, int row) {
        Partition partition =
                last != null && (values.getFieldCount() == 0 || last.values.equals(values))
                        ? last
                        : partitions.get(values);
        if (partition == null) {
            partition = new Partition(values.copy());
            partitions.put(partition.values, partition);
        }
        last = partition;
        if (bucket >= partition.pages.length) {
            partition.pages = Arrays.copyOf(partition.pages, 2 * bucket + 1);
        }
        RowPage page = partition.pages[bucket];
        if (page == null) {
            page = new RowPage(source.arity(), FIRST_CAPACITY);
            partition.pages[bucket] = page;
        }
        page.add(source, row);
        waitingBytes += source.length(row);
        if (page.isFull()) {
            send(partition, bucket, page);
            if (reusesPages) {
                page.clear();
            } else {
                partition.pages[bucket] = new RowPage(source.arity(), RowPage.TARGET_BYTES);
            }
        }
        if (waitingBytes > MAX_WAITING_BYTES
                || partitions.size() > MAX_WAITING_BYTES / FIRST_CAPACITY) {
            flush();
        }
    }

    /** Sends a page as it is. No rows may be waiting, since it would overtake them. */
    void addWhole(BinaryRow values, int bucket, RowPage page) {
        out.accept(
                new Bundle(
                        values.toBytes(),
                        bucket,
                        routes.applyAsInt(new BucketId(values, bucket)),
                        page));
    }

    boolean isEmpty() {
        return partitions.isEmpty();
    }

    void flush() {
        for (Partition partition : partitions.values()) {
            for (int bucket = 0; bucket < partition.pages.length; bucket++) {
                RowPage page = partition.pages[bucket];
                if (page != null && page.size() > 0) {
                    send(partition, bucket, page);
                }
            }
        }
        partitions.clear();
        last = null;
        waitingBytes = 0;
    }

    private void send(Partition partition, int bucket, RowPage page) {
        // A full page is replaced by one of full size, so a bucket's first page stays counted.
        waitingBytes -= page.isFull() && partition.resent.get(bucket) ? page.usedBytes() : 0;
        partition.resent.set(bucket);
        int route = routes.applyAsInt(new BucketId(partition.values, bucket));
        out.accept(new Bundle(partition.values.toBytes(), bucket, route, page));
    }

    private static final class Partition {
        final BinaryRow values;
        final BitSet resent = new BitSet();
        RowPage[] pages = new RowPage[0];

        Partition(BinaryRow values) {
            this.values = values;
        }
    }
}
