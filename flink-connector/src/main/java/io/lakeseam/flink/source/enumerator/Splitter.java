package io.lakeseam.flink.source.enumerator;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.connector.source.DynamicFilteringData;

/** Makes a source's splits. The enumerator only hands them out. */
@Internal
public interface Splitter<S> extends AutoCloseable {
    /** Fixes the cut, leases its KV snapshots, and gives the state of a job that starts afresh. */
    EnumeratorState<S> split(int readers, @Nullable DynamicFilteringData dynamicFilter);

    /** Identifies the query, so that state which was planned for another is refused. */
    QuerySignature signature();

    /** Names the table in errors. */
    Object table();

    /** How many buckets of the plan could not go to the columnar engine. */
    int fallbacks();

    /** Ends the lease that the plan took. */
    void release();

    /** A reader's first split, with whatever all of its splits share. */
    default S asFirst(S split) {
        return split;
    }

    /** Whether another part of the job will send partition values that the plan should wait for. */
    default boolean awaitsDynamicFilter() {
        return false;
    }

    /** Whether the splits go on to follow the log, so that the readers never end. */
    default boolean follows() {
        return false;
    }

    /**
     * Whether no log may be read before the whole lake has been, because the lake has no buckets.
     */
    default boolean logWaitsForLake() {
        return false;
    }

    /**
     * Whether only readers that follow a log may read history. Any other goes idle afterwards, and
     * the first phase of a SQL window may still hold its rows then.
     */
    default boolean keepsHistoryWithLogs() {
        return false;
    }

    /** How often to call {@link #discover}, or zero for never. */
    default Duration discoveryInterval() {
        return Duration.ZERO;
    }

    /** What {@link #discover} remembers of the partitions, for a checkpoint. Null if nothing. */
    default @Nullable Map<Long, String> partitionNames() {
        return null;
    }

    default void restore(@Nullable Map<Long, String> partitionNames) {}

    /** How often to call {@link #checkBackfills}, or zero for never. */
    default Duration backfillInterval() {
        return Duration.ZERO;
    }

    /**
     * Fails if there is a backfill after a lake snapshot, and gives a later one with none before.
     */
    default long checkBackfills(long lakeSnapshot) {
        return lakeSnapshot;
    }

    /** The splits of each partition that is not known yet, by its id. */
    default Map<Long, List<S>> discover(long tableId, Set<Long> known) {
        return Map.of();
    }

    @Override
    void close();
}
