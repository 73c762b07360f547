package io.lakeseam.flink.sql.rules;

import io.lakeseam.flink.sql.planner.CompiledHints;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.TableScan;
import org.apache.calcite.rel.hint.RelHint;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexShuttle;
import org.apache.calcite.rex.RexSubQuery;
import org.apache.flink.table.api.TableConfig;
import org.apache.flink.table.catalog.ContextResolvedTable;
import org.apache.flink.table.planner.hint.FlinkHints;
import org.apache.flink.table.planner.plan.nodes.calcite.Sink;
import org.apache.flink.table.planner.plan.schema.TableSourceTable;

/** Finds the hints on Lakeseam's tables that a compiled plan would not have. */
final class LostHints {
    private LostHints() {}

    static void check(RelNode node, TableConfig session) {
        if (node instanceof TableScan && node.getTable() instanceof TableSourceTable) {
            check(Plans.table(node).contextResolvedTable(), ((TableScan) node).getHints(), session);
        } else if (node instanceof Sink) {
            check(((Sink) node).contextResolvedTable(), ((Sink) node).hints(), session);
        }
        node.getInputs().forEach(input -> check(input, session));
        node.accept(
                new RexShuttle() {
                    @Override
                    public RexNode visitSubQuery(RexSubQuery query) {
                        check(query.rel, session);
                        return super.visitSubQuery(query);
                    }
                });
    }

    private static void check(
            ContextResolvedTable table, List<RelHint> hints, TableConfig session) {
        if (!Plans.isLakeseams(table)) {
            return;
        }

        Map<String, String> lost = new HashMap<>(FlinkHints.getHintedOptions(hints));
        if (table.isAnonymous() || CompiledHints.planHasOptions(table.isTemporary(), session)) {
            lost.entrySet().removeAll(table.getResolvedTable().getOptions().entrySet());
        }
        CompiledHints.check(table.getIdentifier().asSummaryString(), lost.keySet());
    }
}
