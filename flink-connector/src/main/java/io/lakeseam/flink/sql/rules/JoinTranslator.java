package io.lakeseam.flink.sql.rules;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compute.expression.Condition;
import io.lakeseam.flink.compute.expression.Expression;
import io.lakeseam.flink.join.JoinType;
import io.lakeseam.flink.join.hash.JoinSide;
import io.lakeseam.flink.plan.BucketedAlike;
import io.lakeseam.flink.plan.FilterNode;
import io.lakeseam.flink.plan.JoinNode;
import io.lakeseam.flink.plan.PlanNode;
import io.lakeseam.flink.plan.ProjectNode;
import io.lakeseam.flink.sql.source.FragmentTableSource;
import io.lakeseam.flink.sql.source.LakeseamTableSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.calcite.plan.RelOptUtil;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexProgram;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.table.api.TableConfig;
import org.apache.flink.table.api.config.ExecutionConfigOptions;
import org.apache.flink.table.api.config.OptimizerConfigOptions;
import org.apache.flink.table.planner.hint.JoinStrategy;
import org.apache.flink.table.planner.plan.utils.JoinUtil;
import org.apache.flink.table.runtime.generated.GeneratedJoinCondition;
import org.apache.flink.table.types.logical.RowType;

/**
 * Turns a join, and all below it, into the plan of a bucket join, or says why that cannot or should
 * not be.
 */
final class JoinTranslator {
    /**
     * A small side is broadcast only if the other has this many times its rows. Else the bucket
     * join is as good.
     */
    private static final int BROADCAST_RATIO = 20;

    private static final String NOT_IN_READER =
            "it needs a function or a type that only Flink's operators have";

    private final TableConfig session;
    private final Expressions expressions;

    JoinTranslator(TableConfig session, Expressions expressions) {
        this.session = session;
        this.expressions = expressions;
    }

    BucketedRows translate(RelNode node) throws Obstacle {
        check(Expressions.isHeld(node.getRowType()), NOT_IN_READER);
        if (node instanceof Join) {
            return join((Join) node);
        }
        Optional<RexProgram> program = Plans.program(node);
        if (program.isPresent()) {
            return compute(node, program.get());
        }
        FragmentTableSource scan =
                Plans.source(node, LakeseamTableSource.class)
                        .flatMap(LakeseamTableSource::asFragment)
                        .orElseThrow(
                                () -> new Obstacle("a side is no plain scan of a Lakeseam table"));
        return new BucketedRows(
                scan.root, List.of(node), Plans.table(node).getQualifiedName().toString());
    }

    private BucketedRows compute(RelNode node, RexProgram program) throws Obstacle {
        RelDataType input = program.getInputRowType();
        BucketedRows rows =
                filter(
                        translate(node.getInput(0)),
                        Plans.conjuncts(program),
                        input,
                        rows(node) / rows(node.getInput(0)));
        if (program.projectsOnlyIdentity()) {
            return rows;
        }
        List<RexNode> projections = Plans.projections(program);
        List<Expression> outputs =
                expressions
                        .inReader(projections, input)
                        .orElseThrow(() -> new Obstacle(NOT_IN_READER));
        return rows.then(
                new ProjectNode(rows.node, outputs, Plans.rowType(node)),
                "select="
                        + Plans.describe(projections, input)
                        + " as="
                        + node.getRowType().getFieldNames());
    }

    private BucketedRows filter(
            BucketedRows rows, List<RexNode> conjuncts, RelDataType input, double selectivity)
            throws Obstacle {
        if (conjuncts.isEmpty()) {
            return rows;
        }
        Condition condition =
                expressions
                        .conditionInReader(conjuncts, input)
                        .orElseThrow(() -> new Obstacle(NOT_IN_READER));
        return rows.then(
                new FilterNode(rows.node, condition, selectivity),
                "where=" + Plans.describe(conjuncts, input));
    }

    private static double rows(RelNode node) {
        return Math.max(
                1, requireNonNullElse(node.getCluster().getMetadataQuery().getRowCount(node), 1.0));
    }

    static boolean hasHint(Join join) {
        return join.getHints().stream()
                .anyMatch(hint -> JoinStrategy.isJoinStrategy(hint.hintName));
    }

