package io.lakeseam.flink.sql.rules;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compute.aggregate.Aggregation;
import io.lakeseam.flink.compute.expression.Choice;
import io.lakeseam.flink.compute.expression.Condition;
import io.lakeseam.flink.compute.expression.Constant;
import io.lakeseam.flink.compute.expression.Expression;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.calcite.rel.core.AggregateCall;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.sql.SqlKind;
import org.apache.flink.table.types.logical.RowType;

/** Translates the calls of an aggregate, for its local phase or for the whole of it. */
final class AggregateCalls {
    /**
     * The running values of each function, in the order in which Flink's local phase gives them.
     */
    private static final Map<SqlKind, List<Aggregation.Kind>> BUFFERS =
            Map.of(
                    SqlKind.COUNT, List.of(Aggregation.Kind.COUNT),
                    SqlKind.SUM, List.of(Aggregation.Kind.SUM),
                    SqlKind.SUM0, List.of(Aggregation.Kind.SUM0),
                    SqlKind.AVG, List.of(Aggregation.Kind.SUM0, Aggregation.Kind.COUNT),
                    SqlKind.MIN, List.of(Aggregation.Kind.MIN),
                    SqlKind.MAX, List.of(Aggregation.Kind.MAX));

    private AggregateCalls() {}

    /**
     * Empty unless a reader gives what Flink would.
     *
     * @param fields what the grouping and the calls refer to by index
     * @param result the grouping columns, and then each call's running values
     */
    static Optional<Aggregation> translate(
            List<Expression> fields, int[] grouping, List<AggregateCall> given, RowType result) {
        List<Expression> inputs = new ArrayList<>(fields);
        List<Aggregation.Call> calls = new ArrayList<>();
        for (AggregateCall call : given) {
            if (!isKnown(call)) {
                return Optional.empty();
            }
            int argument = call.getArgList().isEmpty() ? -1 : call.getArgList().get(0);
            if (call.hasFilter()) {
                // Every function passes over nulls, so a FILTER need only make its argument null.
                Expression value = argument < 0 ? inputs.get(call.filterArg) : inputs.get(argument);
                Condition passes = Conditions.is(inputs.get(call.filterArg), true);
                inputs.add(new Choice(passes, value, new Constant(null, value.type), value.type));
                argument = inputs.size() - 1;
            }
            for (Aggregation.Kind kind :
                    requireNonNull(BUFFERS.get(call.getAggregation().getKind()))) {
                calls.add(
                        new Aggregation.Call(
                                argument < 0 ? Aggregation.Kind.COUNT_ROWS : kind, argument));
            }
        }
        return Optional.of(new Aggregation(inputs, grouping, calls, result))
                .filter(Aggregation::isSupported);
    }

    /** A user's function is of another kind, whatever its name. */
    static boolean isKnown(AggregateCall call) {
        return BUFFERS.containsKey(call.getAggregation().getKind())
                && !call.isDistinct()
                && !call.isApproximate()
                && call.getArgList().size() <= 1;
    }

    /**
     * @param inputs what the grouping and the calls refer to by index
     */
    static String describe(
            int[] grouping,
            String label,
            List<AggregateCall> given,
            List<? extends RexNode> inputs,
            RelDataType fields) {
        Function<List<Integer>, String> named =
                indexes ->
                        Plans.describe(
                                indexes.stream().<RexNode>map(inputs::get).collect(toList()),
                                fields);
        List<String> calls = new ArrayList<>();
        for (AggregateCall call : given) {
            String filter =
                    call.hasFilter() ? " FILTER " + named.apply(List.of(call.filterArg)) : "";
            calls.add(call.getAggregation().getName() + named.apply(call.getArgList()) + filter);
        }
        return "groupBy="
                + named.apply(IntStream.of(grouping).boxed().collect(toList()))
                + ", "
                + label
                + "="
                + calls;
    }
}
