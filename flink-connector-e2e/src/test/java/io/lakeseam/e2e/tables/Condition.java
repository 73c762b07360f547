package io.lakeseam.e2e.tables;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.Rows;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.flink.FlinkRowWrapper;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.table.FileStoreTable;

/** A drawn filter, as a test of a model's row and in the language of each reader. */
final class Condition {
    private static final DateTimeFormatter TIMESTAMP =
            DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSSSSSSSS");

    final Column column;
    final int field;
    final String operator;

    /** Null for IS NULL and IS NOT NULL. */
    final Object literal;

    private Condition(Column column, int field, String operator, Object literal) {
        this.column = column;
        this.field = field;
        this.operator = operator;
        this.literal = literal;
    }

    /**
     * Mostly on the keys, by which files and pages are sorted, and with a value that some row has.
     */
    static Condition draw(RandomRows random, List<Column> columns, List<Row> rows) {
        int field = random.oneIn(2) ? random.below(2) : random.below(columns.size());
        Column column = columns.get(field);
        Object value = rows.isEmpty() ? null : random.pick(rows).getField(field);
        if (value == null || !isComparable(value) || random.oneIn(10)) {
            return new Condition(column, field, random.pick("IS NULL", "IS NOT NULL"), null);
        }
        if (column.type.is(LogicalTypeRoot.VARCHAR)
                && value.toString().matches("[a-z].*")
                && random.oneIn(2)) {
            return new Condition(column, field, "LIKE", value.toString().substring(0, 1));
        }
        return new Condition(column, field, random.pick("=", "=", "<", ">=", ">", "<>"), value);
    }

    /** Left out are the types whose literals Flink rounds, or cannot write. */
    private static boolean isComparable(Object value) {
        return value instanceof Comparable
                && !(value instanceof Float || value instanceof Double || value instanceof Instant)
                && !(value instanceof LocalTime && ((LocalTime) value).getNano() > 0)
                && !value.equals(Long.MIN_VALUE);
    }

    boolean test(Row row) {
        return holds(row.getField(field));
    }

    @SuppressWarnings("unchecked")
    boolean holds(Object value) {
        if (value == null || literal == null) {
            return literal == null && (value == null) == operator.equals("IS NULL");
        }
        if (operator.equals("LIKE")) {
            return value.toString().startsWith((String) literal);
        }
        int order =
                value instanceof String
                        ? Arrays.compareUnsigned(
                                ((String) value).getBytes(UTF_8),
                                ((String) literal).getBytes(UTF_8))
                        : ((Comparable<Object>) value).compareTo(literal);
        return operator.contains(order == 0 ? "=" : order < 0 ? "<" : ">");
    }

    /** The condition in SQL, for Flink or for DuckDB. */
    String sql(String quotedColumn) {
        if (literal == null) {
            return quotedColumn + " " + operator;
        }
        String text =
                literal instanceof LocalDateTime
                        ? TIMESTAMP.format((LocalDateTime) literal)
                        : literal instanceof LocalTime
                                ? DateTimeFormatter.ISO_LOCAL_TIME.format((LocalTime) literal)
                                : literal instanceof BigDecimal
                                        ? ((BigDecimal) literal).toPlainString()
                                        : literal.toString();
        if (operator.equals("LIKE")) {
            return quotedColumn + " LIKE '" + text + "%'";
        }
        return quotedColumn
                + " "
                + operator
                + " "
                + (literal instanceof String
                        ? "'" + text + "'"
                        : "CAST('"
                                + text
                                + "' AS "
                                + column.type.copy(true).asSummaryString()
                                + ")");
    }

    Predicate forPaimon(FileStoreTable table) {
        PredicateBuilder builder = new PredicateBuilder(table.rowType());
        if (literal == null) {
            return operator.equals("IS NULL") ? builder.isNull(field) : builder.isNotNull(field);
        }
        RowData internal = new Rows(RowType.of(column.type)).internal(Row.of(literal));
        Object value =
                InternalRow.createFieldGetter(table.rowType().getTypeAt(field), 0)
                        .getFieldOrNull(new FlinkRowWrapper(internal));
        switch (operator) {
            case "=":
                return builder.equal(field, value);
            case "<>":
                return builder.notEqual(field, value);
            case "<":
                return builder.lessThan(field, value);
            case ">":
                return builder.greaterThan(field, value);
            case ">=":
                return builder.greaterOrEqual(field, value);
            default:
                return builder.startsWith(field, value);
        }
    }

    @Override
    public String toString() {
        return sql(column.quoted());
    }
}
