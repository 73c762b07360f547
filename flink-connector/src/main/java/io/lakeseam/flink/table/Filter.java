package io.lakeseam.flink.table;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.data.ValueType;
import java.io.Serializable;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/**
 * A condition on top-level columns, used to skip partitions, buckets, files and row groups.
 *
 * <p>There is no NOT, so replacing any part with "true" only widens it. Literals are never null,
 * and are {@link Boolean}, {@link Long} (integers, days, milliseconds of the day), {@link
 * BigDecimal}, {@link String} or {@link Instant} (timestamps of both kinds).
 */
@Internal
public final class Filter implements Serializable {
    /** Matches every row. */
    public static final Filter ALL = new Filter(Op.AND, "", List.of(), List.of());

    private static final long serialVersionUID = 1L;

    /** What a node of the filter does. */
    public enum Op {
        AND,
        OR,
        IN,
        NOT_EQUAL,
        LESS,
        LESS_OR_EQUAL,
        GREATER,
        GREATER_OR_EQUAL,
        STARTS_WITH,
        IS_NULL,
        IS_NOT_NULL
    }

    private final Op op;
    private final String column;
    private final Serializable[] literals;
    private final Filter[] children;

    private Filter(
            Op op, String column, List<? extends Serializable> literals, List<Filter> children) {
        this.op = op;
        this.column = column;
        this.literals = literals.toArray(new Serializable[0]);
        this.children = children.toArray(new Filter[0]);
    }

    public static Filter of(Op op, String column, List<? extends Serializable> literals) {
        return new Filter(op, column, literals, List.of());
    }

    public static Filter and(List<Filter> parts) {
        List<Filter> real = flat(Op.AND, parts);
        return real.size() == 1 ? real.get(0) : new Filter(Op.AND, "", List.of(), real);
    }

    public static Filter or(List<Filter> parts) {
        return parts.stream().anyMatch(Filter::isAll)
                ? ALL
                : new Filter(Op.OR, "", List.of(), flat(Op.OR, parts));
    }

    /** No AND lies right below an AND, nor an OR below an OR, so a long list makes no deep tree. */
    private static List<Filter> flat(Op op, List<Filter> parts) {
        return parts.stream()
                .flatMap(part -> part.op == op ? Stream.of(part.children) : Stream.of(part))
                .collect(toList());
    }

    public Op op() {
        return op;
    }

    public String column() {
        return column;
    }

    public List<Filter> children() {
        return List.of(children);
    }

    /** The literals as Flink's internal values of the column's type. */
    public List<Object> literals(LogicalType type) {
        return Arrays.stream(literals).map(literal -> internal(literal, type)).collect(toList());
    }

    /**
     * Every row of these columns that the filter may allow. Null if it does not list the values of
     * each column, or if they give more than {@code max} rows.
     */
    public @Nullable List<RowData> listedRows(RowType columns, int max) {
        List<Object[]> rows = List.<Object[]>of(new Object[columns.getFieldCount()]);
        for (int i = 0; i < columns.getFieldCount(); i++) {
            Set<Object> values = values(columns.getFieldNames().get(i), columns.getTypeAt(i));
            if (values == null || (long) values.size() * rows.size() > max) {
                return null;
            }
            List<Object[]> longer = new ArrayList<>();
            for (Object[] row : rows) {
                for (Object value : values) {
                    row[i] = value;
                    longer.add(row.clone());
                }
            }
            rows = longer;
        }
        return rows.stream().map(GenericRowData::of).collect(toList());
    }

    /** Every value that the filter allows in a column, or null if it does not limit them. */
    private @Nullable Set<Object> values(String name, LogicalType type) {
        if (op == Op.IN && column.equals(name)) {
            return new HashSet<>(literals(type));
        }
        Set<Object> found = null;
        for (Filter child : children()) {
            Set<Object> values = child.values(name, type);
            if (values == null && op == Op.OR) {
                return null;
            }
            if (found == null) {
                found = values;
            } else if (values != null && op == Op.OR) {
                found.addAll(values);
            } else if (values != null) {
                found.retainAll(values);
            }
        }
        return found;
    }

    /** Whether any of its nodes does that. */
    public boolean has(Op wanted) {
        return op == wanted || Stream.of(children).anyMatch(child -> child.has(wanted));
    }

    public boolean isAll() {
        return op == Op.AND && children.length == 0;
    }

