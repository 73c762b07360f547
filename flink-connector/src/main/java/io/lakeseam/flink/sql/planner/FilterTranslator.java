package io.lakeseam.flink.sql.planner;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.Filter.Op;
import java.io.Serializable;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoField;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.expressions.CallExpression;
import org.apache.flink.table.expressions.FieldReferenceExpression;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.expressions.ValueLiteralExpression;
import org.apache.flink.table.functions.BuiltInFunctionDefinitions;
import org.apache.flink.table.functions.FunctionDefinition;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;

/** Translates one condition to a filter that matches at least the same rows. */
@Internal
public final class FilterTranslator {
    /** Each comparison, and what it is with the literal on the left. */
    private static final Map<FunctionDefinition, List<Op>> COMPARISONS =
            Map.of(
                    BuiltInFunctionDefinitions.EQUALS, List.of(Op.IN, Op.IN),
                    BuiltInFunctionDefinitions.NOT_EQUALS, List.of(Op.NOT_EQUAL, Op.NOT_EQUAL),
                    BuiltInFunctionDefinitions.LESS_THAN, List.of(Op.LESS, Op.GREATER),
                    BuiltInFunctionDefinitions.LESS_THAN_OR_EQUAL,
                            List.of(Op.LESS_OR_EQUAL, Op.GREATER_OR_EQUAL),
                    BuiltInFunctionDefinitions.GREATER_THAN, List.of(Op.GREATER, Op.LESS),
                    BuiltInFunctionDefinitions.GREATER_THAN_OR_EQUAL,
                            List.of(Op.GREATER_OR_EQUAL, Op.LESS_OR_EQUAL));

    private final IntFunction<Optional<RowType.RowField>> columns;
    private boolean exact = true;

    /**
     * @param columns gives the stored column behind a field of the scan, if there is one
     */
    public FilterTranslator(IntFunction<Optional<RowType.RowField>> columns) {
        this.columns = columns;
    }

    /** Whether the filter matches no more than the condition. */
    public boolean wasExact() {
        return exact;
    }

    /**
     * A condition whose chains of OR and of AND are each one call. Flink spells an IN list as a
     * chain that is as deep as the list is long, and overflows its own stack if a source hands that
     * back.
     */
    public static ResolvedExpression flattened(ResolvedExpression condition) {
        if (!(condition instanceof CallExpression)) {
            return condition;
        }
        CallExpression call = (CallExpression) condition;
        Deque<ResolvedExpression> args = new ArrayDeque<>(call.getResolvedChildren());
        while (isChain(call.getFunctionDefinition(), args.peekFirst())) {
            List<ResolvedExpression> inner = args.removeFirst().getResolvedChildren();
            for (int i = inner.size() - 1; i >= 0; i--) {
                args.addFirst(inner.get(i));
            }
        }
        return call.replaceArgs(
                args.stream().map(FilterTranslator::flattened).collect(toList()),
                call.getOutputDataType());
    }

    private static boolean isChain(
            FunctionDefinition function, @Nullable ResolvedExpression first) {
        return isAndOrOr(function)
                && first instanceof CallExpression
                && ((CallExpression) first).getFunctionDefinition().equals(function);
    }

    private static boolean isAndOrOr(FunctionDefinition function) {
        return function.equals(BuiltInFunctionDefinitions.AND)
                || function.equals(BuiltInFunctionDefinitions.OR);
    }

    /** Takes a {@link #flattened} condition. */
    public Filter translate(ResolvedExpression condition) {
        Optional<Filter> filter =
                condition instanceof CallExpression
                        ? call((CallExpression) condition)
                        : isBoolean(condition, true);
        exact &= filter.isPresent();
        return filter.orElse(Filter.ALL);
    }

    private Optional<Filter> isBoolean(ResolvedExpression field, boolean value) {
        return column(field).map(column -> Filter.of(Op.IN, column.getName(), List.of(value)));
    }

    private Optional<Filter> call(CallExpression call) {
        FunctionDefinition function = call.getFunctionDefinition();
        List<ResolvedExpression> args = call.getResolvedChildren();
        if (isAndOrOr(function)) {
            List<Filter> parts = args.stream().map(this::translate).collect(toList());
            boolean and = function.equals(BuiltInFunctionDefinitions.AND);
            return Optional.of(and ? Filter.and(parts) : Filter.or(parts));
        }
        List<Op> ops = COMPARISONS.get(function);
        if (ops != null) {
            return compare(ops.get(0), args.get(0), args.get(1))
                    .or(() -> compare(ops.get(1), args.get(1), args.get(0)));
        }
        if (function.equals(BuiltInFunctionDefinitions.IS_NULL)
                || function.equals(BuiltInFunctionDefinitions.IS_NOT_NULL)) {
            Op op =
                    function.equals(BuiltInFunctionDefinitions.IS_NULL)
                            ? Op.IS_NULL
                            : Op.IS_NOT_NULL;
            // Paimon's null counts are wrong for nested columns.
            return column(args.get(0))
                    .filter(column -> Storage.of(column.getType()) != Storage.NESTED)
                    .map(column -> Filter.of(op, column.getName(), List.of()));
        }
        if (function.equals(BuiltInFunctionDefinitions.NOT)) {
            return isBoolean(args.get(0), false);
        }
        if (function.equals(BuiltInFunctionDefinitions.LIKE)) {
            return column(args.get(0)).flatMap(column -> startsWith(column, args));
        }
        return Optional.empty();
    }

