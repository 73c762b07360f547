package io.lakeseam.flink.sql.rules;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compute.aggregate.Aggregation;
import io.lakeseam.flink.compute.expression.Condition;
import io.lakeseam.flink.compute.expression.LeadingValues;
import io.lakeseam.flink.plan.AggregateNode;
import io.lakeseam.flink.plan.FilterNode;
import io.lakeseam.flink.plan.PlanNode;
import io.lakeseam.flink.plan.ProjectNode;
import io.lakeseam.flink.sql.source.FragmentTableSource;
import io.lakeseam.flink.sql.source.PlannedSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.calcite.plan.RelTraitSet;
import org.apache.calcite.rel.RelDistribution;
import org.apache.calcite.rel.RelFieldCollation;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.AggregateCall;
import org.apache.calcite.rel.core.Exchange;
import org.apache.calcite.rel.core.Sort;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexProgram;
import org.apache.calcite.rex.RexUtil;
import org.apache.flink.table.planner.plan.abilities.source.SourceAbilitySpec;
import org.apache.flink.table.planner.plan.nodes.calcite.Expand;
import org.apache.flink.table.planner.plan.nodes.physical.batch.BatchPhysicalCalc;
import org.apache.flink.table.planner.plan.nodes.physical.batch.BatchPhysicalGroupAggregateBase;
import org.apache.flink.table.planner.plan.nodes.physical.batch.BatchPhysicalHashAggregate;
import org.apache.flink.table.planner.plan.nodes.physical.batch.BatchPhysicalSortLimit;
import org.apache.flink.table.planner.plan.nodes.physical.batch.BatchPhysicalTableSourceScan;
import org.apache.flink.table.planner.plan.rules.physical.batch.EnforceLocalAggRuleBase;
import org.apache.flink.table.planner.plan.rules.physical.batch.EnforceLocalHashAggRule;
import org.apache.flink.table.planner.plan.schema.TableSourceTable;
import org.apache.flink.table.planner.plan.trait.FlinkRelDistribution;
import org.apache.flink.table.planner.plan.utils.SortUtil;
import org.apache.flink.table.planner.utils.JavaScalaConversionUtil;

/**
 * Moves filters, the local phase of aggregates and a top-N into the readers of the scan below them.
 * It runs on the physical plan. So it sees the very expressions that Flink would compile.
 */
final class ReaderWorkRule {
    /** A larger LIMIT would drop too few rows to pay. */
    private static final long MAX_LEADING_ROWS = 100_000;

    private final Expressions expressions;
    private final boolean movesFilters;
    private final boolean movesAggregates;

    ReaderWorkRule(FragmentLimits limits, Expressions expressions) {
        this.expressions = expressions;
        this.movesFilters = limits.takesFilters;
        this.movesAggregates = limits.takesAggregates;
    }

    RelNode apply(RelNode node) {
        // A local phase is moved only from right under an exchange. Anywhere else, the next
        // operator may rely on the order or the distribution of its rows.
        if (node instanceof Exchange
                && node.getInput(0) instanceof BatchPhysicalGroupAggregateBase) {
            Optional<RelNode> scan =
                    aggregating((BatchPhysicalGroupAggregateBase) node.getInput(0));
            if (scan.isPresent()) {
                return node.copy(node.getTraitSet(), List.of(scan.get()));
            }
        }
        Optional<RelNode> split =
                node instanceof BatchPhysicalHashAggregate
                        ? inTwoPhases((BatchPhysicalHashAggregate) node)
                        : Optional.empty();
        if (split.isPresent()) {
            return split.get();
        }
        RelNode rewritten = Plans.withInputs(node, this::apply);
        if (rewritten instanceof BatchPhysicalSortLimit && movesFilters) {
            return leading((BatchPhysicalSortLimit) rewritten).orElse(rewritten);
        }
        return rewritten instanceof BatchPhysicalCalc && movesFilters
                ? filtering((BatchPhysicalCalc) rewritten)
                : rewritten;
    }

