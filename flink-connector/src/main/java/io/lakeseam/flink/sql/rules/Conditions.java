package io.lakeseam.flink.sql.rules;

import static io.lakeseam.flink.compute.expression.Comparison.EQUAL;
import static io.lakeseam.flink.compute.expression.Comparison.GREATER;
import static io.lakeseam.flink.compute.expression.Comparison.LESS;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compute.expression.Comparison;
import io.lakeseam.flink.compute.expression.Condition;
import io.lakeseam.flink.compute.expression.Constant;
import io.lakeseam.flink.compute.expression.Expression;
import io.lakeseam.flink.compute.expression.NotNull;
import io.lakeseam.flink.compute.expression.NumberSet;
import io.lakeseam.flink.compute.expression.TextTest;
import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.ValueType;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import org.apache.calcite.plan.RelOptUtil;
import org.apache.calcite.rex.RexCall;
import org.apache.calcite.rex.RexInputRef;
import org.apache.calcite.rex.RexLiteral;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexUnknownAs;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlOperator;
import org.apache.calcite.util.Sarg;
import org.apache.flink.calcite.shaded.com.google.common.collect.BoundType;
import org.apache.flink.calcite.shaded.com.google.common.collect.Range;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.DecimalDataUtils;
import org.apache.flink.table.planner.functions.sql.FlinkSqlOperatorTable;
import org.apache.flink.table.planner.plan.utils.RexLiteralUtil;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.DoubleType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/**
 * Translates Calcite's conditions to forms over vectors, with exactly the meaning that Flink's
 * generated code gives them.
 */
final class Conditions {
    private static final Map<SqlKind, Integer> COMPARISONS =
            Map.ofEntries(
                    Map.entry(SqlKind.EQUALS, EQUAL),
                    Map.entry(SqlKind.NOT_EQUALS, Comparison.not(EQUAL)),
                    Map.entry(SqlKind.LESS_THAN, LESS),
                    Map.entry(SqlKind.LESS_THAN_OR_EQUAL, LESS | EQUAL),
                    Map.entry(SqlKind.GREATER_THAN, GREATER),
                    Map.entry(SqlKind.GREATER_THAN_OR_EQUAL, GREATER | EQUAL));

    private static final Set<SqlOperator> NEVER_THROW =
            Set.of(
                    FlinkSqlOperatorTable.AND,
                    FlinkSqlOperatorTable.OR,
                    FlinkSqlOperatorTable.NOT,
                    FlinkSqlOperatorTable.CASE,
                    FlinkSqlOperatorTable.IS_NULL,
                    FlinkSqlOperatorTable.IS_NOT_NULL,
                    FlinkSqlOperatorTable.UPPER,
                    FlinkSqlOperatorTable.LOWER,
                    FlinkSqlOperatorTable.TRIM,
                    FlinkSqlOperatorTable.CONCAT,
                    FlinkSqlOperatorTable.CHAR_LENGTH,
                    FlinkSqlOperatorTable.DATETIME_PLUS);

    private Conditions() {}

    /** Empty if it has no such form. */
    static Optional<Condition> overVectors(RexNode node) {
        return is(node, true);
    }

    /** Whether a condition may fail on some row, as a cast may. No form over vectors does. */
    static boolean canThrow(RexNode node) {
        if (node instanceof RexInputRef
                || node instanceof RexLiteral
                || overVectors(node).isPresent()
                || Expressions.overVectors(node).isPresent()) {
            return false;
        }
        if (!(node instanceof RexCall)) {
            return true;
        }
        List<RexNode> operands = ((RexCall) node).getOperands();
        // Flink may parse a string to compare it with another type.
        boolean comparesAlike =
                COMPARISONS.containsKey(node.getKind())
                        && operands.get(0)
                                .getType()
                                .getFamily()
                                .equals(operands.get(1).getType().getFamily());
        return !(comparesAlike || NEVER_THROW.contains(((RexCall) node).getOperator()))
                || operands.stream().anyMatch(Conditions::canThrow);
    }

