package io.lakeseam.flink.sql.rules;

import static java.util.stream.Collectors.toList;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.IntUnaryOperator;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.apache.calcite.plan.RelOptUtil;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.core.JoinRelType;
import org.apache.calcite.rel.core.Project;
import org.apache.calcite.rel.logical.LogicalJoin;
import org.apache.calcite.rel.logical.LogicalProject;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rel.type.RelDataTypeField;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexCall;
import org.apache.calcite.rex.RexInputRef;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexShuttle;
import org.apache.calcite.rex.RexUtil;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.type.SqlTypeUtil;
import org.apache.flink.table.planner.functions.sql.FlinkSqlOperatorTable;

/**
 * A run of inner joins, taken apart into its inputs and its conditions, so that the inputs can be
 * joined in any order. All fields of all inputs are numbered through.
 */
final class JoinRun {
    final List<Part> inputs = new ArrayList<>();
    private final RelNode top;
    private final RexBuilder rex;
    private final List<RelDataType> types = new ArrayList<>();

    /** The field that each of the top's is. */
    private final List<Integer> output;

    /** Sets of fields that the conditions make equal. Any two of a set can be joined on. */
    private final List<Set<Integer>> equalFields = new ArrayList<>();

    private final List<RexNode> otherConditions = new ArrayList<>();

    /**
     * @param rewrite is applied to each input
     */
    JoinRun(RelNode top, Predicate<RelNode> belongs, UnaryOperator<RelNode> rewrite) {
        this.top = top;
        this.rex = top.getCluster().getRexBuilder();
        this.output = takeApart(top, belongs, rewrite);
    }

    /** Returns the node's fields. */
    private List<Integer> takeApart(
            RelNode node, Predicate<RelNode> belongs, UnaryOperator<RelNode> rewrite) {
        List<Integer> fields = new ArrayList<>();
        if (belongs.test(node)) {
            node.getInputs().forEach(input -> fields.addAll(takeApart(input, belongs, rewrite)));
            RelOptUtil.conjunctions(renumbered(((Join) node).getCondition(), fields::get))
                    .forEach(this::addCondition);
        } else if (onlyChoosesFields(node) && belongs.test(node.getInput(0))) {
            List<Integer> below = takeApart(node.getInput(0), belongs, rewrite);
            ((Project) node)
                    .getProjects()
                    .forEach(field -> fields.add(below.get(((RexInputRef) field).getIndex())));
        } else {
            for (RelDataTypeField field : node.getRowType().getFieldList()) {
                fields.add(types.size());
                types.add(field.getType());
            }
            inputs.add(new Part(rewrite.apply(node), List.copyOf(fields), Set.of()));
        }
        return fields;
    }

    private static boolean onlyChoosesFields(RelNode node) {
        return node instanceof Project
                && ((Project) node).getProjects().stream().allMatch(RexInputRef.class::isInstance);
    }

    private static RexNode renumbered(RexNode condition, IntUnaryOperator numbers) {
        return condition.accept(
                new RexShuttle() {
                    @Override
                    public RexNode visitInputRef(RexInputRef field) {
                        return new RexInputRef(
                                numbers.applyAsInt(field.getIndex()), field.getType());
                    }
                });
    }

    /** Only an equality of one type is sure to be transitive. */
    private void addCondition(RexNode condition) {
        List<Integer> fields = RelOptUtil.InputFinder.bits(condition).asList();
        if (!condition.isA(SqlKind.EQUALS)
                || !((RexCall) condition)
                        .getOperands().stream().allMatch(RexInputRef.class::isInstance)
                || fields.size() != 2
                || inputs.stream().anyMatch(input -> input.fields.containsAll(fields))
                || !SqlTypeUtil.equalSansNullability(
                        rex.getTypeFactory(), types.get(fields.get(0)), types.get(fields.get(1)))) {
            otherConditions.add(condition);
            return;
        }
        Set<Integer> merged = new TreeSet<>(fields);
        equalFields.stream()
                .filter(set -> !Collections.disjoint(set, fields))
                .forEach(merged::addAll);
        equalFields.removeIf(set -> !Collections.disjoint(set, fields));
        equalFields.add(merged);
    }

    /** Whether two parts have an equality to be joined on. */
    boolean connects(Part a, Part b) {
        Predicate<RexNode> equatesThem =
                condition -> {
                    List<List<Integer>> sides =
                            ((RexCall) condition)
                                    .getOperands().stream()
                                            .map(side -> RelOptUtil.InputFinder.bits(side).asList())
                                            .collect(toList());
                    return sides.stream().noneMatch(List::isEmpty)
                            && sides.stream().anyMatch(a.fields::containsAll)
                            && sides.stream().anyMatch(b.fields::containsAll);
                };
        return equalFields.stream()
                        .anyMatch(set -> !a.members(set).isEmpty() && !b.members(set).isEmpty())
                || otherConditions.stream()
                        .filter(condition -> condition.isA(SqlKind.EQUALS))
                        .anyMatch(equatesThem);
    }

    /**
     * The join of two parts, on all conditions that their fields suffice for and that neither has.
     */
    Part join(Part left, Part right) {
        List<Integer> fields = new ArrayList<>(left.fields);
        fields.addAll(right.fields);
        Set<Object> applied = new HashSet<>(left.applied);
        applied.addAll(right.applied);
        List<RexNode> conditions = new ArrayList<>();
        for (Set<Integer> set : equalFields) {
            List<Integer> lefts = left.members(set);
            List<Integer> rights = right.members(set);
            if (!lefts.isEmpty() && !rights.isEmpty()) {
                lefts.forEach(field -> conditions.add(equality(field, rights.get(0))));
                rights.stream()
                        .skip(1)
                        .forEach(field -> conditions.add(equality(lefts.get(0), field)));
                applied.add(set);
            }
        }
        for (RexNode condition : otherConditions) {
            if (fields.containsAll(RelOptUtil.InputFinder.bits(condition).asList())
                    && applied.add(condition)) {
                conditions.add(condition);
            }
        }
        RexNode on = renumbered(RexUtil.composeConjunction(rex, conditions), fields::indexOf);
        return new Part(
                LogicalJoin.create(
                        left.node, right.node, List.of(), on, Set.of(), JoinRelType.INNER),
                fields,
                applied);
    }

    private RexNode equality(int a, int b) {
        return rex.makeCall(
                FlinkSqlOperatorTable.EQUALS,
                new RexInputRef(a, types.get(a)),
                new RexInputRef(b, types.get(b)));
    }

    /** The join of all inputs, with the fields that the run had. */
    @SuppressWarnings("deprecation") // Flink 1.20 lacks what replaces it in 2.2.
    RelNode finish(Part all) {
        List<RexInputRef> restored =
                output.stream()
                        .map(
                                field ->
                                        RexInputRef.of(
                                                all.fields.indexOf(field), all.node.getRowType()))
                        .collect(toList());
        return LogicalProject.create(all.node, List.of(), restored, top.getRowType());
    }

    /** An input, or the join of some. */
    static final class Part {
        final RelNode node;
        private final List<Integer> fields;

        /** The conditions, and the sets of equal fields, that its joins have. */
        private final Set<Object> applied;

        private Part(RelNode node, List<Integer> fields, Set<Object> applied) {
            this.node = node;
            this.fields = fields;
            this.applied = applied;
        }

        /** Its fields of a set. Once a join has made them equal, the first stands for all. */
        private List<Integer> members(Set<Integer> set) {
            return fields.stream()
                    .filter(set::contains)
                    .limit(applied.contains(set) ? 1 : set.size())
                    .collect(toList());
        }
    }
}
