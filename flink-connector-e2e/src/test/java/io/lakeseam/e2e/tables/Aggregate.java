package io.lakeseam.e2e.tables;

import static java.util.stream.Collectors.toList;

import io.lakeseam.e2e.support.RandomRows;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.types.Row;

/** Paimon's aggregate functions, each with a column that it takes and its rule in plain Java. */
enum Aggregate {
    LAST_NON_NULL_VALUE("", (old, next) -> next),
    LAST_VALUE("", (old, next) -> next),
    FIRST_VALUE("", (old, next) -> old),
    FIRST_NON_NULL_VALUE("", (old, next) -> old),
    SUM("BIGINT", (old, next) -> (Long) old + (Long) next),
    PRODUCT("BIGINT", (old, next) -> (Long) old * (Long) next),
    MAX("INT", (old, next) -> Math.max((Integer) old, (Integer) next)),
    MIN("INT", (old, next) -> Math.min((Integer) old, (Integer) next)),
    BOOL_AND("BOOLEAN", (old, next) -> (Boolean) old && (Boolean) next),
    BOOL_OR("BOOLEAN", (old, next) -> (Boolean) old || (Boolean) next),
    LISTAGG("STRING", (old, next) -> old + "," + next),
    COLLECT("ARRAY<INT>", Aggregate::joined),
    COLLECT_DISTINCT(
            "ARRAY<INT>", (old, next) -> like(old, Stream.of(joined(old, next)).distinct())),
    MERGE_MAP("MAP<INT, ROW<a INT, b STRING>>", Aggregate::mergedMaps),
    NESTED_UPDATE("ARRAY<ROW<id INT, v INT>>", Aggregate::joined),
    NESTED_UPDATE_KEYED(
            "ARRAY<ROW<id INT, v INT>>", (old, next) -> updated(old, next, Integer.MAX_VALUE)),
    NESTED_UPDATE_LIMITED("ARRAY<ROW<id INT, v INT>>", (old, next) -> updated(old, next, 2)),
    RBM32(Sketch.RBM32),
    RBM64(Sketch.RBM64),
    HLL_SKETCH(Sketch.HLL),
    THETA_SKETCH(Sketch.THETA);

    /** Empty if any type will do. */
    final String type;

    /** Null unless the column's bytes are a bitmap or a sketch. */
    final Sketch sketch;

    @SuppressWarnings("ImmutableEnumChecker") // The rules keep no state.
    private final BinaryOperator<Object> rule;

    Aggregate(String type, BinaryOperator<Object> rule) {
        this.type = type;
        this.rule = rule;
        this.sketch = null;
    }

    Aggregate(Sketch sketch) {
        this.type = "BYTES";
        this.rule = sketch::union;
        this.sketch = sketch;
    }

    Map<String, String> options(String column) {
        String prefix = "fields." + column + ".";
        Map<String, String> options = new HashMap<>();
        options.put(
                prefix + "aggregate-function",
                name().toLowerCase(Locale.ROOT).replaceFirst("_(distinct|keyed|limited)$", ""));
        if (this == COLLECT_DISTINCT) {
            options.put(prefix + "distinct", "true");
        }
        if (hasNestedKey()) {
            options.put(prefix + "nested-key", "id");
        }
        if (this == NESTED_UPDATE_LIMITED) {
            options.put(prefix + "count-limit", "2");
        }
        return options;
    }

    boolean hasNestedKey() {
        return this == NESTED_UPDATE_KEYED || this == NESTED_UPDATE_LIMITED;
    }

    /** Whether the function promises no order of an array's elements. */
    boolean shuffles() {
        return hasNestedKey() || this == COLLECT_DISTINCT;
    }

    /**
     * Whether a cast gives the same before and after a merge. If it does not, the rows after an
     * ALTER depend on when the table was last compacted, and no model can tell them.
     */
    boolean commutesWithCasts() {
        return type.isEmpty() || (type.contains("<") && this != COLLECT_DISTINCT);
    }

    /** Narrows a drawn value to those for which the function's result is defined. */
    Object narrow(Object value, LogicalType column, RandomRows random) {
        if (this == SUM || this == PRODUCT) {
            return this == SUM ? random.below(2000) - 1000L : random.below(3) - 1L;
        }
        if (sketch != null) {
            return sketch.of(1 + random.below(Sketch.ALL));
        }
        if (this == LISTAGG) {
            return "x" + random.below(100);
        }
        if (this == COLLECT_DISTINCT) {
            return new Integer[] {random.below(5)};
        }
        if (this != NESTED_UPDATE && !hasNestedKey()) {
            return value;
        }
        // Two different keys, so that a row's first value fills its array to the limit.
        int first = random.below(5);
        Row[] rows = new Row[2];
        for (int i = 0; i < rows.length; i++) {
            rows[i] = (Row) random.value(column.getChildren().get(0).copy(false));
            rows[i].setField(0, (first + i * (1 + random.below(4))) % 5);
        }
        return rows;
    }

    Object merge(Object old, Object next) {
        boolean skipsNulls = this != LAST_VALUE && this != FIRST_VALUE;
        if (skipsNulls && (old == null || next == null)) {
            return old == null ? next : old;
        }
        return rule.apply(old, next);
    }

    private static Object[] like(Object array, Stream<?> elements) {
        return elements.collect(toList()).toArray(Arrays.copyOf((Object[]) array, 0));
    }

    private static Object[] joined(Object old, Object next) {
        return like(old, Stream.concat(Stream.of((Object[]) old), Stream.of((Object[]) next)));
    }

    private static Object mergedMaps(Object old, Object next) {
        Map<Object, Object> merged = new HashMap<>((Map<?, ?>) old);
        merged.putAll((Map<?, ?>) next);
        return merged;
    }

    private static Object updated(Object old, Object next, int limit) {
        Map<Object, Object> rows = new HashMap<>();
        for (Object row : joined(old, next)) {
            Object id = ((Row) row).getField(0);
            if (rows.size() < limit || rows.containsKey(id)) {
                rows.put(id, row);
            }
        }
        return like(old, rows.values().stream());
    }
}