    /**
     * Whether a join has a key that holds a FLOAT or a DOUBLE. Flink's hash, merge and nested-loop
     * joins each match NaN and -0.0 in their own way, so only Flink's plan gives Flink's rows.
     */
    static boolean equatesFloats(RexNode condition) {
        return RelOptUtil.conjunctions(condition).stream()
                .filter(conjunct -> conjunct.isA(SqlKind.EQUALS))
                .map(equality -> ((RexCall) equality).getOperands())
                .filter(sides -> sides.stream().allMatch(RexInputRef.class::isInstance))
                .map(sides -> Plans.type(sides.get(0)))
                .anyMatch(key -> LogicalTypeChecks.hasNested(key, Conditions::isFloat));
    }

    static Condition is(Expression value, boolean truth) {
        return new NumberSet(value, new long[] {0}, truth);
    }

    /** The condition that a node is TRUE, or that it is FALSE. An UNKNOWN one meets neither. */
    private static Optional<Condition> is(RexNode node, boolean truth) {
        if (!(node instanceof RexCall)) {
            return Expressions.overVectors(node).map(value -> is(value, truth));
        }
        RexCall call = (RexCall) node;
        List<RexNode> operands = call.getOperands();
        switch (call.getKind()) {
            case AND:
            case OR:
                return Expressions.all(operands, operand -> is(operand, truth))
                        .map(call.isA(SqlKind.AND) == truth ? Condition::all : Condition::any);
            case NOT:
                return is(operands.get(0), !truth);
            case REINTERPRET:
                // LongLists wraps a condition in this cast, which changes no value.
                return Plans.type(operands.get(0)).is(LogicalTypeRoot.BOOLEAN)
                        ? is(operands.get(0), truth)
                        : Optional.empty();
            case IS_TRUE:
                return is(operands.get(0), true).map(test -> truth ? test : test.isNotTrue());
            case IS_NOT_TRUE:
                return is(operands.get(0), true).map(test -> truth ? test.isNotTrue() : test);
            case IS_NULL:
            case IS_NOT_NULL:
                return Expressions.overVectors(operands.get(0))
                        .map(value -> isNull(value, call.isA(SqlKind.IS_NULL) == truth));
            case LIKE:
                return like(call, truth);
            case SEARCH:
                return Expressions.overVectors(operands.get(0))
                        .flatMap(value -> search(value, (RexLiteral) operands.get(1), truth));
            default:
                Integer outcomes = COMPARISONS.get(call.getKind());
                if (outcomes == null) {
                    return Optional.empty();
                }
                int passing = truth ? outcomes : Comparison.not(outcomes);
                return compare(operands.get(0), passing, operands.get(1));
        }
    }

    private static Condition isNull(Expression value, boolean truth) {
        return truth ? new NotNull(value).isNotTrue() : new NotNull(value);
    }

    private static Optional<Condition> like(RexCall call, boolean truth) {
        List<RexNode> operands = call.getOperands();
        if (!call.getOperator().getName().equals("LIKE")
                || operands.size() != 2
                || !isConstant(operands.get(1))) {
            return Optional.empty();
        }
        return Expressions.overVectors(operands.get(0))
                .filter(value -> isString(value.type))
                .flatMap(
                        value -> TextTest.like(value, valueOf(operands.get(1)).toString(), !truth));
    }

    private static boolean isConstant(RexNode node) {
        return node instanceof RexLiteral
                && !((RexLiteral) node).isNull()
                && Expressions.isHeld(node.getType());
    }

    private static Object valueOf(RexNode constant) {
        return RexLiteralUtil.toFlinkInternalValue((RexLiteral) constant).f0;
    }

    private static boolean isString(LogicalType type) {
        return type.is(LogicalTypeFamily.CHARACTER_STRING);
    }

    private static boolean isFloat(LogicalType type) {
        return type.is(LogicalTypeFamily.APPROXIMATE_NUMERIC);
    }

