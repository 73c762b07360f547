package io.lakeseam.flink.sql.rules;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compute.aggregate.Aggregation;
import io.lakeseam.flink.compute.expression.FieldValue;
import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.join.JoinType;
import io.lakeseam.flink.join.hash.JoinSide;
import io.lakeseam.flink.plan.AggregateNode;
import io.lakeseam.flink.plan.BucketedAlike;
import io.lakeseam.flink.plan.JoinNode;
import io.lakeseam.flink.plan.PlanNode;
import io.lakeseam.flink.plan.SmallJoinNode;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.calcite.plan.RelOptUtil;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexNode;
import org.apache.flink.table.planner.hint.JoinStrategy;
import org.apache.flink.table.planner.plan.utils.JoinUtil;
import org.apache.flink.table.runtime.generated.GeneratedJoinCondition;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/**
 * Chooses how the readers run a join: bucket by bucket, with a small side that each TaskManager
 * reads whole, or with all rows in one split.
 */
final class JoinTranslator {
    /**
     * A side this small, beside one that is this many times as large, is read whole even if the two
     * are bucketed alike. The larger can then be split more finely.
     */
    private static final int TINY_ROWS = 10_000;

    private static final int TINY_RATIO = 20;

    /**
     * The heap that a hash table takes for a row beyond its fields, and for a field of unknown
     * size.
     */
    private static final int ROW_BYTES = 56;

    private static final int FIELD_BYTES = 32;

    /** It pays to drop a side's repeated keys if each comes this often. */
    private static final int REPEATS = 4;

    /** A join with no key compares each row with every row of its small side. */
    private static final int MAX_ROWS_WITHOUT_KEY = 10_000;

    /**
     * A join that multiplies its rows up to this many may have fewer splits than there are readers.
     */
    private static final int MAX_MULTIPLIED_ROWS = 20_000_000;

    private final FragmentTranslator fragments;
    private final FragmentLimits limits;
    private final Estimates estimates;
    private final boolean pruned;
    private final IdentityHashMap<Join, JoinSide> smallSides = new IdentityHashMap<>();

    JoinTranslator(FragmentTranslator fragments, boolean pruned) {
        this.fragments = fragments;
        this.limits = fragments.limits;
        this.estimates = fragments.estimates;
        this.pruned = pruned;
    }

    static boolean hasHint(Join join) {
        return join.getHints().stream()
                .anyMatch(hint -> JoinStrategy.isJoinStrategy(hint.hintName));
    }

    Fragment translate(Join join) throws Obstacle {
        Obstacle.check(!hasHint(join), "the join has a hint");
        Obstacle.check(
                !Conditions.equatesFloats(join.getCondition()), "a key is a floating-point number");
        Sides sides =
                new Sides(
                        join,
                        fragments.translate(join.getLeft()),
                        fragments.translate(join.getRight()));
        Optional<JoinSide> small = sides.smallSide();
        String whyNotByBucket = "a side is tiny";
        if (small.isEmpty() || !sides.isTiny(small.get())) {
            try {
                return sides.byBucket();
            } catch (Obstacle obstacle) {
                whyNotByBucket = obstacle.reason();
            }
        }
        double stored = sides.left.storedRows + sides.right.storedRows;
        Obstacle.check(
                small.isPresent() || (limits.fitOneSplit(stored) && sides.hasKeys()),
                whyNotByBucket + ", and no side can be read whole");
        Obstacle.check(
                estimates.rows(join) <= Math.max(MAX_MULTIPLIED_ROWS, 2 * stored),
                "it multiplies its rows");
        Fragment joined = small.isPresent() ? sides.withSmallSide(small.get()) : sides.inOneSplit();
        FragmentLimits.checkNotPruned(joined.node, limits.pruningColumns(join));
        small.ifPresent(side -> smallSides.put(join, side));
        return joined;
    }