    /**
     * Where Flink expects many groups, it plans one phase and shuffles all rows to it. This splits
     * that into two, since a local phase in the readers costs far less than the shuffle.
     */
    private Optional<RelNode> inTwoPhases(BatchPhysicalHashAggregate whole) {
        EnforceLocalAggRuleBase phases = EnforceLocalHashAggRule.INSTANCE();
        if (whole.isMerge()
                || !(whole.getInput() instanceof Exchange)
                || !phases.isTwoPhaseAggEnabled(whole)
                || JavaScalaConversionUtil.toJava(whole.getAggCallList()).stream()
                        .anyMatch(AggregateCall::hasFilter)) {
            return Optional.empty();
        }
        Exchange exchange = (Exchange) whole.getInput();
        // What follows may rely on the keys of the exchange, so they stay as they are.
        List<Integer> keys =
                exchange.getDistribution().getKeys().stream()
                        .map(IntStream.of(whole.grouping()).boxed().collect(toList())::indexOf)
                        .collect(toList());
        if (keys.contains(-1)) {
            return Optional.empty();
        }
        RelDistribution distribution =
                keys.isEmpty() ? exchange.getDistribution() : FlinkRelDistribution.hash(keys, true);
        RelTraitSet traits = exchange.getTraitSet().replace(distribution);
        return aggregating(phases.createLocalAgg(whole, exchange.getInput()))
                .map(
                        scan ->
                                phases.createGlobalAgg(
                                        whole, exchange.copy(traits, scan, distribution)));
    }

    static Optional<FragmentTableSource> sourceOf(RelNode node) {
        return Plans.source(node, PlannedSource.class).flatMap(PlannedSource::asFragment);
    }

    /** Leaves Flink the projection, and the conditions that have no form over vectors. */
    private RelNode filtering(BatchPhysicalCalc calc) {
        RelNode scan = calc.getInput();
        Optional<FragmentTableSource> source = sourceOf(scan);
        if (source.isEmpty()) {
            return calc;
        }
        List<RexNode> moved = new ArrayList<>();
        List<RexNode> left = new ArrayList<>();
        for (RexNode conjunct : Plans.conjuncts(calc.getProgram())) {
            (Conditions.overVectors(conjunct).isPresent() ? moved : left).add(conjunct);
        }
        if (moved.isEmpty()) {
            return calc;
        }
        Condition condition = expressions.conditionInReader(moved, scan.getRowType()).orElseThrow();
        RexBuilder rex = calc.getCluster().getRexBuilder();
        RexProgram rest =
                RexProgram.create(
                        scan.getRowType(),
                        Plans.projections(calc.getProgram()),
                        RexUtil.composeConjunction(rex, left, true),
                        calc.getRowType(),
                        rex);
        FragmentTableSource more =
                source.get().with(new FilterNode(source.get().root, condition, 1));
        String text = "where=" + Plans.describe(moved, scan.getRowType());
        RelNode filtered =
                with(scan, more, (rest.isTrivial() ? calc : scan).getRowType(), calc, text);
        return rest.isTrivial() ? filtered : calc.copy(calc.getTraitSet(), filtered, rest);
    }

    /** Has the readers drop the rows that cannot be among the first of a sort. */
    private static Optional<RelNode> leading(BatchPhysicalSortLimit sort) {
        RelNode input = sort.getInput();
        RelNode scan = input instanceof BatchPhysicalCalc ? input.getInput(0) : input;
        Optional<FragmentTableSource> source = sourceOf(scan);
        long limit = SortUtil.getLimitEnd(((Sort) sort).offset, ((Sort) sort).fetch);
        RexProgram program =
                Plans.program(input).orElseGet(() -> RexProgram.createIdentity(scan.getRowType()));
        if (source.isEmpty() || limit > MAX_LEADING_ROWS || program.getCondition() != null) {
            return Optional.empty();
        }
        RelFieldCollation first = sort.getCollation().getFieldCollations().get(0);
        RexNode key = Plans.projections(program).get(first.getFieldIndex());
        String text =
                "top=["
                        + limit
                        + "], by="
                        + Plans.describe(List.of(key), scan.getRowType())
                        + " "
                        + first.getDirection().shortString;
        return Expressions.overVectors(key)
                .flatMap(
                        value ->
                                LeadingValues.of(
                                        value, first.getDirection().isDescending(), (int) limit))
                .map(test -> source.get().with(new FilterNode(source.get().root, test, 1)))
                .map(more -> with(scan, more, scan.getRowType(), scan, text))
                .map(
                        fewer ->
                                Plans.withInputs(
                                        sort,
                                        below ->
                                                below.equals(scan)
                                                        ? fewer
                                                        : Plans.withInputs(below, any -> fewer)));
    }

