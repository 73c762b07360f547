package io.lakeseam.flink.sql.rules;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compute.expression.Arithmetic;
import io.lakeseam.flink.compute.expression.Choice;
import io.lakeseam.flink.compute.expression.Condition;
import io.lakeseam.flink.compute.expression.Constant;
import io.lakeseam.flink.compute.expression.DatePart;
import io.lakeseam.flink.compute.expression.Expression;
import io.lakeseam.flink.compute.expression.FieldValue;
import io.lakeseam.flink.compute.expression.GeneratedValue;
import io.lakeseam.flink.compute.expression.Substring;
import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.ValueType;
import io.lakeseam.flink.plan.ExpandNode;
import io.lakeseam.flink.plan.PlanNode;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexCall;
import org.apache.calcite.rex.RexFieldAccess;
import org.apache.calcite.rex.RexInputRef;
import org.apache.calcite.rex.RexLiteral;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexOver;
import org.apache.calcite.rex.RexSubQuery;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlOperator;
import org.apache.flink.table.api.TableConfig;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.functions.BuiltInFunctionDefinition;
import org.apache.flink.table.planner.calcite.FlinkTypeFactory;
import org.apache.flink.table.planner.codegen.CalcCodeGenerator$;
import org.apache.flink.table.planner.functions.bridging.BridgingSqlFunction;
import org.apache.flink.table.planner.functions.sql.FlinkSqlOperatorTable;
import org.apache.flink.table.planner.functions.utils.ScalarSqlFunction;
import org.apache.flink.table.planner.plan.nodes.calcite.Expand;
import org.apache.flink.table.planner.plan.utils.JoinUtil;
import org.apache.flink.table.planner.plan.utils.RexLiteralUtil;
import org.apache.flink.table.planner.utils.JavaScalaConversionUtil;
import org.apache.flink.table.runtime.generated.GeneratedJoinCondition;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.TinyIntType;
import org.apache.flink.table.types.logical.VarCharType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.apache.flink.table.utils.DateTimeUtils;
import scala.Option;

/**
 * Translates Calcite's expressions. An expression gets a form over vectors if Lakeseam can match
 * Flink's result exactly. For any other, a reader runs the code that Flink generates for it.
 */
final class Expressions {
    private static final Map<SqlKind, Arithmetic.Operator> OPERATORS =
            Map.of(
                    SqlKind.PLUS,
                    Arithmetic.Operator.PLUS,
                    SqlKind.MINUS,
                    Arithmetic.Operator.MINUS,
                    SqlKind.TIMES,
                    Arithmetic.Operator.TIMES,
                    SqlKind.DIVIDE,
                    Arithmetic.Operator.DIVIDE);

    private static final Set<SqlOperator> SUBSTRINGS =
            Set.of(FlinkSqlOperatorTable.SUBSTR, FlinkSqlOperatorTable.SUBSTRING);
    private static final Set<String> DATE_PARTS = Set.of("YEAR", "QUARTER", "MONTH", "DAY");

    private final TableConfig session;
    private final ClassLoader userCode;

    Expressions(TableConfig session, ClassLoader userCode) {
        this.session = session;
        this.userCode = userCode;
    }

    /**
     * Empty if it has no form over vectors. Such a form never throws, so it may be run on more rows
     * than Flink would.
     */
    static Optional<Expression> overVectors(RexNode node) {
        if (!isHeld(node.getType())) {
            return Optional.empty();
        }
        LogicalType type = Plans.type(node);
        if (node instanceof RexInputRef) {
            return Optional.of(new FieldValue(((RexInputRef) node).getIndex(), type));
        }
        if (node instanceof RexLiteral) {
            return Optional.of(
                    new Constant(RexLiteralUtil.toFlinkInternalValue((RexLiteral) node).f0, type));
        }
        if (!(node instanceof RexCall)) {
            return Optional.empty();
        }
        List<RexNode> operands = ((RexCall) node).getOperands();
        if (node.isA(SqlKind.AS)) {
            return overVectors(operands.get(0));
        }
        if (node.isA(SqlKind.CAST)) {
            return overVectors(operands.get(0)).flatMap(operand -> widened(operand, type));
        }
        if (node.isA(SqlKind.CASE)) {
            return choice(operands, type);
        }
        if (node.isA(SqlKind.IS_TRUE)) {
            Expression yes = new Constant(true, type);
            Expression no = new Constant(false, type);
            return Conditions.overVectors(node).map(test -> new Choice(test, yes, no, type));
        }
        if (node.isA(SqlKind.EXTRACT)) {
            return datePart(operands, type);
        }
        if (SUBSTRINGS.contains(((RexCall) node).getOperator())) {
            return substring(operands, type);
        }
        Arithmetic.Operator operator = OPERATORS.get(node.getKind());
        return operator == null || operands.size() != 2
                ? Optional.empty()
                : all(operands, Expressions::overVectors)
                        .flatMap(sides -> arithmetic(operator, sides.get(0), sides.get(1), type));
    }

