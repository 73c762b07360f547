package io.lakeseam.flink.sql.rules;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.sql.source.FragmentTableSource;
import io.lakeseam.flink.sql.source.LakeseamTableSource;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Aggregate;
import org.apache.calcite.rel.core.Calc;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.core.TableScan;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.ContextResolvedTable;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.planner.plan.abilities.source.SourceAbilitySpec;
import org.apache.flink.table.planner.plan.nodes.logical.FlinkLogicalTableSourceScan;
import org.apache.flink.table.planner.plan.schema.TableSourceTable;
import org.apache.flink.table.types.logical.RowType;

/**
 * Replaces each largest join or aggregate that needs no shuffle with one scan. It runs once Flink
 * has pushed filters and projections into the tables' scans, and before it chooses operators and
 * shuffles.
 */
final class FragmentRule {
    private final FragmentTranslator fragments;

    FragmentRule(FragmentTranslator fragments) {
        this.fragments = fragments;
    }

    RelNode apply(RelNode node) {
        RelNode narrowed = new KeyReduction(fragments).apply(node);
        return apply(new EarlyAggregate(fragments).apply(narrowed), Set.of());
    }

    /**
     * @param pruning the columns by which a join above lets Flink prune partitions at run time
     */
    private RelNode apply(RelNode node, Set<String> pruning) {
        Set<String> below = new HashSet<>(pruning);
        if (node instanceof Join) {
            below.addAll(fragments.limits.pruningColumns((Join) node));
        }
        if (!(node instanceof Join || node instanceof Aggregate)
                || !node.getInputs().stream().allMatch(Plans::readsLakeseam)) {
            return Plans.withInputs(node, input -> apply(input, below));
        }
        try {
            Fragment fragment = fragments.translate(node);
            FragmentLimits.checkNotPruned(fragment.node, pruning);
            // With nothing to follow in the reader, partial results from all readers are as good.
            Obstacle.check(
                    node instanceof Join || !fragment.isInOneSplit(), "it groups by no bucket key");
            return scanOf(node, fragment);
        } catch (Obstacle obstacle) {
            if (node instanceof Aggregate) {
                return Plans.withInputs(node, input -> apply(input, below));
            }
            return Plans.withInputs(
                    node, input -> explained(apply(input, below), obstacle.reason()));
        }
    }

    /** Has the scan right below a join show the reason in EXPLAIN. */
    private static RelNode explained(RelNode side, String reason) {
        if (side instanceof Calc) {
            return Plans.withInputs(side, input -> explained(input, reason));
        }
        Optional<LakeseamTableSource> source = Plans.source(side, LakeseamTableSource.class);
        if (source.isEmpty()) {
            return side;
        }
        TableSourceTable table =
                Plans.table(side)
                        .copy(
                                source.get().withoutBucketJoin(reason),
                                side.getRowType(),
                                new SourceAbilitySpec[0]);
        return ((FlinkLogicalTableSourceScan) side).copy(side.getTraitSet(), table);
    }

    private RelNode scanOf(RelNode replaced, Fragment rows) {
        TableSourceTable first = Plans.table(rows.scans.get(0));
        RowType type = Plans.rowType(replaced);
        ResolvedSchema schema =
                ResolvedSchema.physical(type.getFieldNames(), DataTypes.of(type).getChildren());
        // The described table has no options, so that EXPLAIN can show no secret.
        ResolvedCatalogTable described =
                new ResolvedCatalogTable(
                        CatalogTable.newBuilder()
                                .schema(Schema.newBuilder().fromResolvedSchema(schema).build())
                                .build(),
                        schema);
        DescribedWork work =
                new DescribedWork("id=[" + idOf(replaced, rows) + "]", rows.description);
        TableSourceTable table =
                new TableSourceTable(
                        first.getRelOptSchema(),
                        replaced.getRowType(),
                        Plans.statisticOf(fragments.estimates.rows(replaced)),
                        FragmentTableSource.ofJoin(rows.node),
                        false,
                        ContextResolvedTable.temporary(
                                ObjectIdentifier.of("lakeseam", "lakeseam", "lakeseam-join"),
                                described),
                        first.flinkContext(),
                        first.flinkTypeFactory(),
                        new SourceAbilitySpec[] {work});
        return new FlinkLogicalTableSourceScan(
                replaced.getCluster(), replaced.getTraitSet(), List.of(), table, false);
    }

    /**
     * Tells apart fragments that differ only in their scans' hints or times, without showing a
     * hint's values.
     */
    private static UUID idOf(RelNode replaced, Fragment rows) {
        List<Object> parts = new ArrayList<>(List.of(replaced.getRowType().getFullTypeString()));
        for (RelNode scan : rows.scans) {
            parts.add(
                    ((TableScan) scan)
                            .getHints().stream()
                                    .map(hint -> hint.hintName + new TreeMap<>(hint.kvOptions))
                                    .collect(toList()));
            parts.add(
                    Plans.table(scan)
                            .contextResolvedTable()
                            .<ResolvedCatalogTable>getResolvedTable()
                            .getOrigin()
                            .getSnapshot());
        }
        return UUID.nameUUIDFromBytes(parts.toString().getBytes(StandardCharsets.UTF_8));
    }
}
