package io.lakeseam.flink.sql.planner;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compat.PlannerInternals;
import io.lakeseam.flink.compute.aggregate.Aggregation;
import io.lakeseam.flink.compute.expression.Expression;
import io.lakeseam.flink.compute.expression.FieldValue;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.expressions.AggregateExpression;
import org.apache.flink.table.types.logical.RowType;

/** Reads the local aggregates that the planner offers a source. */
@Internal
public final class AggregateTranslator {

    private static final Map<String, Aggregation.Kind> KINDS =
            Map.of(
                    "Count1", Aggregation.Kind.COUNT_ROWS,
                    "Count", Aggregation.Kind.COUNT,
                    "Sum", Aggregation.Kind.SUM,
                    "Sum0", Aggregation.Kind.SUM0,
                    "Min", Aggregation.Kind.MIN,
                    "Max", Aggregation.Kind.MAX);

    private AggregateTranslator() {}

    public static boolean isCountStar(List<int[]> groupings, List<AggregateExpression> aggregates) {
        return groupings.stream().allMatch(grouping -> grouping.length == 0)
                && aggregates.size() == 1
                && kind(aggregates.get(0)) == Aggregation.Kind.COUNT_ROWS;
    }

    /** Empty if Flink must compute them. */
    public static Optional<Aggregation> translate(
            List<int[]> groupings,
            List<AggregateExpression> aggregates,
            RowType input,
            RowType produced) {
        List<Aggregation.Call> calls = new ArrayList<>();
        boolean onlyCounts = true;
        for (AggregateExpression aggregate : aggregates) {
            Aggregation.Kind kind = kind(aggregate);
            if (kind == null) {
                return Optional.empty();
            }
            onlyCounts &= kind == Aggregation.Kind.COUNT_ROWS || kind == Aggregation.Kind.COUNT;
            boolean hasArgument = kind != Aggregation.Kind.COUNT_ROWS;
            int field = hasArgument ? aggregate.getArgs().get(0).getFieldIndex() : -1;
            calls.add(new Aggregation.Call(kind, field));
        }
        // Flink 1.20 also offers counts over computed columns, and numbers those as if they were
        // the table's.
        if (groupings.size() != 1 || (onlyCounts && !isCountStar(groupings, aggregates))) {
            return Optional.empty();
        }
        List<Expression> fields =
                IntStream.range(0, input.getFieldCount())
                        .mapToObj(i -> new FieldValue(i, input.getTypeAt(i)))
                        .collect(toList());
        return Optional.of(new Aggregation(fields, groupings.get(0), calls, produced))
                .filter(Aggregation::isSupported);
    }

    private static @Nullable Aggregation.Kind kind(AggregateExpression call) {
        String function = call.getFunctionDefinition().getClass().getName();
        boolean plain = !call.isDistinct() && call.getFilterExpression().isEmpty();
        return plain ? PlannerInternals.aggregateName(function).map(KINDS::get).orElse(null) : null;
    }
}
