package io.lakeseam.flink.plan;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compute.expression.Expression;
import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.column.ColumnBatch;
import io.lakeseam.flink.data.column.VectorColumn;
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
    BatchReader<?> open(RunContext context) {
        BatchReader<?> input = child(0).open(context);
        List<Expression.Evaluator> evaluators =
                Stream.of(outputs).map(output -> output.start(context.userCode)).collect(toList());
        VectorColumn[] columns =
                type().getChildren().stream().map(VectorColumn::new).toArray(VectorColumn[]::new);
        ColumnBatch result = new ColumnBatch(columns);
        Selection rows = new Selection();
        return () -> {
            RowBatch batch = input.next();
            if (batch == null) {
                return null;
            }
            rows.selectAll(batch);
            for (int i = 0; i < columns.length; i++) {
                columns[i].show(evaluators.get(i).evaluate(rows));
            }
            return result.refill(rows.size(), 0, null);
        };
    }
}
