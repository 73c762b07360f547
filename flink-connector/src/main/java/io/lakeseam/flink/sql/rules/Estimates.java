package io.lakeseam.flink.sql.rules;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Aggregate;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.core.JoinInfo;
import org.apache.calcite.rel.core.JoinRelType;
import org.apache.calcite.rel.core.TableScan;
import org.apache.calcite.rel.metadata.RelMetadataQuery;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.util.ImmutableIntList;
import org.apache.calcite.util.mapping.IntPair;
import org.apache.flink.table.plan.stats.ColumnStats;
import org.apache.flink.table.planner.plan.schema.FlinkPreparingTableBase;
import org.apache.flink.table.planner.plan.stats.FlinkStatistic;

/**
 * Guesses at the rows of a plan's nodes. Flink estimates the scans and the filters. A join is
 * estimated from the keys of the tables that its columns come from: a foreign key finds one row.
 */
final class Estimates {
    /** Flink takes a filter that misses the statistics' range to pass nothing. */
    private static final double LEAST_SELECTIVITY = 1e-4;

    /** The share of the rows that pass a join's other conditions, or an anti join. */
    private static final double UNKNOWN_SELECTIVITY = 0.5;

    private final IdentityHashMap<RelNode, Double> rows = new IdentityHashMap<>();

    /** At least 1. */
    double rows(RelNode node) {
        Double known = rows.get(node);
        if (known == null) {
            known = Math.max(1, estimate(node));
            rows.put(node, known);
        }
        return known;
    }

    private double estimate(RelNode node) {
        if (node instanceof Join) {
            return joined((Join) node);
        }
        if (node instanceof Aggregate) {
            double groups = 1;
            for (int key : ((Aggregate) node).getGroupSet()) {
                groups *= distinct(node.getInput(0), key);
            }
            return Math.min(groups, rows(node.getInput(0)));
        }
        RelMetadataQuery flink = node.getCluster().getMetadataQuery();
        if (!Plans.isProgram(node)) {
            return requireNonNullElse(flink.getRowCount(node), 1.0);
        }
        RexNode condition = Plans.condition(node);
        double share =
                condition == null
                        ? 1
                        : requireNonNullElse(
                                flink.getSelectivity(node.getInput(0), condition),
                                UNKNOWN_SELECTIVITY);
        return rows(node.getInput(0))
                * (share > LEAST_SELECTIVITY ? Math.min(1, share) : LEAST_SELECTIVITY);
    }

    private double joined(Join join) {
        double left = rows(join.getLeft());
        double right = rows(join.getRight());
        JoinInfo keys = join.analyzeCondition();
        double other = keys.isEqui() ? 1 : UNKNOWN_SELECTIVITY;
        double pairs = left * right * keySelectivity(join, keys) * other;
        switch (join.getJoinType()) {
            case SEMI:
                return Math.min(left * other, pairs);
            case ANTI:
                return Math.max(left * UNKNOWN_SELECTIVITY, left - pairs);
            default:
                return Math.max(
                        pairs,
                        Math.max(
                                join.getJoinType().generatesNullsOnRight() ? left : 0,
                                join.getJoinType().generatesNullsOnLeft() ? right : 0));
        }
    }

    /** The keys of a join often determine each other, so only the most selective counts. */
    private double keySelectivity(Join join, JoinInfo keys) {
        double values =
                Math.max(
                        keyedRows(join.getLeft(), keys.leftKeys),
                        keyedRows(join.getRight(), keys.rightKeys));
        if (values > 0) {
            return 1 / values;
        }
        values = 1;
        for (IntPair pair : keys.pairs()) {
            values =
                    Math.max(
                            values,
                            Math.max(
                                    storedDistinct(join.getLeft(), pair.source),
                                    storedDistinct(join.getRight(), pair.target)));
        }
        return 1 / values;
    }

    /** The rows of the largest table whose whole key is among some fields, or 0. */
    private double keyedRows(RelNode node, List<Integer> fields) {
        IdentityHashMap<RelNode, Set<String>> columns = new IdentityHashMap<>();
        for (int field : fields) {
            for (ScannedColumn origin : origins(node, field)) {
                columns.computeIfAbsent(origin.scan, scan -> new HashSet<>()).add(origin.column);
            }
        }
        double most = 0;
        for (Map.Entry<RelNode, Set<String>> ofScan : columns.entrySet()) {
            Set<? extends Set<String>> keys = statistic(ofScan.getKey()).getUniqueKeys();
            if (keys != null && keys.stream().anyMatch(ofScan.getValue()::containsAll)) {
                most = Math.max(most, rows(ofScan.getKey()));
            }
        }
        return most;
    }

    private static FlinkStatistic statistic(RelNode scan) {
        return ((FlinkPreparingTableBase) requireNonNull(scan.getTable())).getStatistic();
    }

    /** How many values a field has. */
    double distinct(RelNode node, int field) {
        return Math.min(rows(node), storedDistinct(node, field));
    }

    /** How many values it had before any filter. With no statistics, the root of the rows. */
    private double storedDistinct(RelNode node, int field) {
        return origins(node, field).stream()
                .mapToDouble(
                        origin -> {
                            ColumnStats column =
                                    statistic(origin.scan).getColumnStats(origin.column);
                            return column == null || column.getNdv() == null
                                    ? Math.sqrt(rows(origin.scan))
                                    : (double) column.getNdv();
                        })
                .min()
                .orElse(Math.sqrt(rows(node)));
    }

    /**
     * The stored columns that a field's values come from, or that an inner join has equated it
     * with.
     */
    private static List<ScannedColumn> origins(RelNode node, int field) {
        List<ScannedColumn> found = new ArrayList<>();
        if (node instanceof TableScan && node.getTable() instanceof FlinkPreparingTableBase) {
            found.add(new ScannedColumn(node, node.getRowType().getFieldNames().get(field)));
        } else if (node instanceof Join) {
            Join join = (Join) node;
            int width = join.getLeft().getRowType().getFieldCount();
            int side = field < width ? 0 : 1;
            int own = field - side * width;
            found.addAll(origins(join.getInput(side), own));
            List<ImmutableIntList> keys = join.analyzeCondition().keys();
            int key = keys.get(side).indexOf(own);
            if (join.getJoinType() == JoinRelType.INNER && key >= 0) {
                found.addAll(origins(join.getInput(1 - side), keys.get(1 - side).get(key)));
            }
        } else {
            Plans.inputField(node, field)
                    .ifPresent(below -> found.addAll(origins(node.getInput(0), below)));
        }
        return found;
    }

    /** A column of a scan. */
    private static final class ScannedColumn {
        final RelNode scan;
        final String column;

        ScannedColumn(RelNode scan, String column) {
            this.scan = scan;
            this.column = column;
        }
    }
}
