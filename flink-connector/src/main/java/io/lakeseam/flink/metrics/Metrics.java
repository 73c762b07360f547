package io.lakeseam.flink.metrics;

import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.ThreadSafeSimpleCounter;

/** The names of Lakeseam's own metrics, which docs/operations.md describes. */
@Internal
public final class Metrics {
    public static final String GROUP = "lakeseam";

    public static final String LAKE_ROWS = "lakeRows";
    public static final String TAIL_ROWS = "tailRows";
    public static final String COLUMNAR_ROWS_READ = "columnarRowsRead";
    public static final String SDK_ROWS_READ = "sdkRowsRead";
    public static final String COLUMNAR_ROWS_WRITTEN = "columnarRowsWritten";
    public static final String SDK_ROWS_WRITTEN = "sdkRowsWritten";
    public static final String CACHED_TAIL_ROWS = "cachedTailRows";
    public static final String ROWS_FILTERED = "rowsFilteredByJoins";
    public static final String FALLBACKS = "fallbacks";
    public static final String BYTES_SPILLED = "bytesSpilled";
    public static final String COMMITS = "commits";
    public static final String LAST_COMMIT_MILLIS = "lastCommitMillis";
    public static final String COMMITS_FILTERED = "commitsFiltered";

    public static final String LAG_OFFSETS = "lagOffsets";
    public static final String LAG_SECONDS = "lagSeconds";
    public static final String ROWS_TIERED = "rowsTiered";
    public static final String BYTES_TIERED = "bytesTiered";
    public static final String ROUNDS = "rounds";
    public static final String FAILED_ROUNDS = "failedRounds";
    public static final String LAST_ROUND_MILLIS = "lastRoundMillis";

    public static final String CACHE_LAG_MILLIS = "cacheLagMillis";
    public static final String CACHE_ON_DISK = "cacheOnDisk";

    private Metrics() {}

    /** A counter that any thread may add to. */
    public static Counter counter(MetricGroup operator, String name) {
        return operator.addGroup(GROUP).counter(name, new ThreadSafeSimpleCounter());
    }
}