    /** Whether a join that has been translated reads that side whole. */
    boolean readsWhole(Join join, JoinSide side) {
        return smallSides.get(join) == side;
    }

    /** A join whose sides have been translated. */
    private final class Sides {
        final Fragment left;
        final Fragment right;
        private final Join join;
        private final JoinType type;
        private final int[] leftKeys;
        private final int[] rightKeys;

        /** The condition without the keys. */
        private final RexNode rest;

        Sides(Join join, Fragment left, Fragment right) throws Obstacle {
            this.join = join;
            this.left = left;
            this.right = right;
            this.type = JoinType.valueOf(join.getJoinType().name());
            List<Integer> inLeft = new ArrayList<>();
            List<Integer> inRight = new ArrayList<>();
            List<Boolean> dropsNulls = new ArrayList<>();
            this.rest =
                    RelOptUtil.splitJoinCondition(
                            join.getLeft(),
                            join.getRight(),
                            join.getCondition(),
                            inLeft,
                            inRight,
                            dropsNulls);
            this.leftKeys = inLeft.stream().mapToInt(i -> i).toArray();
            this.rightKeys = inRight.stream().mapToInt(i -> i).toArray();
            Obstacle.check(!dropsNulls.contains(false), "its equality is null-safe");
            Optional<String> obstacle =
                    new BucketedAlike(left.node, leftKeys, right.node, rightKeys).keyObstacle();
            Obstacle.check(obstacle.isEmpty(), obstacle.orElse(""));
        }

        boolean hasKeys() {
            return leftKeys.length > 0;
        }

        private RelNode input(JoinSide side) {
            return side.of(join.getLeft(), join.getRight());
        }

        /** The side that is cheapest to read whole, if any can be. */
        Optional<JoinSide> smallSide() {
            return Stream.of(JoinSide.RIGHT, JoinSide.LEFT)
                    .filter(side -> SmallJoinNode.canBeSmall(side, type))
                    .filter(
                            side ->
                                    hasKeys()
                                            || estimates.rows(input(side)) <= MAX_ROWS_WITHOUT_KEY)
                    .filter(
                            side ->
                                    limits.isSmall(
                                            side.of(left, right),
                                            builtRows(side) * rowBytes(side),
                                            side.of(right, left)))
                    .min(
                            Comparator.comparing(
                                            (JoinSide side) -> side.of(right, left).isInOneSplit())
                                    .thenComparingDouble(
                                            side ->
                                                    side.of(left, right).storedRows
                                                            + estimates.rows(input(side))));
        }

        boolean isTiny(JoinSide side) {
            double rows = side.of(left, right).storedRows;
            return rows <= TINY_ROWS && TINY_RATIO * rows <= side.of(right, left).storedRows;
        }

        /** Whether only the presence of a key counts, and the side repeats its keys. */
        private boolean needsOnlyKeys(JoinSide side) {
            return !side.isInResult(type)
                    && rest.isAlwaysTrue()
                    && rightKeys.length == 1
                    && input(side).getRowType().getFieldCount() == 1
                    && REPEATS * estimates.distinct(input(side), 0) < estimates.rows(input(side));
        }

        /** Each part of a side that drops its repeats still gives a key once. */
        private double builtRows(JoinSide side) {
            return needsOnlyKeys(side)
                    ? REPEATS * estimates.distinct(input(side), 0)
                    : estimates.rows(input(side));
        }

        private double rowBytes(JoinSide side) {
            ToIntFunction<LogicalType> bytes =
                    field -> Storage.of(field).slotMask() == 0 ? FIELD_BYTES : Long.BYTES;
            return ROW_BYTES
                    + (pruned
                            ? side.of(left, right).node.type().getChildren().stream()
                                    .mapToInt(bytes)
                                    .sum()
                            : FIELD_BYTES);
        }

