package io.lakeseam.e2e.bench;

import static java.util.stream.Collectors.joining;

import java.net.URI;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Ordinary SQL with no hints: TPC-H queries, beside the official connector and DuckDB. */
final class Queries {
    static final String Q6 =
            "SELECT SUM(l_extendedprice * l_discount) FROM %1$slineitem WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01' AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24";

    /** Each query by its name. The argument is what comes before a table's name. */
    static final Map<String, String> ALL = new LinkedHashMap<>();

    static {
        ALL.put(
                "Plain JOIN, grouped",
                "SELECT o_orderpriority, COUNT(*), SUM(l_quantity) FROM %1$slineitem JOIN %1$sorders ON l_orderkey = o_orderkey GROUP BY o_orderpriority");
        ALL.put(
                "TPC-H Q1",
                "SELECT l_returnflag, l_linestatus, SUM(l_quantity), SUM(l_extendedprice), SUM(l_extendedprice * (1 - l_discount)), SUM(l_extendedprice * (1 - l_discount) * (1 + l_tax)), "
                        + "AVG(l_quantity), AVG(l_extendedprice), AVG(l_discount), COUNT(*) FROM %1$slineitem WHERE l_shipdate <= DATE '1998-12-01' - INTERVAL '90' DAY GROUP BY l_returnflag, l_linestatus ORDER BY l_returnflag, l_linestatus");
        ALL.put(
                "TPC-H Q3",
                "SELECT l_orderkey, SUM(l_extendedprice * (1 - l_discount)) AS revenue, o_orderdate, o_shippriority FROM %1$scustomer, %1$sorders, %1$slineitem "
                        + "WHERE c_mktsegment = 'BUILDING' AND c_custkey = o_custkey AND l_orderkey = o_orderkey AND o_orderdate < DATE '1995-03-15' AND l_shipdate > DATE '1995-03-15' "
                        + "GROUP BY l_orderkey, o_orderdate, o_shippriority ORDER BY revenue DESC, o_orderdate LIMIT 10");
        ALL.put("TPC-H Q6", Q6);
        ALL.put(
                "TPC-H Q12",
                "SELECT l_shipmode, SUM(CASE WHEN o_orderpriority = '1-URGENT' OR o_orderpriority = '2-HIGH' THEN 1 ELSE 0 END), SUM(CASE WHEN o_orderpriority <> '1-URGENT' AND o_orderpriority <> '2-HIGH' THEN 1 ELSE 0 END) "
                        + "FROM %1$sorders, %1$slineitem WHERE o_orderkey = l_orderkey AND l_shipmode IN ('MAIL', 'SHIP') AND l_commitdate < l_receiptdate AND l_shipdate < l_commitdate "
                        + "AND l_receiptdate >= DATE '1994-01-01' AND l_receiptdate < DATE '1995-01-01' GROUP BY l_shipmode ORDER BY l_shipmode");
    }

    private final Bench bench;

    Queries(Bench bench) {
        this.bench = bench;
    }

    void run() throws Exception {
        for (Map.Entry<String, String> query : ALL.entrySet()) {
            double[] seconds =
                    bench.race(
                            bench.query(query.getValue(), "fresh.shop."),
                            bench.query(query.getValue(), "official.shop."));
            double duck = duckDb(String.format(query.getValue(), ""));
            bench.report.compare(
                    Question.QUERIES,
                    query.getKey(),
                    seconds,
                    Report.seconds(duck),
                    Report.times(seconds[0] / duck));
        }
    }

    /** It has no tail to read and no rows to mask, so its answer differs. */
    private double duckDb(String query) throws Exception {
        try (Connection duck = DriverManager.getConnection("jdbc:duckdb:");
                Statement statement = duck.createStatement()) {
            statement.execute("SET threads = 2");
            for (String table : List.of("customer", "orders", "lineitem")) {
                String files =
                        bench
                                .warehouse
                                .table(table)
                                .newSnapshotReader()
                                .read()
                                .dataSplits()
                                .stream()
                                .flatMap(
                                        split ->
                                                split.dataFiles().stream()
                                                        .map(
                                                                file ->
                                                                        "'"
                                                                                + URI.create(
                                                                                                split
                                                                                                        .bucketPath())
                                                                                        .getPath()
                                                                                + "/"
                                                                                + file.fileName()
                                                                                + "'"))
                                .collect(joining(", "));
                statement.execute(
                        "CREATE VIEW " + table + " AS FROM read_parquet([" + files + "])");
            }
            return bench.race(
                            () -> {
                                long start = System.nanoTime();
                                int rows = 0;
                                try (ResultSet result = statement.executeQuery(query)) {
                                    while (result.next()) {
                                        rows++;
                                    }
                                }
                                return new Bench.Lap(Bench.secondsSince(start), rows);
                            })[0];
        }
    }
}
