package io.lakeseam.flink.compat;

import org.apache.flink.annotation.Internal;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.table.connector.ProviderContext;
import org.slf4j.LoggerFactory;

/** The private names and fields of Flink's SQL planner, whose classes a connector cannot load. */
@Internal
public final class PlannerInternals {

    static final String MATERIALIZER = "SinkMaterializer";

    static final String JOIN_BOUNDS = "windowBounds";

    private PlannerInternals() {}

    /**
     * Adds items to the line that EXPLAIN prints for a scan or a sink, in its execution plan. Flink
     * has no interface for that, but the context that it gives a provider holds the plan's node.
     */
    public static void explain(ProviderContext context, String items) {
        try {
            Object node = PrivateFields.get(context, "arg$1");
            String line = (String) PrivateFields.get(node, "description");
            if (line.endsWith(")") && !line.contains(items)) {
                PrivateFields.set(
                        node,
                        "description",
                        line.substring(0, line.length() - 1) + ", " + items + ")");
            }
        } catch (ReflectiveOperationException e) {
            LoggerFactory.getLogger(PlannerInternals.class)
                    .debug("EXPLAIN will not show {}", items, e);
        }
    }

    /**
     * Whether Flink's upsert materializer comes before a sink. Other operators may lie between the
     * two.
     */
    public static boolean hasUpsertMaterializer(Transformation<?> input) {
        return input.getTransitivePredecessors().stream()
                .anyMatch(step -> step.getName().startsWith(MATERIALIZER));
    }

    /**
     * Flink 1.20 puts a Scala list into a job that prunes at run time, which a cluster without
     * flink-scala cannot load.
     */
    public static boolean canPruneAtRunTime() {
        return PlannerInternals.class.getClassLoader().getResource("scala/collection/Seq.class")
                != null;
    }

    /** The time bounds of a planned interval join. */
    public static Object boundsOf(Object intervalJoin) {
        try {
            return PrivateFields.get(intervalJoin, JOIN_BOUNDS);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("This Flink keeps an interval join's bounds elsewhere.", e);
        }
    }
}
