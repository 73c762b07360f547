package io.lakeseam.flink.sql.rules;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.IntUnaryOperator;
import javax.annotation.Nullable;
import org.apache.calcite.plan.RelOptUtil;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Aggregate;
import org.apache.calcite.rel.core.AggregateCall;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rex.RexInputRef;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexProgramBuilder;
import org.apache.calcite.rex.RexShuttle;
import org.apache.calcite.rex.RexUtil;
import org.apache.calcite.sql.SqlAggFunction;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.util.ImmutableBitSet;
import org.apache.flink.table.planner.functions.sql.FlinkSqlOperatorTable;
import org.apache.flink.table.planner.plan.nodes.logical.FlinkLogicalCalc;

/**
 * Groups one side of a join that stays Flink's, if the aggregate above the join takes all its
 * values from that side. The readers then send a row for each key in place of all its rows, and the
 * aggregate above adds those up. Flink's own rule for this is off by default, multiplies sums by
 * counts, and takes no outer join.
 */
final class EarlyAggregate {
    /** A side is grouped only if it has at least this many rows for each group. */
    private static final double MIN_ROWS_PER_GROUP = 5;

    private final FragmentTranslator fragments;

    EarlyAggregate(FragmentTranslator fragments) {
        this.fragments = fragments;
    }

    RelNode apply(RelNode node) {
        RelNode rewritten = Plans.withInputs(node, this::apply);
        if (!Plans.isPlainAggregate(rewritten)) {
            return rewritten;
        }
        return split((Aggregate) rewritten, 0)
                .or(() -> split((Aggregate) rewritten, 1))
                .orElse(rewritten);
    }

    private Optional<RelNode> split(Aggregate whole, int side) {
        RelNode input = whole.getInput();
        boolean projects = Plans.isProgram(input) && Plans.condition(input) == null;
        RelNode below = projects ? input.getInput(0) : input;
        if (!(below instanceof Join) || !staysInFlink((Join) below, side)) {
            return Optional.empty();
        }
        Join join = (Join) below;
        Map<Integer, Integer> inJoin = new HashMap<>();
        for (int field : RelOptUtil.getAllFields(whole)) {
            OptionalInt source = projects ? Plans.inputField(input, field) : OptionalInt.of(field);
            if (source.isEmpty()) {
                return Optional.empty();
            }
            inJoin.put(field, source.getAsInt());
        }
        RelNode rows = join.getInput(side);
        int start = side == 0 ? 0 : join.getLeft().getRowType().getFieldCount();
        ImmutableBitSet own =
                ImmutableBitSet.range(start, start + rows.getRowType().getFieldCount());
        ImmutableBitSet keys =
                RelOptUtil.InputFinder.bits(join.getCondition())
                        .union(whole.getGroupSet().permute(inJoin))
                        .intersect(own)
                        .shift(-start);
        boolean isPadded =
                side == 0
                        ? join.getJoinType().generatesNullsOnLeft()
                        : join.getJoinType().generatesNullsOnRight();
        List<AggregateCall> early = new ArrayList<>();
        for (AggregateCall call : whole.getAggCallList()) {
            List<Integer> arguments = call.getArgList().stream().map(inJoin::get).collect(toList());
            // COUNT(*) counts the nulls that an outer join puts in place of a missing row.
            if (!canBeAddedUp(call)
                    || !arguments.stream().allMatch(own::get)
                    || (arguments.isEmpty() && isPadded)) {
                return Optional.empty();
            }
            arguments.replaceAll(field -> field - start);
            early.add(call(call.getAggregation(), arguments, keys, rows, null));
        }
        if (!isWorthGrouping(rows, keys)) {
            return Optional.empty();
        }
        Aggregate groups = whole.copy(whole.getTraitSet(), rows, keys, null, early);
        // The readers take no key or function whose result could depend on how rows are grouped.
        if (FinalAggregate.of(groups).isEmpty()) {
            return Optional.empty();
        }
        int growth = groups.getRowType().getFieldCount() - own.cardinality();
        IntUnaryOperator moved =
                field ->
                        own.get(field)
                                ? start + keys.indexOf(field - start)
                                : field < start ? field : field + growth;
        return Optional.of(
                        addingUp(
                                whole,
                                with(join, side, groups, moved),
                                field -> moved.applyAsInt(requireNonNull(inJoin.get(field))),
                                start + keys.cardinality()))
                .filter(result -> result.getRowType().equals(whole.getRowType()));
    }