    public Set<String> columns() {
        if (op != Op.AND && op != Op.OR) {
            return Set.of(column);
        }
        return children().stream().flatMap(child -> child.columns().stream()).collect(toSet());
    }

    /** Keeps only the conditions on the given columns. The result matches at least as many rows. */
    public Filter only(Collection<String> columns) {
        return rename(name -> columns.contains(name) ? name : null);
    }

    /** Renames the columns, and drops the conditions on those that map to null. */
    public Filter rename(Renaming renaming) {
        if (op == Op.AND || op == Op.OR) {
            List<Filter> parts =
                    children().stream().map(child -> child.rename(renaming)).collect(toList());
            return op == Op.AND ? and(parts) : or(parts);
        }
        String name = renaming.apply(column);
        return name == null ? ALL : of(op, name, List.of(literals));
    }

    /** Whether the filter is true for a row that has all of its columns. */
    public boolean test(RowData row, RowType type) {
        return on(type).test(row);
    }

    /** The same test, made once for many rows. */
    public Predicate<RowData> on(RowType type) {
        if (op == Op.AND || op == Op.OR) {
            List<Predicate<RowData>> tests =
                    children().stream().map(child -> child.on(type)).collect(toList());
            boolean decisive = op == Op.OR;
            return row -> {
                for (Predicate<RowData> test : tests) {
                    if (test.test(row) == decisive) {
                        return decisive;
                    }
                }
                return !decisive;
            };
        }
        int index = type.getFieldIndex(column);
        if (op == Op.IS_NULL || op == Op.IS_NOT_NULL) {
            return row -> row.isNullAt(index) == (op == Op.IS_NULL);
        }
        RowData.FieldGetter getter = RowData.createFieldGetter(type.getTypeAt(index), index);
        Set<Object> values = new TreeSet<>(literals(type.getTypeAt(index)));
        Predicate<Object> passes =
                op == Op.IN
                        ? values::contains
                        : value -> values.stream().anyMatch(literal -> holds(value, literal));
        return row -> !row.isNullAt(index) && passes.test(getter.getFieldOrNull(row));
    }

    @SuppressWarnings("unchecked")
    private boolean holds(Object value, Object literal) {
        int order = ((Comparable<Object>) value).compareTo(literal);
        switch (op) {
            case NOT_EQUAL:
                return order != 0;
            case LESS:
                return order < 0;
            case LESS_OR_EQUAL:
                return order <= 0;
            case GREATER:
                return order > 0;
            case GREATER_OR_EQUAL:
                return order >= 0;
            default:
                return value.toString().startsWith(literal.toString());
        }
    }

    private static Object internal(Object literal, LogicalType logical) {
        ValueType type = new ValueType(logical);
        if (literal instanceof Long) {
            return type.fromNumber((Long) literal);
        }
        if (literal instanceof BigDecimal) {
            return requireNonNull(
                    DecimalData.fromBigDecimal((BigDecimal) literal, type.precision, type.scale));
        }
        if (literal instanceof Instant) {
            return TimestampData.fromInstant((Instant) literal);
        }
        return literal instanceof String ? StringData.fromString((String) literal) : literal;
    }

    /** A text that is the same for the same conditions, however they are ordered and nested. */
    public String canonical() {
        return op == Op.AND || op == Op.OR
                ? Stream.of(children)
                        .map(Filter::canonical)
                        .sorted()
                        .distinct()
                        .collect(joining(" " + op + " ", "(", ")"))
                : toString();
    }

    @Override
    public boolean equals(@Nullable Object other) {
        if (!(other instanceof Filter)) {
            return false;
        }
        Filter that = (Filter) other;
        return op == that.op
                && column.equals(that.column)
                && Arrays.equals(literals, that.literals)
                && Arrays.equals(children, that.children);
    }

    @Override
    public int hashCode() {
        return Objects.hash(op, column, Arrays.hashCode(literals), Arrays.hashCode(children));
    }

    @Override
    public String toString() {
        if (op == Op.AND || op == Op.OR) {
            return children().stream()
                    .map(Filter::toString)
                    .collect(joining(" " + op + " ", "(", ")"));
        }
        return column + " " + op + (literals.length == 0 ? "" : " " + Arrays.toString(literals));
    }

    /** Gives a column's new name, or null if it has none. */
    @FunctionalInterface
    public interface Renaming {
        @Nullable
        String apply(String column);
    }
}
