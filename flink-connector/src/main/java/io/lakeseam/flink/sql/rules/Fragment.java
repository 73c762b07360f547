package io.lakeseam.flink.sql.rules;

import io.lakeseam.flink.plan.Distribution;
import io.lakeseam.flink.plan.OneSplitNode;
import io.lakeseam.flink.plan.PlanNode;
import java.util.List;
import org.apache.calcite.rel.RelNode;

/** A part of Flink's plan, as a tree that the readers can run with no shuffle. */
final class Fragment {
    final PlanNode node;

    /** The scans of Flink's plan, also those of the small sides. */
    final List<RelNode> scans;

    /** Says all that the rows depend on, but for the scans' hints. */
    final TreeText description;

    /** The rows of the tables that the splits share out, before any filter. */
    final double storedRows;

    Fragment(PlanNode node, List<RelNode> scans, TreeText description, double storedRows) {
        this.node = node;
        this.scans = scans;
        this.description = description;
        this.storedRows = storedRows;
    }

    /** The same scans, under one more node. */
    Fragment then(PlanNode above, String text) {
        return new Fragment(above, scans, new TreeText(text, description), storedRows);
    }

    boolean isInOneSplit() {
        return node.distribution().grain == Distribution.Grain.ONE_SPLIT;
    }

    Fragment inOneSplit() {
        return isInOneSplit() ? this : then(new OneSplitNode(node), "in one split");
    }
}