    private static Optional<Expression> datePart(List<RexNode> operands, LogicalType type) {
        String part =
                operands.get(0) instanceof RexLiteral
                        ? String.valueOf(((RexLiteral) operands.get(0)).getValue())
                        : "";
        return overVectors(operands.get(1))
                .filter(
                        date ->
                                date.type.is(LogicalTypeRoot.DATE)
                                        && DATE_PARTS.contains(part)
                                        && type.is(LogicalTypeRoot.BIGINT))
                .map(date -> new DatePart(date, DateTimeUtils.TimeUnitRange.valueOf(part), type));
    }

    private static Optional<Expression> substring(List<RexNode> operands, LogicalType type) {
        int start = positive(operands.get(1));
        int length = operands.size() == 2 ? Integer.MAX_VALUE : positive(operands.get(2));
        return overVectors(operands.get(0))
                .filter(
                        text ->
                                text.type.is(LogicalTypeFamily.CHARACTER_STRING)
                                        && start > 0
                                        && length > 0)
                .map(text -> new Substring(text, start, length, type));
    }

    /** An INT literal's value, or 0 for anything else. */
    private static int positive(RexNode node) {
        return node instanceof RexLiteral && Plans.type(node).is(LogicalTypeRoot.INTEGER)
                ? requireNonNullElse(((RexLiteral) node).getValueAs(Integer.class), 0)
                : 0;
    }

    /** The operands of a CASE are each WHEN with its THEN, and at last the ELSE. */
    private static Optional<Expression> choice(List<RexNode> operands, LogicalType type) {
        if (operands.size() == 1) {
            return overVectors(operands.get(0)).flatMap(value -> widened(value, type));
        }
        Optional<Condition> when = Conditions.overVectors(operands.get(0));
        Optional<Expression> then = choice(operands.subList(1, 2), type);
        Optional<Expression> otherwise = choice(operands.subList(2, operands.size()), type);
        return when.isPresent() && then.isPresent() && otherwise.isPresent()
                ? Optional.of(new Choice(when.get(), then.get(), otherwise.get(), type))
                : Optional.empty();
    }

    private static Optional<Expression> arithmetic(
            Arithmetic.Operator operator, Expression left, Expression right, LogicalType type) {
        return isOperand(left.type, operator, type) && isOperand(right.type, operator, type)
                ? Optional.of(new Arithmetic(operator, left, right, type))
                : Optional.empty();
    }

    /** Whether {@link Arithmetic} takes an operand of that type for that result. */
    private static boolean isOperand(
            LogicalType operand, Arithmetic.Operator operator, LogicalType result) {
        if (result.is(LogicalTypeRoot.DOUBLE)) {
            return isWhole(operand) || operand.is(LogicalTypeFamily.APPROXIMATE_NUMERIC);
        }
        if (operator == Arithmetic.Operator.DIVIDE) {
            return false;
        }
        if (result.is(LogicalTypeRoot.DECIMAL)) {
            return operand.is(LogicalTypeRoot.DECIMAL)
                    || (isWhole(operand) && wholeDigits(operand) <= wholeDigits(result));
        }
        return isWhole(result) && isWhole(operand);
    }

    /** The cast to a type, if that changes no value. */
    static Optional<Expression> widened(Expression value, LogicalType to) {
        LogicalType from = value.type;
        if (from.copy(true).equals(to.copy(true))
                || (to.is(LogicalTypeRoot.VARCHAR)
                        && from.is(LogicalTypeFamily.CHARACTER_STRING)
                        && LogicalTypeChecks.getLength(to) == VarCharType.MAX_LENGTH)) {
            return Optional.of(value);
        }
        if (to.is(LogicalTypeRoot.DOUBLE)) {
            return arithmetic(Arithmetic.Operator.TIMES, value, new Constant(1.0, to), to);
        }
        boolean holdsAll =
                from.is(LogicalTypeFamily.EXACT_NUMERIC)
                        && to.is(LogicalTypeFamily.EXACT_NUMERIC)
                        && wholeDigits(from) <= wholeDigits(to)
                        && Storage.scale(from) <= Storage.scale(to);
        return holdsAll
                ? arithmetic(
                        Arithmetic.Operator.PLUS,
                        value,
                        new Constant((byte) 0, new TinyIntType()),
                        to)
                : Optional.empty();
    }

    static boolean isWhole(LogicalType type) {
        return type.is(LogicalTypeFamily.INTEGER_NUMERIC);
    }

    /** The digits before the point of an exact number. */
    static int wholeDigits(LogicalType type) {
        return LogicalTypeChecks.getPrecision(type) - Storage.scale(type);
    }

    /** Whether vectors and binary rows can hold the values of a type. */
    static boolean isHeld(RelDataType type) {
        return isHeld(FlinkTypeFactory.toLogicalType(type));
    }

