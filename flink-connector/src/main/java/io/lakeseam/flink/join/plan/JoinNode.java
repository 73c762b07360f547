package io.lakeseam.flink.join.plan;

import static java.util.stream.Collectors.toList;
import static org.apache.flink.util.Preconditions.checkArgument;

import io.lakeseam.flink.compute.Step;
import io.lakeseam.flink.join.JoinType;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.source.pushdown.Pushdown;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.runtime.generated.GeneratedJoinCondition;
import org.apache.flink.table.types.logical.RowType;

/**
 * A node in the plan of a bucket join. A reader runs the whole tree on the buckets that can hold
 * the same keys. Where a method takes works, it takes one list for each of the node's {@link
 * #scans}.
 */
@Internal
public abstract class JoinNode implements Serializable {
    private static final long serialVersionUID = 1L;

    private JoinNode() {}

    public abstract RowType type();

    /** The leaves, from left to right. */
    public abstract List<Scan> scans();

    /** False if these works certainly give no row. */
    abstract boolean mayHaveRows(List<List<BucketWork>> works);

    abstract double estimateRows(List<List<BucketWork>> works);

    /** For each join, from left to right, the side to build a hash table of. */
    abstract List<JoinSide> builds(List<List<BucketWork>> works);

    /** The rows of one table. */
    public static final class Scan extends JoinNode {
        private static final long serialVersionUID = 1L;

        public final SourceTable table;
        public final Pushdown pushdown;

        public Scan(SourceTable table, Pushdown pushdown) {
            checkArgument(pushdown.isPlain());
            this.table = table;
            this.pushdown = pushdown;
        }

        @Override
        public RowType type() {
            return pushdown.outputType();
        }

        @Override
        public List<Scan> scans() {
            return List.of(this);
        }

        @Override
        boolean mayHaveRows(List<List<BucketWork>> works) {
            return !works.get(0).isEmpty();
        }

        @Override
        double estimateRows(List<List<BucketWork>> works) {
            return (double) works.get(0).stream().mapToLong(BucketWork::rows).sum();
        }

        @Override
        List<JoinSide> builds(List<List<BucketWork>> works) {
            return List.of();
        }
    }

    /** Another node's rows, filtered or projected. */
    public static final class Computed extends JoinNode {
        private static final long serialVersionUID = 1L;

        public final JoinNode input;
        public final Step step;
        private final double selectivity;

        /**
         * @param selectivity a guess at the share of the rows that the step keeps
         */
        public Computed(JoinNode input, Step step, double selectivity) {
            this.input = input;
            this.step = step;
            this.selectivity = selectivity;
        }

        @Override
        public RowType type() {
            return step.type();
        }

        @Override
        public List<Scan> scans() {
            return input.scans();
        }

        @Override
        boolean mayHaveRows(List<List<BucketWork>> works) {
            return input.mayHaveRows(works);
        }

        @Override
        double estimateRows(List<List<BucketWork>> works) {
            return selectivity * input.estimateRows(works);
        }

        @Override
        List<JoinSide> builds(List<List<BucketWork>> works) {
            return input.builds(works);
        }
    }

    /** The join of two nodes. */
    public static final class Pair extends JoinNode {
        private static final long serialVersionUID = 1L;

        public final JoinType joinType;

        /** What a left and a right row with equal keys must also meet to be a match. */
        public final @Nullable GeneratedJoinCondition condition;

        private final Input left;
        private final Input right;
        private final RowType type;

        public Pair(
                JoinType joinType,
                Input left,
                Input right,
                @Nullable GeneratedJoinCondition condition,
                RowType type) {
            this.joinType = joinType;
            this.left = left;
            this.right = right;
            this.condition = condition;
            this.type = type;
        }

        public Input input(JoinSide side) {
            return side.of(left, right);
        }

        /** One side's share of a list that has an element for each scan. */
        public <T> List<T> share(JoinSide side, List<T> ofScans) {
            int border = left.node.scans().size();
            return side.of(ofScans.subList(0, border), ofScans.subList(border, ofScans.size()));
        }

        @Override
        public RowType type() {
            return type;
        }

        @Override
        public List<Scan> scans() {
            return Stream.of(left, right)
                    .flatMap(input -> input.node.scans().stream())
                    .collect(toList());
        }

        @Override
        boolean mayHaveRows(List<List<BucketWork>> works) {
            boolean hasLeft = left.node.mayHaveRows(share(JoinSide.LEFT, works));
            boolean hasRight = right.node.mayHaveRows(share(JoinSide.RIGHT, works));
            return (hasLeft && (hasRight || JoinSide.LEFT.keepsUnmatched(joinType)))
                    || (hasRight && JoinSide.RIGHT.keepsUnmatched(joinType));
        }

        private double estimateRows(JoinSide side, List<List<BucketWork>> works) {
            return input(side).node.estimateRows(share(side, works));
        }

        @Override
        double estimateRows(List<List<BucketWork>> works) {
            return Math.max(
                    estimateRows(JoinSide.LEFT, works),
                    JoinSide.RIGHT.isInResult(joinType) ? estimateRows(JoinSide.RIGHT, works) : 0);
        }

        @Override
        List<JoinSide> builds(List<List<BucketWork>> works) {
            List<JoinSide> builds = new ArrayList<>(left.node.builds(share(JoinSide.LEFT, works)));
            builds.add(
                    estimateRows(JoinSide.LEFT, works) < estimateRows(JoinSide.RIGHT, works)
                            ? JoinSide.LEFT
                            : JoinSide.RIGHT);
            builds.addAll(right.node.builds(share(JoinSide.RIGHT, works)));
            return builds;
        }
    }

    /** One side of a {@link Pair}. */
    public static final class Input implements Serializable {
        private static final long serialVersionUID = 1L;

        public final JoinNode node;
        public final int[] keys;

        /** For each column of the join's result, its place in this side's rows, or -1. */
        public final int[] positions;

        public Input(JoinNode node, int[] keys, int[] positions) {
            this.node = node;
            this.keys = keys.clone();
            this.positions = positions.clone();
        }
    }
}
