package io.lakeseam.e2e.bench;

import static org.apache.flink.util.Preconditions.checkState;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.Tpch;
import io.lakeseam.flink.context.ReadContexts;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;

/** The batch read workloads, and the join. */
final class Reads {

    private static final String RANGE = "SELECT * FROM %s WHERE l_orderkey BETWEEN 30000 AND 31000";
    private static final String BY_PRIORITY =
            "SELECT o_orderpriority, COUNT(*), SUM(l_quantity) FROM %s GROUP BY o_orderpriority";

    private final Bench bench;

    Reads(Bench bench) {
        this.bench = bench;
    }

    private void compare(String workload, String query) throws Exception {
        bench.report.compare(
                Question.SCANS,
                workload,
                bench.race(
                        bench.query(query, "fresh.shop.lineitem"),
                        bench.query(query, "official.shop.lineitem")));
    }

    /** Returns Lakeseam's seconds. */
    private double compareScans(String workload, String table) throws Exception {
        double[] seconds =
                bench.race(bench.scan("fresh.shop." + table), bench.scan("official.shop." + table));
        bench.report.compare(Question.SCANS, workload, seconds);
        return seconds[0];
    }

    void scan() throws Exception {
        double own = compareScans("Full scan, 5% tail", "lineitem");
        double ceiling = bench.race(bench.scan("paimon.shop.lineitem"))[0];
        bench.report.row(
                Question.CEILINGS,
                "Full scan ÷ Paimon's scan of the lake alone",
                Report.cell("%.2f", own / ceiling));
        double[] fixed =
                bench.race(
                        bench.query("SELECT * FROM %s", "fresh.shop.tiny"),
                        bench.query("SELECT * FROM %s", "official.shop.tiny"));
        bench.report.compare(Question.SCANS, "A table of two rows", fixed);
    }

    void pushdown() throws Exception {

        compare("Narrow key range", RANGE);

        compare(
                "One row by its primary key",
                "SELECT * FROM %s WHERE l_orderkey = 1 AND l_linenumber = 2");
        compare("COUNT(*)", "SELECT COUNT(*) FROM %s");
    }

    void overlapping() throws Exception {
        compareScans("Full scan, six more tiering rounds", "lineitem");
        bench.report.compare(
                Question.SCANS,
                "TPC-H Q6, six more tiering rounds",
                bench.race(
                        Bench.query(Queries.session(bench, "fresh", Map.of()), Tpch.query(6)),
                        Bench.query(Queries.session(bench, "official", Map.of()), Tpch.query(6))));
    }

    void past(Instant time) throws Exception {
        double[] seconds =
                bench.race(
                        bench.scan(
                                "fresh.shop.lineitem_past /*+ OPTIONS('scan.timestamp' = '"
                                        + time
                                        + "') */"),
                        bench.scan("fresh.shop.lineitem_now"));
        bench.report.row(Question.PAST, "Full scan of a past time", Report.seconds(seconds[0]));
        bench.report.row(
                Question.PAST,
                "Full scan of the present, with as long a tail",
                Report.seconds(seconds[1]));
    }

    void log() throws Exception {
        compareScans("Log table, full scan", "lineitem_log");
    }

    /** The declared join, whose rows all reach Flink. */
    void join() throws Exception {
        bench.batch.execute(
                "CREATE TABLE IF NOT EXISTS order_lines (o_orderpriority STRING, l_quantity DECIMAL(15, 2)) WITH ('connector' = 'lakeseam-join', 'left.table' = 'shop.lineitem', 'right.table' = 'shop.orders', 'scan.push-aggregates' = 'false', %s)",
                Sql.with(bench.fluss));
        String join = "%1$s.shop.lineitem JOIN %1$s.shop.orders ON l_orderkey = o_orderkey";
        double[] seconds =
                bench.race(
                        bench.query(BY_PRIORITY, String.format(join, "fresh")),
                        bench.query(BY_PRIORITY, String.format(join, "official")),
                        bench.query(BY_PRIORITY, "order_lines"));
        bench.report.compare(Question.JOINS, "Plain JOIN, grouped", seconds);
        bench.report.compare(
                Question.JOINS,
                "Declared join, aggregate in Flink",
                new double[] {seconds[2], seconds[1]});
    }

    void growth() throws Exception {
        double whole = bench.race(bench.scan("fresh.shop.lineitem"))[0];
        double tenth = bench.race(bench.scan("fresh.shop.lineitem_tenth"))[0];
        bench.report.row(Question.GROWTH, "Full scan", Report.times(whole / tenth));
    }

    void capture() throws Exception {
        bench.report.row(
                Question.PAST,
                "Capture a context of 1,000 partitions",
                Report.seconds(capture(List.of(), 1000)));
        bench.report.row(
                Question.PAST,
                "Capture one of those partitions",
                Report.seconds(capture(List.of(Map.of("p", "7")), 1)));
    }

    private double capture(List<Map<String, String>> scope, int expected) throws Exception {
        return bench.race(
                        () -> {
                            long start = System.nanoTime();
                            checkState(
                                    ReadContexts.capture(
                                                            "shop.partitioned",
                                                            bench.fluss,
                                                            scope,
                                                            Duration.ZERO)
                                                    .partitions()
                                                    .size()
                                            == expected);
                            return new Bench.Lap(Bench.secondsSince(start), expected);
                        })[0];
    }
}
