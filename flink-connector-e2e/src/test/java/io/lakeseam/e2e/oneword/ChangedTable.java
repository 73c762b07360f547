package io.lakeseam.e2e.oneword;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.flink.compat.Line;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.types.Row;

/**
 * A drawn key table, and in plain Java the rows that it should have. Its columns are the key {@code
 * k}, the partition {@code p}, the sequence {@code s}, the values {@code v} and {@code total}, and
 * the row kind {@code op}.
 */
final class ChangedTable {
    static final List<String> COLUMNS = List.of("k", "p", "s", "v", "total", "op");
    static final int K = 0;
    static final int P = 1;
    static final int S = 2;
    static final int V = 3;
    static final int TOTAL = 4;
    static final int DEFAULT_OF_V = 77;

    /** How a new version of a row meets the stored one. */
    enum Merge {
        LAST,
        PARTIAL,
        GROUP,
        SUM,
        FIRST
    }

    final boolean inFluss;
    final Merge merge;
    final boolean crossesPartitions;
    final boolean postpones;
    final Map<String, String> options = new TreeMap<>();
    final Map<List<Object>, Row> rows = new HashMap<>();

    /** 1 or -1: the direction in which {@code s} moves on. */
    final int direction;

    /** Whether the version with the furthest {@code s} wins. */
    final boolean sequenced;

    /** Whether rows show only after a compaction. */
    final boolean hidesNewRows;

    boolean hasDefault;

    ChangedTable(RandomRows random) {
        this.inFluss = random.oneIn(7);
        this.merge =
                random.pick(
                        inFluss
                                ? List.of(
                                        Merge.LAST, Merge.LAST, Merge.LAST, Merge.SUM, Merge.FIRST)
                                : List.of(
                                        Merge.LAST,
                                        Merge.LAST,
                                        Merge.LAST,
                                        Merge.PARTIAL,
                                        Merge.PARTIAL,
                                        Merge.GROUP,
                                        Merge.GROUP,
                                        Merge.SUM,
                                        Merge.FIRST));
        String buckets = inFluss ? "" : random.pick("1", "2", "-1", "-2", "cross", "cross");
        this.crossesPartitions = buckets.equals("cross");
        this.postpones = buckets.equals("-2");
        this.sequenced =
                !crossesPartitions
                        && (merge == Merge.LAST || merge == Merge.PARTIAL)
                        && random.oneIn(3);
        this.direction = sequenced && !inFluss && !postpones && random.oneIn(2) ? -1 : 1;
        if (inFluss) {
            drawForFluss(random);
        } else {
            options.put("bucket", crossesPartitions ? "-1" : buckets);
            drawMergeEngine(random);
            drawStorage(random);
        }
        this.hidesNewRows =
                postpones
                        || (options.containsKey("write-only")
                                && (merge == Merge.FIRST
                                        || options.containsKey("deletion-vectors.enabled")));
    }

    private void drawForFluss(RandomRows random) {
        options.put("bucket.num", "1");
        if (merge == Merge.SUM) {
            options.putAll(Map.of("table.merge-engine", "aggregation", "fields.total.agg", "sum"));
        } else if (merge == Merge.FIRST) {
            options.put("table.merge-engine", "first_row");
        } else if (sequenced) {
            options.putAll(
                    Map.of(
                            "table.merge-engine",
                            "versioned",
                            "table.merge-engine.versioned.ver-column",
                            "s"));
        } else {
            options.put(
                    "table.delete.behavior", random.pick("allow", "allow", "ignore", "disable"));
        }
    }

    private void drawMergeEngine(RandomRows random) {
        String removal = null;
        if (merge == Merge.PARTIAL) {
            options.put("merge-engine", "partial-update");
            removal = "partial-update.remove-record-on-delete";
        } else if (merge == Merge.GROUP) {
            options.putAll(
                    Map.of(
                            "merge-engine",
                            "partial-update",
                            "fields.s.sequence-group",
                            "total",
                            "fields.total.aggregate-function",
                            "sum"));
            removal = "partial-update.remove-record-on-sequence-group";
        } else if (merge == Merge.SUM) {
            options.putAll(
                    Map.of(
                            "merge-engine",
                            "aggregation",
                            "fields.total.aggregate-function",
                            "sum"));
            removal = "aggregation.remove-record-on-delete";
        } else if (merge == Merge.FIRST) {
            options.put("merge-engine", "first-row");
        }
        if (random.oneIn(6)) {
            options.put("ignore-delete", "true");
        } else if (removal != null && !random.oneIn(4)) {
            options.put(removal, merge == Merge.GROUP ? "s" : "true");
        }
        if (sequenced) {
            options.put("sequence.field", "s");
            options.put("sequence.field.sort-order", direction > 0 ? "ascending" : "descending");
        }
        if (random.oneIn(4)) {
            options.put("rowkind.field", "op");
        }
    }

    private void drawStorage(RandomRows random) {
        if (merge != Merge.FIRST && random.oneIn(3)) {
            options.put("deletion-vectors.enabled", "true");
        }
        if (random.oneIn(3)) {
            options.put("write-only", "true");
            if (postpones && !Line.PAIMON.startsWith("1.")) {
                // Else a batch job writes into level 0 of the real buckets, where no procedure
                // compacts.
                options.put("postpone.batch-write-fixed-bucket", "false");
            }
        }
    }

    boolean ignoresDeletes() {
        return options.containsKey("ignore-delete")
                || "ignore".equals(options.get("table.delete.behavior"));
    }

    String definition() {
        return "(k INT, p STRING, s INT, v INT, total INT, op STRING, PRIMARY KEY ("
                + (crossesPartitions ? "k" : "k, p")
                + ") NOT ENFORCED) PARTITIONED BY (p) WITH ("
                + Sql.with(options)
                + ")";
    }

    List<Object> key(Row row) {
        return Arrays.asList(row.getField(K), crossesPartitions ? null : row.getField(P));
    }

    void insert(Row given) {
        Row row = Row.copy(given);
        if (hasDefault && row.getField(V) == null) {
            row.setField(V, DEFAULT_OF_V);
        }
        rows.merge(key(row), row, this::merged);
    }

    private Row merged(Row stored, Row row) {
        boolean late =
                sequenced
                        && direction
                                        * Integer.compare(
                                                row.<Integer>getFieldAs(S),
                                                stored.<Integer>getFieldAs(S))
                                < 0;
        if (merge == Merge.FIRST || (late && merge == Merge.LAST)) {
            return stored;
        }
        if (merge == Merge.LAST) {
            return row;
        }
        Row result = Row.copy(stored);
        for (int column = S; column < COLUMNS.size(); column++) {
            Object old = stored.getField(column);
            Object value = row.getField(column);
            if (value != null && old != null && column == TOTAL && merge != Merge.PARTIAL) {
                result.setField(column, (Integer) old + (Integer) value);
            } else if (value != null) {
                result.setField(column, value);
            }
        }
        return result;
    }
}