        Fragment byBucket() throws Obstacle {
            Obstacle.check(hasKeys(), "it has no plain equality of columns");
            Obstacle.check(
                    !left.isInOneSplit() && !right.isInOneSplit(),
                    "a side groups by no bucket key");
            Optional<String> obstacle =
                    new BucketedAlike(left.node, leftKeys, right.node, rightKeys).obstacle();
            Obstacle.check(obstacle.isEmpty(), obstacle.orElse(""));
            JoinNode node = node(left, right, largerSide());
            limits.checkEnoughBuckets(node);
            return fragment(
                    node,
                    "bucketJoin=[" + type + "]",
                    left,
                    right,
                    left.storedRows + right.storedRows);
        }

        private double largerSide() {
            return Math.max(estimates.rows(join.getLeft()), estimates.rows(join.getRight()));
        }

        Fragment inOneSplit() throws Obstacle {
            Fragment first = left.inOneSplit();
            return fragment(
                    node(first, right, largerSide()),
                    "join=[" + type + "]",
                    first,
                    right,
                    left.storedRows + right.storedRows);
        }

        Fragment withSmallSide(JoinSide small) throws Obstacle {
            Fragment built = needsOnlyKeys(small) ? withoutRepeats(right) : right;
            JoinNode node = node(left, built, estimates.rows(input(small.other())));
            String text = "smallSideJoin=[" + type + "], small=[" + small.label() + "]";
            return fragment(
                    new SmallJoinNode(node, small),
                    text,
                    left,
                    built,
                    small.of(right, left).storedRows);
        }

        private Fragment withoutRepeats(Fragment keys) {
            RowType key = keys.node.type();
            Aggregation distinct =
                    new Aggregation(
                            List.of(new FieldValue(0, key.getTypeAt(0))),
                            new int[] {0},
                            List.of(),
                            key);
            return keys.then(
                    new AggregateNode(keys.node, distinct), "groupBy=" + key.getFieldNames());
        }

        /** An inner join's other conditions follow it, as a filter over vectors. */
        private boolean restDecidesMatches() {
            return type != JoinType.INNER && !rest.isAlwaysTrue();
        }

        private JoinNode node(Fragment first, Fragment second, double rowsOfShare) throws Obstacle {
            GeneratedJoinCondition condition =
                    restDecidesMatches()
                            ? fragments
                                    .expressions
                                    .joinCondition(
                                            rest,
                                            Plans.rowType(join.getLeft()),
                                            Plans.rowType(join.getRight()))
                                    .orElseThrow(Obstacle::notInReader)
                            : null;
            RowType result = Plans.rowType(join);
            return new JoinNode(
                    type,
                    input(first.node, leftKeys, 0, result),
                    input(second.node, rightKeys, first.node.type().getFieldCount(), result),
                    condition,
                    result,
                    estimates.rows(join) / rowsOfShare);
        }

        /**
         * A side whose fields are those of the result from {@code first} on, if it has that many.
         */
        private JoinNode.Input input(PlanNode side, int[] keys, int first, RowType result) {
            int end = first + side.type().getFieldCount();
            return new JoinNode.Input(
                    side,
                    keys,
                    IntStream.range(0, result.getFieldCount())
                            .map(i -> i >= first && i < end ? i - first : -1)
                            .toArray());
        }

        private Fragment fragment(
                PlanNode node, String kind, Fragment first, Fragment second, double storedRows)
                throws Obstacle {
            RelDataType both = JoinUtil.combineJoinInputsRowType(join);
            TreeText text =
                    new TreeText(
                            kind + ", on=" + Plans.describe(List.of(join.getCondition()), both),
                            first.description,
                            second.description);
            List<RelNode> scans =
                    Stream.concat(first.scans.stream(), second.scans.stream()).collect(toList());
            Fragment joined = new Fragment(node, scans, text, storedRows);
            return restDecidesMatches()
                    ? joined
                    : fragments.filter(joined, RelOptUtil.conjunctions(rest), both, 1);
        }
    }
}
