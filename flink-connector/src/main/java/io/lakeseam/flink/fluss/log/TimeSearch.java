package io.lakeseam.flink.fluss.log;

/**
 * Narrows down the first offset of one log that was stamped after a time, a batch at a time. Stamps
 * never fall along a log.
 */
final class TimeSearch {
    private final long millis;
    private final long guess;

    /** The answer lies between these two offsets, both included. */
    private long low;

    private long high;
    private long stride;
    private boolean downward;

    TimeSearch(long millis, long guess, long earliest, long end) {
        this.millis = millis;
        this.guess = guess;
        this.low = earliest;
        this.high = Math.max(earliest, end);
    }

    boolean isDone() {
        return low >= high;
    }

    long answer() {
        return low;
    }

    /**
     * The offset to look at next. A guess is mostly right or close, so the search takes ever longer
     * strides away from it.
     */
    long nextProbe() {
        if (low < guess && guess <= high) {
            return guess - 1;
        }
        long step = Math.min(stride, (high - low - 1) / 2);
        long probe = downward ? high - 1 - step : low + step;
        stride = Math.min(2 * stride + 1, high);
        return probe;
    }

    /** Takes the batch that holds the last probe. */
    void found(long start, long end, long stamp) {
        if (stamp <= millis) {
            low = Math.min(high, end);
        } else {
            downward |= stride == 0;
            high = Math.max(low, start);
        }
    }
}
