package io.lakeseam.flink.sql.rules;

import static java.util.stream.Collectors.toList;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.apache.calcite.plan.RelOptUtil;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.core.JoinRelType;
import org.apache.calcite.rel.logical.LogicalJoin;
import org.apache.calcite.rel.logical.LogicalProject;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexInputRef;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexShuttle;
import org.apache.calcite.rex.RexUtil;

/**
 * A left-deep run of inner joins, taken apart into its inputs and its conditions. Fields keep the
 * numbers that they have at its top.
 */
final class JoinRun {
    private final RelNode top;
    private final List<RelNode> inputs = new ArrayList<>();

    /** The fields of each input. */
    private final List<List<Integer>> fields = new ArrayList<>();

    /** The conditions that no input applies yet. */
    private final List<RexNode> conditions = new ArrayList<>();

    JoinRun(RelNode top, Predicate<RelNode> belongs) {
        this.top = top;
        RelNode node = top;
        for (; belongs.test(node); node = node.getInput(0)) {
            addFirst(node.getInput(1), node.getInput(0).getRowType().getFieldCount());
            conditions.addAll(0, RelOptUtil.conjunctions(((Join) node).getCondition()));
        }
        addFirst(node, 0);
    }

    private void addFirst(RelNode input, int firstField) {
        inputs.add(0, input);
        int end = firstField + input.getRowType().getFieldCount();
        fields.add(0, IntStream.range(firstField, end).boxed().collect(toList()));
    }

    int size() {
        return inputs.size();
    }

    /** Rewrites each input, and returns whether any has changed. */
    boolean rewriteInputs(UnaryOperator<RelNode> rewrite) {
        List<RelNode> before = List.copyOf(inputs);
        inputs.replaceAll(rewrite);
        return !inputs.equals(before);
    }

    /** The join of two inputs, on all conditions that their fields suffice for. */
    Join pair(int left, int right) {
        List<Integer> present = fieldsOf(left, right);
        RexShuttle renumbering =
                new RexShuttle() {
                    @Override
                    public RexNode visitInputRef(RexInputRef field) {
                        return new RexInputRef(present.indexOf(field.getIndex()), field.getType());
                    }
                };
        RexBuilder rex = top.getCluster().getRexBuilder();
        RexNode on = RexUtil.composeConjunction(rex, conditionsOn(present)).accept(renumbering);
        return LogicalJoin.create(
                inputs.get(left), inputs.get(right), List.of(), on, Set.of(), JoinRelType.INNER);
    }

    private List<Integer> fieldsOf(int... some) {
        return IntStream.of(some).mapToObj(fields::get).flatMap(List::stream).collect(toList());
    }

    private List<RexNode> conditionsOn(List<Integer> present) {
        return conditions.stream()
                .filter(part -> present.containsAll(RelOptUtil.InputFinder.bits(part).asList()))
                .collect(toList());
    }

    /**
     * Whether an input may be joined before some of those on its left. The conditions of its join
     * would then see rows that the other joins drop, so none of them may be able to throw.
     */
    boolean canJoinEarlier(int input) {
        List<RexNode> own = conditionsOn(fieldsOf(IntStream.rangeClosed(0, input).toArray()));
        own.removeAll(conditionsOn(fieldsOf(IntStream.range(0, input).toArray())));
        return own.stream().noneMatch(Conditions::canThrow);
    }

    /** Puts the {@link #pair} of two inputs in the place of the earlier one. */
    void merge(int early, int late) {
        inputs.set(early, pair(early, late));
        fields.set(early, fieldsOf(early, late));
        conditions.removeAll(conditionsOn(fields.get(early)));
        inputs.remove(late);
        fields.remove(late);
    }

    /** Joins the inputs that are left from first to last, and restores the order of the fields. */
    @SuppressWarnings("deprecation") // Flink 1.20 lacks what replaces it in 2.2.
    RelNode build() {
        while (size() > 1) {
            merge(0, 1);
        }
        RelNode joined = inputs.get(0);
        List<RexInputRef> restored = new ArrayList<>();
        for (int field = 0; field < fields.get(0).size(); field++) {
            restored.add(RexInputRef.of(fields.get(0).indexOf(field), joined.getRowType()));
        }
        return LogicalProject.create(joined, List.of(), restored, top.getRowType());
    }
}
