package io.lakeseam.e2e.bench;

import static org.apache.flink.util.Preconditions.checkState;
import static org.awaitility.Awaitility.await;

import com.sun.management.OperatingSystemMXBean;
import io.lakeseam.e2e.stack.FlinkCluster;
import io.lakeseam.e2e.stack.JobMetrics;
import io.lakeseam.e2e.stack.LiveTable;
import io.lakeseam.e2e.stack.Program;
import io.lakeseam.e2e.stack.Stack;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.stack.Tiering;
import io.lakeseam.e2e.stack.TieringJob;
import io.lakeseam.e2e.stack.Tpch;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.utils.JoinedRowData;
import org.apache.flink.util.function.ThrowingRunnable;

/** Times Lakeseam's tiering job beside Fluss's, and backfills beside inserts through Fluss. */
final class TieringRaces {
    private static final int SMALL_TABLES = 200;
    private static final int PARTITIONS = 2000;
    private static final Duration WARM_UP = Duration.ofSeconds(1);

    private final Bench bench;
    private final Stack stack;
    private final double scale;
    private int names;

    TieringRaces(Bench bench, Stack stack, double scale) {
        this.bench = bench;
        this.stack = stack;
        this.scale = scale;
    }

    Map<String, ThrowingRunnable<Exception>> workloads(Tables tables) {
        Map<String, ThrowingRunnable<Exception>> all = new LinkedHashMap<>();
        all.put("tiering", this::rounds);
        all.put("tiering-tables", this::smallTables);
        all.put("tiering-memory", this::manyPartitions);
        all.put("backfill", () -> backfills(tables));
        return all;
    }

    /** The processor time of one round over a quarter of the line items. */
    void rounds() throws Exception {
        LiveTable keyed = create(Tpch.lineitemShape());
        Tpch.lineitems(scale / 4, keyed::write);
        race("Key table, CPU time", keyed);
        Tpch.changeLineitems(scale / 4, 0, 20, 0, keyed::write);
        race("Key table with a fifth of its rows updated, CPU time", keyed);
        keyed.drop();
        LiveTable log = create(TableShape.of(Tpch.LINEITEM).buckets(4, "l_orderkey"));
        Tpch.lineitems(scale / 4, log::write);
        race("Log table, CPU time", log);
        log.drop();
    }

    private LiveTable create(TableShape shape) throws Exception {
        return stack.create("tiered" + names++, shape);
    }

    private void race(String workload, LiveTable table) throws Exception {
        table.flush();
        bench.report.compareInTable(
                Question.TIERING,
                workload,
                bench.race(
                        WARM_UP,
                        () -> round(table, TieringJob.LAKESEAM),
                        () -> round(table, TieringJob.FLUSS)));
    }

    private Bench.Lap round(LiveTable table, TieringJob job) throws Exception {
        stack.forgetLake(table);
        stack.tiering().use(Set.of(job));
        long start = cpuNanos();
        stack.tiering().tier(table.info().getTableId());
        double seconds = (cpuNanos() - start) / 1e9;
        return new Bench.Lap(seconds, bench.scan("lake.shop." + table.name()).run().answer);
    }

