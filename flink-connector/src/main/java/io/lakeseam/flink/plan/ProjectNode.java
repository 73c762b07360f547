package io.lakeseam.flink.plan;

import io.lakeseam.flink.compute.expression.Expression;
import io.lakeseam.flink.compute.expression.ProjectedBatch;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.join.hash.FilterableRows;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;

/** Computes new columns from each row. */
@Internal
public final class ProjectNode extends PlanNode {
    private static final long serialVersionUID = 1L;

    private final Expression[] outputs;

    public ProjectNode(PlanNode input, List<Expression> outputs, RowType type) {
        super(type, input);
        this.outputs = outputs.toArray(new Expression[0]);
    }

    @Override
    public Distribution distribution() {
        return child(0).distribution().select(Stream.of(outputs).mapToInt(Expression::field));
    }

    @Override
    FilterableRows open(RunContext context) {
        FilterableRows input = child(0).open(context);
        ProjectedBatch result = new ProjectedBatch(outputs, type(), context.userCode);
        return FilterableRows.of(
                () -> {
                    RowBatch batch = input.next();
                    return batch == null ? null : result.of(batch);
                },
                (field, filter) -> {
                    if (outputs[field].field() >= 0) {
                        input.restrict(outputs[field].field(), filter);
                    }
                });
    }
}
