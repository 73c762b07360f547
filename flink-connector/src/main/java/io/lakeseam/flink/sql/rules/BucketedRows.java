package io.lakeseam.flink.sql.rules;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compute.Filtering;
import io.lakeseam.flink.compute.Step;
import io.lakeseam.flink.compute.expression.Condition;
import io.lakeseam.flink.join.plan.JoinNode;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.table.TableLayout;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rex.RexCall;
import org.apache.calcite.rex.RexInputRef;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.sql.SqlKind;

/**
 * A part of a plan that a reader can run on each group of buckets by itself, and where its columns
 * come from.
 */
final class BucketedRows {
    final JoinNode node;

    /** The scans of Flink's plan, in the order of the node's. */
    final List<RelNode> scans;

    /**
     * For each field, the stored column whose value it has unless a join has padded it with null.
     */
    final List<Optional<Origin>> origins;

    /** Each is a partition column of every scan, in which the rows that were joined agree. */
    final List<List<String>> partitionKeys;

    /** Says all that the rows depend on, but for the scans' hints. */
    final String description;

    BucketedRows(
            JoinNode node,
            List<RelNode> scans,
            List<Optional<Origin>> origins,
            List<List<String>> partitionKeys,
            String description) {
        this.node = node;
        this.scans = scans;
        this.origins = origins;
        this.partitionKeys = partitionKeys;
        this.description = description;
    }

    static BucketedRows ofScan(RelNode scan, JoinNode.Scan node) {
        List<Optional<Origin>> origins =
                IntStream.range(0, node.type().getFieldCount())
                        .mapToObj(
                                field ->
                                        node.pushdown
                                                .shape()
                                                .column(field)
                                                .map(column -> new Origin(0, column.getName())))
                        .collect(toList());
        return new BucketedRows(
                node,
                List.of(scan),
                origins,
                node.table.layout().partitionKey().stream().map(List::of).collect(toList()),
                Plans.table(scan).getQualifiedName().toString());
    }

    BucketedRows filtered(Condition condition, double selectivity, String text) {
        return new BucketedRows(
                new JoinNode.Computed(node, new Filtering(condition, node.type()), selectivity),
                scans,
                origins,
                partitionKeys,
                description + " where=" + text);
    }

    BucketedRows projected(List<RexNode> projections, Step step, String text) {
        return new BucketedRows(
                new JoinNode.Computed(node, step, 1),
                scans,
                projections.stream().map(this::originOf).collect(toList()),
                partitionKeys,
                description + " select=" + text);
    }

    private Optional<Origin> originOf(RexNode projection) {
        if (projection.isA(SqlKind.CAST) || projection.isA(SqlKind.AS)) {
            RexNode operand = ((RexCall) projection).getOperands().get(0);
            return Plans.type(operand).copy(true).equals(Plans.type(projection).copy(true))
                    ? originOf(operand)
                    : Optional.empty();
        }
        return projection instanceof RexInputRef
                ? origins.get(((RexInputRef) projection).getIndex())
                : Optional.empty();
    }

    List<SourceTable> tables() {
        return node.scans().stream().map(scan -> scan.table).collect(toList());
    }

    TableLayout layout(int scan) {
        return tables().get(scan).layout();
    }

    /** Whether a field has the values of that column. */
    boolean comesFrom(int field, int scan, String column) {
        return origins.get(field)
                .filter(origin -> origin.scan == scan && origin.column.equals(column))
                .isPresent();
    }

    /** A column of one of the scans. */
    static final class Origin {
        final int scan;
        final String column;

        Origin(int scan, String column) {
            this.scan = scan;
            this.column = column;
        }
    }
}
