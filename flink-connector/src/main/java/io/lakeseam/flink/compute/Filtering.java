package io.lakeseam.flink.compute;

import io.lakeseam.flink.compute.expression.Condition;
import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Selection;
import java.util.function.Consumer;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;

/** Drops the rows for which a condition is not true. */
@Internal
public final class Filtering implements Step {
    private static final long serialVersionUID = 1L;

    private final Condition condition;
    private final RowType type;

    public Filtering(Condition condition, RowType type) {
        this.condition = condition;
        this.type = type;
    }

    @Override
    public RowType type() {
        return type;
    }

    @Override
    public BatchReader<?> open(BatchReader<?> input, ClassLoader userCode) {
        Consumer<Selection> test = condition.start(userCode);
        Selection passed = new Selection();
        return () -> {
            RowBatch batch = input.next();
            if (batch == null) {
                return null;
            }
            test.accept(passed.selectAll(batch));
            return passed;
        };
    }
}
