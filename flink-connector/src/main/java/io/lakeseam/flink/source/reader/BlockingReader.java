package io.lakeseam.flink.source.reader;

import io.lakeseam.flink.fluss.log.Backlog;
import java.io.Closeable;
import java.io.IOException;
import java.util.Map;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;

/**
 * Does a reader's blocking work. Its methods run on one worker thread, unless they say otherwise.
 */
@Internal
public interface BlockingReader<S> extends Closeable {
    /**
     * Gives the split to keep in place of one that has arrived. It runs on the task's thread, and
     * does work only for restored splits, which come before the worker starts.
     */
    default S admit(S split) throws IOException {
        return split;
    }

    void add(S split);

    /**
     * Waits for more of any split. It is called only while there is one. Null after a wake-up, or
     * if only a backlog has changed.
     */
    @Nullable
    SplitBatch<? extends S> next() throws IOException;

    /**
     * Stops or resumes following a split's log. History goes on, since it holds watermarks back.
     */
    default void setPaused(String splitId, boolean paused) {}

    /** The backlog of each split whose log is being followed. */
    default Map<String, Backlog> backlogs() {
        return Map.of();
    }

    /** Ends a wait for the log, so that other calls can run. Any thread may call it. */
    default void wakeUp() {}
}
