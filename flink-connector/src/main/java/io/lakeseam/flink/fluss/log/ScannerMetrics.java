package io.lakeseam.flink.fluss.log;

import io.lakeseam.flink.fluss.FlussTable;
import java.util.concurrent.TimeUnit;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.Histogram;
import org.apache.flink.metrics.MeterView;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.ThreadSafeSimpleCounter;
import org.apache.flink.runtime.metrics.DescriptiveStatisticsHistogram;
import org.apache.fluss.metrics.MetricNames;

/**
 * The metrics of Fluss's own log scanner, under the names and the scope that its connector gives
 * them, so that a dashboard goes on working.
 */
@Internal
public final class ScannerMetrics {
    private static final int SAMPLES = 1024;

    final Counter requests;
    final Histogram bytesPerRequest;
    final Counter remoteRequests;
    final Counter remoteBytes;
    final Counter remoteErrors;
    volatile long latencyMillis;

    private volatile long lastPollNanos = System.nanoTime();
    private volatile long betweenPollsNanos;
    private volatile double idleRatio;

    public ScannerMetrics(MetricGroup operator, FlussTable table) {
        MetricGroup group =
                operator.addGroup("fluss")
                        .addGroup("client_scanner")
                        .addGroup("client_id", table.scanner().clientId)
                        .addGroup("database", table.path().getDatabaseName())
                        .addGroup("table", table.path().getTableName());
        this.requests = rate(group, MetricNames.SCANNER_FETCH_RATE);
        this.remoteRequests = rate(group, MetricNames.SCANNER_REMOTE_FETCH_RATE);
        this.remoteBytes = rate(group, MetricNames.SCANNER_REMOTE_FETCH_BYTES_RATE);
        this.remoteErrors = rate(group, MetricNames.SCANNER_REMOTE_FETCH_ERROR_RATE);
        this.bytesPerRequest =
                group.histogram(
                        MetricNames.SCANNER_BYTES_PER_REQUEST,
                        new DescriptiveStatisticsHistogram(SAMPLES));
        group.gauge(MetricNames.SCANNER_FETCH_LATENCY_MS, () -> latencyMillis);
        group.gauge(MetricNames.SCANNER_POLL_IDLE_RATIO, () -> idleRatio);
        group.gauge(
                MetricNames.SCANNER_TIME_MS_BETWEEN_POLL,
                () -> TimeUnit.NANOSECONDS.toMillis(betweenPollsNanos));
        group.gauge(
                MetricNames.SCANNER_LAST_POLL_SECONDS_AGO,
                () -> TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - lastPollNanos));
    }

    private static Counter rate(MetricGroup group, String name) {
        Counter events = new ThreadSafeSimpleCounter();
        group.meter(name, new MeterView(events));
        return events;
    }

    /**
     * Notes that the poller has looked for rows, which it does about once a second when idle.
     *
     * @param waitedNanos how long it has waited for the server since the last time
     */
    void polled(long waitedNanos) {
        long now = System.nanoTime();
        betweenPollsNanos = now - lastPollNanos;
        idleRatio = Math.min(1, waitedNanos / Math.max(1.0, (double) (now - lastPollNanos)));
        lastPollNanos = now;
    }
}
