package io.lakeseam.flink.plan;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compute.expression.Expression;
import io.lakeseam.flink.compute.expression.ProjectedBatch;
import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.join.hash.FilterableRows;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;

/**
 * Gives each row once for each of several projections. Flink plans that below grouping sets, and
 * below aggregates that mix DISTINCT with other calls.
 */
@Internal
public final class ExpandNode extends PlanNode {
    private static final long serialVersionUID = 1L;

    private final Expression[][] projections;

    public ExpandNode(PlanNode input, List<List<Expression>> projections, RowType type) {
        super(type, input);
        this.projections =
                projections.stream()
                        .map(outputs -> outputs.toArray(new Expression[0]))
                        .toArray(Expression[][]::new);
    }

    @Override
    public Distribution distribution() {
        return child(0).distribution()
                .select(IntStream.range(0, type().getFieldCount()).map(this::inputField));
    }

    /** The input field that all projections give in that place, or -1. */
    private int inputField(int field) {
        int first = projections[0][field].field();
        return Stream.of(projections).allMatch(outputs -> outputs[field].field() == first)
                ? first
                : -1;
    }

    @Override
    FilterableRows open(RunContext context) {
        BatchReader<?> input = child(0).open(context);
        List<ProjectedBatch> results =
                Stream.of(projections)
                        .map(outputs -> new ProjectedBatch(outputs, type(), context.userCode))
                        .collect(toList());
        Deque<RowBatch> owed = new ArrayDeque<>();
        return FilterableRows.of(
                () -> {
                    RowBatch batch = owed.isEmpty() ? input.next() : null;
                    if (batch != null) {
                        results.forEach(result -> owed.add(result.of(batch)));
                    }
                    return owed.poll();
                },
                (field, filter) -> {});
    }
}
