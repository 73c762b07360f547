package io.lakeseam.e2e.demo;

import static org.apache.flink.util.Preconditions.checkState;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.Stack;
import io.lakeseam.e2e.stack.Tpch;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.flink.types.Row;

/**
 * Shows a union read, an exactly-once write, a bucket join, a frozen read and a read of the past.
 * It fails if a number is wrong.
 */
final class Tour {
    private static final String TOTALS = "SELECT COUNT(*), SUM(l_quantity) FROM %s";
    private static final String LINEITEM = "live.shop.lineitem";

    private final Stack stack;
    private final Shop shop;
    private final Sql sql;

    Tour(Stack stack, Shop shop) {
        this.stack = stack;
        this.shop = shop;
        this.sql = shop.session(Map.of("execution.runtime-mode", "BATCH"));
    }

    void run() throws Exception {
        step("Each bucket's seam, and the range of its tail");
        sql.execute("SELECT bucket, baseline, seam, stop FROM live.shop.`lineitem$seams`").print();

        step("The lake alone is stale, and the union is right");
        Row expected = show("expected", shop.expectedTotals());
        check(
                !show("lake alone", totals("live.shop.`lineitem$lake`")).equals(expected),
                "the lake should be stale");
        check(show("union read", totals(LINEITEM)).equals(expected), "the union read is wrong");

        copy(expected);
        join();
        freeze(expected);
        undo();
        step("Done. Every number was checked.");
    }

    private void copy(Row expected) throws Exception {
        step("INSERT INTO a Paimon table SELECT * FROM the Fluss table");
        stack.warehouse().create("copy", Tpch.lineitemShape());
        sql.run("INSERT INTO history.shop.`copy` SELECT * FROM " + LINEITEM);
        long read = sql.metric("columnarRowsRead");
        long tail = sql.metric("tailRows");
        long written = sql.metric("columnarRowsWritten");
        System.out.printf(
                Locale.ROOT,
                "    columnar engine: read %,d lake rows beside %,d tail rows, and wrote %,d%n",
                read,
                tail,
                written);
        long rows = expected.<Long>getFieldAs(0);
        check(
                read > 0 && read + tail == rows && written == rows,
                "the columnar engine did not move every row");
        Row copied = totals("history.shop.`copy` /*+ OPTIONS('scan.engine' = 'official') */");
        check(show("read by Paimon", copied).equals(expected), "the copy is wrong");
    }

    private void join() throws Exception {
        step("Line items joined to their orders, bucket by bucket");
        String join = LINEITEM + " JOIN live.shop.orders ON l_orderkey = o_orderkey";
        check(!sql.explain("SELECT * FROM " + join).contains("Exchange"), "the join has a shuffle");
        String query =
                "SELECT o_orderpriority, COUNT(*), SUM(l_quantity) FROM %s GROUP BY o_orderpriority ORDER BY o_orderpriority";
        List<Row> rows = sql.rows(query, join);
        rows.forEach(row -> show(row.getFieldAs(0), Row.of(row.getField(1), row.getField(2))));
        Sql withoutRules =
                shop.session(
                        Map.of(
                                "execution.runtime-mode",
                                "BATCH",
                                "lakeseam.optimizer.enabled",
                                "false"));
        check(
                rows.equals(withoutRules.rows(query, join)),
                "the bucket join disagrees with Flink's");
    }

    private void freeze(Row frozen) throws Exception {
        step("Freezing a context, changing and tiering the table, and replaying the context");
        Path file = stack.directory().resolve("lineitem.json");
        sql.rows("CALL live.sys.freeze('shop.lineitem', '%s')", file);
        shop.changeLineitems(2, 5, 5);
        shop.tierLineitems();
        check(
                show("now", totals(LINEITEM)).equals(shop.expectedTotals()),
                "the union read is wrong");
        Row replayed = totals(LINEITEM + " /*+ OPTIONS('scan.context' = '" + file + "') */");
        check(show("as frozen", replayed).equals(frozen), "the replay differs");
    }

    private void undo() throws Exception {
        step("A bad job changes, deletes and adds rows, and sys.restore undoes it");
        Row good = shop.expectedTotals();
        Instant before = Instant.now();
        sql.run("UPDATE %s SET l_quantity = 0 WHERE l_shipmode = 'AIR'", LINEITEM);
        sql.run("DELETE FROM %s WHERE l_shipmode = 'SHIP' AND l_linenumber = 7", LINEITEM);
        sql.run(
                "INSERT INTO %s (l_orderkey, l_linenumber, l_quantity) VALUES (-1, 1, 99)",
                LINEITEM);
        shop.tierLineitems();
        check(!show("after the job", totals(LINEITEM)).equals(good), "the bad job changed nothing");
        sql.execute("CALL live.sys.restore('shop.lineitem', '%s')", before).print();
        check(show("repaired", totals(LINEITEM)).equals(good), "the repair is wrong");
    }

    private Row totals(String table) throws Exception {
        return sql.rows(TOTALS, table).get(0);
    }

    private static Row show(String label, Row totals) {
        System.out.printf(
                Locale.ROOT,
                "    %-16s %,8d rows, quantity %,13.2f%n",
                label,
                (Long) totals.getField(0),
                (BigDecimal) totals.getField(1));
        return totals;
    }

    private static void check(boolean holds, String problem) {
        checkState(holds, "The demo failed: %s.", problem);
    }

    static void step(String what) {
        System.out.println("==> " + what);
    }
}
