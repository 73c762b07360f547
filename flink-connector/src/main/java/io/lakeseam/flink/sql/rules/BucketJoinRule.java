package io.lakeseam.flink.sql.rules;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compat.PlannerInternals;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.sql.source.FragmentTableSource;
import io.lakeseam.flink.sql.source.LakeseamTableSource;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Calc;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.core.TableScan;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.TableConfig;
import org.apache.flink.table.api.config.OptimizerConfigOptions;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.ContextResolvedTable;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.planner.plan.abilities.source.SourceAbilitySpec;
import org.apache.flink.table.planner.plan.nodes.logical.FlinkLogicalTableSourceScan;
import org.apache.flink.table.planner.plan.schema.TableSourceTable;
import org.apache.flink.table.planner.utils.DynamicPartitionPruningUtils;
import org.apache.flink.table.types.logical.RowType;

/**
 * Replaces each largest join of tables that are bucketed alike with one scan. It runs once Flink
 * has pushed filters and projections into the tables' scans, and before it chooses operators and
 * shuffles.
 */
final class BucketJoinRule {
    private final JoinTranslator joins;
    private final boolean prunes;

    BucketJoinRule(TableConfig session, JoinTranslator joins) {
        this.prunes =
                session.get(OptimizerConfigOptions.TABLE_OPTIMIZER_DYNAMIC_FILTERING_ENABLED)
                        && PlannerInternals.canPruneAtRunTime();
        this.joins = joins;
    }

    RelNode apply(RelNode node) {
        return apply(node, Set.of());
    }

    /**
     * @param pruning the columns by which a join above lets Flink prune partitions at run time
     */
    private RelNode apply(RelNode node, Set<String> pruning) {
        Set<String> below = new HashSet<>(pruning);
        if (node instanceof Join) {
            below.addAll(pruningColumns((Join) node));
        }
        if (!(node instanceof Join)
                || !node.getInputs().stream().allMatch(BucketJoinRule::readsLakeseam)) {
            return Plans.withInputs(node, input -> apply(input, below));
        }
        try {
            BucketedRows rows = joins.translate(node);
            for (SourceTable table : rows.node.tables()) {
                JoinTranslator.check(
                        Collections.disjoint(table.layout().partitionKey(), pruning),
                        "a side's partitions can be pruned at run time");
            }
            return scanOf(node, rows);
        } catch (JoinTranslator.Obstacle obstacle) {
            return Plans.withInputs(
                    node,
                    input -> explained(apply(input, below), requireNonNull(obstacle.getMessage())));
        }
    }

    /**
     * The names of the keys that a join compares with those of a filtered table. Flink too finds
     * the columns to prune by name.
     */
    private Set<String> pruningColumns(Join join) {
        Set<String> names = new HashSet<>();
        if (prunes && DynamicPartitionPruningUtils.isSuitableJoin(join)) {
            for (int side = 0; side < 2; side++) {
                if (DynamicPartitionPruningUtils.isDppDimSide(join.getInput(1 - side))) {
                    List<String> fields = join.getInput(side).getRowType().getFieldNames();
                    join.analyzeCondition()
                            .keys()
                            .get(side)
                            .forEach(key -> names.add(fields.get(key)));
                }
            }
        }
        return names;
    }

    private static boolean readsLakeseam(RelNode node) {
        return Plans.source(node, LakeseamTableSource.class).isPresent()
                || node.getInputs().stream().anyMatch(BucketJoinRule::readsLakeseam);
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

    private static RelNode scanOf(RelNode join, BucketedRows rows) {
        TableSourceTable first = Plans.table(rows.scans.get(0));
        RowType type = Plans.rowType(join);
        ResolvedSchema schema =
                ResolvedSchema.physical(type.getFieldNames(), DataTypes.of(type).getChildren());
        // The described table has no options, so that EXPLAIN can show no secret.
        ResolvedCatalogTable described =
                new ResolvedCatalogTable(
                        CatalogTable.newBuilder()
                                .schema(Schema.newBuilder().fromResolvedSchema(schema).build())
                                .build(),
                        schema);
        String work = String.format("bucketJoin=[%s], id=[%s]", rows.description, idOf(join, rows));
        TableSourceTable table =
                new TableSourceTable(
                        first.getRelOptSchema(),
                        join.getRowType(),
                        Plans.statisticOf(join),
                        FragmentTableSource.ofJoin(rows.node),
                        false,
                        ContextResolvedTable.temporary(
                                ObjectIdentifier.of("lakeseam", "lakeseam", "lakeseam-join"),
                                described),
                        first.flinkContext(),
                        first.flinkTypeFactory(),
                        new SourceAbilitySpec[] {new DescribedWork(work)});
        return new FlinkLogicalTableSourceScan(
                join.getCluster(), join.getTraitSet(), List.of(), table, false);
    }

    /**
     * Tells apart joins that differ only in their scans' hints or times, without showing a hint's
     * values.
     */
    private static UUID idOf(RelNode join, BucketedRows rows) {
        List<Object> parts = new ArrayList<>(List.of(join.getRowType().getFullTypeString()));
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
