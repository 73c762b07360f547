package io.lakeseam.e2e.bench;

import static java.util.stream.Collectors.joining;

import io.lakeseam.e2e.stack.S3Server;
import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.stack.Warehouse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Small statements on S3, where the requests count. Paimon's catalog has its default cache. */
final class ObjectStore {
    private static final Map<String, String> STATEMENTS =
            new TreeMap<>(
                    Map.of(
                            "a small SUM",
                            "SELECT SUM(v) FROM %s.shop.t",
                            "a point read",
                            "SELECT v FROM %s.shop.t WHERE k = 7",
                            "an insert of one row",
                            "INSERT INTO %s.shop.by_%1$s VALUES (1, 1)"));

    private ObjectStore() {}

    static void run(Bench bench) throws Exception {
        try (S3Server server = new S3Server();
                Warehouse warehouse = new Warehouse(server.catalog())) {
            bench.batch.execute(
                    "CREATE CATALOG own WITH ('type' = 'lakeseam', %s)",
                    Sql.with(warehouse.options()));
            bench.batch.execute(
                    "CREATE CATALOG peer WITH ('type' = 'paimon', %s)",
                    Sql.with(warehouse.options()));
            for (String table : List.of("t", "by_own", "by_peer")) {
                warehouse.create(table, TableShape.of("k INT NOT NULL, v INT").key("k").buckets(4));
                bench.batch.run(
                        "INSERT INTO peer.shop.%s VALUES %s",
                        table,
                        IntStream.range(0, 100)
                                .mapToObj(k -> "(" + k + ", 1)")
                                .collect(joining(", ")));
            }
            server.proxy().delayEach(Duration.ofMillis(20));
            for (Map.Entry<String, String> statement : STATEMENTS.entrySet()) {
                List<Double> own = new ArrayList<>();
                List<Double> peer = new ArrayList<>();
                double[] seconds =
                        bench.race(
                                counted(server, bench.query(statement.getValue(), "own"), own),
                                counted(server, bench.query(statement.getValue(), "peer"), peer));
                bench.report.compare(
                        Question.S3,
                        "S3, " + statement.getKey(),
                        seconds,
                        Report.cell("%.0f", median(own)),
                        Report.cell("%.0f", median(peer)));
            }
        }
    }

    private static Bench.Contender counted(
            S3Server server, Bench.Contender contender, List<Double> counts) {
        return () -> {
            server.proxy().takeRequests();
            Bench.Lap lap = contender.run();
            counts.add((double) server.proxy().takeRequests().size());
            return lap;
        };
    }

    private static double median(List<Double> values) {
        return Bench.median(values.stream().mapToDouble(Double::doubleValue).toArray());
    }
}