    private static boolean isExact(LogicalType type) {
        return type.is(LogicalTypeFamily.EXACT_NUMERIC);
    }

    private static Optional<Condition> compare(RexNode left, int outcomes, RexNode right) {
        if (isConstant(left) && !isConstant(right)) {
            return compare(right, Comparison.mirrored(outcomes), left);
        }
        Optional<Expression> first = Expressions.overVectors(left);
        if (isConstant(right)) {
            return first.flatMap(
                    a -> compareWithConstant(a, outcomes, valueOf(right), Plans.type(right)));
        }
        return first.flatMap(
                a -> Expressions.overVectors(right).flatMap(b -> compare(a, outcomes, b)));
    }

    private static Optional<Condition> compareWithConstant(
            Expression value, int outcomes, Object constant, LogicalType type) {
        if (isString(value.type) && isString(type)) {
            return Optional.of(TextTest.comparing(value, outcomes, constant.toString()));
        }
        if (isFloat(value.type) && constant instanceof DecimalData) {
            double number = DecimalDataUtils.doubleValue((DecimalData) constant);
            return Optional.of(
                    new Comparison(value, outcomes, new Constant(number, new DoubleType()), true));
        }
        OptionalLong number = numberOf(constant, type, value.type);
        if (number.isEmpty()) {
            return compare(value, outcomes, new Constant(constant, type));
        }
        Object held = new ValueType(value.type).fromNumber(number.getAsLong());
        return compare(value, outcomes, new Constant(held, value.type));
    }

    /**
     * The long by which a column would hold a constant, such as 150 for 1.5 in a DECIMAL(9, 2).
     * Empty if the column cannot hold it exactly in a long.
     */
    private static OptionalLong numberOf(Object constant, LogicalType type, LogicalType column) {
        Storage storage = Storage.of(column);
        if (isExact(type) && isExact(column) && storage.slotMask() != 0) {
            BigDecimal unscaled =
                    new BigDecimal(constant.toString())
                            .movePointRight(Storage.scale(column))
                            .stripTrailingZeros();
            boolean fits =
                    Expressions.isWhole(column)
                            ? unscaled.toBigInteger().bitLength()
                                    < Long.bitCount(storage.slotMask())
                            : unscaled.precision() - unscaled.scale() <= Storage.precision(column);
            return fits && unscaled.scale() <= 0
                    ? OptionalLong.of(unscaled.longValueExact())
                    : OptionalLong.empty();
        }
        return type.is(LogicalTypeRoot.DATE) && column.is(LogicalTypeRoot.DATE)
                ? OptionalLong.of((Integer) constant)
                : OptionalLong.empty();
    }

    private static Optional<Condition> compare(Expression a, int outcomes, Expression b) {
        if (isExact(a.type) && isExact(b.type) && Storage.scale(a.type) != Storage.scale(b.type)) {
            int scale = Math.max(Storage.scale(a.type), Storage.scale(b.type));
            DecimalType common = new DecimalType(DecimalType.MAX_PRECISION, scale);
            return Expressions.all(List.of(a, b), side -> Expressions.widened(side, common))
                    .flatMap(sides -> compare(sides.get(0), outcomes, sides.get(1)));
        }
        return isComparable(a.type, b.type) || isComparable(b.type, a.type)
                ? Optional.of(new Comparison(a, outcomes, b, false))
                : Optional.empty();
    }

    private static boolean isComparable(LogicalType a, LogicalType b) {
        if (isExact(a) && isExact(b)) {
            // A long decimal may be boxed, and is then compared as an object.
            return a.is(b.getTypeRoot())
                    || (Storage.of(a) != Storage.LONG_DECIMAL
                            && Storage.of(b) != Storage.LONG_DECIMAL);
        }
        if (a.is(LogicalTypeRoot.DOUBLE)) {
            return Expressions.isWhole(b) || isFloat(b);
        }
        return (isString(a) && isString(b))
                || (a.is(b.getTypeRoot())
                        && (a.is(LogicalTypeFamily.DATETIME)
                                || a.isAnyOf(LogicalTypeRoot.BOOLEAN, LogicalTypeRoot.FLOAT)));
    }

