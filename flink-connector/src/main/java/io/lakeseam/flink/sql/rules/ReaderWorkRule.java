package io.lakeseam.flink.sql.rules;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compute.aggregate.Aggregation;
import io.lakeseam.flink.compute.expression.Choice;
import io.lakeseam.flink.compute.expression.Condition;
import io.lakeseam.flink.compute.expression.Constant;
import io.lakeseam.flink.compute.expression.Expression;
import io.lakeseam.flink.plan.AggregateNode;
import io.lakeseam.flink.plan.FilterNode;
import io.lakeseam.flink.plan.PlanNode;
import io.lakeseam.flink.sql.source.FragmentTableSource;
import io.lakeseam.flink.sql.source.PlannedSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.calcite.plan.RelTraitSet;
import org.apache.calcite.rel.RelDistribution;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.AggregateCall;
import org.apache.calcite.rel.core.Exchange;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexProgram;
import org.apache.calcite.rex.RexUtil;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.table.api.TableConfig;
import org.apache.flink.table.functions.UserDefinedFunction;
import org.apache.flink.table.planner.functions.aggfunctions.AvgAggFunction;
import org.apache.flink.table.planner.functions.aggfunctions.Count1AggFunction;
import org.apache.flink.table.planner.functions.aggfunctions.CountAggFunction;
import org.apache.flink.table.planner.functions.aggfunctions.MaxAggFunction;
import org.apache.flink.table.planner.functions.aggfunctions.MinAggFunction;
import org.apache.flink.table.planner.functions.aggfunctions.Sum0AggFunction;
import org.apache.flink.table.planner.functions.aggfunctions.SumAggFunction;
import org.apache.flink.table.planner.plan.abilities.source.SourceAbilitySpec;
import org.apache.flink.table.planner.plan.nodes.physical.batch.BatchPhysicalCalc;
import org.apache.flink.table.planner.plan.nodes.physical.batch.BatchPhysicalGroupAggregateBase;
import org.apache.flink.table.planner.plan.nodes.physical.batch.BatchPhysicalHashAggregate;
import org.apache.flink.table.planner.plan.nodes.physical.batch.BatchPhysicalSort;
import org.apache.flink.table.planner.plan.nodes.physical.batch.BatchPhysicalTableSourceScan;
import org.apache.flink.table.planner.plan.rules.physical.batch.EnforceLocalAggRuleBase;
import org.apache.flink.table.planner.plan.rules.physical.batch.EnforceLocalHashAggRule;
import org.apache.flink.table.planner.plan.schema.TableSourceTable;
import org.apache.flink.table.planner.plan.trait.FlinkRelDistribution;
import org.apache.flink.table.planner.utils.JavaScalaConversionUtil;
import scala.Tuple2;

/**
 * Moves filters and the local phase of aggregates into the readers of the scan below them. It runs
 * last, on the physical plan. So it sees the very expressions that Flink would compile, and Flink's
 * own global phase finishes each aggregate.
 */
final class ReaderWorkRule {
    /** The values that Flink's local phase gives for each function. */
    private static final Map<Class<?>, List<Aggregation.Kind>> BUFFERS =
            Map.of(
                    Count1AggFunction.class, List.of(Aggregation.Kind.COUNT_ROWS),
                    CountAggFunction.class, List.of(Aggregation.Kind.COUNT),
                    SumAggFunction.class, List.of(Aggregation.Kind.SUM),
                    Sum0AggFunction.class, List.of(Aggregation.Kind.SUM0),
                    AvgAggFunction.class, List.of(Aggregation.Kind.SUM0, Aggregation.Kind.COUNT),
                    MinAggFunction.class, List.of(Aggregation.Kind.MIN),
                    MaxAggFunction.class, List.of(Aggregation.Kind.MAX));

    private final Expressions expressions;
    private final boolean movesFilters;
    private final boolean movesAggregates;

    ReaderWorkRule(TableConfig session, Expressions expressions) {
        this.expressions = expressions;
        this.movesFilters = isOn(session, "table.optimizer.source.predicate-pushdown-enabled");
        this.movesAggregates = isOn(session, "table.optimizer.source.aggregate-pushdown-enabled");
    }

