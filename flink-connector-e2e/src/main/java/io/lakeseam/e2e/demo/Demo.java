package io.lakeseam.e2e.demo;

import static org.apache.flink.util.Preconditions.checkState;

import io.lakeseam.e2e.stack.LiveTable;
import io.lakeseam.e2e.stack.Program;
import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.Stack;
import io.lakeseam.e2e.stack.Tpch;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/**
 * Shows a union read, an exactly-once write, a bucket join and a frozen read on TPC-H data. It
 * fails if a number is wrong.
 */
public final class Demo {
    private static final double SCALE = 0.02;
    private static final int FLUSS_PORT = 9123;
    private static final String TOTALS = "SELECT COUNT(*), SUM(l_quantity) FROM %s";

    private final Stack stack;
    private final Sql sql;
    private final LiveTable lineitem;

    /** The quantity of each live line item, kept apart from both stores to check them by. */
    private final Map<List<Object>, BigDecimal> model = new HashMap<>();

    private Demo(Stack stack) throws Exception {
        this.stack = stack;
        this.sql =
                new Sql(
                        stack.flink().environment(Map.of("execution.runtime-mode", "BATCH")),
                        stack.fluss(),
                        stack.warehouse());
        this.lineitem = stack.create("lineitem", Tpch.lineitemShape());
    }

    public static void main(String[] args) {
        String file = System.getProperty("sql", "");
        boolean serve = Boolean.getBoolean("serve");
        Program.run(
                () -> {
                    String script = file.isEmpty() ? null : Files.readString(Path.of(file));
                    step("Starting ZooKeeper, Fluss, its tiering job and Flink");
                    try (Stack stack =
                            new Stack(
                                            1,
                                            serve
                                                    ? Map.of(
                                                            "bind.listeners",
                                                            "FLUSS://127.0.0.1:" + FLUSS_PORT)
                                                    : Map.of(),
                                            Map.of(),
                                            new Configuration())
                                    .deleteOnExit()) {
                        Demo demo = new Demo(stack);
                        demo.load();
                        if (script != null) {
                            demo.run(script);
                        }
                        if (serve) {
                            step(
                                    "Fluss has shop.orders and shop.lineitem at localhost:"
                                            + FLUSS_PORT
                                            + ". Ctrl-C stops it and removes them.");
                            Thread.currentThread().join();
                        } else if (script == null) {
                            demo.tour();
                        }
                    }
                });
    }

    private void run(String script) throws Exception {
        Script.run(
                sql,
                "USE CATALOG fresh;"
                        + script.replace("${servers}", stack.servers().address())
                                .replace("${warehouse}", stack.warehouse().path())
                                .replace("${dir}", stack.directory().toString()));
    }

    private void load() throws Exception {
        step("Loading TPC-H orders and lineitem into Fluss, and tiering them into Paimon");
        LiveTable orders = stack.create("orders", Tpch.ordersShape());
        Tpch.orders(SCALE, orders::write);
        Tpch.lineitems(SCALE, this::write);
        orders.tier();
        lineitem.tier();
        step("Updating, deleting and inserting line items, which stay in Fluss's log");
        Tpch.changeLineitems(SCALE, 1, 4, 1, this::write);
        Tpch.lineitems(
                SCALE,
                row -> {
                    if (row.getInt(3) == 7 && row.getLong(0) % 10 == 0) {
                        row.setField(3, 8);
                        write(row);
                    }
                });
        lineitem.flush();
    }

    private void write(GenericRowData row) {
        lineitem.write(row);
        List<Object> key = List.of(row.getLong(0), row.getInt(3));
        if (row.getRowKind() == RowKind.DELETE) {
            model.remove(key);
        } else {
            model.put(key, row.getDecimal(Tpch.QUANTITY, 15, 2).toBigDecimal());
        }
    }

    private void tour() throws Exception {
        step("Each bucket's seam, and the range of its tail");
        sql.execute("SELECT bucket, baseline, seam, stop FROM fresh.shop.`lineitem$seams`").print();
        sql.execute(
                "CREATE TABLE lineitem (%s) WITH ('connector' = 'lakeseam', 'table' = 'shop.lineitem', %s)",
                Tpch.LINEITEM, Sql.with(stack.fluss()));

        step("The lake alone is stale, and the union is right");
        Row expected = expected();
        show("expected", expected);
        check(
                !show("lake alone", totals("fresh.shop.`lineitem$lake`")).equals(expected),
                "the lake should be stale");
        check(show("union read", totals("lineitem")).equals(expected), "the union read is wrong");

        copy(expected);
        join();
        freeze(expected);
        undo();
        step("Done. Every number was checked.");
    }

