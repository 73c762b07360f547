package io.lakeseam.e2e.tables;

import io.lakeseam.e2e.support.Rows;
import io.lakeseam.flink.compat.Line;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/** The rows that a table should hold. It merges them in plain Java, and knows nothing of files. */
final class TableModel {
    // Every generated table starts with these columns.
    static final int KEY = 0;
    static final int ID = 1;
    static final int PARTITION = 2;
    static final int NUMBER = 3;

    private final String engine;
    private final int direction;
    private final Map<Object, Row> rows = new LinkedHashMap<>();
    private final List<Column> columns;
    private long appended;

    /**
     * @param direction 1 or -1 if the number column is an ascending or descending sequence field,
     *     and else 0
     */
    TableModel(String engine, int direction, List<Column> columns) {
        this.columns = columns;
        this.engine = engine;
        this.direction = direction;
    }

    void write(Row given) {
        Row row = Rows.withKind(RowKind.INSERT, given);
        if (engine.equals("append")) {
            rows.put(appended++, row);
            return;
        }
        // Paimon 1.3 takes the two zeros for one key, and Paimon 2.0 for two.
        if (Line.PAIMON.startsWith("1.") && Double.valueOf(-0d).equals(row.getField(KEY))) {
            row.setField(KEY, 0d);
        }
        Row key = Row.project(row, new int[] {KEY, ID, PARTITION});
        if (given.getKind() == RowKind.DELETE) {
            rows.remove(key);
        } else {
            rows.merge(key, row, this::merge);
        }
    }

    private Row merge(Row old, Row next) {
        if (engine.equals("first-row")) {
            return old;
        }
        Long before = old.getFieldAs(NUMBER);
        Long now = next.getFieldAs(NUMBER);
        if (engine.equals("deduplicate")) {
            // A NULL sequence loses in either direction, and of two equal ones the later row wins.
            boolean stale =
                    direction != 0
                            && before != null
                            && (now == null || direction * now.compareTo(before) < 0);
            return stale ? old : next;
        }
        // A sequence group takes a row's values, NULLs too, unless the row's number is lower or
        // NULL.
        boolean hasGroup = columns.stream().anyMatch(column -> column.grouped);
        boolean newer = now != null && (before == null || now >= before);
        for (int i = NUMBER; i < next.getArity(); i++) {
            Column column = columns.get(i);
            boolean inGroup = column.grouped || (hasGroup && i == NUMBER);
            next.setField(
                    i,
                    inGroup
                            ? (newer ? next : old).getField(i)
                            : column.function.merge(old.getField(i), next.getField(i)));
        }
        return next;
    }

    TableModel copy() {
        TableModel copy = new TableModel(engine, direction, columns);
        copy.rows.putAll(rows);
        return copy;
    }

    void restore(TableModel earlier) {
        rows.clear();
        rows.putAll(earlier.rows);
    }

    void change(UnaryOperator<Row> change) {
        rows.replaceAll((key, row) -> change.apply(row));
    }

    void remove(Predicate<Row> gone) {
        rows.values().removeIf(gone);
    }

    List<Row> rows() {
        return new ArrayList<>(rows.values());
    }
}
