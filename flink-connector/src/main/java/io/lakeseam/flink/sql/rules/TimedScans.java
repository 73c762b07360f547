package io.lakeseam.flink.sql.rules;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.compat.PlanningContext;
import io.lakeseam.flink.config.LakeseamOptions;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import javax.annotation.Nullable;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Snapshot;
import org.apache.calcite.rel.hint.RelHint;
import org.apache.calcite.rel.logical.LogicalTableScan;
import org.apache.calcite.rex.RexLiteral;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexShuttle;
import org.apache.calcite.rex.RexSubQuery;
import org.apache.calcite.util.TimestampString;
import org.apache.flink.table.catalog.ContextResolvedTable;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.planner.calcite.FlinkContext;
import org.apache.flink.table.planner.hint.FlinkHints;
import org.apache.flink.table.planner.plan.abilities.source.SourceAbilitySpec;
import org.apache.flink.table.planner.plan.nodes.exec.spec.DynamicTableSourceSpec;
import org.apache.flink.table.planner.plan.schema.TableSourceTable;
import org.apache.flink.table.planner.utils.ShortcutUtils;

/**
 * Turns FOR SYSTEM_TIME AS OF into a hint on each of Lakeseam's scans below it. Flink 1.20 forgets
 * the time of a table that has an alias, a declared table and a view. And it tells scans apart by
 * name and hint alone, so it would give one time's rows for all.
 */
final class TimedScans {
    private static final String TIME = LakeseamOptions.TIMESTAMP_MILLIS.key();

    private TimedScans() {}

    static RelNode mark(RelNode root) {
        return mark(root, null);
    }

    private static RelNode mark(RelNode node, @Nullable Long time) {
        if (node instanceof Snapshot && ((Snapshot) node).getPeriod() instanceof RexLiteral) {
            RelNode input = mark(node.getInput(0), millis((Snapshot) node));
            // Flink would drop this node too, but only after it has kept filters away from the
            // scan.
            return input.equals(node.getInput(0)) ? node : input;
        }
        if (node instanceof LogicalTableScan && node.getTable() instanceof TableSourceTable) {
            return time == null ? node : at((LogicalTableScan) node, time);
        }
        return Plans.withInputs(node, input -> mark(input, time))
                .accept(
                        new RexShuttle() {
                            @Override
                            public RexNode visitSubQuery(RexSubQuery query) {
                                RexSubQuery visited = (RexSubQuery) super.visitSubQuery(query);
                                RelNode inner = mark(visited.rel, time);
                                return inner.equals(visited.rel) ? visited : visited.clone(inner);
                            }
                        });
    }

    private static long millis(Snapshot snapshot) {
        TimestampString local =
                requireNonNull(
                        ((RexLiteral) snapshot.getPeriod()).getValueAs(TimestampString.class));
        return Instant.ofEpochMilli(local.getMillisSinceEpoch())
                .atZone(ZoneOffset.UTC)
                .toLocalDateTime()
                .atZone(ShortcutUtils.unwrapTableConfig(snapshot).getLocalTimeZone())
                .toInstant()
                .toEpochMilli();
    }

    private static RelNode at(LogicalTableScan scan, long millis) {
        TableSourceTable table = Plans.table(scan);
        ResolvedCatalogTable described = table.contextResolvedTable().getResolvedTable();
        Map<String, String> options = new HashMap<>(described.getOptions());
        options.putAll(FlinkHints.getHintedOptions(scan.getHints()));
        if (!Plans.isLakeseams(table.contextResolvedTable())) {
            return scan;
        }
        PlanningContext.current().settleUntimed(table.contextResolvedTable().getIdentifier());
        // As in a view, a scan's own time wins over an outer one.
        if (options.putIfAbsent(TIME, Long.toString(millis)) == null) {
            ContextResolvedTable timed = table.contextResolvedTable().copy(options);
            FlinkContext context = ShortcutUtils.unwrapContext(scan);
            table =
                    table.copy(
                            new DynamicTableSourceSpec(timed, List.of(table.abilitySpecs()))
                                    .getScanTableSource(
                                            context, ShortcutUtils.unwrapTypeFactory(scan)),
                            timed,
                            table.getRowType(),
                            new SourceAbilitySpec[0]);
        }
        Map<String, String> hint = new TreeMap<>(FlinkHints.getHintedOptions(scan.getHints()));
        hint.put(TIME, requireNonNull(options.get(TIME)));
        List<RelHint> hints = new ArrayList<>(scan.getHints());
        hints.removeIf(other -> other.hintName.equalsIgnoreCase(FlinkHints.HINT_NAME_OPTIONS));
        hints.add(RelHint.builder(FlinkHints.HINT_NAME_OPTIONS).hintOptions(hint).build());
        return LogicalTableScan.create(scan.getCluster(), table, hints);
    }
}
