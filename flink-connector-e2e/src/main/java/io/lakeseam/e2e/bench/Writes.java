package io.lakeseam.e2e.bench;

import static java.util.Objects.requireNonNull;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.stack.Tpch;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.Statement;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import org.apache.paimon.table.FileStoreTable;

/** The write workloads. Both sinks are fed by the same source, from the same Paimon table. */
final class Writes {
    private static final String SOURCE =
            "lake.shop.%s /*+ OPTIONS('scan.bounded.mode' = 'latest-offset') */";

    private final Bench bench;
    private final Map<String, Double> fileBytes = new HashMap<>();

    Writes(Bench bench) {
        this.bench = bench;
    }

    void append() throws Exception {
        compare("Append, bucket-unaware", TableShape.of(Tpch.LINEITEM), "plain");
        readBack();
        compare(
                "Append, 4 buckets",
                TableShape.of(Tpch.LINEITEM).buckets(4, "l_orderkey"),
                "plain");
        bench.report.row(
                Question.CEILINGS,
                "DuckDB copies the rows to zstd Parquet",
                Report.seconds(duckDb("plain", "")));
        bench.report.row(
                Question.CEILINGS,
                "DuckDB sorts and copies the shuffled rows",
                Report.seconds(duckDb("shuffled", "ORDER BY l_orderkey, l_linenumber")));
    }

    void keyed() throws Exception {
        compare("Key table, keys in order", Tpch.lineitemShape(), "plain");
        readBack();
        compare("Key table, keys shuffled", Tpch.lineitemShape(), "shuffled");
    }

    void growth() throws Exception {
        double whole = timeKeyTable("shuffled");
        double tenth = timeKeyTable("shuffled_tenth");
        bench.report.row(Question.GROWTH, "Key table, keys shuffled", Report.times(whole / tenth));
    }

    private double timeKeyTable(String source) throws Exception {
        return bench.race(write(bench.batch, "lake", Tpch.lineitemShape(), source, bench::scan))[0];
    }

    private void compare(String workload, TableShape shape, String source) throws Exception {
        bench.report.compare(
                Question.WRITES,
                workload,
                bench.race(
                        write(bench.batch, "lake", shape, source, bench::scan),
                        write(bench.batch, "paimon", shape, source, bench::scan)));
    }

    /** Compares the files of the last race, as Paimon's connector reads them. */
    private void readBack() throws Exception {
        double[] scan =
                bench.race(bench.scan("paimon.shop.by_lake"), bench.scan("paimon.shop.by_paimon"));
        String filter =
                "SELECT COUNT(*), SUM(l_partkey) FROM %s WHERE l_orderkey < 600000 AND l_shipmode = 'AIR'";
        double[] filtered =
                bench.race(
                        bench.query(filter, "paimon.shop.by_lake"),
                        bench.query(filter, "paimon.shop.by_paimon"));
        String kind = bench.warehouse.table("by_lake").primaryKeys().isEmpty() ? "Append" : "Key";
        double size =
                requireNonNull(fileBytes.get("lake")) / requireNonNull(fileBytes.get("paimon"));
        bench.report.row(
                Question.FILES,
                kind + " table",
                Report.cell("%.2f", size),
                Report.cell("%.2f", scan[0] / scan[1]),
                Report.cell("%.2f", filtered[0] / filtered[1]));
    }

    Bench.Contender write(
            Sql sql,
            String catalog,
            TableShape shape,
            String source,
            Function<String, Bench.Contender> check) {
        return () -> {
            String name = "by_" + catalog;
            bench.warehouse.drop(name);
            FileStoreTable table = bench.warehouse.create(name, shape);
            long start = System.nanoTime();
            sql.run("INSERT INTO %s.shop.%s SELECT * FROM " + SOURCE, catalog, name, source);
            double seconds = Bench.secondsSince(start);
            fileBytes.put(
                    catalog,
                    table.newSnapshotReader().partitionEntries().stream()
                            .mapToDouble(entry -> entry.fileSizeInBytes())
                            .sum());

            return new Bench.Lap(seconds, check.apply("paimon.shop." + name).run().answer);
        };
    }

    private double duckDb(String source, String order) throws Exception {
        Path from = Path.of(bench.warehouse.table(source).location().toUri().getPath());
        Path to = from.resolveSibling("duckdb.parquet");
        try (Connection duck = DriverManager.getConnection("jdbc:duckdb:");
                Statement statement = duck.createStatement()) {
            statement.execute("SET threads = 2");
            return bench.race(
                            () -> {
                                long start = System.nanoTime();
                                int rows =
                                        statement.executeUpdate(
                                                "COPY (FROM read_parquet('"
                                                        + from
                                                        + "/bucket-0/*.parquet') "
                                                        + order
                                                        + ") TO '"
                                                        + to
                                                        + "' (COMPRESSION zstd, COMPRESSION_LEVEL 1)");
                                return new Bench.Lap(Bench.secondsSince(start), rows);
                            })[0];
        } finally {
            Files.deleteIfExists(to);
        }
    }
}
