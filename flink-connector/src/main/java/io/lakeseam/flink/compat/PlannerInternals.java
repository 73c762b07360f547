package io.lakeseam.flink.compat;

import static java.util.stream.Collectors.toList;

import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.table.connector.ProviderContext;
import org.slf4j.LoggerFactory;

/** What Lakeseam needs to know of Flink's SQL planner, whose classes a connector cannot load. */
@Internal
public final class PlannerInternals {
    static final String SCAN_MERGER = "org.apache.flink.table.planner.plan.reuse.ScanReuser";
    static final String SOURCE_UTILS =
            "org.apache.flink.table.planner.connectors.DynamicSourceUtils";
    static final String ENVIRONMENT = "org.apache.flink.table.api.internal.TableEnvironmentImpl";
    static final String CREATE_TABLE_AS = "getModifyOperation";
    static final String MATERIALIZER = "SinkMaterializer";
    static final String STATISTICS =
            "org.apache.flink.table.planner.plan.optimize.program.FlinkRecomputeStatisticsProgram";
    static final String SQL_CONVERTER = "org.apache.calcite.sql2rel.SqlToRelConverter";
    static final String TEMPORAL_TABLE = "convertTemporalTable";
    static final List<String> ALIASED_HINT =
            List.of(
                    "convertIdentifier",
                    TEMPORAL_TABLE,
                    "convertFrom",
                    "convertFrom",
                    "convertFrom");
    static final String VIEW_CONVERTER =
            "org.apache.flink.table.planner.operations.converters.SqlNodeConvertUtils";
    static final String COMPILE_PLAN = "compilePlan";
    static final String JOIN_BOUNDS = "windowBounds";
    static final String SOURCE_SPEC =
            "org.apache.flink.table.planner.plan.nodes.exec.spec.DynamicTableSourceSpec";
    static final String RESTORE_LOOKUP = "getLookupTableSource";
    private static final Pattern AGGREGATE =
            Pattern.compile(
                    "org\\.apache\\.flink\\.table\\.planner\\.functions\\.aggfunctions\\.(\\w+)AggFunction(\\$\\w+)?");

    private PlannerInternals() {}

    /**
     * Whether a scan of this query is getting a new source, because it is merged with another or
     * given a time.
     */
    public static boolean isRemakingASource() {
        return isMergingScans() || isCalledBy(PlannerRules.RULES + "TimedScans", "");
    }

    static boolean isMergingScans() {
        return isCalledBy(SCAN_MERGER, "");
    }

    /**
     * Whether the merger itself is asking for a source's row type, which it does once, right before
     * it makes the merged source. It also has that asked of every other scan, for their digests.
     */
    static boolean isAboutToMergeScans() {
        return StackWalker.getInstance()
                .walk(
                        frames ->
                                frames.map(StackWalker.StackFrame::getClassName)
                                        .dropWhile(name -> !name.equals(SOURCE_UTILS))
                                        .dropWhile(SOURCE_UTILS::equals)
                                        .findFirst())
                .equals(Optional.of(SCAN_MERGER));
    }

    /** Whether the running statement is CREATE TABLE AS. */
    public static boolean isCreatingTableAs() {
        return isCalledBy(ENVIRONMENT, CREATE_TABLE_AS);
    }

    /** Whether the planner is listing partitions only to add up their statistics. */
    public static boolean isGatheringStatistics() {
        return isCalledBy(STATISTICS, "");
    }

    /**
     * Whether the source that is being made has a hint, a past time and an alias. Flink drops such
     * a hint. It takes the way that it otherwise takes only for a table without an alias.
     */
    public static boolean isDroppingAHint() {
        return StackWalker.getInstance()
                .walk(
                        frames ->
                                frames.filter(frame -> frame.getClassName().equals(SQL_CONVERTER))
                                        .map(StackWalker.StackFrame::getMethodName)
                                        .dropWhile("toRel"::equals)
                                        .limit(ALIASED_HINT.size())
                                        .collect(toList()))
                .equals(ALIASED_HINT);
    }

    /** Whether the query that is being converted is only stored, as that of a new view. */
    public static boolean isDefiningAView() {
        return isCalledBy(VIEW_CONVERTER, "toCatalogView");
    }

    /** Whether the plan that is being made will be written as JSON, and run from that. */
    public static boolean isCompilingAPlan() {
        return isCalledBy(ENVIRONMENT, COMPILE_PLAN);
    }

    /** Whether Flink is turning a validated query into a plan. */
    public static boolean isConvertingSql() {
        return isCalledBy(SQL_CONVERTER, "");
    }

    /**
     * Whether the source that is being made stands under FOR SYSTEM_TIME AS OF, and so may be for
     * lookups.
     */
    public static boolean mayBeMakingALookup() {
        return isCalledBy(SQL_CONVERTER, TEMPORAL_TABLE) || isCalledBy(SOURCE_SPEC, RESTORE_LOOKUP);
    }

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
     * The name of a built-in aggregate function, such as {@code Sum0}, from the name of its class.
     */
    public static Optional<String> aggregateName(String className) {
        Matcher name = AGGREGATE.matcher(className);
        return name.matches() ? Optional.of(name.group(1)) : Optional.empty();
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

    private static boolean isCalledBy(String className, String methodPrefix) {
        Predicate<StackWalker.StackFrame> caller =
                frame ->
                        frame.getClassName().equals(className)
                                && frame.getMethodName().startsWith(methodPrefix);
        return StackWalker.getInstance().walk(frames -> frames.anyMatch(caller));
    }
}