    /** IN, BETWEEN and their like, which Calcite has merged into a set of ranges. */
    private static Optional<Condition> search(Expression value, RexLiteral ranges, boolean truth) {
        Sarg<?> sarg = requireNonNull(ranges.getValueAs(Sarg.class));
        LogicalType type = Plans.type(ranges);
        boolean points = sarg.isPoints() || sarg.isComplementedPoints();
        Optional<Condition> ofValues =
                points
                        ? points(value, sarg, type, sarg.isPoints() != truth)
                        : Expressions.all(
                                        List.<Range<?>>copyOf(sarg.rangeSet.asRanges()),
                                        range -> range(value, range, type, truth))
                                .map(truth ? Condition::any : Condition::all);
        boolean takesNull = sarg.nullAs == (truth ? RexUnknownAs.TRUE : RexUnknownAs.FALSE);
        return ofValues.map(
                test -> takesNull ? Condition.any(List.of(test, isNull(value, true))) : test);
    }

    private static Optional<Condition> points(
            Expression value, Sarg<?> sarg, LogicalType type, boolean negated) {
        List<Object> members = new ArrayList<>();
        for (Range<?> point :
                (sarg.isPoints() ? sarg.rangeSet : sarg.rangeSet.complement()).asRanges()) {
            members.add(RexLiteralUtil.toFlinkInternalValue(point.lowerEndpoint(), type));
        }
        if (members.isEmpty() || members.contains(null) || outgrowsDecimals(type, value.type)) {
            return Optional.empty();
        }
        // Flink casts the value and the members to a common type, which may pad a CHAR.
        if (value.type.is(LogicalTypeRoot.VARCHAR) && isString(type)) {
            List<String> texts = members.stream().map(Object::toString).collect(toList());
            return Optional.of(TextTest.in(value, texts, negated));
        }
        long[] numbers =
                members.stream()
                        .flatMapToLong(member -> numberOf(member, type, value.type).stream())
                        .toArray();
        return numbers.length == members.size()
                ? Optional.of(new NumberSet(value, numbers, negated))
                : Optional.empty();
    }

    /** Whether Flink's cast of two numbers to a common type can make one null. */
    private static boolean outgrowsDecimals(LogicalType a, LogicalType b) {
        return isExact(a)
                && isExact(b)
                && Math.max(Expressions.wholeDigits(a), Expressions.wholeDigits(b))
                                + Math.max(Storage.scale(a), Storage.scale(b))
                        > DecimalType.MAX_PRECISION;
    }

    private static Optional<Condition> range(
            Expression value, Range<?> range, LogicalType type, boolean truth) {
        List<Optional<Condition>> bounds = new ArrayList<>();
        if (range.hasLowerBound()) {
            int within = GREATER | (range.lowerBoundType() == BoundType.CLOSED ? EQUAL : 0);
            bounds.add(bound(value, within, range.lowerEndpoint(), type, truth));
        }
        if (range.hasUpperBound()) {
            int within = LESS | (range.upperBoundType() == BoundType.CLOSED ? EQUAL : 0);
            bounds.add(bound(value, within, range.upperEndpoint(), type, truth));
        }
        return bounds.isEmpty()
                ? Optional.empty()
                : Expressions.all(bounds, bound -> bound)
                        .map(truth ? Condition::all : Condition::any);
    }

    private static Optional<Condition> bound(
            Expression value, int within, Comparable<?> end, LogicalType type, boolean truth) {
        int outcomes = truth ? within : Comparison.not(within);
        return Optional.ofNullable(RexLiteralUtil.toFlinkInternalValue(end, type))
                .flatMap(constant -> compareWithConstant(value, outcomes, constant, type));
    }
}
