package io.lakeseam.flink.sql.rules;

import java.util.ArrayList;
import java.util.List;
import org.apache.calcite.plan.RelOptPredicateList;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Filter;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.core.TableScan;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexCall;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexShuttle;
import org.apache.calcite.rex.RexSimplify;
import org.apache.calcite.rex.RexSubQuery;
import org.apache.calcite.rex.RexUnknownAs;
import org.apache.calcite.rex.RexUtil;
import org.apache.calcite.sql.SqlKind;
import org.apache.flink.table.planner.plan.schema.TableSourceTable;

/**
 * Keeps very long IN lists away from Flink's filter pushdown, which recurses once for each value,
 * and from Calcite's simplifier, whose time can grow with the cube of their length. Such a list
 * skips no files, and is tested on each row as a set.
 */
final class LongLists extends RexShuttle {
    private static final int MAX_PUSHED = 500;
    private static final int SIMPLIFIED_AT_ONCE = 16;

    private final RexBuilder rex;

    private LongLists(RexBuilder rex) {
        this.rex = rex;
    }

    static RelNode shield(RelNode original) {
        RelNode node = Plans.withInputs(original, LongLists::shield);
        // Another connector may need the list, as a database does.
        return (node instanceof Filter || node instanceof Join)
                        && Plans.all(node)
                                .filter(TableScan.class::isInstance)
                                .allMatch(LongLists::isLakeseams)
                ? node.accept(new LongLists(node.getCluster().getRexBuilder()))
                : node;
    }

    private static boolean isLakeseams(RelNode scan) {
        return scan.getTable() instanceof TableSourceTable
                && Plans.isLakeseams(Plans.table(scan).contextResolvedTable());
    }

    @Override
    public RexNode visitSubQuery(RexSubQuery query) {
        RelNode shielded = shield(query.rel);
        return shielded == query.rel ? query : query.clone(shielded);
    }

    @Override
    public RexNode visitCall(RexCall call) {
        List<RexNode> values = call.getOperands();
        if (!call.isA(SqlKind.OR) || values.size() <= MAX_PUSHED) {
            return super.visitCall(call);
        }
        List<RexNode> sets = new ArrayList<>();
        for (int i = 0; i < values.size(); i += SIMPLIFIED_AT_ONCE) {
            sets.add(anyOf(values.subList(i, Math.min(values.size(), i + SIMPLIFIED_AT_ONCE))));
        }
        RexNode set = anyOf(sets);
        // This cast changes no value, and Flink offers no condition with it to a source.
        return rex.makeReinterpretCast(call.getType(), set, rex.makeLiteral(false));
    }

    private RexNode anyOf(List<RexNode> conditions) {
        return new RexSimplify(rex, RelOptPredicateList.EMPTY, RexUtil.EXECUTOR)
                .simplifyUnknownAs(
                        RexUtil.composeDisjunction(rex, conditions), RexUnknownAs.UNKNOWN);
    }
}
