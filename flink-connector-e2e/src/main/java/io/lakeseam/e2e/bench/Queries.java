package io.lakeseam.e2e.bench;

import static org.apache.flink.util.Preconditions.checkState;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.Tpch;
import io.lakeseam.flink.concurrent.Deadline;
import io.lakeseam.flink.spill.TaskMemory;
import java.net.URI;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;
import org.apache.flink.util.CollectionUtil;
import org.apache.flink.util.function.ThrowingRunnable;
import org.apache.paimon.table.source.DataSplit;

/**
 * All of TPC-H as ordinary SQL, beside the official connector and DuckDB. Lakeseam has its default
 * settings, and the official connector may reorder joins.
 */
final class Queries {
    /** The official connector's time for a query that it does not end sooner, up to scale 1. */
    private static final Duration CUT_OFF = Duration.ofSeconds(45);

    /** Passes over all queries before any is timed. Flink's planner keeps the JIT compiler busy. */
    private static final int WARM_UP_PASSES = 3;

    private final Bench bench;
    private final Sql own;
    private final Sql official;
    private final ThrowingRunnable<Exception> newRows;
    private final double scale;

    /**
     * @param newRows adds to the tails of the line items and the orders
     */
    Queries(Bench bench, ThrowingRunnable<Exception> newRows, double scale) {
        this.bench = bench;
        this.newRows = newRows;
        this.scale = scale;
        this.own = session(bench, "fresh", Map.of());
        this.official =
                session(bench, "official", Map.of("table.optimizer.join-reorder-enabled", "true"));
    }

    /** A batch session in which the queries' table names are those of a catalog. */
    static Sql session(Bench bench, String catalog, Map<String, String> more) {
        Map<String, String> settings = new HashMap<>(more);
        settings.put("execution.runtime-mode", "BATCH");
        Sql sql = bench.session(settings);
        sql.execute("USE %s.shop", catalog);
        return sql;
    }

    /** {@code -Dqueries} chooses some by their numbers. */
    private static int[] chosen() {
        String numbers = System.getProperty("queries", "");
        return numbers.isEmpty()
                ? IntStream.rangeClosed(1, Tpch.QUERIES).toArray()
                : Arrays.stream(numbers.split(",")).mapToInt(Integer::parseInt).toArray();
    }

    void run() throws Exception {
        int[] queries = chosen();

        for (int pass = 0; pass < (scale < 1 ? 0 : WARM_UP_PASSES); pass++) {
            for (int query : queries) {
                newRows.run();
                Bench.query(own, Tpch.query(query)).run();
            }
            for (int query : scale > 1 ? new int[] {3} : new int[] {3, 16}) {
                timeOfficial(Tpch.query(query));
            }
        }
        double[] logs = new double[4];
        try (Connection duck = duckDb()) {
            for (int query : queries) {
                double[] seconds = time(Tpch.query(query), duck);
                report("Q" + query, seconds);
                Arrays.setAll(logs, i -> logs[i] + Math.log(seconds[i]) / queries.length);
            }
        }
        report("TPC-H, geometric mean", DoubleStream.of(logs).map(Math::exp).toArray());
    }

    /**
     * The seconds of Lakeseam's later runs, of the official connector, of a first run and of
     * DuckDB.
     */
    private double[] time(String query, Connection duck) throws Exception {
        TaskMemory.READERS.cache.clear();
        double first = Bench.query(own, query).run().seconds;
        double[] later = new double[bench.runs];
        double[] theirs = new double[bench.runs];

        for (int run = 0; run < bench.runs; run++) {
            newRows.run();
            Bench.Lap lap = Bench.query(own, query).run();

            Optional<Bench.Lap> other = timeOfficial(query);
            checkState(
                    other.isEmpty() || other.get().answer.equals(lap.answer),
                    "The results of %s differ.",
                    query);
            later[run] = lap.seconds;
            theirs[run] = other.map(ended -> ended.seconds).orElse(cutOffSeconds());
        }
        // The machine's speed drifts, so DuckDB is timed beside the others.
        double duckDb = bench.race(Duration.ZERO, () -> timeDuckDb(duck, query))[0];
        return new double[] {Bench.median(later), Bench.median(theirs), first, duckDb};
    }

    private double cutOffSeconds() {
        return Math.sqrt(Math.max(1, scale)) * (double) CUT_OFF.toSeconds();
    }

    /** Empty if it was cut off. */
    private Optional<Bench.Lap> timeOfficial(String query) throws Exception {
        long start = System.nanoTime();
        // A session plans only on the thread that made it.
        CloseableIterator<Row> rows = official.execute(query).collect();
        CompletableFuture<Bench.Lap> running =
                Deadline.start(
                        () -> {
                            Set<Row> all = new HashSet<>(CollectionUtil.iteratorToList(rows));
                            return new Bench.Lap(Bench.secondsSince(start), all);
                        });
        try {
            return Optional.of(running.get((long) cutOffSeconds(), TimeUnit.SECONDS));
        } catch (TimeoutException e) {
            bench.flink.cluster().cancelJob(official.lastJob()).get();
            return running.handle((lap, cancelled) -> Optional.<Bench.Lap>empty()).get();
        }
    }

    private void report(String name, double[] seconds) {
        String[] more = {
            Report.seconds(seconds[2]),
            Report.seconds(seconds[3]),
            Report.times(seconds[0] / seconds[3])
        };
        if (name.startsWith("Q")) {
            bench.report.compareInTable(Question.TPCH, name, seconds, more);
        } else {
            bench.report.compare(Question.TPCH, name, seconds, more);
        }
    }

    /** It reads the lakes' files alone. With no tail and no mask, its answers differ. */
    private Connection duckDb() throws Exception {
        Connection duck = DriverManager.getConnection("jdbc:duckdb:");
        try (Statement statement = duck.createStatement()) {
            statement.execute("SET threads = 2");
            for (String table : Tpch.TABLES) {
                List<String> files = new ArrayList<>();
                for (DataSplit split :
                        bench.warehouse.table(table).newSnapshotReader().read().dataSplits()) {
                    String folder = URI.create(split.bucketPath()).getPath();
                    split.dataFiles()
                            .forEach(file -> files.add("'" + folder + "/" + file.fileName() + "'"));
                }
                statement.execute("CREATE VIEW " + table + " AS FROM read_parquet(" + files + ")");
            }
        }
        return duck;
    }

    private static Bench.Lap timeDuckDb(Connection duck, String query) throws Exception {
        long start = System.nanoTime();
        int rows = 0;
        try (Statement statement = duck.createStatement();
                ResultSet result = statement.executeQuery(query)) {
            while (result.next()) {
                rows++;
            }
        }
        return new Bench.Lap(Bench.secondsSince(start), rows);
    }
}
