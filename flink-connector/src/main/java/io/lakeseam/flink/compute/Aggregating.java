package io.lakeseam.flink.compute;

import io.lakeseam.flink.compute.aggregate.Aggregation;
import io.lakeseam.flink.compute.aggregate.PartialAggregates;
import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.error.Failures;
import java.io.IOException;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;

/**
 * Folds rows into partial aggregates. When many groups have gathered, it gives them and starts
 * afresh.
 */
@Internal
public final class Aggregating implements Step {
    private static final long serialVersionUID = 1L;

    private final Aggregation aggregation;

    public Aggregating(Aggregation aggregation) {
        this.aggregation = aggregation;
    }

    @Override
    public RowType type() {
        return aggregation.result();
    }

    @Override
    public BatchReader<?> open(BatchReader<?> input, ClassLoader userCode) {
        PartialAggregates groups = new PartialAggregates(aggregation, userCode);
        return new BatchReader<RowBatch>() {
            private boolean ended;

            @Override
            public @Nullable RowBatch next() throws IOException {
                groups.clear();
                while (!ended && !groups.isFull()) {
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