    private static Optional<Filter> startsWith(
            RowType.RowField column, List<ResolvedExpression> like) {
        Function<Integer, Optional<String>> text =
                arg -> literal(like.get(arg), column.getType()).map(String::valueOf);
        // Without an ESCAPE, what a backslash means depends on the version of Flink.
        Optional<String> escape =
                like.size() > 2
                        ? text.apply(2).filter(given -> given.matches("[^%_]"))
                        : text.apply(1).filter(pattern -> !pattern.contains("\\")).map(any -> "\\");
        return escape.flatMap(with -> text.apply(1).flatMap(pattern -> prefix(pattern, with)))
                .map(prefix -> Filter.of(Op.STARTS_WITH, column.getName(), List.of(prefix)));
    }

    /** The text that a pattern asks for at the start, if its only wildcard is a last %. */
    private static Optional<String> prefix(String pattern, String escape) {
        String special = "[%_" + Pattern.quote(escape) + "]";
        String escaped = Pattern.quote(escape) + "(" + special + ")";
        return pattern.matches("(?s)(?:" + escaped + "|(?!" + special + ").)++%")
                ? Optional.of(pattern.substring(0, pattern.length() - 1).replaceAll(escaped, "$1"))
                : Optional.empty();
    }

    private Optional<Filter> compare(Op op, ResolvedExpression field, ResolvedExpression value) {
        Optional<RowType.RowField> column = column(field);
        return column.flatMap(found -> literal(value, found.getType()))
                .map(literal -> Filter.of(op, column.orElseThrow().getName(), List.of(literal)));
    }

    private Optional<RowType.RowField> column(ResolvedExpression expression) {
        if (!(expression instanceof FieldReferenceExpression)) {
            return Optional.empty();
        }
        FieldReferenceExpression field = (FieldReferenceExpression) expression;
        return columns.apply(field.getFieldIndex())
                .filter(column -> column.getName().equals(field.getName()));
    }

    /**
     * The literal, if it is exactly a value of the type. Floats, CHAR and TIME compare differently
     * in the stores, and are left to Flink.
     */
    private static Optional<? extends Serializable> literal(
            ResolvedExpression expression, LogicalType type) {
        if (!(expression instanceof ValueLiteralExpression)) {
            return Optional.empty();
        }
        ValueLiteralExpression literal = (ValueLiteralExpression) expression;
        LogicalType given = literal.getOutputDataType().getLogicalType();
        if (type.is(LogicalTypeFamily.EXACT_NUMERIC) && given.is(LogicalTypeFamily.EXACT_NUMERIC)) {
            return literal.getValueAs(Number.class)
                    .flatMap(number -> number(new BigDecimal(number.toString()), type));
        }
        if (type.is(LogicalTypeRoot.VARCHAR) && given.is(LogicalTypeFamily.CHARACTER_STRING)) {
            return literal.getValueAs(String.class);
        }
        if (!given.is(type.getTypeRoot())) {
            return Optional.empty();
        }
        switch (type.getTypeRoot()) {
            case BOOLEAN:
                return literal.getValueAs(Boolean.class);
            case DATE:
                return literal.getValueAs(LocalDate.class).map(LocalDate::toEpochDay);
            case TIMESTAMP_WITHOUT_TIME_ZONE:
                return literal.getValueAs(LocalDateTime.class)
                        .map(time -> time.toInstant(ZoneOffset.UTC))
                        .filter(time -> fits(time, type));
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE:
                return literal.getValueAs(Instant.class).filter(time -> fits(time, type));
            default:
                return Optional.empty();
        }
    }

    private static boolean fits(Instant time, LogicalType type) {
        return time.get(ChronoField.NANO_OF_SECOND)
                        % (int) Math.pow(10, 9 - Storage.precision(type))
                == 0;
    }

    private static Optional<Serializable> number(BigDecimal value, LogicalType type) {
        if (value.stripTrailingZeros().scale() > Storage.scale(type)) {
            return Optional.empty();
        }
        BigDecimal scaled = value.setScale(Storage.scale(type), RoundingMode.UNNECESSARY);
        if (type.is(LogicalTypeRoot.DECIMAL)) {
            boolean fits = scaled.precision() <= Storage.precision(type);
            return fits ? Optional.of(scaled) : Optional.empty();
        }
        int bits = Long.bitCount(Storage.of(type).slotMask());
        return scaled.toBigInteger().bitLength() < bits
                ? Optional.of(scaled.longValue())
                : Optional.empty();
    }
}
