package io.lakeseam.flink.plan;

import io.lakeseam.flink.compute.expression.Condition;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.join.hash.FilterableRows;
import io.lakeseam.flink.join.hash.JoinSide;
import io.lakeseam.flink.scan.plan.BucketWork;
import java.util.Iterator;
import java.util.List;
import java.util.OptionalDouble;
import java.util.function.Consumer;
import org.apache.flink.annotation.Internal;

/** Drops the rows for which a condition is not true. */
@Internal
public final class FilterNode extends PlanNode {
    private static final long serialVersionUID = 1L;

    private final Condition condition;
    private final double selectivity;

    /**
     * @param selectivity a guess at the share of the rows that pass, for a join above
     */
    public FilterNode(PlanNode input, Condition condition, double selectivity) {
        super(input.type(), input);
        this.condition = condition;
        this.selectivity = selectivity;
    }

    @Override
    public Distribution distribution() {
        return child(0).distribution();
    }

    @Override
    FilterableRows open(RunContext context) {
        FilterableRows input = child(0).open(context);
        Consumer<Selection> test = condition.start(context.userCode);
        Selection passed = new Selection();
        return FilterableRows.of(
                () -> {
                    RowBatch batch = input.next();
                    if (batch == null) {
                        return null;
                    }
                    test.accept(passed.selectAll(batch));
                    return passed;
                },
                input::restrict);
    }

    @Override
    OptionalDouble estimateRows(Iterator<List<BucketWork>> works, List<JoinSide> builds) {
        return super.estimateRows(works, builds).stream().map(rows -> selectivity * rows).findAny();
    }
}
