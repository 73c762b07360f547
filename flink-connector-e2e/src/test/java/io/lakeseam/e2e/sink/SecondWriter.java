package io.lakeseam.e2e.sink;

import static java.util.stream.Collectors.toList;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.support.RandomRows;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.types.Row;
import org.apache.paimon.Snapshot;

/**
 * Changes a table through SQL while a {@link WriteJob} writes it, and knows what the table should
 * hold.
 */
final class SecondWriter {
    private final Sql sql;
    private final Kind kind;
    private final String table;

    /**
     * What the table held after the last change, and how many of the stream's rows had been
     * committed by then.
     */
    private List<Row> held = List.of();

    private int streamed;

    /** The snapshot before the last change, or 0, and its rows. */
    private long earlierSnapshot;

    private List<Row> earlierRows = List.of();

    SecondWriter(Sql sql, Kind kind, String table) {
        this.sql = sql;
        this.kind = kind;
        this.table = table;
        sql.tables().getConfig().set("table.dml-sync", "true").set("parallelism.default", "1");
        sql.execute(
                "CREATE TEMPORARY TABLE numbers (i INT) WITH ('connector' = 'datagen', 'fields.i.kind' = 'sequence', 'fields.i.start' = '0', 'fields.i.end' = '399', 'number-of-rows' = '400')");
    }

    /** The rows once the stream has committed its first so many. */
    List<Row> after(int rows) {
        return kind.merge(Stream.concat(held.stream(), Kind.stream(streamed, rows)));
    }

    /**
     * The stream must have committed all its rows. It is given more, which commit after the change.
     */
    void disturb(WriteJob job, RandomRows random) throws Exception {
        // The committer takes this barrier only when it has done with the last commit.
        job.settle().holdCheckpoint().cancel(false);
        held = after(job.script.limit);
        streamed = job.script.limit;
        long snapshot = job.table().latestSnapshot().map(Snapshot::id).orElse(0L);
        List<Row> before = held;
        job.emit(random.below(60));
        change(random);
        // A rollback frees the ids after its target.
        if (held != earlierRows) {
            earlierSnapshot = snapshot;
            earlierRows = before;
        }
    }

    private void change(RandomRows random) throws Exception {
        int first = random.below(60);
        List<Row> rows =
                IntStream.range(0, 400)
                        .mapToObj(i -> Row.of(first + i % 100, -1L - i))
                        .collect(toList());
        String values = "SELECT " + first + " + MOD(i, 100), -1 - CAST(i AS BIGINT) FROM numbers";
        boolean deduplicates = kind == Kind.DEDUPLICATE || kind == Kind.DELETION_VECTORS;
        int choice = random.below(7);
        if (choice == 0 && earlierSnapshot > 0) {
            sql.rows(
                    "CALL lake.sys.rollback_to(`table` => 'shop.%s', snapshot_id => CAST(%d AS BIGINT))",
                    table, earlierSnapshot);
            held = earlierRows;
        } else if (choice == 1) {
            sql.run("INSERT OVERWRITE lake.shop.%s %s", table, values);
            held = kind.merge(rows.stream());
        } else if (choice == 2 && deduplicates) {
            sql.run("UPDATE lake.shop.%s SET v = -v WHERE MOD(k, 2) = 0", table);
            held =
                    held.stream()
                            .map(
                                    row ->
                                            row.<Integer>getFieldAs(0) % 2 == 0
                                                    ? Row.of(
                                                            row.getField(0),
                                                            -row.<Long>getFieldAs(1))
                                                    : row)
                            .collect(toList());
        } else if (choice == 3 && deduplicates) {
            sql.run("DELETE FROM lake.shop.%s WHERE MOD(k, 3) > 0", table);
            held =
                    held.stream()
                            .filter(row -> row.<Integer>getFieldAs(0) % 3 == 0)
                            .collect(toList());
        } else if (choice == 4) {
            sql.run("CALL lake.sys.compact(`table` => 'shop.%s')", table);
        } else {
            sql.run(
                    "INSERT INTO lake.shop.%s %s %s",
                    table, choice == 5 ? "/*+ OPTIONS('sink.engine' = 'official') */" : "", values);
            held = kind.merge(Stream.concat(held.stream(), rows.stream()));
        }
    }
}
