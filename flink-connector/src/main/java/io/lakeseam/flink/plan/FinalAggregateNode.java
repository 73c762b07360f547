package io.lakeseam.flink.plan;

import io.lakeseam.flink.compute.aggregate.Aggregation;
import io.lakeseam.flink.compute.aggregate.FinalAggregates;
import io.lakeseam.flink.join.hash.FilterableRows;
import io.lakeseam.flink.join.hash.JoinSide;
import io.lakeseam.flink.scan.plan.BucketWork;
import java.util.Iterator;
import java.util.List;
import java.util.OptionalDouble;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;

/**
 * Computes an aggregation to its end. Each split must have {@link Distribution#keepsTogether whole
 * groups}.
 */
@Internal
public final class FinalAggregateNode extends PlanNode {
    private static final long serialVersionUID = 1L;

    private final Aggregation aggregation;
    private final double share;

    /**
     * @param share a guess at the number of groups, divided by that of the input's rows
     */
    public FinalAggregateNode(PlanNode input, Aggregation aggregation, double share) {
        super(aggregation.result(), input);
        this.aggregation = aggregation;
        this.share = share;
    }

    @Override
    public Distribution distribution() {
        return child(0).distribution()
                .groupedBy(aggregation.keyFields())
                .select(IntStream.range(0, type().getFieldCount()).map(aggregation::inputField));
    }

    @Override
    FilterableRows open(RunContext context) {
        FilterableRows input = child(0).open(context);
        return FilterableRows.of(
                context.closeAtEnd(
                        new FinalAggregates(
                                aggregation,
                                input,
                                context.userCode,
                                context.newBudget(),
                                context.space)),
                (field, filter) -> {
                    if (aggregation.inputField(field) >= 0) {
                        input.restrict(aggregation.inputField(field), filter);
                    }
                });
    }

    @Override
    OptionalDouble estimateRows(Iterator<List<BucketWork>> works, List<JoinSide> builds) {
        OptionalDouble rows = super.estimateRows(works, builds);
        return aggregation.keyFields().length == 0
                ? OptionalDouble.of(1)
                : rows.stream().map(all -> share * all).findAny();
    }
}
