package io.lakeseam.e2e.queries;

import static java.util.stream.Collectors.joining;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.RandomRows;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeSet;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/**
 * A drawn table with its rows. All such tables have the same columns, in a drawn order: {@code id}
 * and the partition values {@code a} and {@code b} make the key, {@code d} is for joins, and {@code
 * n} numbers the writes.
 */
final class QueriedTable {
    static final List<String> KEY = List.of("id", "a", "b");

    /** The time of the first rows, in epoch milliseconds. */
    static final long START = 1_767_225_600_000L;

    final Map<String, String> types = new LinkedHashMap<>();
    final boolean keyed;
    final boolean partitioned;
    final boolean hasOldRows;
    final boolean localTime;

    /** Whether even the history is written in the order of its times. */
    final boolean ordered;

    /** Whether a row of any id can reach every bucket, so that none need go idle. */
    final boolean fillsAllBuckets;

    final TableShape shape;
    private final RandomRows random;
    private final boolean hasLake;
    private Model model;
    private boolean scrambles;
    private long writes;
    private long baseline;
    private long now = START;

    QueriedTable(RandomRows random, boolean mayBePartitioned, boolean localTime, int replicas) {
        this.random = random;
        this.localTime = localTime;
        this.keyed = random.oneIn(2);
        this.partitioned = mayBePartitioned && random.oneIn(2);
        this.hasOldRows = !keyed || !random.oneIn(4);
        this.ordered = random.oneIn(2);
        this.hasLake = !random.oneIn(3);
        Map<String, String> all =
                Map.of(
                        "id",
                        "INT NOT NULL",
                        "a",
                        "STRING NOT NULL",
                        "b",
                        "STRING NOT NULL",
                        "d",
                        "INT",
                        "v",
                        "INT",
                        "s",
                        "STRING",
                        "n",
                        "BIGINT NOT NULL",
                        "ts",
                        localTime ? "TIMESTAMP_LTZ(3)" : "TIMESTAMP(3)");
        random.shuffled(new TreeSet<>(all.keySet()))
                .forEach(name -> types.put(name, all.get(name)));

        int buckets = 1 + random.below(partitioned ? 2 : 3);
        boolean hashed = keyed || random.oneIn(2);
        this.fillsAllBuckets = !partitioned && (hashed || buckets == 1);
        this.shape =
                TableShape.of(columns(types.keySet()))
                        .buckets(buckets, hashed ? new String[] {"id"} : new String[0])
                        .option("table.datalake.enabled", "" + hasLake)
                        .option("table.replication.factor", "" + replicas);
        if (keyed) {
            shape.key("id", "a", "b").option("table.changelog.image", hasOldRows ? "FULL" : "WAL");
        }
        if (partitioned) {
            shape.partitionedBy("a", "b");
        }
    }

    String columns(Collection<String> names) {
        return names.stream().map(name -> name + " " + types.get(name)).collect(joining(", "));
    }

    /** Gives the table a baseline, perhaps, and a tail. */
    void fill(Model created, int rows) throws Exception {
        model = created;
        boolean withBaseline = !random.oneIn(5);
        scrambles = !ordered && (keyed || (hasLake && withBaseline));
        write(rows);
        if (withBaseline) {
            moveBaseline();
        }
        // A log table's tail is no history, so its rows would be late if they were out of order.
        scrambles &= keyed;
        write(random.oneIn(5) ? 0 : rows / 3);
    }

    void moveBaseline() throws Exception {
        if (hasLake) {
            model.tier();
            baseline = writes;
        } else if (keyed) {
            model.live().snapshotKv();
            baseline = writes;
        }
    }

    void write(int rows) {
        for (int i = 0; i < rows; i++) {
            Row row = next();
            row.setKind(keyed && random.oneIn(6) ? RowKind.DELETE : RowKind.INSERT);
            model.write(row);
        }
        model.flush();
    }

    Row next() {
        now += random.below(2000);
        return row(
                random.below(60),
                random.oneIn(8) ? null : random.below(12),
                random.oneIn(8) ? null : random.below(100),
                !scrambles ? now : now - random.below((int) Math.min(now - START + 1, 300_000)));
    }

    long now() {
        return now;
    }

    /** Moves the clock far past all rows. */
    void leap(long to) {
        now = to;
    }

    /** Writes rows that join nothing, and close the windows before the last {@link #leap}. */
    void tick() {
        for (int i = 0; i < 4; i++) {
            model.write(row(random.below(60), null, 100, now));
        }
        model.flush();
    }

    private Row row(int id, Integer d, Integer v, long millis) {
        Map<String, Object> values = new HashMap<>();
        Instant time = Instant.ofEpochMilli(millis);
        values.put("id", id);
        values.put("a", id % 2 == 0 ? "x" : "y");
        values.put("b", id / 2 % 2 == 0 ? "x" : "y");
        values.put("d", d);
        values.put("v", v);
        values.put("s", random.oneIn(8) ? null : random.pick("", "ab", "abc", "b", "it's"));
        values.put("n", writes++);
        values.put("ts", localTime ? time : LocalDateTime.ofInstant(time, ZoneOffset.UTC));
        return Row.of(types.keySet().stream().map(values::get).toArray());
    }

    Model model() {
        return model;
    }

    /** Where a read of the whole table finds the write with that number, as SQL over {@code n}. */
    String origin() {
        return "CASE WHEN n < "
                + baseline
                + " THEN '"
                + (hasLake ? "lake" : "kv_snapshot")
                + "' ELSE 'log' END";
    }

    @Override
    public String toString() {
        return String.format(
                Locale.ROOT,
                "%s (%s), %d buckets by %s, keyed %b, partitioned %b, old rows %b, lake %b, baseline of %d writes out of %d",
                model,
                shape.columns(),
                model.live().info().getNumBuckets(),
                model.live().info().getBucketKeys(),
                keyed,
                partitioned,
                hasOldRows,
                hasLake,
                baseline,
                writes);
    }
}
