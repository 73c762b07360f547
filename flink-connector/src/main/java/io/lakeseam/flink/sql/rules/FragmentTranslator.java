package io.lakeseam.flink.sql.rules;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compute.expression.Condition;
import io.lakeseam.flink.compute.expression.Expression;
import io.lakeseam.flink.plan.FilterNode;
import io.lakeseam.flink.plan.FinalAggregateNode;
import io.lakeseam.flink.plan.ProjectNode;
import io.lakeseam.flink.sql.source.FragmentTableSource;
import io.lakeseam.flink.sql.source.LakeseamTableSource;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Aggregate;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexProgram;
import org.apache.calcite.sql.SqlKind;
import org.apache.flink.table.planner.plan.nodes.calcite.Expand;

/**
 * Turns a part of Flink's plan into a {@link Fragment}, or says why that cannot or should not be.
 */
final class FragmentTranslator {
    final Estimates estimates = new Estimates();
    final FragmentLimits limits;
    final Expressions expressions;
    final JoinTranslator joins;

    /** Each node's fragment or obstacle. */
    private final IdentityHashMap<RelNode, Object> translated = new IdentityHashMap<>();

    /**
     * @param pruned whether the plan's scans have only the columns that the query needs by now
     */
    FragmentTranslator(FragmentLimits limits, Expressions expressions, boolean pruned) {
        this.limits = limits;
        this.expressions = expressions;
        this.joins = new JoinTranslator(this, pruned);
    }

    Fragment translate(RelNode node) throws Obstacle {
        Object result = translated.get(node);
        if (result == null) {
            try {
                result = translateAnew(node);
            } catch (Obstacle obstacle) {
                result = obstacle;
            }
            translated.put(node, result);
        }
        if (result instanceof Obstacle) {
            throw (Obstacle) result;
        }
        return (Fragment) result;
    }

    Optional<Fragment> find(RelNode node) {
        try {
            return Optional.of(translate(node));
        } catch (Obstacle obstacle) {
            return Optional.empty();
        }
    }

    private Fragment translateAnew(RelNode node) throws Obstacle {
        if (!Expressions.isHeld(node.getRowType())) {
            throw Obstacle.notInReader();
        }
        if (node instanceof Join) {
            return joins.translate((Join) node);
        }

        if (Plans.isPlainAggregate(node)) {
            return aggregate((Aggregate) node);
        }
        if (node instanceof Expand) {
            Fragment input = translate(node.getInput(0));
            return input.then(
                    expressions
                            .expand((Expand) node, input.node)
                            .orElseThrow(Obstacle::notInReader),
                    Plans.describe((Expand) node));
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
        String name = Plans.table(node).getQualifiedName().toString();
        return new Fragment(
                scan.root, List.of(node), new TreeText("scan=" + name), estimates.rows(node));
    }

    private Fragment compute(RelNode node, RexProgram program) throws Obstacle {
        RelDataType input = program.getInputRowType();
        Fragment rows =
                filter(translate(node.getInput(0)), Plans.conjuncts(program), input, share(node));
        boolean same =
                program.projectsOnlyIdentity()
                        && input.getFieldNames().equals(node.getRowType().getFieldNames());
        return same ? rows : project(rows, Plans.projections(program), input, node);
    }

    /** A node's rows, divided by those of its first input. */
    private double share(RelNode node) {
        return estimates.rows(node) / estimates.rows(node.getInput(0));
    }

    Fragment filter(Fragment rows, List<RexNode> conjuncts, RelDataType input, double share)
            throws Obstacle {
        if (conjuncts.isEmpty()) {
            return rows;
        }
        Condition condition =
                expressions.conditionInReader(conjuncts, input).orElseThrow(Obstacle::notInReader);
        return rows.then(
                new FilterNode(rows.node, condition, share),
                "where=" + Plans.describe(conjuncts, input));
    }

    private Fragment project(
            Fragment rows, List<RexNode> projections, RelDataType input, RelNode result)
            throws Obstacle {
        List<Expression> outputs =
                expressions
                        .inReader(projections, input, Plans.rowType(result))
                        .orElseThrow(Obstacle::notInReader);
        String text = Plans.describe(projections, input);
        String names = result.getRowType().getFieldNames().toString();
        return rows.then(
                new ProjectNode(rows.node, outputs, Plans.rowType(result)),
                "select=" + text + (text.equals(names) ? "" : " as=" + names));
    }

    /** Whether the session and each table's options let the readers aggregate these rows. */
    boolean mayAggregate(Fragment rows) {
        return limits.takesAggregates
                && rows.node.tables().stream()
                        .allMatch(table -> table.settings.sql.pushesAggregates);
    }

    /** An aggregate is final if its groups have a bucket key, or if one split has all rows. */
    private Fragment aggregate(Aggregate aggregate) throws Obstacle {
        Fragment input = translate(aggregate.getInput());
        Obstacle.check(mayAggregate(input), "an option keeps a side's aggregate in Flink");
        if (aggregate.getGroupCount() == 0
                && hasOneRow(aggregate.getInput())
                && aggregate.getAggCallList().stream()
                        .allMatch(
                                call ->
                                        call.getAggregation().getKind() == SqlKind.SINGLE_VALUE
                                                && !call.hasFilter())) {
            RexBuilder rex = aggregate.getCluster().getRexBuilder();
            List<RexNode> values =
                    aggregate.getAggCallList().stream()
                            .map(
                                    call ->
                                            rex.makeInputRef(
                                                    aggregate.getInput(), call.getArgList().get(0)))
                            .collect(toList());
            return project(input, values, aggregate.getInput().getRowType(), aggregate);
        }
        FinalAggregate parts = FinalAggregate.of(aggregate).orElseThrow(Obstacle::notInReader);
        try {
            Obstacle.check(
                    input.node.distribution().keepsTogether(parts.aggregation.keyFields()),
                    "a side groups by no bucket key");
            if (!input.isInOneSplit()) {
                limits.checkEnoughBuckets(new FinalAggregateNode(input.node, parts.aggregation, 1));
            }
        } catch (Obstacle obstacle) {
            Obstacle.check(limits.fitOneSplit(input.storedRows), obstacle.reason());
            input = input.inOneSplit();
        }
        Fragment groups =
                input.then(
                        new FinalAggregateNode(input.node, parts.aggregation, share(aggregate)),
                        parts.description);
        return project(groups, parts.results, parts.buffers, aggregate);
    }

    /** Whether a scalar subquery needs no check of its number of rows. */
    private static boolean hasOneRow(RelNode node) {
        return Plans.isPlainAggregate(node)
                ? ((Aggregate) node).getGroupCount() == 0
                : Plans.isProgram(node)
                        && Plans.condition(node) == null
                        && hasOneRow(node.getInput(0));
    }
}
