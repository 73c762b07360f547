package io.lakeseam.flink.paimon.read;

import java.util.LongSummaryStatistics;

/** Tells in constant memory whether some records, in any order, fill a {@link RecordRange}. */
final class RecordCount {
    private final RecordRange range;
    private final LongSummaryStatistics offsets = new LongSummaryStatistics();

    /** The first offset that the range must have, by the records before its start. */
    private long first;

    /** The first offset that it must not have, by the records after its end. */
    private long end;

    RecordCount(RecordRange range) {
        this.range = range;
        this.first = range.from;
        this.end = range.to;
    }

    /** Takes a record whose offset is in the range. */
    void add(long offset, long millis) {
        if (range.hasStamp(millis)) {
            offsets.accept(offset);
        } else if (millis <= range.afterMillis) {
            first = Math.max(first, offset + 1);
        } else {
            end = Math.min(end, offset);
        }
    }

    boolean isWhole() {
        long count = offsets.getCount();
        if (count == 0) {
            return end == first || end == RecordRange.NO_END;
        }
        long last = offsets.getMax();
        // The sum shows a record that came twice in place of another. It may overflow.
        long sum = count % 2 == 0 ? count / 2 * (first + last) : count * ((first + last) / 2);
        return offsets.getMin() == first
                && (end == RecordRange.NO_END || last == end - 1)
                && count == last - first + 1
                && offsets.getSum() == sum;
    }
}
