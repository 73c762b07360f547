package io.lakeseam.flink.sql.rules;

import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.sql.declaration.TableDescriptions;
import java.util.List;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Snapshot;
import org.apache.calcite.rel.hint.RelHint;
import org.apache.calcite.rel.logical.LogicalTableScan;
import org.apache.calcite.rex.RexLiteral;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexShuttle;
import org.apache.calcite.rex.RexSubQuery;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.planner.plan.schema.TableSourceTable;

/**
 * Gives each scan under FOR SYSTEM_TIME AS OF its time as a hint. Flink 1.20 tells scans apart by
 * name and hint alone while it optimizes, and would give one time's rows for all.
 */
final class TimedScans {
    private TimedScans() {}

    static RelNode mark(RelNode node) {
        if (node instanceof LogicalTableScan && node.getTable() instanceof TableSourceTable) {
            ResolvedCatalogTable table =
                    Plans.table(node).contextResolvedTable().getResolvedTable();
            return table.getSnapshot()
                    .filter(time -> TableDescriptions.isDescription(table.getOptions()))
                    .map(
                            time ->
                                    ((LogicalTableScan) node)
                                            .attachHints(
                                                    List.of(
                                                            RelHint.builder("OPTIONS")
                                                                    .hintOption(
                                                                            LakeseamOptions
                                                                                    .TIMESTAMP_MILLIS
                                                                                    .key(),
                                                                            time.toString())
                                                                    .build())))
                    .orElse(node);
        }
        RelNode marked = Plans.withInputs(node, TimedScans::mark);
        if (marked instanceof Snapshot
                && ((Snapshot) marked).getPeriod() instanceof RexLiteral
                && !marked.equals(node)) {
            // Flink would drop this node too, but only after it has kept filters away from the
            // scan.
            return marked.getInput(0);
        }
        return marked.accept(
                new RexShuttle() {
                    @Override
                    public RexNode visitSubQuery(RexSubQuery query) {
                        RexSubQuery visited = (RexSubQuery) super.visitSubQuery(query);
                        RelNode inner = mark(visited.rel);
                        return inner.equals(visited.rel) ? visited : visited.clone(inner);
                    }
                });
    }
}
