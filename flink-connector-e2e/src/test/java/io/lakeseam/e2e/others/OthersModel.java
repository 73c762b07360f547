package io.lakeseam.e2e.others;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.types.Row;

/** The rows that a Fluss table of {@code (k, p, v)} should have, in plain Java. */
final class OthersModel {
    private final boolean keyed;

    /** The rows by key and partition. A log table numbers its rows for a key. */
    private final Map<List<Object>, Row> lake = new HashMap<>();

    /** The changes that have not been tiered. A deletion is empty. */
    private final Map<List<Object>, Optional<Row>> tail = new HashMap<>();

    /** The rows that a key table's live partitions have, whatever its lake has. */
    private final Map<List<Object>, Row> inFluss = new HashMap<>();

    private int appended;

    OthersModel(boolean keyed) {
        this.keyed = keyed;
    }

    void put(Row row) {
        List<Object> key = List.of(keyed ? row.getField(0) : appended++, row.getField(1));
        tail.put(key, Optional.of(row));
        if (keyed) {
            inFluss.put(key, row);
        }
    }

    void backfill(Row row) {
        lake.put(List.of(keyed ? row.getField(0) : appended++, row.getField(1)), row);
    }

    void delete(Row row) {
        List<Object> key = List.of(row.getField(0), row.getField(1));
        tail.put(key, Optional.empty());
        inFluss.remove(key);
    }

    void tier() {
        applyTail(lake);
        tail.clear();
    }

    /** Fluss drops a partition, which leaves what was tiered of it. */
    void drop(String partition) {
        tail.keySet().removeIf(key -> key.get(1).equals(partition));
        inFluss.keySet().removeIf(key -> key.get(1).equals(partition));
    }

    void expireInLake(String partition) {
        lake.keySet().removeIf(key -> key.get(1).equals(partition));
    }

    /** A log table that is not being tiered loses the rows that its lake lacks. */
    void expireLog() {
        tail.clear();
    }

    List<Row> rows() {
        Map<List<Object>, Row> all = new HashMap<>(lake);
        applyTail(all);
        all.putAll(inFluss);
        return new ArrayList<>(all.values());
    }

    private void applyTail(Map<List<Object>, Row> rows) {
        tail.forEach((key, row) -> rows.compute(key, (same, old) -> row.orElse(null)));
    }
}
