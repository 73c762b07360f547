package io.lakeseam.flink.compute;

import io.lakeseam.flink.data.BatchReader;
import java.io.Serializable;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;

/**
 * One thing that a reader does to its rows before Flink gets them. It is part of a plan, and holds
 * no state.
 */
@Internal
public interface Step extends Serializable {
    /** The type of the rows that it gives. */
    RowType type();

    /**
     * Starts on an input, which it does not close. Whenever it gives a batch, all that it has read
     * is in that batch or in earlier ones, so the input's position can go into a checkpoint.
     */
    BatchReader<?> open(BatchReader<?> input, ClassLoader userCode);

    static BatchReader<?> openAll(List<Step> steps, BatchReader<?> input, ClassLoader userCode) {
        BatchReader<?> rows = input;
        for (Step step : steps) {
            rows = step.open(rows, userCode);
        }
        return rows;
    }

    /** The type of the rows that come out of some steps. */
    static RowType typeAfter(List<Step> steps, RowType input) {
        return steps.isEmpty() ? input : steps.get(steps.size() - 1).type();
    }
}
