package io.lakeseam.flink.sql.rules;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compat.ChainedWindows;
import io.lakeseam.flink.compat.PlannerInternals;
import io.lakeseam.flink.sql.source.LakeseamTableSource;
import java.time.ZoneId;
import java.util.List;
import java.util.TimeZone;
import java.util.stream.Stream;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Exchange;
import org.apache.calcite.rel.core.Union;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.table.api.TableConfig;
import org.apache.flink.table.planner.plan.logical.SessionWindowSpec;
import org.apache.flink.table.planner.plan.logical.WindowingStrategy;
import org.apache.flink.table.planner.plan.nodes.exec.spec.IntervalJoinSpec;
import org.apache.flink.table.planner.plan.nodes.physical.stream.StreamPhysicalIntervalJoin;
import org.apache.flink.table.planner.plan.nodes.physical.stream.StreamPhysicalLocalWindowAggregate;
import org.apache.flink.table.planner.plan.nodes.physical.stream.StreamPhysicalWindowAggregate;
import org.apache.flink.table.runtime.util.TimeWindowUtil;
import org.apache.flink.table.types.logical.LogicalTypeRoot;

/** Finds the windows over Lakeseam's sources that Flink would get wrong. */
final class StreamWindows {
    private StreamWindows() {}

    /**
     * Whether the first phase of a window could keep the rows of an idle reader until they are
     * late. A reader empties a first phase that runs in its own task, but cannot reach any other.
     * If it has lost its last bucket, it can wait for a checkpoint to do that, where the job has
     * them.
     */
    static boolean holdIdleRows(RelNode plan, TableConfig session) {
        boolean chains = session.get(PipelineOptions.OPERATOR_CHAINING);
        boolean checkpoints = ChainedWindows.hasCheckpoints(session);
        return Plans.all(plan)
                .filter(StreamPhysicalLocalWindowAggregate.class::isInstance)
                .flatMap(window -> readersApart(window, !chains))
                .anyMatch(
                        source ->
                                source.hasIdleTimeout()
                                        || (!checkpoints && source.canLoseLastSplit()));
    }

    /** The sources below a node that send it their rows one to one, from another task. */
    private static Stream<LakeseamTableSource> readersApart(RelNode node, boolean apart) {
        // After an exchange every task hears from every reader, so none is idle alone.
        if (node instanceof Exchange) {
            return Stream.of();
        }
        return Stream.concat(
                Plans.source(node, LakeseamTableSource.class).filter(any -> apart).stream(),
                Plans.inputs(node).stream()
                        .flatMap(input -> readersApart(input, apart || node instanceof Union)));
    }

    /**
     * Refuses a job that would fail when its input ends. An interval join subtracts its bound from
     * the last watermark, so a window no longer knows it for the last one, and overflows on it as
     * it looks up the zone's summer time.
     */
    static void checkEnd(RelNode plan, TableConfig session) {
        ZoneId zone = session.getLocalTimeZone();
        if (TimeZone.getTimeZone(zone).useDaylightTime()) {
            Plans.all(plan)
                    .filter(StreamWindows::slicesLocalTime)
                    .flatMap(Plans::all)
                    .filter(StreamPhysicalIntervalJoin.class::isInstance)
                    .forEach(join -> checkEnd((StreamPhysicalIntervalJoin) join, zone));
        }
    }

    private static boolean slicesLocalTime(RelNode node) {
        WindowingStrategy window =
                node instanceof StreamPhysicalWindowAggregate
                        ? ((StreamPhysicalWindowAggregate) node).windowing()
                        : node instanceof StreamPhysicalLocalWindowAggregate
                                ? ((StreamPhysicalLocalWindowAggregate) node).windowing()
                                : null;
        return window != null
                && window.isRowtime()
                && !(window.getWindow() instanceof SessionWindowSpec)
                && window.getTimeAttributeType().is(LogicalTypeRoot.TIMESTAMP_WITH_LOCAL_TIME_ZONE);
    }

    private static void checkEnd(StreamPhysicalIntervalJoin join, ZoneId zone) {
        List<RelNode> scans =
                Plans.all(join).filter(node -> Plans.inputs(node).isEmpty()).collect(toList());
        if (!join.requireWatermark() || !scans.stream().allMatch(StreamWindows::ends)) {
            return;
        }
        IntervalJoinSpec.WindowBounds bounds =
                (IntervalJoinSpec.WindowBounds) PlannerInternals.boundsOf(join);
        long delay = Math.max(-bounds.getLeftLowerBound(), bounds.getLeftUpperBound());
        try {
            TimeWindowUtil.getNextTriggerWatermark(
                    Long.MAX_VALUE - Math.max(0, delay), 1, zone, true);
        } catch (ArithmeticException e) {
            throw refuse(
                    "Cannot run a window on TIMESTAMP_LTZ after an interval join of %s in the time zone %s: Flink overflows in a zone with summer time when the input ends. Run it as a batch job, or set table.local-time-zone to a fixed offset.",
                    Plans.table(scans.get(0))
                            .contextResolvedTable()
                            .getIdentifier()
                            .asSummaryString(),
                    zone);
        }
    }

    private static boolean ends(RelNode scan) {
        return Plans.source(scan, LakeseamTableSource.class)
                .filter(LakeseamTableSource::ends)
                .isPresent();
    }
}
