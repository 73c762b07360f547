package io.lakeseam.flink.source;

import java.time.Duration;
import java.util.Collection;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.connector.source.ReaderOutput;

/**
 * Keeps a reader's watermark back while it reads history, which is in no time order.
 *
 * <p>A reader's watermark is the least of its splits'. This is one more split, which never
 * advances. The real splits keep their own watermarks meanwhile, and those count once the hold is
 * released.
 */
final class WatermarkHold {
    /** Often enough that Flink does not take the hold for an idle split. */
    static final Duration RENEWAL = Duration.ofMillis(50);

    private static final String ID = "lakeseam-history";

    /** Flink counts a reader's splits as idle until they have given a watermark, however low. */
    private static final Watermark LOWEST = new Watermark(Long.MIN_VALUE + 1);

    private boolean held;

    /** Replaces the hold, so that its idle timer starts again. */
    void renew(ReaderOutput<?> output, Collection<String> newSplits) {
        release(output);
        output.createOutputForSplit(ID).emitWatermark(LOWEST);
        newSplits.forEach(split -> output.createOutputForSplit(split).emitWatermark(LOWEST));
        held = true;
    }

    void release(ReaderOutput<?> output) {
        if (held) {
            output.releaseOutputForSplit(ID);
            held = false;
        }
    }

    boolean isHeld() {
        return held;
    }
}
