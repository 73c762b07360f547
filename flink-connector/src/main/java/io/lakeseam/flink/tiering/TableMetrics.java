package io.lakeseam.flink.tiering;

import io.lakeseam.flink.fluss.lake.SeamRegister;
import io.lakeseam.flink.metrics.Metrics;
import io.lakeseam.flink.table.TableName;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.ThreadSafeSimpleCounter;
import org.apache.flink.runtime.metrics.groups.AbstractMetricGroup;
import org.apache.fluss.metadata.TableBucket;

/** The metrics of one table's tiering, and how long to wait after its failures. */
final class TableMetrics {
    private static final Duration FIRST_PAUSE = Duration.ofSeconds(1);
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(32);

    private final MetricGroup group;
    private final Counter rows;
    private final Counter bytes;
    private final Counter rounds;
    private final Counter failures;
    private volatile long lagOffsets;
    private volatile long completeUpToMillis = System.currentTimeMillis();
    private volatile long lastRoundMillis;
    private volatile long dueMillis = System.currentTimeMillis();
    private volatile Duration pause = Duration.ZERO;

    TableMetrics(MetricGroup job, TableName table) {
        this.group =
                job.addGroup(Metrics.GROUP)
                        .addGroup("database", table.database())
                        .addGroup("table", table.table());
        this.rows = group.counter(Metrics.ROWS_TIERED, new ThreadSafeSimpleCounter());
        this.bytes = group.counter(Metrics.BYTES_TIERED, new ThreadSafeSimpleCounter());
        this.rounds = group.counter(Metrics.ROUNDS, new ThreadSafeSimpleCounter());
        this.failures = group.counter(Metrics.FAILED_ROUNDS, new ThreadSafeSimpleCounter());
        group.gauge(Metrics.LAG_OFFSETS, () -> lagOffsets);
        group.gauge(
                Metrics.LAG_SECONDS,
                () -> Math.max(0, System.currentTimeMillis() - completeUpToMillis) / 1000);
        group.gauge(Metrics.LAST_ROUND_MILLIS, () -> lastRoundMillis);
    }

    void begin(Duration freshness) {
        dueMillis = System.currentTimeMillis() + freshness.toMillis();
    }

    void planned(RoundPlan plan) {
        lagOffsets = plan.offsetsLeft(Map.of());
    }

    void committed(
            RoundPlan plan,
            Map<TableBucket, SeamRegister.Position> moved,
            long records,
            long fileBytes,
            long beganMillis) {
        rows.inc(records);
        bytes.inc(fileBytes);
        lagOffsets = plan.offsetsLeft(moved);
        long stamp = plan.completeUpTo(moved);
        if (stamp >= 0) {
            completeUpToMillis = Math.min(stamp, beganMillis);
        }
        lastRoundMillis = System.currentTimeMillis() - beganMillis;
    }

    void succeeded() {
        rounds.inc();
        pause = Duration.ZERO;
    }

    void failed() {
        failures.inc();
        pause =
                Collections.min(
                        List.of(
                                LONGEST_PAUSE,
                                pause.isZero() ? FIRST_PAUSE : pause.multipliedBy(2)));
    }

    /** Fluss offers a table again as soon as its round has failed, so the job waits this long. */
    Duration pause() {
        return pause;
    }

    /** Whether its next round should have begun by now, so that it may have been dropped. */
    boolean isOverdue() {
        return System.currentTimeMillis() > dueMillis;
    }

    /**
     * Flink's interface has no way to remove metrics, and the lag of a dropped table would grow.
     */
    void remove() {
        if (group instanceof AbstractMetricGroup) {
            ((AbstractMetricGroup<?>) group).close();
        }
    }
}
