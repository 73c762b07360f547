package io.lakeseam.flink.join.declared;

import io.lakeseam.flink.join.hash.JoinSide;
import io.lakeseam.flink.plan.JoinNode;
import io.lakeseam.flink.plan.PlanNode;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.table.Filter;
import java.io.Serializable;
import java.util.List;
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
        JoinNode.Input left = JoinColumns.input(tables, JoinSide.LEFT, columns, filter);
        JoinNode.Input right = JoinColumns.input(tables, JoinSide.RIGHT, columns, filter);
        return new JoinNode(tables.type(), left, right, null, columns, 1);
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
