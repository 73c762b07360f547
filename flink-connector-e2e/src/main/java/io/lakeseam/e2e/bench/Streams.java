package io.lakeseam.e2e.bench;

import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.Sql;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.flink.core.execution.JobClient;

/** The streaming read workloads. */
final class Streams {
    private static final int PROBES = 40;

    private final Bench bench;
    private final Sql sql;

    Streams(Bench bench) {
        this.bench = bench;
        this.sql = bench.session(Map.of());
    }

    void catchUp() throws Exception {
        compare("A stream catches up", "lineitem", "");
    }

    void throughput() throws Exception {
        compare(
                "A stream reads the log alone",
                "lineitem_log",
                "/*+ OPTIONS('scan.startup.mode' = 'earliest') */");
    }

    private void compare(String workload, String table, String hint) throws Exception {
        Object totals = bench.scan("fresh.shop." + table).run().answer;
        bench.report.compare(
                Question.STREAMS,
                workload,
                bench.race(
                        until("fresh.shop." + table + hint, totals),
                        until("official.shop." + table + hint, totals)));
    }

    private Bench.Contender until(String table, Object totals) {
        return () -> {
            long start = System.nanoTime();
            JobClient job = start(table);
            awaitTally(Duration.ofMillis(5), () -> TallySink.totals().equals(totals));
            double seconds = Bench.secondsSince(start);
            stop(job);
            return new Bench.Lap(seconds, totals);
        };
    }

    /**
     * @param append writes one row to the table {@code probes}, and returns when the server has it
     */
    void latency(Runnable append) throws Exception {
        double[] seconds = bench.race(probe("fresh", append), probe("official", append));
        bench.report.compareMillis(
                Question.STREAMS,
                "From a write to its row in a stream",
                1000 * seconds[0],
                1000 * seconds[1]);
    }

    private Bench.Contender probe(String catalog, Runnable append) {
        return () -> {
            append.run();
            long rows =
                    bench.batch.rows("SELECT COUNT(*) FROM fresh.shop.probes").get(0).getFieldAs(0);
            JobClient job =
                    start(
                            catalog
                                    + ".shop.probes /*+ OPTIONS('scan.startup.mode' = 'earliest') */");
            awaitTally(Duration.ofMillis(5), () -> TallySink.rows() == rows);
            double[] seconds = new double[PROBES];
            for (int i = 0; i < PROBES; i++) {
                long wanted = rows + i + 1;
                long start = System.nanoTime();
                append.run();
                awaitTally(Duration.ofNanos(100_000), () -> TallySink.rows() == wanted);
                seconds[i] = Bench.secondsSince(start);
            }
            stop(job);
            return new Bench.Lap(Bench.median(seconds), PROBES);
        };
    }

    private JobClient start(String table) {
        TallySink.reset();
        return sql.execute("INSERT INTO tally SELECT * FROM " + table).getJobClient().orElseThrow();
    }

    private static void awaitTally(Duration interval, Callable<Boolean> reached) {
        await().pollInSameThread()
                .pollInterval(interval)
                .atMost(Duration.ofMinutes(5))
                .until(reached);
    }

    private void stop(JobClient job) throws Exception {
        job.cancel().get();
        bench.flink.cluster().requestJobResult(job.getJobID()).get();
    }
}
