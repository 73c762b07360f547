package io.lakeseam.flink.sql.rules;

import static org.apache.flink.table.types.logical.LogicalTypeRoot.DOUBLE;
import static org.apache.flink.table.types.logical.LogicalTypeRoot.FLOAT;
import static org.apache.flink.table.types.logical.LogicalTypeRoot.MAP;
import static org.apache.flink.table.types.logical.LogicalTypeRoot.MULTISET;

import java.util.List;
import org.apache.calcite.plan.RelOptRuleCall;
import org.apache.calcite.rel.core.Join;
import org.apache.flink.table.planner.plan.rules.physical.batch.BatchPhysicalNestedLoopJoinRule;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/**
 * Flink's rule for nested loops, but only for a join that has no keys, or a hint. Flink prefers
 * nested loops wherever it expects one row on a side. With statistics it often does, and if it is
 * wrong, the join takes the square of its time.
 */
final class KeylessLoopsRule extends BatchPhysicalNestedLoopJoinRule {
    @Override
    public boolean matches(RelOptRuleCall call) {
        Join join = call.rel(0);
        List<Integer> keys = join.analyzeCondition().leftKeys;
        return (keys.isEmpty()
                        || JoinTranslator.hasHint(join)
                        || keys.stream()
                                .map(Plans.rowType(join.getLeft())::getTypeAt)
                                .anyMatch(KeylessLoopsRule::needsLoops))
                && super.matches(call);
    }

    /** Flink's other joins cannot compare maps, and match NaN and -0.0 in another way. */
    private static boolean needsLoops(LogicalType key) {
        return LogicalTypeChecks.hasNested(key, type -> type.isAnyOf(FLOAT, DOUBLE, MAP, MULTISET));
    }
}