    /** Only Flink 1.20 declares these settings. */
    private static boolean isOn(TableConfig session, String key) {
        return session.get(ConfigOptions.key(key).booleanType().defaultValue(true));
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

    private static Optional<FragmentTableSource> sourceOf(RelNode node) {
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

    private Optional<RelNode> aggregating(BatchPhysicalGroupAggregateBase local) {
        RelNode input =
                local.getInput() instanceof BatchPhysicalSort
                        ? local.getInput().getInput(0)
                        : local.getInput();
        RelNode scan = input instanceof BatchPhysicalCalc ? input.getInput(0) : input;
        // A scan that is pruned at run time has an input, which refers to the scan's columns by
        // their positions. An aggregate would replace those columns.
        Optional<FragmentTableSource> source =
                sourceOf(scan).filter(found -> found.takesAggregates && scan.getInputs().isEmpty());
        if (!movesAggregates
                || local.isFinal()
                || local.isMerge()
                || source.isEmpty()
                || !Expressions.isHeld(local.getRowType())) {
            return Optional.empty();
        }
        RelDataType fields = scan.getRowType();
        RexProgram program =
                Plans.program(input).orElseGet(() -> RexProgram.createIdentity(fields));
        List<RexNode> conjuncts = Plans.conjuncts(program);
        Optional<Condition> condition =
                expressions
                        .conditionInReader(conjuncts, fields)
                        .filter(any -> movesFilters || conjuncts.isEmpty());
        Optional<Aggregation> aggregation =
                expressions
                        .inReader(Plans.projections(program), fields)
                        .flatMap(inputs -> aggregation(local, inputs));
        if (condition.isEmpty() || aggregation.isEmpty()) {
            return Optional.empty();
        }
        PlanNode rows = source.get().root;
        PlanNode filtered = conjuncts.isEmpty() ? rows : new FilterNode(rows, condition.get(), 1);
        String text =
                (conjuncts.isEmpty() ? "" : "where=" + Plans.describe(conjuncts, fields) + ", ")
                        + describe(local, Plans.projections(program), fields);
        PlanNode root = new AggregateNode(filtered, aggregation.get());
        return Optional.of(with(scan, source.get().with(root), local.getRowType(), local, text));
    }

    /**
     * Flink's auxiliary grouping has columns that the real keys determine, so grouping by those too
     * makes the same groups.
     */
    private static int[] grouping(BatchPhysicalGroupAggregateBase local) {
        return IntStream.concat(IntStream.of(local.grouping()), IntStream.of(local.auxGrouping()))
                .toArray();
    }

    private static Optional<Aggregation> aggregation(
            BatchPhysicalGroupAggregateBase local, List<Expression> projected) {
        List<Expression> inputs = new ArrayList<>(projected);
        List<Aggregation.Call> calls = new ArrayList<>();
        for (Tuple2<AggregateCall, UserDefinedFunction> pair :
                JavaScalaConversionUtil.toJava(local.getAggCallToAggFunction())) {
            AggregateCall call = pair._1();
            Optional<List<Aggregation.Kind>> kinds =
                    BUFFERS.entrySet().stream()
                            .filter(known -> known.getKey().isInstance(pair._2()))
                            .map(Map.Entry::getValue)
                            .findFirst();
            if (kinds.isEmpty() || call.isDistinct() || call.getArgList().size() > 1) {
                return Optional.empty();
            }
            int argument = call.getArgList().isEmpty() ? -1 : call.getArgList().get(0);
            if (call.hasFilter()) {
                // Every function passes over nulls, so a FILTER need only make its argument null.
                Expression value = argument < 0 ? inputs.get(call.filterArg) : inputs.get(argument);
                Condition passes = Conditions.is(inputs.get(call.filterArg), true);
                inputs.add(new Choice(passes, value, new Constant(null, value.type), value.type));
                argument = inputs.size() - 1;
            }
            for (Aggregation.Kind kind : kinds.get()) {
                boolean countsValues = call.hasFilter() && kind == Aggregation.Kind.COUNT_ROWS;
                calls.add(
                        new Aggregation.Call(
                                countsValues ? Aggregation.Kind.COUNT : kind, argument));
            }
        }
        return Optional.of(new Aggregation(inputs, grouping(local), calls, Plans.rowType(local)))
                .filter(Aggregation::isSupported);
    }

    private static String describe(
            BatchPhysicalGroupAggregateBase local, List<RexNode> projections, RelDataType fields) {
        Function<List<Integer>, String> named =
                indexes ->
                        Plans.describe(
                                indexes.stream().map(projections::get).collect(toList()), fields);
        List<String> calls = new ArrayList<>();
        for (AggregateCall call : JavaScalaConversionUtil.toJava(local.getAggCallList())) {
            String filter =
                    call.hasFilter() ? " FILTER " + named.apply(List.of(call.filterArg)) : "";
            calls.add(call.getAggregation().getName() + named.apply(call.getArgList()) + filter);
        }
        List<Integer> groups = IntStream.of(grouping(local)).boxed().collect(toList());
        return "groupBy=" + named.apply(groups) + ", aggregates=" + calls;
    }

    private static RelNode with(
            RelNode scan,
            FragmentTableSource source,
            RelDataType type,
            RelNode replaced,
            String text) {
        TableSourceTable table = Plans.table(scan);
        // Flink's own way to add a spec would drop the one of a bucket join, which has the same
        // class.
        SourceAbilitySpec[] specs =
                Stream.concat(Stream.of(table.abilitySpecs()), Stream.of(new DescribedWork(text)))
                        .toArray(SourceAbilitySpec[]::new);
        return ((BatchPhysicalTableSourceScan) scan)
                .copy(
                        scan.getTraitSet(),
                        table.replace(source, type, specs).copy(Plans.statisticOf(replaced)));
    }
}
