package io.lakeseam.flink.plan;

import io.lakeseam.flink.join.hash.FilterableRows;
import org.apache.flink.annotation.Internal;

/** Puts all rows of a small tree into one split, where any join and any aggregate is right. */
@Internal
public final class OneSplitNode extends PlanNode {
    private static final long serialVersionUID = 1L;

    public OneSplitNode(PlanNode input) {
        super(input.type(), input);
    }

    @Override
    public Distribution distribution() {
        return child(0).distribution().inOneSplit();
    }

    @Override
    FilterableRows open(RunContext context) {
        return child(0).open(context);
    }
}
