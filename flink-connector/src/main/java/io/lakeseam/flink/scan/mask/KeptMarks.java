package io.lakeseam.flink.scan.mask;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.data.Bitmap;
import io.lakeseam.flink.paimon.read.LakePart;
import io.lakeseam.flink.spill.HeapCache;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalInt;
import javax.annotation.Nullable;
import org.apache.flink.table.types.logical.RowType;

/** The place in the cache for the dead rows of some lake parts and a tail. */
final class KeptMarks {
    /** The heap that one part takes in the key. */
    private static final long PART_BYTES = 512;

    private final HeapCache cache;
    private final Object key;
    private final int parts;
    private final @Nullable CachedTail tail;

    /**
     * @param tail null if there is none
     */
    KeptMarks(HeapCache cache, List<LakePart> parts, RowType rowKey, @Nullable CachedTail tail) {
        this.cache = cache;
        this.parts = parts.size();
        this.tail = tail;
        this.key =
                Arrays.asList(
                        tail == null ? null : tail.lineage(),
                        rowKey,
                        parts.stream().map(LakePart::identity).collect(toList()));
    }

    /**
     * Adds the marks of an earlier query, and returns how many rows its tail had. Empty if none
     * fit.
     */
    OptionalInt restore(Bitmap into) {
        Marks marks = cache.get(key, Marks.class).orElse(null);
        if (marks == null || (tail != null && !tail.startsWith(marks.end))) {
            return OptionalInt.empty();
        }
        into.addAll(marks.dead);
        return OptionalInt.of(marks.end.rows);
    }

    /** The bitmap must not change after this. */
    void save(Bitmap dead) {
        if (tail == null || tail.isNewest()) {
            LogMark end = tail == null ? new LogMark(0, 0, -1) : tail.end();
            cache.put(key, new Marks(dead, end), dead.heapBytes() + PART_BYTES * (1 + parts));
        }
    }

    /** The dead rows' numbers, and how far the tail had come. */
    private static final class Marks {
        final Bitmap dead;
        final LogMark end;

        Marks(Bitmap dead, LogMark end) {
            this.dead = dead;
            this.end = end;
        }
    }
}
