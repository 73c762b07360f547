package io.lakeseam.flink.sql.rules;

import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.core.JoinRelType;
import org.apache.calcite.rel.core.Snapshot;
import org.apache.calcite.rel.logical.LogicalJoin;
import org.apache.calcite.rel.metadata.RelMetadataQuery;
import org.apache.calcite.rex.RexUtil;

/**
 * Brings tables that are bucketed alike together within a run of inner joins. Flink joins in the
 * order of the text, so in {@code customer, orders, lineitem} the last two would never meet.
 */
final class JoinOrderRule {
    private final JoinTranslator joins;

    JoinOrderRule(JoinTranslator joins) {
        this.joins = joins;
    }

    RelNode apply(RelNode original) {
        if (!isMovable(original)) {
            return Plans.withInputs(original, this::apply);
        }
        JoinRun run = new JoinRun(original, JoinOrderRule::isMovable);
        boolean changed = run.rewriteInputs(this::apply);
        for (int late = 1; late < run.size(); late++) {
            for (int early = 0; early < late; early++) {
                Join pair = run.pair(early, late);
                boolean inPlace = early == 0 && late == 1;
                if (isBucketJoin(pair)
                        && (inPlace || (addsNoRows(pair) && run.canJoinEarlier(late)))) {
                    run.merge(early, late--);
                    changed |= !inPlace;
                    break;
                }
            }
        }
        return changed ? run.build() : original;
    }

    private static boolean isMovable(RelNode node) {
        return node instanceof LogicalJoin
                && ((Join) node).getJoinType() == JoinRelType.INNER
                && !JoinTranslator.hasHint((Join) node)
                && node.getVariablesSet().isEmpty()
                && RexUtil.isDeterministic(((Join) node).getCondition())
                && !RexUtil.containsCorrelation(((Join) node).getCondition())
                && !Conditions.equatesFloats(((Join) node).getCondition())
                && !isLookup(node.getInput(1));
    }

    /** A lookup must stay on the right of its own join. */
    private static boolean isLookup(RelNode input) {
        return input instanceof Snapshot
                || (input.getInputs().size() == 1 && isLookup(input.getInput(0)));
    }

    private boolean isBucketJoin(Join join) {
        try {
            joins.translate(join);
            return true;
        } catch (JoinTranslator.Obstacle obstacle) {
            return false;
        }
    }

    /**
     * Whether one side's key is unique. The join then gives no more rows than its other side has,
     * so doing it earlier cannot enlarge what Flink shuffles.
     */
    private static boolean addsNoRows(Join join) {
        RelMetadataQuery metadata = join.getCluster().getMetadataQuery();
        return Boolean.TRUE.equals(
                        metadata.areColumnsUnique(
                                join.getLeft(), join.analyzeCondition().leftSet()))
                || Boolean.TRUE.equals(
                        metadata.areColumnsUnique(
                                join.getRight(), join.analyzeCondition().rightSet()));
    }
}
