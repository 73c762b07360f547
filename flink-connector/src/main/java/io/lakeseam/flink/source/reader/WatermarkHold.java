package io.lakeseam.flink.source.reader;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compat.SplitWatermarks;
import io.lakeseam.flink.concurrent.Deadline;
import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.connector.source.ReaderOutput;

/**
 * Decides when a reader's watermark may move, and when the reader is idle.
 *
 * <p>Flink gives each split a watermark and an idle timer, and emits the least watermark of those
 * that are not idle. The hold is one more split, which never has a watermark, so none leaves the
 * reader while it stands. It has no idle timer. The real splits keep their watermarks meanwhile.
 */
final class WatermarkHold {
    /**
     * How often a held reader must be polled, and how often a reader with a backlog lets its
     * watermark move.
     */
    static final Duration RENEWAL = Duration.ofMillis(50);

    private static final String ID = "lakeseam-history";

    private final ReaderOutput<?> output;
    private final Optional<SplitWatermarks> flink;
    private final boolean needsCheckpoint;

    /** The splits that were marked as active, and have given no row since. */
    private final Set<String> woken = new HashSet<>();

    private Deadline nextMove = Deadline.after(Duration.ZERO);
    private boolean held;

    /** The checkpoint that sends the reader's last rows on from a window in another task, or 0. */
    private long awaited;

    /**
     * @param beforeIdle runs each time that the reader is about to go idle
     * @param needsCheckpoint whether a reader that has lost its last split goes idle only once a
     *     checkpoint has followed its rows
     */
    WatermarkHold(ReaderOutput<?> output, Runnable beforeIdle, boolean needsCheckpoint) {
        this.output = output;
        this.flink = SplitWatermarks.of(output, beforeIdle);
        this.needsCheckpoint = needsCheckpoint;
    }

    /** Stops the watermark, while history is read or the state of a log is not known. */
    void hold() {
        release();
        output.createOutputForSplit(ID);
        flink.ifPresent(splits -> splits.keepActive(ID));
        held = true;
    }

    /**
     * Holds the watermark of a reader with a backlog, and lets it move now and then. Flink takes a
     * split that waits for its turn as idle, so the hold is lifted only right after those splits
     * have been marked as active.
     */
    void holdBehind(Collection<String> behind) {
        if (nextMove.expired()) {
            nextMove = Deadline.after(RENEWAL);
            hold();
            behind.forEach(split -> output.createOutputForSplit(split).markActive());
            woken.addAll(behind);
            release();
            // This makes Flink combine the watermarks.
            output.createOutputForSplit(behind.iterator().next()).markActive();
        }
        hold();
    }

    /** Gives the last watermark of a split whose output is about to be released. */
    long ending(String split) {
        return flink.map(splits -> splits.ending(split)).orElse(Long.MIN_VALUE);
    }

    void gaveRows(String split) {
        woken.remove(split);
        awaited = needsCheckpoint ? Long.MAX_VALUE : 0;
    }

    void checkpointBegins(long id) {
        awaited = Math.min(awaited, id);
    }

    void checkpointCompleted(long id) {
        awaited = id >= awaited ? 0 : awaited;
    }

    /**
     * Gives a new idle timer to each split whose backlog has ended with no row, since it was only
     * empty batches. Flink calls a split idle just once after its last row.
     */
    void caughtUp(Predicate<String> hasNoBacklog) {
        for (String split : woken.stream().filter(hasNoBacklog).collect(toList())) {
            woken.remove(split);
            long reached = ending(split);
            output.releaseOutputForSplit(split);
            output.createOutputForSplit(split).emitWatermark(new Watermark(reached));
        }
    }

    /**
     * Marks a reader with no split as idle. Flink does that only if the reader's last split was
     * idle. The watermark is held instead while a window may still keep the reader's rows.
     */
    void markIdle() {
        if (awaited > 0) {
            hold();
            return;
        }
        release();
        output.createOutputForSplit(ID).markIdle();
        output.releaseOutputForSplit(ID);
        output.markIdle();
    }

    void release() {
        if (held) {
            output.releaseOutputForSplit(ID);
            held = false;
        }
    }

    boolean isHeld() {
        return held;
    }
}
