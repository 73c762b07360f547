package io.lakeseam.flink.plan;

import io.lakeseam.flink.compute.aggregate.Aggregation;
import io.lakeseam.flink.compute.aggregate.PartialAggregates;
import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.join.hash.FilterableRows;
import io.lakeseam.flink.join.hash.KeyFilter;
import io.lakeseam.flink.spill.TaskMemory;
import java.io.IOException;
import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;

/**
 * Folds rows into partial aggregates, which are combined after a shuffle. When many groups have
 * gathered, it gives them and starts afresh.
 */
@Internal
public final class AggregateNode extends PlanNode {
    private static final long serialVersionUID = 1L;

    public final Aggregation aggregation;

    public AggregateNode(PlanNode input, Aggregation aggregation) {
        super(aggregation.result(), input);
        this.aggregation = aggregation;
    }

    @Override
    public Distribution distribution() {
        return child(0).distribution()
                .select(IntStream.range(0, type().getFieldCount()).map(aggregation::inputField));
    }

    @Override
    public boolean countsScannedRows() {
        return child(0) instanceof ScanNode && aggregation.onlyCountsRows();
    }

    @Override
    FilterableRows open(RunContext context) {
        BatchReader<?> input = child(0).open(context);
        PartialAggregates groups = new PartialAggregates(aggregation, context.userCode);
        TaskMemory.Budget budget = context.newBudget();
        context.closeAtEnd(budget::release);
        return new FilterableRows() {
            private boolean ended;

            @Override
            public void restrict(int field, KeyFilter filter) {
                // Partial results are never probed with.
            }

            @Override
            public @Nullable RowBatch next() throws IOException {
                groups.clear();
                budget.release();
                while (!ended && groups.makeRoom(budget)) {
                    Failures.checkInterrupted();
                    RowBatch batch = input.next();
                    if (batch == null) {
                        ended = true;
                    } else {
                        groups.add(batch);
                    }
                }
                return groups.size() == 0 ? null : groups;
            }
        };
    }
}