    private BucketedRows join(Join join) throws Obstacle {
        check(!hasHint(join), "the join has a hint");
        check(!Conditions.equatesFloats(join.getCondition()), "a key is a floating-point number");
        BucketedRows left = translate(join.getLeft());
        BucketedRows right = translate(join.getRight());
        List<Integer> leftKeys = new ArrayList<>();
        List<Integer> rightKeys = new ArrayList<>();
        List<Boolean> dropsNulls = new ArrayList<>();
        RexNode rest =
                RelOptUtil.splitJoinCondition(
                        join.getLeft(),
                        join.getRight(),
                        join.getCondition(),
                        leftKeys,
                        rightKeys,
                        dropsNulls);
        check(!dropsNulls.contains(false), "its equality is null-safe");
        check(!leftKeys.isEmpty(), "it has no plain equality of columns");
        int[] inLeft = leftKeys.stream().mapToInt(i -> i).toArray();
        int[] inRight = rightKeys.stream().mapToInt(i -> i).toArray();
        Optional<String> obstacle =
                new BucketedAlike(left.node, inLeft, right.node, inRight).obstacle();
        check(obstacle.isEmpty(), obstacle.orElse(""));
        JoinType type = JoinType.valueOf(join.getJoinType().name());
        checkNotBetterBroadcast(type, JoinSide.LEFT, join.getLeft(), left, right);
        checkNotBetterBroadcast(type, JoinSide.RIGHT, join.getRight(), right, left);

        RelDataType both = JoinUtil.combineJoinInputsRowType(join);
        boolean decidesMatches = type != JoinType.INNER && !rest.isAlwaysTrue();
        GeneratedJoinCondition condition =
                decidesMatches
                        ? expressions
                                .joinCondition(
                                        rest,
                                        Plans.rowType(join.getLeft()),
                                        Plans.rowType(join.getRight()))
                                .orElseThrow(() -> new Obstacle(NOT_IN_READER))
                        : null;
        RowType result = Plans.rowType(join);
        JoinNode node =
                new JoinNode(
                        type,
                        input(left.node, inLeft, 0, result),
                        input(right.node, inRight, left.node.type().getFieldCount(), result),
                        condition,
                        result);
        checkEnoughBuckets(node);
        String on = Plans.describe(List.of(join.getCondition()), both);
        String text =
                String.format(
                        "(%s) %s JOIN (%s) on=%s", left.description, type, right.description, on);
        List<RelNode> scans =
                Stream.concat(left.scans.stream(), right.scans.stream()).collect(toList());
        BucketedRows joined = new BucketedRows(node, scans, text);
        return decidesMatches ? joined : filter(joined, RelOptUtil.conjunctions(rest), both, 1);
    }

    /** A side whose fields are those of the result from {@code first} on, if it has that many. */
    private static JoinNode.Input input(PlanNode side, int[] keys, int first, RowType result) {
        int end = first + side.type().getFieldCount();
        return new JoinNode.Input(
                side,
                keys,
                IntStream.range(0, result.getFieldCount())
                        .map(i -> i >= first && i < end ? i - first : -1)
                        .toArray());
    }

    /**
     * Compares the rows of whole tables, since Flink's guess after a filter is often far too low.
     */
    private void checkNotBetterBroadcast(
            JoinType type, JoinSide side, RelNode input, BucketedRows own, BucketedRows other)
            throws Obstacle {
        ToDoubleFunction<BucketedRows> stored =
                part -> part.scans.stream().mapToDouble(JoinTranslator::rows).max().orElseThrow();
        Double width = input.getCluster().getMetadataQuery().getAverageRowSize(input);
        double bytes =
                stored.applyAsDouble(own) * requireNonNullElse(width, Double.POSITIVE_INFINITY);
        long small = session.get(OptimizerConfigOptions.TABLE_OPTIMIZER_BROADCAST_JOIN_THRESHOLD);
        check(
                side.keepsUnmatched(type)
                        || side.keepsMatchedAlone(type)
                        || bytes > small
                        || stored.applyAsDouble(other)
                                < BROADCAST_RATIO * stored.applyAsDouble(own),
                "the " + side.label() + " side is small enough to broadcast");
    }

    /** Keeps a join Flink's if it would leave half of the readers without a split. */
    private void checkEnoughBuckets(PlanNode joined) throws Obstacle {
        List<Integer> counts =
                joined.tables().stream()
                        .map(table -> table.layout().bucketCount())
                        .collect(toList());
        int groups = BucketedAlike.groups(counts);
        int ofSql = session.get(ExecutionConfigOptions.TABLE_EXEC_RESOURCE_DEFAULT_PARALLELISM);
        int parallelism =
                FragmentTableSource.parallelism(joined)
                        .orElse(ofSql > 0 ? ofSql : session.get(CoreOptions.DEFAULT_PARALLELISM));
        check(
                2L * groups > parallelism || !joined.distribution().partitionKey(0).isEmpty(),
                String.format(
                        "its buckets give %s splits, too few for the parallelism %s",
                        groups, parallelism));
    }

    static void check(boolean holds, String otherwise) throws Obstacle {
        if (!holds) {
            throw new Obstacle(otherwise);
        }
    }

    /** Why a join stays Flink's. EXPLAIN shows the message. */
    static final class Obstacle extends Exception {
        private static final long serialVersionUID = 1L;

        Obstacle(String reason) {
            super(reason, null, false, false);
        }
    }
}
