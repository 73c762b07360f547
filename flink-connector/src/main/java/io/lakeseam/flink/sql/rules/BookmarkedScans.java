package io.lakeseam.flink.sql.rules;

import io.lakeseam.flink.sql.source.PlannedSource;
import org.apache.calcite.rel.RelNode;
import org.apache.flink.table.planner.plan.abilities.source.SourceAbilitySpec;
import org.apache.flink.table.planner.plan.nodes.calcite.Sink;
import org.apache.flink.table.planner.plan.nodes.physical.batch.BatchPhysicalTableSourceScan;
import org.apache.flink.table.planner.plan.schema.TableSourceTable;

/**
 * Names the target in the digest of each scan with a bookmark. Flink would otherwise merge the
 * equal scans of two inserts, whose targets may be at different positions.
 */
final class BookmarkedScans {
    private BookmarkedScans() {}

    static RelNode keepApart(RelNode root) {
        return root instanceof Sink
                ? mark(root, ((Sink) root).contextResolvedTable().getIdentifier().toString())
                : root;
    }

    private static RelNode mark(RelNode unmarked, String target) {
        // A scan that is pruned at run time has another scan as its input.
        RelNode node = Plans.withInputs(unmarked, input -> mark(input, target));
        if (Plans.source(node, PlannedSource.class).filter(PlannedSource::hasBookmark).isEmpty()) {
            return node;
        }
        TableSourceTable table = Plans.table(node);
        SourceAbilitySpec[] specs =
                DescribedWork.add(table.abilitySpecs(), "bookmarkOf=[" + target + "]");
        return ((BatchPhysicalTableSourceScan) node)
                .copy(
                        node.getTraitSet(),
                        table.replace(table.tableSource(), node.getRowType(), specs));
    }
}
