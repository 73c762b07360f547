package io.lakeseam.flink.sql.rules;

import io.lakeseam.flink.plan.PlanNode;
import java.util.List;
import org.apache.calcite.rel.RelNode;

/** A part of Flink's plan, as a tree that a reader can run on each group of buckets by itself. */
final class BucketedRows {
    final PlanNode node;

    /** The scans of Flink's plan, in the order of the node's. */
    final List<RelNode> scans;

    /** Says all that the rows depend on, but for the scans' hints. */
    final String description;

    BucketedRows(PlanNode node, List<RelNode> scans, String description) {
        this.node = node;
        this.scans = scans;
        this.description = description;
    }

    /** The same scans, under one more node. */
    BucketedRows then(PlanNode above, String text) {
        return new BucketedRows(above, scans, description + " " + text);
    }
}
