package io.lakeseam.flink.plan;

import static org.apache.flink.util.Preconditions.checkArgument;

import io.lakeseam.flink.join.JoinType;
import io.lakeseam.flink.join.hash.FilterableRows;
import io.lakeseam.flink.join.hash.JoinSide;
import io.lakeseam.flink.join.hash.SharedJoin;
import io.lakeseam.flink.scan.plan.BucketWork;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.OptionalDouble;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;

/**
 * A join whose small side is read whole, once in each TaskManager. Only the other side is split, so
 * the two need not be bucketed alike. No row of the small side may be in the result by itself.
 */
@Internal
public final class SmallJoinNode extends PlanNode {
    private static final long serialVersionUID = 1L;

    private final JoinNode join;
    private final JoinSide small;

    /**
     * @param join its share is that of the other side's rows
     */
    public SmallJoinNode(JoinNode join, JoinSide small) {
        super(join.type(), small.of(join.right, join.left).node);
        checkArgument(
                canBeSmall(small, join.joinType), "Each split would give the small side's rows.");
        this.join = join;
        this.small = small;
    }

    public static boolean canBeSmall(JoinSide side, JoinType type) {
        return !side.keepsUnmatched(type) && !side.keepsMatchedAlone(type);
    }

    @Override
    public List<PlanNode> smallSides() {
        List<PlanNode> sides = new ArrayList<>(super.smallSides());
        sides.add(small.of(join.left, join.right).node);
        return sides;
    }

    @Override
    public Distribution distribution() {
        return child(0).distribution()
                .select(IntStream.range(0, type().getFieldCount()).map(this::probeField));
    }

    /**
     * The other side's field that has the same values. In an inner join, a small side's key has
     * one.
     */
    private int probeField(int field) {
        JoinNode.Input built = small.of(join.left, join.right);
        JoinNode.Input probed = small.of(join.right, join.left);
        for (int key = 0; join.joinType == JoinType.INNER && key < built.keys.length; key++) {
            if (built.keys[key] == built.positions[field]) {
                return probed.keys[key];
            }
        }
        return probed.positions[field];
    }

    @Override
    FilterableRows open(RunContext context) {
        FilterableRows probes = child(0).open(context);
        SmallSideReader side = context.nextSmallSide();
        // All splits share the small side's rows, so no filter of one split may narrow them.
        FilterableRows builds =
                FilterableRows.of(context.closeAtEnd(side.readAll()), (field, filter) -> {});
        FilterableRows lefts = small.of(builds, probes);
        FilterableRows rights = small.of(probes, builds);
        SharedJoin result =
                new SharedJoin(
                        join.rules(small, context),
                        join.left.of(lefts),
                        join.right.of(rights),
                        side,
                        context.newBudget(),
                        context.space);
        return join.filterable(context.closeAtEnd(result), lefts, rights);
    }

    @Override
    OptionalDouble estimateRows(Iterator<List<BucketWork>> works, List<JoinSide> builds) {
        return super.estimateRows(works, builds).stream().map(rows -> join.share * rows).findAny();
    }
}
