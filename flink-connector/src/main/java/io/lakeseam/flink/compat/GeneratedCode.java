package io.lakeseam.flink.compat;

import java.util.HashMap;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.TaskInfoImpl;
import org.apache.flink.api.common.functions.DefaultOpenContext;
import org.apache.flink.api.common.functions.RichFunction;
import org.apache.flink.api.common.functions.util.RuntimeUDFContext;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.table.runtime.generated.GeneratedClass;
import org.apache.flink.util.ExceptionUtils;

/** Runs code that Flink's planner has generated, outside of the operator that it expects. */
@Internal
public final class GeneratedCode {
    private GeneratedCode() {}

    /**
     * Compiles and opens a function. Flink's built-in functions ask for a runtime context, but take
     * only the class loader from it. A user's function would miss the job's parameters and metrics.
     */
    public static <F> F open(GeneratedClass<F> code, ClassLoader userCode) {
        F function = code.newInstance(userCode);
        RichFunction rich = (RichFunction) function;
        rich.setRuntimeContext(
                new RuntimeUDFContext(
                        new TaskInfoImpl("Lakeseam", 1, 0, 1, 0),
                        userCode,
                        new ExecutionConfig(),
                        Map.of(),
                        new HashMap<>(),
                        UnregisteredMetricsGroup.createOperatorMetricGroup()));
        try {
            rich.open(DefaultOpenContext.INSTANCE);
        } catch (Exception e) {
            ExceptionUtils.rethrow(e);
        }
        return function;
    }
}