    private static boolean isHeld(LogicalType type) {
        return type.isAnyOf(
                        LogicalTypeRoot.ARRAY,
                        LogicalTypeRoot.MAP,
                        LogicalTypeRoot.MULTISET,
                        LogicalTypeRoot.ROW)
                ? type.getChildren().stream().allMatch(Expressions::isHeld)
                : type.is(LogicalTypeRoot.BOOLEAN)
                        || type.isAnyOf(
                                LogicalTypeFamily.NUMERIC,
                                LogicalTypeFamily.CHARACTER_STRING,
                                LogicalTypeFamily.BINARY_STRING,
                                LogicalTypeFamily.DATETIME);
    }

    /** Empty if a reader cannot compute it at all. */
    Optional<Expression> inReader(RexNode node, RelDataType input) {
        Optional<Expression> quick = overVectors(node);
        return quick.isEmpty() && isHeld(node.getType()) && isSelfContained(node)
                ? Optional.of(generate(node, input))
                : quick;
    }

    /** Empty if a reader cannot compute them all. */
    Optional<List<Expression>> inReader(List<RexNode> nodes, RelDataType input) {
        return all(nodes, node -> inReader(node, input));
    }

    /** The same, and empty too unless their values are held as those of a type's fields. */
    Optional<List<Expression>> inReader(List<RexNode> nodes, RelDataType input, RowType result) {
        return inReader(nodes, input)
                .filter(
                        outputs ->
                                isHeld(result)
                                        && outputs.size() == result.getFieldCount()
                                        && IntStream.range(0, outputs.size())
                                                .allMatch(
                                                        i ->
                                                                new ValueType(outputs.get(i).type)
                                                                        .isHeldAs(
                                                                                new ValueType(
                                                                                        result
                                                                                                .getTypeAt(
                                                                                                        i)))));
    }

    /** Empty if a reader cannot compute all of the projections. */
    Optional<PlanNode> expand(Expand expand, PlanNode input) {
        RowType type = Plans.rowType(expand);
        return all(
                        expand.projects(),
                        outputs -> inReader(outputs, expand.getInput().getRowType(), type))
                .map(projections -> new ExpandNode(input, projections, type));
    }

    static <S, T> Optional<List<T>> all(List<S> nodes, Function<S, Optional<T>> translation) {
        List<T> translated =
                nodes.stream().map(translation).flatMap(Optional::stream).collect(toList());
        return translated.size() == nodes.size() ? Optional.of(translated) : Optional.empty();
    }

    /**
     * The AND of some conditions. Those that could throw come last, and keep their order, so that
     * {@code b <> 0 AND a / b > 1} still tests before it divides.
     */
    Optional<Condition> conditionInReader(List<RexNode> conjuncts, RelDataType input) {
        List<RexNode> ordered = new ArrayList<>(conjuncts);
        ordered.sort(Comparator.comparing(conjunct -> Conditions.overVectors(conjunct).isEmpty()));
        return all(ordered, conjunct -> conjunctInReader(conjunct, input)).map(Condition::all);
    }

    private Optional<Condition> conjunctInReader(RexNode conjunct, RelDataType input) {
        return Conditions.overVectors(conjunct)
                .or(() -> inReader(conjunct, input).map(value -> Conditions.is(value, true)));
    }

    private Expression generate(RexNode node, RelDataType input) {
        return new GeneratedValue(
                CalcCodeGenerator$.MODULE$.generateFunction(
                        FlinkTypeFactory.toLogicalRowType(input),
                        "LakeseamValue",
                        RowType.of(Plans.type(node)),
                        GenericRowData.class,
                        JavaScalaConversionUtil.toScala(List.of(node)),
                        Option.empty(),
                        session,
                        userCode),
                Plans.type(node));
    }

    /** The code of a condition on a left and a right row. Empty if a reader cannot run it. */
    Optional<GeneratedJoinCondition> joinCondition(RexNode node, RowType left, RowType right) {
        return isSelfContained(node)
                ? Optional.of(
                        JoinUtil.generateConditionFunction(session, userCode, node, left, right))
                : Optional.empty();
    }

    /**
     * Whether it depends on nothing but its row. A user's function may need its operator, and so
     * stays there.
     */
    @SuppressWarnings("deprecation") // Flink 1.20 still calls old user functions this way.
    private static boolean isSelfContained(RexNode node) {
        if (node instanceof RexFieldAccess) {
            return isSelfContained(((RexFieldAccess) node).getReferenceExpr());
        }
        if (!(node instanceof RexCall)) {
            return node instanceof RexInputRef || node instanceof RexLiteral;
        }
        SqlOperator operator = ((RexCall) node).getOperator();
        boolean builtIn =
                operator instanceof BridgingSqlFunction
                        ? ((BridgingSqlFunction) operator).getDefinition()
                                instanceof BuiltInFunctionDefinition
                        : !(operator instanceof ScalarSqlFunction);
        return builtIn
                && operator.isDeterministic()
                && !(node instanceof RexOver || node instanceof RexSubQuery)
                && ((RexCall) node).getOperands().stream().allMatch(Expressions::isSelfContained);
    }
}
