package io.lakeseam.flink.compat;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.execution.Environment;
import org.apache.flink.runtime.metrics.MetricNames;
import org.apache.flink.runtime.metrics.scope.ScopeFormat;
import org.apache.flink.streaming.api.operators.StreamingRuntimeContext;
import org.apache.flink.table.functions.FunctionContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What Lakeseam needs of Flink's runtime beyond its API. If a private field is missing, Lakeseam
 * does without it and logs why.
 */
@Internal
public final class FlinkInternals {
    private static final Logger LOG = LoggerFactory.getLogger(FlinkInternals.class);

    private static final Pattern BEFORE_1_20_3 =
            Pattern.compile("1\\.(1?\\d\\..*|20\\.[012](\\D.*)?)");

    private FlinkInternals() {}

    /** Whether a version of Flink can drop or repeat a sink's last commit. */
    public static boolean mishandlesLastCommit(String version) {
        return BEFORE_1_20_3.matcher(version).matches();
    }

    /** An enumerator is told its job's id only in the variables of its metrics. */
    public static String jobId(MetricGroup enumerator) {
        return requireNonNull(
                enumerator.getAllVariables().get(ScopeFormat.SCOPE_JOB_ID),
                "Flink gave the enumerator no job id.");
    }

    /**
     * Stands for a reader's slot, which Flink does not tell it. A job's subtasks of one index
     * usually share a slot, and a wrong guess only changes how soon readers spill.
     */
    public static Object slotOf(MetricGroup operator, int subtask) {
        return Arrays.asList(operator.getAllVariables().get(ScopeFormat.SCOPE_JOB_ID), subtask);
    }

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
            InvocationHandler quiet =
                    (proxy, method, args) ->
                            method.getName().equals("gauge")
                                            && args[0].equals(MetricNames.PENDING_COMMITTABLES)
                                    ? args[1]
                                    : method.invoke(operator, args);
            Class<?>[] types = {MetricGroup.class};
            PrivateFields.set(
                    committer,
                    "parentMetricGroup",
                    Proxy.newProxyInstance(types[0].getClassLoader(), types, quiet));
        } catch (ReflectiveOperationException e) {
            LOG.debug("This Flink's committer has other metrics.", e);
        }
    }

    /** A step and all that feed it. Flink's own list of them ends at a broadcast. */
    public static List<Transformation<?>> upTo(Transformation<?> last) {
        Set<Transformation<?>> seen = Collections.newSetFromMap(new IdentityHashMap<>());
        List<Transformation<?>> steps = new ArrayList<>(List.of(last));
        for (int i = 0; i < steps.size(); i++) {
            steps.get(i).getInputs().stream().filter(seen::add).forEach(steps::add);
        }
        return steps;
    }

    /**
     * The task that runs a table function. Flink shows it neither its job nor its temporary
     * folders.
     */
    public static Environment taskOf(FunctionContext function) {
        try {
            Object context = PrivateFields.get(function, "context");
            // Each asynchronous function has a wrapper around its context.
            while (!(context instanceof StreamingRuntimeContext)) {
                context = PrivateFields.get(context, "runtimeContext");
            }
            return (Environment) PrivateFields.get(context, "taskEnvironment");
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("This Flink keeps a function's task elsewhere.", e);
        }
    }
}
