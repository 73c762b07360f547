package io.lakeseam.flink.plan;

import io.lakeseam.flink.compat.GeneratedCode;
import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.join.JoinType;
import io.lakeseam.flink.join.hash.HashJoin;
import io.lakeseam.flink.join.hash.JoinInput;
import io.lakeseam.flink.join.hash.JoinSide;
import io.lakeseam.flink.join.hash.MatchRules;
import io.lakeseam.flink.scan.plan.BucketWork;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.OptionalDouble;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.runtime.generated.GeneratedJoinCondition;
import org.apache.flink.table.runtime.generated.JoinCondition;
import org.apache.flink.table.types.logical.RowType;

/** The hash join of two nodes, which must be {@link BucketedAlike bucketed alike}. */
@Internal
public final class JoinNode extends PlanNode {
    private static final long serialVersionUID = 1L;

    private final JoinType joinType;
    private final Input left;
    private final Input right;
    private final @Nullable GeneratedJoinCondition condition;

    /**
     * @param condition what a left and a right row with equal keys must also meet to be a match
     */
    public JoinNode(
            JoinType joinType,
            Input left,
            Input right,
            @Nullable GeneratedJoinCondition condition,
            RowType type) {
        super(type, left.node, right.node);
        this.joinType = joinType;
        this.left = left;
        this.right = right;
        this.condition = condition;
    }

    @Override
    public Distribution distribution() {
        return new BucketedAlike(left.node, left.keys, right.node, right.keys)
                .joined(left.positions, right.positions);
    }

    @Override
    BatchReader<?> open(RunContext context) {
        JoinInput lefts = left.open(context);
        JoinSide build = context.nextBuild();
        JoinInput rights = right.open(context);
        JoinCondition test =
                condition == null ? null : GeneratedCode.open(condition, context.userCode);
        return context.closeAtEnd(
                new HashJoin(
                        new MatchRules(joinType, build, test == null ? null : test::apply),
                        lefts,
                        rights,
                        context.newJoinBudget(),
                        context.space));
    }

    @Override
    OptionalDouble estimateRows(Iterator<List<BucketWork>> works, List<JoinSide> builds) {
        OptionalDouble lefts = left.node.estimateRows(works, builds);
        int index = builds.size();
        OptionalDouble rights = right.node.estimateRows(works, builds);
        builds.add(index, lefts.orElse(0) < rights.orElse(0) ? JoinSide.LEFT : JoinSide.RIGHT);
        boolean mayHaveRows =
                (lefts.isPresent()
                                && (rights.isPresent() || JoinSide.LEFT.keepsUnmatched(joinType)))
                        || (rights.isPresent() && JoinSide.RIGHT.keepsUnmatched(joinType));
        double ofRight = JoinSide.RIGHT.isInResult(joinType) ? rights.orElse(0) : 0;
        return mayHaveRows
                ? OptionalDouble.of(Math.max(lefts.orElse(0), ofRight))
                : OptionalDouble.empty();
    }

    /** One side of a join. */
    public static final class Input implements Serializable {
        private static final long serialVersionUID = 1L;

        private final PlanNode node;
        private final int[] keys;
        private final int[] positions;

        /**
         * @param positions for each column of the join's result, its place in this side's rows, or
         *     -1
         */
        public Input(PlanNode node, int[] keys, int[] positions) {
            this.node = node;
            this.keys = keys.clone();
            this.positions = positions.clone();
        }

        private JoinInput open(RunContext context) {
            return new JoinInput(node.type(), keys, positions, node.open(context));
        }
    }
}
