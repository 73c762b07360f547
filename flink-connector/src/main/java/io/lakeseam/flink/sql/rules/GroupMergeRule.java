package io.lakeseam.flink.sql.rules;

import io.lakeseam.flink.plan.AggregateNode;
import io.lakeseam.flink.sql.source.FragmentTableSource;
import io.lakeseam.flink.sql.source.GroupMerge;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.calcite.rel.RelDistribution;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.AggregateCall;
import org.apache.calcite.rel.core.Exchange;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexNode;
import org.apache.flink.table.planner.plan.nodes.physical.batch.BatchPhysicalCalc;
import org.apache.flink.table.planner.plan.nodes.physical.batch.BatchPhysicalGroupAggregateBase;
import org.apache.flink.table.planner.plan.nodes.physical.batch.BatchPhysicalLocalHashAggregate;
import org.apache.flink.table.planner.plan.nodes.physical.batch.BatchPhysicalSink;
import org.apache.flink.table.planner.plan.nodes.physical.batch.BatchPhysicalSortLimit;
import org.apache.flink.table.planner.plan.nodes.physical.batch.BatchPhysicalUnion;
import org.apache.flink.table.planner.utils.JavaScalaConversionUtil;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.RowType;

/**
 * Replaces Flink's global phase of an aggregate with a {@link GroupMerge}, where the local phase
 * has gone into the readers. That spreads the groups over the tasks in its own way, so it is used
 * only where no operator above relies on Flink's.
 */
final class GroupMergeRule {
    private final Expressions expressions;

    /**
     * The scans below Flink's aggregates. Flink runs equal ones once, so all of them stay as they
     * are.
     */
    private final Set<List<String>> staying = new HashSet<>();

    GroupMergeRule(Expressions expressions) {
        this.expressions = expressions;
    }

    RelNode apply(RelNode node) {
        // The first pass finds the aggregates that must stay, and the second leaves their twins
        // too.
        RelNode merged = apply(node, true);
        return staying.isEmpty() ? merged : apply(node, true);
    }

    /**
     * @param anyOrder whether the node's rows may come in any task, and in any order
     */
    private RelNode apply(RelNode node, boolean anyOrder) {
        Optional<RelNode> merged =
                anyOrder && node instanceof BatchPhysicalGroupAggregateBase
                        ? merging((BatchPhysicalGroupAggregateBase) node)
                        : Optional.empty();
        if (Plans.source(node, FragmentTableSource.class)
                .filter(source -> source.root instanceof AggregateNode)
                .isPresent()) {
            staying.add(Plans.table(node).getQualifiedName());
        }
        boolean below = node instanceof Exchange || (anyOrder && takesAnyOrder(node));
        return merged.orElseGet(() -> Plans.withInputs(node, input -> apply(input, below)));
    }

    private static boolean takesAnyOrder(RelNode node) {
        return node instanceof BatchPhysicalCalc
                || node instanceof BatchPhysicalSink
                || node instanceof BatchPhysicalUnion
                || node instanceof BatchPhysicalSortLimit
                || node instanceof BatchPhysicalLocalHashAggregate;
    }

    private Optional<RelNode> merging(BatchPhysicalGroupAggregateBase global) {
        RelNode exchange = Plans.unsorted(global.getInput());
        if (!global.isMerge()
                || !(exchange instanceof Exchange)
                || ((Exchange) exchange).getDistribution().getType()
                        != RelDistribution.Type.HASH_DISTRIBUTED) {
            return Optional.empty();
        }
        // Flink shuffles by only some of the keys for the sake of a sink that wants them together.
        if (((Exchange) exchange).getDistribution().getKeys().size() < global.grouping().length) {
            return Optional.empty();
        }
        RelNode scan = exchange.getInput(0);
        Optional<FragmentTableSource> source =
                ReaderWorkRule.sourceOf(scan)
                        .filter(
                                found ->
                                        found.root instanceof AggregateNode
                                                && !staying.contains(
                                                        Plans.table(scan).getQualifiedName()));
        int keys = global.grouping().length + global.auxGrouping().length;
        // Flink's sorting aggregate takes the two zeros for one key.
        if (source.isEmpty()
                || Plans.rowType(scan).getChildren().stream()
                        .limit(keys)
                        .anyMatch(key -> key.is(LogicalTypeFamily.APPROXIMATE_NUMERIC))) {
            return Optional.empty();
        }
        RexBuilder rex = global.getCluster().getRexBuilder();
        List<? extends RexNode> fields = rex.identityProjects(scan.getRowType());
        List<RexNode> results = new ArrayList<>(fields.subList(0, keys));
        Iterator<? extends RexNode> values = fields.listIterator(keys);
        for (AggregateCall call : JavaScalaConversionUtil.toJava(global.getAggCallList())) {
            results.add(FinalAggregate.result(rex, call, values));
        }
        RowType type = Plans.rowType(global);
        return expressions
                .inReader(results, scan.getRowType(), type)
                .map(
                        outputs ->
                                source.get()
                                        .mergedBy(
                                                new GroupMerge(
                                                        (AggregateNode) source.get().root,
                                                        outputs,
                                                        type)))
                .map(
                        whole ->
                                ReaderWorkRule.with(
                                        scan,
                                        whole,
                                        global.getRowType(),
                                        global,
                                        "mergeGroups=" + type.getFieldNames()));
    }
}
