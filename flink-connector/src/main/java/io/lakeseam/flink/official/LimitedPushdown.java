package io.lakeseam.flink.official;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compat.Forwarding;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.abilities.SupportsFilterPushDown;
import org.apache.flink.table.connector.source.abilities.SupportsProjectionPushDown;
import org.apache.flink.table.expressions.FieldReferenceExpression;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.types.DataType;

/** Keeps from an official source what it would apply wrongly. Flink applies that itself. */
final class LimitedPushdown
        implements DynamicTableSource, SupportsFilterPushDown, SupportsProjectionPushDown {
    private final DynamicTableSource official;
    private final Predicate<FieldReferenceExpression> safe;
    private final boolean nested;

    private LimitedPushdown(
            DynamicTableSource official, Predicate<FieldReferenceExpression> safe, boolean nested) {
        this.official = official;
        this.safe = safe;
        this.nested = nested;
    }

    /**
     * The source with all its abilities.
     *
     * @param safe tests the columns that a condition may name
     * @param nested whether the source may leave nested fields out
     */
    static DynamicTableSource of(
            DynamicTableSource official, Predicate<FieldReferenceExpression> safe, boolean nested) {
        return (DynamicTableSource)
                Forwarding.overriding(
                        official, List.of(), new LimitedPushdown(official, safe, nested));
    }

    @Override
    public Result applyFilters(List<ResolvedExpression> conditions) {
        List<ResolvedExpression> offered =
                conditions.stream().filter(this::isSafe).collect(toList());
        Result result = ((SupportsFilterPushDown) official).applyFilters(offered);
        List<ResolvedExpression> remaining = new ArrayList<>(conditions);
        remaining.removeIf(
                condition ->
                        offered.contains(condition)
                                && !result.getRemainingFilters().contains(condition));
        return Result.of(result.getAcceptedFilters(), remaining);
    }

    private boolean isSafe(ResolvedExpression expression) {
        return expression instanceof FieldReferenceExpression
                ? safe.test((FieldReferenceExpression) expression)
                : expression.getResolvedChildren().stream().allMatch(this::isSafe);
    }

    @Override
    public boolean supportsNestedProjection() {
        return nested && ((SupportsProjectionPushDown) official).supportsNestedProjection();
    }

    @Override
    public void applyProjection(int[][] paths, DataType produced) {
        ((SupportsProjectionPushDown) official).applyProjection(paths, produced);
    }

    @Override
    public DynamicTableSource copy() {
        return of(official.copy(), safe, nested);
    }

    @Override
    public String asSummaryString() {
        return official.asSummaryString();
    }
}
