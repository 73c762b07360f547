package io.lakeseam.flink.plan;

import io.lakeseam.flink.compat.GeneratedCode;
import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.join.JoinType;
import io.lakeseam.flink.join.hash.FilterableRows;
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

/**
 * The hash join of two nodes in each split. They must be {@link BucketedAlike bucketed alike}, or
 * lie in one split.
 */
@Internal
public final class JoinNode extends PlanNode {
    private static final long serialVersionUID = 1L;

    final JoinType joinType;
    final Input left;
    final Input right;
    final double share;
    private final @Nullable GeneratedJoinCondition condition;

    /**
     * @param condition what a left and a right row with equal keys must also meet to be a match
     * @param share a guess at its rows, divided by those of its larger side
     */
    public JoinNode(
            JoinType joinType,
            Input left,
            Input right,
            @Nullable GeneratedJoinCondition condition,
            RowType type,
            double share) {
        super(type, left.node, right.node);
        this.joinType = joinType;
        this.left = left;
        this.right = right;
        this.condition = condition;
        this.share = share;
    }

    @Override
    public Distribution distribution() {
        return new BucketedAlike(left.node, left.keys, right.node, right.keys)
                .joined(joinType, left.positions, right.positions);
    }

    @Override
    FilterableRows open(RunContext context) {
        FilterableRows lefts = left.node.open(context);
        JoinSide build = context.nextBuild();
        FilterableRows rights = right.node.open(context);
        HashJoin join =
                new HashJoin(
                        rules(build, context),
                        left.of(lefts),
                        right.of(rights),
                        context.newBudget(),
                        context.space);
        return filterable(context.closeAtEnd(join), lefts, rights);
    }

    MatchRules rules(JoinSide build, RunContext context) {
        JoinCondition test =
                condition == null ? null : GeneratedCode.open(condition, context.userCode);
        return new MatchRules(joinType, build, test == null ? null : test::apply);
    }

    /**
     * Hands a filter on the result to the side that has the field, unless dropping that side's rows
     * would leave others unmatched and so add rows. A filter on a key holds for both sides.
     */
    FilterableRows filterable(BatchReader<?> result, FilterableRows lefts, FilterableRows rights) {
        boolean keysAreEqual = joinType == JoinType.INNER || joinType == JoinType.SEMI;
        return FilterableRows.of(
                result,
                (field, filter) -> {
                    for (JoinSide side : JoinSide.values()) {
                        Input own = side.of(left, right);
                        int position = own.positions[field];
                        if (position < 0 || side.other().keepsUnmatched(joinType)) {
                            continue;
                        }
                        side.of(lefts, rights).restrict(position, filter);
                        for (int key = 0; keysAreEqual && key < own.keys.length; key++) {
                            if (own.keys[key] == position) {
                                side.of(rights, lefts)
                                        .restrict(side.of(right, left).keys[key], filter);
                            }
                        }
                    }
                });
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
        return mayHaveRows
                ? OptionalDouble.of(share * Math.max(lefts.orElse(0), rights.orElse(0)))
                : OptionalDouble.empty();
    }

    /** One side of a join. */
    public static final class Input implements Serializable {
        private static final long serialVersionUID = 1L;

        final PlanNode node;
        final int[] keys;
        final int[] positions;

        /**
         * @param positions for each column of the join's result, its place in this side's rows, or
         *     -1
         */
        public Input(PlanNode node, int[] keys, int[] positions) {
            this.node = node;
            this.keys = keys.clone();
            this.positions = positions.clone();
        }

        JoinInput of(BatchReader<?> rows) {
            return new JoinInput(node.type(), keys, positions, rows);
        }
    }
}
