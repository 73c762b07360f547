package io.lakeseam.flink.sql.rules;

import io.lakeseam.flink.sql.source.LakeseamTableSource;
import java.util.Optional;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Snapshot;
import org.apache.flink.table.catalog.ContextResolvedTable;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.planner.calcite.FlinkTypeFactory;
import org.apache.flink.table.planner.plan.abilities.source.SourceAbilitySpec;
import org.apache.flink.table.planner.plan.nodes.logical.FlinkLogicalTableSourceScan;
import org.apache.flink.table.planner.plan.schema.TableSourceTable;

/**
 * Adds a full cache's engine and moment to the name of the table that a join looks up. Flink knows
 * nothing else of such a join's source. So EXPLAIN would not show the engine, and two joins that
 * differ only in their moment would be merged. It runs once no source will be made again.
 */
final class CachedLookups {
    private CachedLookups() {}

    static RelNode mark(RelNode root) {
        return mark(root, false);
    }

    private static RelNode mark(RelNode node, boolean lookedUp) {
        if (node instanceof Snapshot) {
            // A join at a row's event time scans the table.
            boolean looksUp =
                    !FlinkTypeFactory.isRowtimeIndicatorType(
                            ((Snapshot) node).getPeriod().getType());
            return Plans.withInputs(node, input -> mark(input, looksUp));
        }
        Optional<String> cache =
                Plans.source(node, LakeseamTableSource.class)
                        .flatMap(LakeseamTableSource::describeCache);
        if (!lookedUp
                || cache.isEmpty()
                || Plans.table(node).contextResolvedTable().isAnonymous()) {
            return Plans.withInputs(node, input -> mark(input, lookedUp && Plans.isProgram(node)));
        }
        TableSourceTable table = Plans.table(node);
        ObjectIdentifier name = table.contextResolvedTable().getIdentifier();
        ContextResolvedTable marked =
                ContextResolvedTable.temporary(
                        ObjectIdentifier.of(
                                name.getCatalogName(),
                                name.getDatabaseName(),
                                name.getObjectName() + ", " + cache.get()),
                        table.contextResolvedTable().getResolvedTable());
        return ((FlinkLogicalTableSourceScan) node)
                .copy(
                        node.getTraitSet(),
                        table.copy(
                                table.tableSource(),
                                marked,
                                table.getRowType(),
                                new SourceAbilitySpec[0]));
    }
}
