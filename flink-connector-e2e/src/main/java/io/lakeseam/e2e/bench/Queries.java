package io.lakeseam.e2e.bench;

import static org.apache.flink.util.Preconditions.checkState;
import static org.awaitility.Awaitility.await;

import com.sun.management.OperatingSystemMXBean;
import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.Tpch;
import io.lakeseam.flink.concurrent.Deadline;
import io.lakeseam.flink.spill.TaskMemory;
import java.lang.management.ManagementFactory;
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
import java.util.concurrent.atomic.AtomicLong;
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

    /**
     * Passes over all queries before the race, at scale 1. Until then the JIT compiler takes a
     * third of the processors, mostly for Flink's planner and the stores' clients.
     */
    private static final int WARM_UP_PASSES = 16;

    private static final Set<Integer> TIMED_PASSES = Set.of(1, 4, 8);

    /** The process is idle if it has used a fifth of one processor at most for this long. */
    private static final Duration IDLE_WINDOW = Duration.ofMillis(100);

    /** The longest wait for that. */
    private static final Duration SETTLING = Duration.ofSeconds(3);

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
        try (Connection duck = duckDb()) {
            int passes = scale < 1 ? 0 : (int) Math.ceil(WARM_UP_PASSES / scale);
            for (int pass = 1; pass <= passes; pass++) {
                if (TIMED_PASSES.contains(pass)) {
                    timePass(pass, queries, duck);
                    warmUpOfficial();
                } else {
                    warmUp(queries);
                }
            }
            List<double[]> all = new ArrayList<>();
            for (int query : queries) {
                double[] seconds = time(Tpch.query(query), duck);
                report("Q" + query, seconds);
                all.add(seconds);
            }
            report("TPC-H, geometric mean", geometricMeans(all));
        }
    }

    private void warmUp(int[] queries) throws Exception {
        for (int query : queries) {
            newRows.run();
            Bench.query(own, Tpch.query(query)).run();
        }
    }

    /** A pass of the warm-up that is timed, to show how a JVM warms up. */
    private void timePass(int pass, int[] queries, Connection duck) throws Exception {
        List<double[]> all = new ArrayList<>();
        for (int query : queries) {
            newRows.run();
            settle();
            double seconds = Bench.query(own, Tpch.query(query)).run().seconds;
            timeDuckDb(duck, Tpch.query(query));
            settle();
            all.add(new double[] {seconds, timeDuckDb(duck, Tpch.query(query))});
        }
        double[] means = geometricMeans(all);
        bench.report.row(
                Question.TPCH_WARMING,
                "Pass " + pass + " over the queries",
                Report.seconds(means[0]),
                Report.seconds(means[1]),
                Report.times(means[0] / means[1]));
    }

    private void warmUpOfficial() throws Exception {
        for (int query : scale > 1 ? new int[] {3} : new int[] {3, 16}) {
            timeOfficial(Tpch.query(query));
        }
    }

    /** The mean of each column. */
    private static double[] geometricMeans(List<double[]> rows) {
        return IntStream.range(0, rows.get(0).length)
                .mapToDouble(i -> rows.stream().mapToDouble(row -> Math.log(row[i])).sum())
                .map(logs -> Math.exp(logs / rows.size()))
                .toArray();
    }

    /**
     * The seconds of Lakeseam's later runs, of the official connector, of a first run and of
     * DuckDB. The machine's speed drifts, so the three take turns.
     */
    private double[] time(String query, Connection duck) throws Exception {
        TaskMemory.READERS.cache.clear();
        settle();
        double first = Bench.query(own, query).run().seconds;
        timeDuckDb(duck, query);
        double[] later = new double[bench.runs];
        double[] theirs = new double[bench.runs];
        double[] duckDb = new double[bench.runs];
        for (int run = 0; run < bench.runs; run++) {
            newRows.run();
            settle();
            Bench.Lap lap = Bench.query(own, query).run();
            later[run] = lap.seconds;
            settle();
            duckDb[run] = timeDuckDb(duck, query);
            settle();
            Optional<Bench.Lap> other = timeOfficial(query);
            checkState(
                    other.isEmpty() || other.get().answer.equals(lap.answer),
                    "The results of %s differ.",
                    query);
            theirs[run] = other.map(ended -> ended.seconds).orElse(cutOffSeconds());
        }
        return new double[] {
            Bench.median(later), Bench.median(theirs), first, Bench.median(duckDb)
        };
    }

    /**
     * Waits until the process is nearly idle, so that no contender shares the processors with the
     * JIT compiler's work for the one before it.
     */
    private void settle() {
        OperatingSystemMXBean system =
                ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
        Deadline patience =
                Deadline.after(
                        Duration.ofMillis((long) (SETTLING.toMillis() * Math.min(1, scale))));
        AtomicLong used = new AtomicLong(system.getProcessCpuTime());
        await("an idle process")
                .pollInterval(IDLE_WINDOW)
                .until(
                        () -> {
                            long now = system.getProcessCpuTime();
                            return now - used.getAndSet(now) < IDLE_WINDOW.toNanos() / 5
                                    || patience.expired();
                        });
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

    private static double timeDuckDb(Connection duck, String query) throws Exception {
        long start = System.nanoTime();
        try (Statement statement = duck.createStatement();
                ResultSet result = statement.executeQuery(query)) {
            while (result.next()) {
                // The time ends with the last row.
            }
        }
        return Bench.secondsSince(start);
    }
}
