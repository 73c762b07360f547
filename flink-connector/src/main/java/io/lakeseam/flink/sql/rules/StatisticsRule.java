package io.lakeseam.flink.sql.rules;

import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.source.enumerator.ColumnEstimates;
import io.lakeseam.flink.sql.source.FragmentTableSource;
import io.lakeseam.flink.sql.source.LakeseamTableSource;
import io.lakeseam.flink.sql.source.PlannedSource;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.core.TableScan;
import org.apache.calcite.rel.logical.LogicalTableScan;
import org.apache.flink.table.plan.stats.ColumnStats;
import org.apache.flink.table.plan.stats.TableStats;
import org.apache.flink.table.planner.plan.stats.FlinkStatistic;

/**
 * Gives the scans below a join the statistics of their columns. Other scans go without, since it
 * takes a read of the manifests.
 */
final class StatisticsRule {
    private final IdentityHashMap<SourceTable, Map<String, ColumnStats>> known =
            new IdentityHashMap<>();

    /** Whether it has given any scan statistics. */
    boolean hasApplied() {
        return !known.isEmpty();
    }

    RelNode apply(RelNode node) {
        return node instanceof Join ? withStatistics(node) : Plans.withInputs(node, this::apply);
    }

    private RelNode withStatistics(RelNode node) {
        Optional<FragmentTableSource> source =
                Plans.source(node, LakeseamTableSource.class).flatMap(PlannedSource::asFragment);
        if (source.isEmpty() || !(node instanceof LogicalTableScan)) {
            return Plans.withInputs(node, this::withStatistics);
        }
        FlinkStatistic statistic = Plans.table(node).getStatistic();
        long rows = statistic.getTableStats().getRowCount();
        if (rows <= 1 || !statistic.getTableStats().getColumnStats().isEmpty()) {
            return node;
        }
        Map<String, ColumnStats> columns =
                known.computeIfAbsent(
                        source.get().root.tables().get(0),
                        table -> ColumnEstimates.of(table, rows));
        FlinkStatistic richer =
                FlinkStatistic.builder()
                        .statistic(statistic)
                        .tableStats(new TableStats(rows, columns))
                        .build();
        return new LogicalTableScan(
                node.getCluster(),
                node.getTraitSet(),
                ((TableScan) node).getHints(),
                Plans.table(node).copy(richer));
    }
}