    /** That of the whole process, so Fluss's servers and the garbage collector count too. */
    private static long cpuNanos() {
        return ((OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean())
                .getProcessCpuTime();
    }

    /** From the moment that all tables are due until all are fresh. */
    void smallTables() throws Exception {
        List<GenericRowData> rows = new ArrayList<>();
        Tpch.lineitems(0.001, rows::add);
        List<LiveTable> tables = new ArrayList<>();
        while (tables.size() < Math.max(2, SMALL_TABLES * Math.min(1, scale))) {
            // A key table has a RocksDB for each bucket, so few have a key.
            tables.add(
                    create(
                            tables.size() % 4 == 0
                                    ? Tpch.lineitemShape().buckets(1, "l_orderkey")
                                    : TableShape.of(Tpch.LINEITEM).buckets(1, "l_orderkey")));
        }
        bench.report.compareInTable(
                Question.TIERING,
                tables.size() + " tables with 100 new rows each, until all are fresh",
                bench.race(
                        WARM_UP,
                        () -> all(tables, rows.subList(0, 100), TieringJob.LAKESEAM),
                        () -> all(tables, rows.subList(0, 100), TieringJob.FLUSS)));
        for (LiveTable table : tables) {
            table.drop();
        }
    }

    private Bench.Lap all(List<LiveTable> tables, List<GenericRowData> rows, TieringJob job)
            throws Exception {
        Tiering tiering = stack.tiering();
        tiering.use(Set.of(job));
        tiering.use(Set.of());
        tables.forEach(table -> rows.forEach(table::write));
        for (LiveTable table : tables) {
            table.flush();
            tiering.request(table.info().getTableId());
        }
        long start = System.nanoTime();
        tiering.use(Set.of(job));
        tables.forEach(table -> tiering.awaitEnd(table.info().getTableId()));
        return new Bench.Lap(
                Bench.secondsSince(start),
                tables.stream().allMatch(table -> table.seams().equals(table.logEnds())));
    }

    /** A quarter of the line items, in a partition for each year. */
    void backfills(Tables tables) throws Exception {
        tables.flat();
        String columns = Tpch.LINEITEM + ", l_year STRING NOT NULL";
        backfill("log table", TableShape.of(columns));
        backfill("key table", TableShape.of(columns).key("l_orderkey", "l_linenumber", "l_year"));
    }

    private void backfill(String kind, TableShape unpartitioned) throws Exception {
        TableShape shape = unpartitioned.partitionedBy("l_year").buckets(4, "l_orderkey");
        double[] seconds =
                bench.race(
                        WARM_UP,
                        () -> load(shape, "fresh.shop.`%s$lake`"),
                        () -> load(shape, "official.shop.%s"),
                        () -> {
                            bench.warehouse.drop("plain_load");
                            bench.warehouse.create("plain_load", shape);
                            long start = System.nanoTime();
                            insert("lake.shop.plain_load");
                            return new Bench.Lap(
                                    Bench.secondsSince(start),
                                    bench.scan("lake.shop.plain_load").run().answer);
                        });
        bench.report.compareInTable(
                Question.BACKFILLS, "A " + kind, seconds, Report.seconds(seconds[2]));
    }

    private void insert(String target) throws Exception {
        bench.batch.run(
                "INSERT INTO %s SELECT *, COALESCE(CAST(YEAR(l_shipdate) AS STRING), '0') FROM lake.shop.flat%s",
                target, TableKinds.FULL);
    }

    private Bench.Lap load(TableShape shape, String target) throws Exception {
        LiveTable table = create(shape);
        stack.tiering().use(Set.of(TieringJob.FLUSS));
        long start = System.nanoTime();
        insert(String.format(Locale.ROOT, target, table.name()));
        if (!target.contains("$lake")) {
            stack.tiering().tier(table.info().getTableId());
        }
        double seconds = Bench.secondsSince(start);
        Object answer = bench.scan("fresh.shop." + table.name()).run().answer;
        table.drop();
        bench.warehouse.drop(table.name());
        return new Bench.Lap(seconds, answer);
    }

    /** One round over a tenth of the line items in many partitions, in a JVM with a small heap. */
    void manyPartitions() throws Exception {
        int count = (int) Math.max(2, PARTITIONS * Math.min(1, scale));
        LiveTable table =
                create(
                        TableShape.of(Tpch.LINEITEM + ", p STRING")
                                .partitionedBy("p")
                                .buckets(1, "l_orderkey"));
        for (int i = 0; i < count; i++) {
            table.createPartition(Map.of("p", Integer.toString(i)));
        }
        await().atMost(Duration.ofMinutes(10)).until(() -> table.leaders().size() == count);
        List<GenericRowData> rows = new ArrayList<>();
        Tpch.lineitems(scale / 10, rows::add);
        for (int i = 0; i < rows.size(); i++) {
            String partition = Long.toString((long) i * count / rows.size());
            table.write(
                    new JoinedRowData(
                            rows.get(i), GenericRowData.of(StringData.fromString(partition))));
        }
        table.flush();
        stack.tiering().use(Set.of());
        stack.tiering().request(table.info().getTableId());
        SmallHeap.fork(bench, TieringRaces.InSmallHeap.class, 1024, count);
        checkState(table.seams().equals(table.logEnds()), "The round has left rows behind.");
        table.drop();
    }

    /** Runs Lakeseam's job for one round, with its JobManager and its TaskManager in this JVM. */
    public static final class InSmallHeap {
        private InSmallHeap() {}

        public static void main(String[] args) {
            Program.run(
                    () -> {
                        try (FlinkCluster flink = new FlinkCluster(1, 2, new Configuration())) {
                            long start = System.nanoTime();
                            Map<String, String> arguments =
                                    Map.of(
                                            "fluss.bootstrap.servers", args[0],
                                            "datalake.format", "paimon",
                                            "datalake.paimon.warehouse", args[1]);
                            JobID job =
                                    Tiering.submit(
                                                    flink.environment(Map.of()),
                                                    TieringJob.LAKESEAM,
                                                    arguments)
                                            .getJobID();
                            await().atMost(Duration.ofMinutes(20))
                                    .until(
                                            () ->
                                                    flink.isRunning(job)
                                                            && JobMetrics.sum(job, "rounds") > 0);
                            checkState(
                                    JobMetrics.sum(job, "failedRounds") == 0,
                                    "A round has failed.");
                            SmallHeap.print(
                                    String.format(
                                            Locale.ROOT,
                                            "A round of tiering in %,d partitions",
                                            Integer.parseInt(args[2])),
                                    new Bench.Lap(Bench.secondsSince(start), 0),
                                    0);
                        }
                    });
        }
    }
}
