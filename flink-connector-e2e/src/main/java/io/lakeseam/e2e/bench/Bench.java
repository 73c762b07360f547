package io.lakeseam.e2e.bench;

import static org.apache.flink.util.Preconditions.checkState;

import io.lakeseam.e2e.stack.FlinkCluster;
import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.Tpch;
import io.lakeseam.e2e.stack.Warehouse;
import io.lakeseam.flink.concurrent.Deadline;
import io.lakeseam.flink.spill.TaskMemory;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.types.Row;

/** Where workloads run, and how they are timed. */
final class Bench {
    /** Flink's planner and code generator keep the JIT busy for many queries. */
    private static final Duration WARM_UP = Duration.ofSeconds(12);

    final FlinkCluster flink;
    final Map<String, String> fluss;
    final Warehouse warehouse;
    final Report report = new Report();
    final Sql batch;
    final int runs;
    private final Duration warmUp;

    Bench(
            FlinkCluster flink,
            Map<String, String> fluss,
            Warehouse warehouse,
            int runs,
            double scale) {
        this.warmUp = Duration.ofMillis((long) (WARM_UP.toMillis() * Math.min(1, scale)));
        this.flink = flink;
        this.fluss = fluss;
        this.warehouse = warehouse;
        this.runs = runs;
        this.batch = session(Map.of("execution.runtime-mode", "BATCH"));
    }

    /** A session that also has Fluss's own catalog, as {@code official}, and Paimon's. */
    Sql session(Map<String, String> settings) {
        Map<String, String> all =
                new HashMap<>(
                        ConfigurationUtils.parseStringToMap(System.getProperty("settings", "")));
        all.putAll(settings);
        Sql sql = new Sql(flink.environment(all), fluss, warehouse);
        sql.execute("CREATE CATALOG official WITH ('type' = 'fluss', %s)", Sql.with(fluss));
        sql.addPaimonsCatalog(warehouse);
        sql.execute("CREATE TABLE tally (%s) WITH ('connector' = 'tally')", Tpch.LINEITEM);
        sql.execute(
                "CREATE TABLE nested_tally (%s, %s) WITH ('connector' = 'tally')",
                Tpch.LINEITEM, Tables.NESTED);
        return sql;
    }

    /**
     * Warms each contender up for the same time, runs them in turn, and gives the median seconds of
     * each. They must all give the same answer.
     */
    double[] race(Contender... contenders) throws Exception {
        return race(warmUp, contenders);
    }

    /** The same, with another time to warm up. */
    double[] race(Duration warming, Contender... contenders) throws Exception {
        for (Contender contender : contenders) {
            Deadline warm = Deadline.after(warming);
            do {
                contender.run();
            } while (!warm.expired());
        }
        return raceWarm(contenders);
    }

    /** The same for contenders whose code has been warmed up already. */
    double[] raceWarm(Contender... contenders) throws Exception {
        double[][] seconds = new double[contenders.length][runs];
        Object agreed = null;
        for (int run = 0; run < runs; run++) {
            for (int i = 0; i < contenders.length; i++) {
                forgetPages();
                System.gc();
                Lap lap = contenders[i].run();
                checkState(
                        agreed == null || agreed.equals(lap.answer),
                        "The results differ: %s and %s",
                        agreed,
                        lap.answer);
                agreed = lap.answer;
                seconds[i][run] = lap.seconds;
            }
        }
        return Stream.of(seconds).mapToDouble(Bench::median).toArray();
    }

    /** The median seconds of a contender whose code has been warmed up already. */
    double timeWarm(Contender contender) throws Exception {
        double[] seconds = new double[runs];
        for (int run = 0; run < runs; run++) {
            forgetPages();
            seconds[run] = contender.run().seconds;
        }
        return median(seconds);
    }

    /** Only the benchmark repeats a scan or a write, so neither may gain from an earlier one. */
    private static void forgetPages() {
        TaskMemory.READERS.cache.pages.clear();
    }

    static double median(double[] values) {
        double[] sorted = DoubleStream.of(values).sorted().toArray();
        return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
    }

    /** A query, timed from its text to its last row. */
    Contender query(String query, Object... args) {
        return query(batch, query, args);
    }

    static Contender query(Sql sql, String query, Object... args) {
        return () -> {
            long start = System.nanoTime();
            List<Row> rows = sql.rows(query, args);
            return new Lap(secondsSince(start), new HashSet<>(rows));
        };
    }

    /** Reads every column of a table of line items. */
    Contender scan(String table) {
        return tally(
                "INSERT INTO tally SELECT "
                        + String.join(", ", Tpch.lineitemShape().rowType().getFieldNames())
                        + " FROM "
                        + table);
    }

    /** Reads every column of a table of line items with the {@link Tables#NESTED} ones. */
    Contender scanNested(String table) {
        return tally("INSERT INTO nested_tally SELECT * FROM " + table);
    }

    private Contender tally(String insert) {
        return () -> {
            TallySink.reset();
            long start = System.nanoTime();
            batch.run(insert);
            return new Lap(secondsSince(start), TallySink.totals());
        };
    }

    static double secondsSince(long nanos) {
        return (System.nanoTime() - nanos) / 1e9;
    }

    /** One way to do a workload. */
    @FunctionalInterface
    interface Contender {
        Lap run() throws Exception;
    }

    /** How long one run took, and what it gave. */
    static final class Lap {
        final double seconds;
        final Object answer;

        Lap(double seconds, Object answer) {
            this.seconds = seconds;
            this.answer = answer;
        }
    }
}
