package io.lakeseam.e2e.stack;

import static java.util.stream.Collectors.toSet;

import java.util.ArrayDeque;
import java.util.Map;
import java.util.Properties;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.flink.api.common.JobID;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.Histogram;
import org.apache.flink.metrics.LogicalScopeProvider;
import org.apache.flink.metrics.Meter;
import org.apache.flink.metrics.Metric;
import org.apache.flink.metrics.MetricConfig;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.SimpleCounter;
import org.apache.flink.metrics.ThreadSafeSimpleCounter;
import org.apache.flink.metrics.reporter.MetricReporter;
import org.apache.flink.metrics.reporter.MetricReporterFactory;

/** A metric reporter that keeps each job's counters after it has ended. */
public final class JobMetrics implements MetricReporter {
    private static final Map<String, Queue<Metric>> METRICS = new ConcurrentHashMap<>();

    private static final Map<String, Set<String>> SCOPES = new ConcurrentHashMap<>();

    /** The sum over a job's tasks and attempts. */
    public static long sum(JobID job, String name) {
        return METRICS.getOrDefault(job + "/" + name, new ArrayDeque<>()).stream()
                .mapToLong(JobMetrics::value)
                .sum();
    }

    /** Of a meter or a histogram, it is the number of events. */
    private static long value(Metric metric) {
        switch (metric.getMetricType()) {
            case COUNTER:
                return ((Counter) metric).getCount();
            case METER:
                return ((Meter) metric).getCount();
            case HISTOGRAM:
                return ((Histogram) metric).getCount();
            default:
                return ((Number) ((Gauge<?>) metric).getValue()).longValue();
        }
    }

    /** The names of a job's metrics that are in a group, each after the groups that follow it. */
    public static Set<String> namesUnder(JobID job, String group) {
        return SCOPES.getOrDefault(job.toString(), Set.of()).stream()
                .filter(name -> name.contains("." + group + "."))
                .map(name -> name.substring(name.indexOf("." + group + ".") + 1))
                .collect(toSet());
    }

    public static boolean exists(JobID job, String name) {
        return METRICS.containsKey(job + "/" + name);
    }

    @Override
    public void notifyOfAddedMetric(Metric metric, String name, MetricGroup group) {
        queue(name, group).add(metric);
        String scope = LogicalScopeProvider.castFrom(group).getLogicalScope(text -> text);
        if (scope.matches(".*\\.(paimon|reader|sink)\\b.*")) {
            SCOPES.computeIfAbsent(
                            String.valueOf(group.getAllVariables().get("<job_id>")),
                            job -> ConcurrentHashMap.newKeySet())
                    .add(scope + "." + name);
        }
    }

    @Override
    public void notifyOfRemovedMetric(Metric metric, String name, MetricGroup group) {
        // A gauge, and some counters, would keep their whole task alive.
        if (!(metric instanceof ThreadSafeSimpleCounter)
                && queue(name, group).remove(metric)
                && metric instanceof Counter) {
            Counter last = new SimpleCounter();
            last.inc(((Counter) metric).getCount());
            queue(name, group).add(last);
        }
    }

    private static Queue<Metric> queue(String name, MetricGroup group) {
        return METRICS.computeIfAbsent(
                group.getAllVariables().get("<job_id>") + "/" + name,
                key -> new ConcurrentLinkedQueue<>());
    }

    @Override
    public void open(MetricConfig config) {
        // It has no settings.
    }

    @Override
    public void close() {
        // The counters outlive their cluster.
    }

    /** Lets Flink find the reporter. */
    public static final class Factory implements MetricReporterFactory {
        @Override
        public MetricReporter createMetricReporter(Properties properties) {
            return new JobMetrics();
        }
    }
}
