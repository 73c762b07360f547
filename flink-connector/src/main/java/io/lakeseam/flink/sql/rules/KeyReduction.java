package io.lakeseam.flink.sql.rules;

import io.lakeseam.flink.join.JoinType;
import io.lakeseam.flink.join.hash.JoinSide;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import org.apache.calcite.plan.RelOptUtil;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Aggregate;
import org.apache.calcite.rel.core.Calc;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.core.JoinRelType;
import org.apache.calcite.rel.core.TableScan;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexNode;
import org.apache.flink.table.planner.functions.sql.FlinkSqlOperatorTable;
import org.apache.flink.table.planner.plan.nodes.logical.FlinkLogicalJoin;

/**
 * Narrows those sides of a join that no run-time filter reaches: both if the join stays Flink's, or
 * else one that is read whole. If the other side's key comes from a small filtered table, the side
 * is joined with that table too, below its aggregates. Rows that cannot match are then not grouped,
 * shuffled or hashed.
 */
final class KeyReduction {
    /** A table narrows a side only if it has at most this share of that side's keys. */
    private static final double MAX_SHARE = 0.3;

    /** A side with fewer rows is not worth a second scan. */
    private static final double MIN_ROWS = 1_000;

    private final FragmentTranslator fragments;

    KeyReduction(FragmentTranslator fragments) {
        this.fragments = fragments;
    }

    /** It leaves alone all below a join that lets Flink prune partitions at run time. */
    RelNode apply(RelNode node) {
        if (node instanceof Join && !fragments.limits.pruningColumns((Join) node).isEmpty()) {
            return node;
        }
        RelNode rewritten = Plans.withInputs(node, this::apply);
        return rewritten instanceof Join && Plans.readsLakeseam(rewritten)
                ? narrowSides((Join) rewritten)
                : rewritten;
    }

    private RelNode narrowSides(Join join) {
        if (JoinTranslator.hasHint(join) || Conditions.equatesFloats(join.getCondition())) {
            return join;
        }
        boolean inFlink = fragments.find(join).isEmpty();
        JoinType type = JoinType.valueOf(join.getJoinType().name());
        List<List<Integer>> keys = plainKeys(join);
        List<RelNode> inputs = new ArrayList<>(join.getInputs());
        for (int side = 0; side < 2; side++) {
            JoinSide named = side == 0 ? JoinSide.LEFT : JoinSide.RIGHT;
            boolean narrows =
                    !named.keepsUnmatched(type)
                            && (inFlink || fragments.joins.readsWhole(join, named));
            for (int key = 0; narrows && key < keys.get(side).size(); key++) {
                List<KeySource> sources = new ArrayList<>();
                collect(join.getInput(1 - side), keys.get(1 - side).get(key), sources);
                Optional<KeySource> least =
                        sources.stream()
                                .min(
                                        Comparator.comparingDouble(
                                                source -> fragments.estimates.rows(source.table)));
                if (least.isPresent()) {
                    inputs.set(
                            side, narrowed(inputs.get(side), keys.get(side).get(key), least.get()));
                }
            }
        }
        return inputs.equals(join.getInputs()) ? join : join.copy(join.getTraitSet(), inputs);
    }

    /** Each side's fields in the equalities that no null meets. */
    private static List<List<Integer>> plainKeys(Join join) {
        List<List<Integer>> keys = List.of(new ArrayList<>(), new ArrayList<>());
        List<Boolean> dropsNulls = new ArrayList<>();
        RelOptUtil.splitJoinCondition(
                join.getLeft(),
                join.getRight(),
                join.getCondition(),
                keys.get(0),
                keys.get(1),
                dropsNulls);
        return dropsNulls.contains(false) ? List.of(List.of(), List.of()) : keys;
    }

    /** Finds the filtered tables that have every value of a field, but for null. */
    private static void collect(RelNode node, int field, List<KeySource> into) {
        if (node instanceof Join && !Conditions.equatesFloats(((Join) node).getCondition())) {
            Join join = (Join) node;
            int width = join.getLeft().getRowType().getFieldCount();
            int side = field < width ? 0 : 1;
            collect(join.getInput(side), field - side * width, into);
            List<List<Integer>> keys = plainKeys(join);
            int key = keys.get(side).indexOf(field - side * width);
            if (key >= 0
                    && (join.getJoinType() == JoinRelType.INNER
                            || join.getJoinType() == JoinRelType.SEMI)) {
                collect(join.getInput(1 - side), keys.get(1 - side).get(key), into);
            }
        } else if (node instanceof Calc && node.getInput(0) instanceof TableScan) {
            into.add(new KeySource(node, field));
        } else {
            Plans.inputField(node, field)
                    .ifPresent(below -> collect(node.getInput(0), below, into));
        }
    }

    /** Puts a semi join below as many aggregates as the field goes through. */
    private RelNode narrowed(RelNode node, int field, KeySource source) {
        OptionalInt below = Plans.inputField(node, field);
        if (below.isPresent() && groups(node)) {
            return Plans.withInputs(node, input -> narrowed(input, below.getAsInt(), source));
        }
        Estimates estimates = fragments.estimates;
        double stored = fragments.find(node).map(fragment -> fragment.storedRows).orElse(0.0);
        if (stored < Math.max(MIN_ROWS, 2 * estimates.rows(source.table.getInput(0)))
                || estimates.rows(source.table) > MAX_SHARE * estimates.distinct(node, field)) {
            return node;
        }
        RexBuilder rex = node.getCluster().getRexBuilder();
        RelDataType keyType = source.table.getRowType().getFieldList().get(source.field).getType();
        RexNode equal =
                rex.makeCall(
                        FlinkSqlOperatorTable.EQUALS,
                        rex.makeInputRef(node, field),
                        rex.makeInputRef(
                                keyType, node.getRowType().getFieldCount() + source.field));
        RelNode semi =
                FlinkLogicalJoin.create(node, source.table, equal, List.of(), JoinRelType.SEMI);
        return fragments.find(semi).filter(fragment -> !fragment.isInOneSplit()).isPresent()
                ? semi
                : node;
    }

    private static boolean groups(RelNode node) {
        return node instanceof Aggregate || (Plans.isProgram(node) && groups(node.getInput(0)));
    }

    /** A field of a filtered table. */
    private static final class KeySource {
        final RelNode table;
        final int field;

        KeySource(RelNode table, int field) {
            this.table = table;
            this.field = field;
        }
    }
}