    private boolean staysInFlink(Join join, int side) {
        return join.getJoinType().projectsRight()
                && !JoinTranslator.hasHint(join)
                && RexUtil.isDeterministic(join.getCondition())
                && fragments.find(join.getInput(side)).filter(fragments::mayAggregate).isPresent()
                && fragments.limits.pruningColumns(join).isEmpty()
                && fragments.find(join).isEmpty();
    }

    private static boolean canBeAddedUp(AggregateCall call) {
        return AggregateCalls.isKnown(call)
                && !call.hasFilter()
                && call.getAggregation().getKind() != SqlKind.AVG;
    }

    private boolean isWorthGrouping(RelNode rows, ImmutableBitSet keys) {
        double groups = 1;
        for (int key : keys) {
            groups *= fragments.estimates.distinct(rows, key);
        }
        // With no key, an empty side would give a row.
        return !keys.isEmpty() && fragments.estimates.rows(rows) >= MIN_ROWS_PER_GROUP * groups;
    }

    /**
     * @param moved gives the new place of each of the join's fields
     */
    private static Join with(Join join, int side, RelNode groups, IntUnaryOperator moved) {
        RexNode condition =
                join.getCondition()
                        .accept(
                                new RexShuttle() {
                                    @Override
                                    public RexNode visitInputRef(RexInputRef field) {
                                        return new RexInputRef(
                                                moved.applyAsInt(field.getIndex()),
                                                field.getType());
                                    }
                                });
        return join.copy(
                join.getTraitSet(),
                condition,
                side == 0 ? groups : join.getLeft(),
                side == 0 ? join.getRight() : groups,
                join.getJoinType(),
                join.isSemiJoinDone());
    }

    /**
     * @param moved gives the place in the join of each field that the aggregate groups by
     * @param firstValue where the join has the early results
     */
    private static RelNode addingUp(
            Aggregate whole, Join join, IntUnaryOperator moved, int firstValue) {
        RexProgramBuilder fields =
                new RexProgramBuilder(join.getRowType(), join.getCluster().getRexBuilder());
        List<String> names = whole.getRowType().getFieldNames();
        for (int i = 0; i < names.size(); i++) {
            int value = i - whole.getGroupCount();
            fields.addProject(
                    value < 0 ? moved.applyAsInt(whole.getGroupSet().nth(i)) : firstValue + value,
                    names.get(i));
        }
        RelNode input = FlinkLogicalCalc.create(join, fields.getProgram());
        ImmutableBitSet keys = ImmutableBitSet.range(whole.getGroupCount());
        List<AggregateCall> calls = new ArrayList<>();
        for (AggregateCall call : whole.getAggCallList()) {
            int field = keys.cardinality() + calls.size();
            SqlAggFunction function = call.getAggregation();
            calls.add(
                    call(
                            function.getKind() == SqlKind.COUNT
                                    ? FlinkSqlOperatorTable.SUM0
                                    : function,
                            List.of(field),
                            keys,
                            input,
                            names.get(field)));
        }
        return whole.copy(whole.getTraitSet(), input, keys, null, calls);
    }

    @SuppressWarnings("deprecation")
    private static AggregateCall call(
            SqlAggFunction function,
            List<Integer> arguments,
            ImmutableBitSet keys,
            RelNode input,
            @Nullable String name) {
        return AggregateCall.create(
                function, false, false, arguments, -1, keys.cardinality(), input, null, name);
    }
}