    private void copy(Row expected) throws Exception {
        step("INSERT INTO a Paimon table SELECT * FROM the Fluss table");
        stack.warehouse().create("copy", Tpch.lineitemShape());
        sql.execute(
                "CREATE TABLE lineitem_copy (%s) WITH ('connector' = 'lakeseam', 'table' = 'shop.copy', 'paimon.warehouse' = '%s')",
                Tpch.LINEITEM, stack.warehouse().path());
        sql.run("INSERT INTO lineitem_copy SELECT * FROM lineitem");
        long read = sql.metric("columnarRowsRead");
        long tail = sql.metric("tailRows");
        long written = sql.metric("columnarRowsWritten");
        System.out.printf(
                Locale.ROOT,
                "    columnar engine: read %,d lake rows beside %,d tail rows, and wrote %,d%n",
                read,
                tail,
                written);
        check(
                read > 0 && read + tail == model.size() && written == model.size(),
                "the columnar engine did not move every row");
        check(
                show(
                                "read by Paimon",
                                totals(
                                        "lake.shop.`copy` /*+ OPTIONS('scan.engine' = 'official') */"))
                        .equals(expected),
                "the copy is wrong");
    }

    private void join() throws Exception {
        step("Line items joined to their orders, bucket by bucket");
        sql.execute(
                "CREATE TABLE order_lines (o_orderpriority STRING, l_quantity DECIMAL(15, 2)) WITH ('connector' = 'lakeseam-join', 'left.table' = 'shop.lineitem', 'right.table' = 'shop.orders', %s)",
                Sql.with(stack.fluss()));
        check(
                !sql.explain("SELECT * FROM order_lines").contains("Exchange"),
                "the join has a shuffle");
        String query =
                "SELECT o_orderpriority, COUNT(*), SUM(l_quantity) FROM %s GROUP BY o_orderpriority ORDER BY o_orderpriority";
        List<Row> rows = sql.rows(query, "order_lines");
        rows.forEach(row -> show(row.getFieldAs(0), Row.of(row.getField(1), row.getField(2))));
        check(
                rows.equals(
                        sql.rows(
                                query,
                                "lineitem JOIN fresh.shop.orders ON l_orderkey = o_orderkey")),
                "the bucket join disagrees with a plain JOIN");
    }

    private void freeze(Row frozen) throws Exception {
        step("Freezing a context, changing and tiering the table, and replaying the context");
        Path file = stack.directory().resolve("lineitem.json");
        sql.rows("CALL fresh.sys.freeze('shop.lineitem', '%s')", file);
        Tpch.changeLineitems(SCALE, 2, 5, 5, this::write);
        lineitem.tier();
        check(show("now", totals("lineitem")).equals(expected()), "the union read is wrong");
        check(
                show(
                                "as frozen",
                                totals("lineitem /*+ OPTIONS('scan.context' = '" + file + "') */"))
                        .equals(frozen),
                "the replay differs");
    }

    private void undo() throws Exception {
        step("A bad job sets quantities to zero, and a read of the past undoes it");
        Row good = expected();
        Instant before = Instant.now();
        sql.run(
                "INSERT INTO fresh.shop.lineitem (l_orderkey, l_linenumber, l_quantity) SELECT l_orderkey, l_linenumber, 0 FROM lineitem WHERE l_shipmode = 'AIR'");
        lineitem.tier();
        check(
                !show("after the job", totals("lineitem")).equals(good),
                "the bad job changed nothing");
        sql.run(
                "INSERT INTO fresh.shop.lineitem SELECT * FROM fresh.shop.lineitem /*+ OPTIONS('scan.timestamp' = '%s') */ WHERE l_shipmode = 'AIR'",
                before);
        check(show("repaired", totals("lineitem")).equals(good), "the repair is wrong");
    }

    private Row expected() {
        return Row.of(
                (long) model.size(),
                model.values().stream().reduce(BigDecimal.ZERO, BigDecimal::add));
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

    private static void step(String what) {
        System.out.println("==> " + what);
    }
}
