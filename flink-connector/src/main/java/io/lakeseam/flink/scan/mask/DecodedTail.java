package io.lakeseam.flink.scan.mask;

import io.lakeseam.flink.data.Bitmap;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.LongConsumer;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/**
 * What has been decoded of a bucket's log after its seam. Each column reaches as far as the last
 * query that read it. It never changes, so queries share it without a lock, and each that fetches
 * more makes a longer one.
 */
final class DecodedTail {
    /** A query whose cut lies before all of these fetches its tail afresh. */
    private static final int MAX_MARKS = 32;

    /** The same object in all tails that were made from one another, and so agree on their rows. */
    final Object lineage;

    final Map<RowType.RowField, TailColumn> columns;
    final Bitmap deletions;
    private final LogMark start;
    private final NavigableMap<Long, LogMark> marks;

    DecodedTail(long start) {
        this(new Object(), new LogMark(start, 0, -1), Map.of(), new Bitmap(), new TreeMap<>());
    }

    private DecodedTail(
            Object lineage,
            LogMark start,
            Map<RowType.RowField, TailColumn> columns,
            Bitmap deletions,
            NavigableMap<Long, LogMark> marks) {
        this.lineage = lineage;
        this.start = start;
        this.columns = columns;
        this.deletions = deletions;
        this.marks = marks;
    }

    /** The last mark at or before an offset. */
    LogMark markAt(long offset) {
        Map.Entry<Long, LogMark> mark = marks.floorEntry(offset);
        return mark == null ? start : mark.getValue();
    }

    /** How far a column can be used by a query that trusts the tail up to a mark. */
    LogMark endOf(RowType.RowField column, LogMark trusted) {
        TailColumn known = columns.get(column);
        return known == null ? start : known.end.earlier(trusted);
    }

    /**
     * The tail with some columns fetched from a mark on, up to which they are there already.
     *
     * @param fits is asked about those columns' bytes as they grow, and may throw
     */
    DecodedTail extend(
            List<RowType.RowField> wanted,
            LogMark from,
            long stop,
            MaskInput input,
            LongConsumer fits)
            throws IOException {
        List<TailColumn.Builder> builders = new ArrayList<>();
        for (RowType.RowField column : wanted) {
            TailColumn known = columns.get(column);
            builders.add(
                    new TailColumn.Builder(
                            column.getType(),
                            known == null ? List.of() : known.chunks,
                            from.rows,
                            stop - from.offset));
        }
        Bitmap deleted = new Bitmap();
        deleted.addAll(deletions);
        deleted.clearFrom(markAt(stop).rows);
        int[] rows = {from.rows};
        long commitTime =
                input.readLog(
                        new RowType(wanted),
                        from.offset,
                        stop,
                        page -> {
                            for (int i = 0; i < page.size(); i++, rows[0]++) {
                                if (page.row(i).getRowKind() == RowKind.DELETE) {
                                    deleted.set(rows[0]);
                                }
                            }
                            long bytes = deleted.heapBytes();
                            for (int field = 0; field < builders.size(); field++) {
                                builders.get(field).add(page, field);
                                bytes += builders.get(field).bytes();
                            }
                            fits.accept(bytes);
                        });
        LogMark end = new LogMark(stop, rows[0], commitTime);
        Map<RowType.RowField, TailColumn> longer = new HashMap<>(columns);
        for (int field = 0; field < builders.size(); field++) {
            longer.put(wanted.get(field), builders.get(field).build(end));
        }
        NavigableMap<Long, LogMark> more = new TreeMap<>(marks);
        if (more.size() == MAX_MARKS) {
            more.pollFirstEntry();
        }
        more.put(stop, end);
        return new DecodedTail(lineage, start, longer, deleted, more);
    }

    /** The tail without its other columns, so that the cache can free those. */
    DecodedTail only(List<RowType.RowField> wanted) {
        Map<RowType.RowField, TailColumn> some = new HashMap<>(columns);
        some.keySet().retainAll(wanted);
        return new DecodedTail(lineage, start, some, deletions, marks);
    }

    long bytes() {
        return columns.values().stream().mapToLong(column -> column.bytes).sum()
                + deletions.heapBytes()
                + 128L * MAX_MARKS;
    }
}
