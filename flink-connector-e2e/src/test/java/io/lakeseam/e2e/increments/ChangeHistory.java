package io.lakeseam.e2e.increments;

import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.flink.types.Row;

/** A model of all that has happened to a table with the columns k, p and v, in plain Java. */
final class ChangeHistory {
    /** Each as its type, k, p and v. */
    final List<Row> changes = new ArrayList<>();

    private final boolean keyed;
    private final boolean logsOldRows;

    /** The rows of the table, with those that only its lake has. */
    private final Map<Object, Row> rows = new LinkedHashMap<>();

    /** The keys that Fluss itself has. */
    private final Set<Object> live = new HashSet<>();

    ChangeHistory(boolean keyed, boolean logsOldRows) {
        this.keyed = keyed;
        this.logsOldRows = logsOldRows;
    }

    static Row key(Row row) {
        return Row.project(row, new int[] {0, 1});
    }

    void put(Row row) {
        Object key = keyed ? key(row) : changes.size();
        boolean isNew = live.add(key);
        if (!isNew && logsOldRows) {
            log("update_before", rows.get(key));
        }
        log(!keyed || (isNew && logsOldRows) ? "insert" : "update_after", row);
        rows.put(key, row);
    }

    /** Says whether Fluss had the key. */
    boolean delete(Row row) {
        boolean had = live.remove(key(row));
        if (had) {
            log("delete", rows.remove(key(row)));
        }
        return had;
    }

    private void log(String type, Row row) {
        changes.add(Row.join(Row.of(type), row));
    }

    /** Makes the rows equal to some earlier ones, and gives the counts of the writes. */
    Row restore(List<Row> wanted) {
        Set<Row> keys = wanted.stream().map(ChangeHistory::key).collect(toSet());
        List<Row> surplus =
                rows().stream().filter(row -> !keys.contains(key(row))).collect(toList());
        List<Row> lacking =
                wanted.stream().filter(row -> !rows.containsValue(row)).collect(toList());
        long updated = lacking.stream().filter(row -> rows.containsKey(key(row))).count();
        surplus.forEach(this::delete);
        lacking.forEach(this::put);
        return Row.of(lacking.size() - updated, updated, (long) surplus.size());
    }

    /** Fluss loses some rows without logging that. */
    void lose(Predicate<Row> lost, boolean lakeKeepsThem) {
        rows.forEach(
                (key, row) -> {
                    if (lost.test(row)) {
                        live.remove(key);
                    }
                });
        if (!lakeKeepsThem) {
            rows.values().removeIf(lost);
        }
    }

    List<Row> rows() {
        return new ArrayList<>(rows.values());
    }
}
