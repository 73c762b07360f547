package io.lakeseam.flink.join.declared;

import io.lakeseam.flink.join.hash.JoinSide;
import io.lakeseam.flink.plan.JoinNode;
import io.lakeseam.flink.plan.PlanNode;
import io.lakeseam.flink.plan.ScanNode;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.RowTypes;
import java.io.Serializable;
import java.util.List;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;

/** A declared join, with the columns and rows that a query wants of it. It is immutable. */
@Internal
public final class DeclaredJoin implements Serializable {
    private static final long serialVersionUID = 1L;

    public final JoinedTables tables;
    public final RowType columns;

    /** It only skips work, and the caller filters again. */
    public final Filter filter;

    public DeclaredJoin(JoinedTables tables, RowType columns, Filter filter) {
        this.tables = tables;
        this.columns = columns;
        this.filter = filter;
    }

    /** The tree that gives its rows. */
    public PlanNode plan() {
        JoinColumns places = new JoinColumns(tables, columns);
        Function<JoinSide, JoinNode.Input> input =
                side ->
                        new JoinNode.Input(
                                new ScanNode(
                                        new ScanSpec(
                                                tables.table(side),
                                                places.read(side),
                                                places.filter(side, filter))),
                                RowTypes.indexes(places.read(side), tables.keys(side)),
                                places.positions(side));
        return new JoinNode(
                tables.type(),
                input.apply(JoinSide.LEFT),
                input.apply(JoinSide.RIGHT),
                null,
                columns);
    }

    /** All that the order of a split's rows depends on. Savepoints hold a digest of its text. */
    public List<?> signature() {
        List<ScanSpec> scans = plan().scans();
        return List.of(
                tables,
                tables.keys(JoinSide.LEFT),
                tables.keys(JoinSide.RIGHT),
                scans.get(0).columns,
                scans.get(1).columns,
                filter.canonical());
    }
}