    private Optional<RelNode> aggregating(BatchPhysicalGroupAggregateBase local) {
        RelNode input = Plans.unsorted(local.getInput());
        if (!movesAggregates
                || local.isFinal()
                || local.isMerge()
                || !Expressions.isHeld(local.getRowType())) {
            return Optional.empty();
        }
        RelNode below =
                input instanceof BatchPhysicalCalc ? Plans.unsorted(input.getInput(0)) : input;
        RelNode scan = below instanceof Expand ? expanding((Expand) below).orElse(below) : below;
        // A scan that is pruned at run time has an input, which refers to the scan's columns by
        // their positions. An aggregate would replace those columns.
        Optional<FragmentTableSource> source =
                sourceOf(scan).filter(found -> found.takesAggregates && scan.getInputs().isEmpty());
        if (source.isEmpty()) {
            return Optional.empty();
        }
        RelDataType fields = scan.getRowType();
        RexProgram program =
                Plans.program(input).orElseGet(() -> RexProgram.createIdentity(fields));
        // Flink's auxiliary grouping has columns that the real keys determine, so grouping by those
        // too makes the same groups.
        int[] grouping =
                IntStream.concat(IntStream.of(local.grouping()), IntStream.of(local.auxGrouping()))
                        .toArray();
        List<AggregateCall> calls = JavaScalaConversionUtil.toJava(local.getAggCallList());
        Optional<PlanNode> filtered = filtered(source.get().root, program);
        Optional<Aggregation> aggregation =
                expressions
                        .inReader(Plans.projections(program), fields)
                        .flatMap(
                                inputs ->
                                        AggregateCalls.translate(
                                                inputs, grouping, calls, Plans.rowType(local)));
        if (filtered.isEmpty() || aggregation.isEmpty()) {
            return Optional.empty();
        }
        String text =
                where(program)
                        + AggregateCalls.describe(
                                grouping, "aggregates", calls, Plans.projections(program), fields);
        PlanNode root = new AggregateNode(filtered.get(), aggregation.get());
        return Optional.of(with(scan, source.get().with(root), local.getRowType(), local, text));
    }

    /** The scan that also gives the rows of an Expand, and of a Calc between the two. */
    private Optional<RelNode> expanding(Expand expand) {
        RelNode input = expand.getInput();
        RelNode scan = input instanceof BatchPhysicalCalc ? input.getInput(0) : input;
        Optional<FragmentTableSource> source =
                sourceOf(scan)
                        .filter(
                                any ->
                                        scan.getInputs().isEmpty()
                                                && Expressions.isHeld(input.getRowType()));
        if (source.isEmpty()) {
            return Optional.empty();
        }
        RexProgram program =
                Plans.program(input).orElseGet(() -> RexProgram.createIdentity(scan.getRowType()));
        List<RexNode> projections = Plans.projections(program);
        String text =
                where(program)
                        + "select="
                        + Plans.describe(projections, scan.getRowType())
                        + ", "
                        + Plans.describe(expand);
        return filtered(source.get().root, program)
                .flatMap(
                        rows ->
                                expressions
                                        .inReader(projections, scan.getRowType())
                                        .map(
                                                outputs ->
                                                        new ProjectNode(
                                                                rows,
                                                                outputs,
                                                                Plans.rowType(input))))
                .flatMap(rows -> expressions.expand(expand, rows))
                .map(
                        root ->
                                with(
                                        scan,
                                        source.get().with(root),
                                        expand.getRowType(),
                                        expand,
                                        text));
    }

    /** The rows that pass a program's condition. Empty if a reader cannot or may not test it. */
    private Optional<PlanNode> filtered(PlanNode rows, RexProgram program) {
        List<RexNode> conjuncts = Plans.conjuncts(program);
        return conjuncts.isEmpty()
                ? Optional.of(rows)
                : expressions
                        .conditionInReader(conjuncts, program.getInputRowType())
                        .filter(any -> movesFilters)
                        .map(condition -> new FilterNode(rows, condition, 1));
    }

    private static String where(RexProgram program) {
        List<RexNode> conjuncts = Plans.conjuncts(program);
        return conjuncts.isEmpty()
                ? ""
                : "where=" + Plans.describe(conjuncts, program.getInputRowType()) + ", ";
    }

    /** The scan with another source, which also does the work of a node above it. */
    static RelNode with(
            RelNode scan,
            FragmentTableSource source,
            RelDataType type,
            RelNode replaced,
            String text) {
        TableSourceTable table = Plans.table(scan);
        SourceAbilitySpec[] specs = DescribedWork.add(table.abilitySpecs(), text);
        Double rows = replaced.getCluster().getMetadataQuery().getRowCount(replaced);
        return ((BatchPhysicalTableSourceScan) scan)
                .copy(
                        scan.getTraitSet(),
                        table.replace(source, type, specs).copy(Plans.statisticOf(rows)));
    }
}
