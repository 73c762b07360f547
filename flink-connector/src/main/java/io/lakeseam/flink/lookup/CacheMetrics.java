package io.lakeseam.flink.lookup;

import io.lakeseam.flink.metrics.Metrics;
import java.util.function.LongSupplier;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.SimpleCounter;
import org.apache.flink.metrics.groups.CacheMetricGroup;
import org.apache.flink.runtime.metrics.groups.InternalCacheMetricGroup;

/** Flink's standard metrics of a lookup cache, and two of Lakeseam's own. */
final class CacheMetrics {
    private CacheMetrics() {}

    /** The hits and misses are the subtask's. All else is of the cache, which others share. */
    static void register(MetricGroup operator, LookupCache cache, Counter hits, Counter misses) {
        CacheMetricGroup standard = new InternalCacheMetricGroup(operator, "cache");
        standard.hitCounter(hits);
        standard.missCounter(misses);
        standard.loadCounter(counting(() -> cache.loads));
        standard.numLoadFailuresCounter(counting(() -> cache.failedLoads));
        standard.latestLoadTimeGauge(() -> cache.lastLoadMillis);
        standard.numCachedRecordsGauge(() -> cache.size);
        standard.numCachedBytesGauge(() -> cache.bytes);
        MetricGroup own = operator.addGroup(Metrics.GROUP);
        own.gauge(Metrics.CACHE_LAG_MILLIS, () -> cache.lag().toMillis());
        own.gauge(Metrics.CACHE_ON_DISK, () -> cache.isOnDisk ? 1 : 0);
    }

    private static Counter counting(LongSupplier count) {
        return new SimpleCounter() {
            @Override
            public long getCount() {
                return count.getAsLong();
            }
        };
    }
}
