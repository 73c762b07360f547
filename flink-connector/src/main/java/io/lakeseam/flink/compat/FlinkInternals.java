package io.lakeseam.flink.compat;

import java.lang.reflect.Proxy;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.metrics.MetricNames;
import org.apache.flink.streaming.api.operators.StreamingRuntimeContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What Lakeseam needs of Flink's runtime, and can get only by a private name. On another Flink each
 * does without, and logs why.
 */
@Internal
public final class FlinkInternals {
    private static final Logger LOG = LoggerFactory.getLogger(FlinkInternals.class);

    private FlinkInternals() {}

    /** The TaskManager's settings, which Flink does not show a committer. */
    public static Configuration taskManagerSettings(Object committerContext) {
        try {
            return ((StreamingRuntimeContext) PrivateFields.get(committerContext, "runtimeContext"))
                    .getTaskManagerRuntimeInfo()
                    .getConfiguration();
        } catch (ReflectiveOperationException e) {
            LOG.warn(
                    "Cannot find io.tmp.dirs on this Flink. Recovery uses sink.spill-directory, or else java.io.tmpdir.",
                    e);
            return new Configuration();
        }
    }

    /**
     * Flink 1.20 registers a committer's gauge again at every checkpoint, and warns each time. This
     * drops those calls.
     */
    public static void keepFirstGauges(MetricGroup committer) {
        try {
            MetricGroup operator = (MetricGroup) PrivateFields.get(committer, "parentMetricGroup");
            PrivateFields.set(
                    committer,
                    "parentMetricGroup",
                    Proxy.newProxyInstance(
                            MetricGroup.class.getClassLoader(),
                            new Class<?>[] {MetricGroup.class},
                            (proxy, method, args) ->
                                    method.getName().equals("gauge")
                                                    && args[0].equals(
                                                            MetricNames.PENDING_COMMITTABLES)
                                            ? args[1]
                                            : method.invoke(operator, args)));
        } catch (ReflectiveOperationException e) {
            LOG.debug("This Flink's committer has other metrics.", e);
        }
    }

    /** Whether a method of that class, whose name starts so, is among the callers. */
    public static boolean isCalledBy(String className, String methodPrefix) {
        return StackWalker.getInstance()
                .walk(
                        frames ->
                                frames.anyMatch(
                                        frame ->
                                                frame.getClassName().equals(className)
                                                        && frame.getMethodName()
                                                                .startsWith(methodPrefix)));
    }
}
