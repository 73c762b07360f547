package io.lakeseam.e2e.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.flink.util.Preconditions.checkState;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.FlinkCluster;
import io.lakeseam.e2e.stack.Program;
import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.stack.Tpch;
import io.lakeseam.e2e.stack.Warehouse;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.util.FileUtils;

/**
 * The workloads that must fit a 1 GB heap. They run in a JVM of their own, against the benchmark's
 * Fluss cluster.
 */
public final class SmallHeap {
    private SmallHeap() {}

    /**
     * Runs a main method in a JVM of its own, and adds its findings to the report. It gets Fluss's
     * address, the warehouse, the arguments, and the heap's size.
     */
    static void fork(Bench bench, Class<?> main, int megabytes, Object... arguments)
            throws Exception {
        output(bench, main, megabytes, arguments)
                .lines()
                .map(line -> line.split("\t", -1))
                .forEach(
                        cells ->
                                bench.report.row(
                                        Question.SMALL_HEAP, cells[0], cells[1], cells[2]));
    }

    /** The same for a main method that prints only its time. */
    static double seconds(Bench bench, Class<?> main, int megabytes, Object... arguments)
            throws Exception {
        return Double.parseDouble(output(bench, main, megabytes, arguments).strip());
    }

    private static String output(Bench bench, Class<?> main, int megabytes, Object... arguments)
            throws Exception {
        List<String> command =
                new ArrayList<>(
                        List.of(
                                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                                "-Xmx" + megabytes + "m",
                                "-Dlakeseam.log="
                                        + System.getProperty("lakeseam.log")
                                        + ".small-heap"));
        ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
                .filter(argument -> argument.startsWith("--add-opens"))
                .forEach(command::add);
        command.addAll(
                List.of(
                        "-cp",
                        System.getProperty("java.class.path"),
                        main.getName(),
                        bench.fluss.get("bootstrap.servers"),
                        bench.warehouse.path()));
        Stream.of(arguments).map(String::valueOf).forEach(command::add);
        command.add(Integer.toString(megabytes));
        Process child =
                new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
        String output = new String(child.getInputStream().readAllBytes(), UTF_8);
        checkState(
                child.waitFor() == 0,
                "A workload failed with a heap of %s MB, after: %s",
                megabytes,
                output);
        return output;
    }

    public static void main(String[] args) {
        Program.run(
                () -> {
                    double scale = Double.parseDouble(args[2]);
                    Path temp = Files.createTempDirectory("lakeseam-small-heap-");
                    try (FlinkCluster flink =
                                    new FlinkCluster(
                                            1,
                                            2,
                                            Configuration.fromMap(
                                                    Map.of("io.tmp.dirs", temp.toString())));
                            Warehouse warehouse = new Warehouse(args[1])) {
                        Bench bench =
                                new Bench(
                                        flink,
                                        Map.of("bootstrap.servers", args[0]),
                                        warehouse,
                                        1,
                                        0);
                        Bench.Lap scan = bench.scan("fresh.shop.untiered").run();
                        print(
                                "A scan whose tail is the whole table",
                                scan,
                                bench.batch.metric("bytesSpilled"),
                                temp);
                        checkState(
                                scan.answer.equals(bench.scan("paimon.shop.plain").run().answer),
                                "The scan is wrong.");
                        Sql queries = Queries.session(bench, "fresh", Map.of());
                        double seconds = 0;
                        long spilled = 0;
                        for (int query = 1; query <= Tpch.QUERIES; query++) {
                            seconds += Bench.query(queries, Tpch.query(query)).run().seconds;
                            spilled += queries.metric("bytesSpilled");
                        }
                        print(
                                "All of TPC-H, one query after another",
                                new Bench.Lap(seconds, 0),
                                spilled,
                                temp);
                        print(
                                "A group for each row",
                                bench.query(
                                                "SELECT COUNT(*), MAX(total) FROM (SELECT SUM(l_quantity) AS total FROM fresh.shop.lineitem GROUP BY l_partkey, l_comment)")
                                        .run(),
                                bench.batch.metric("bytesSpilled"),
                                temp);
                        warehouse.drop("wide");
                        warehouse.create(
                                "wide",
                                TableShape.of(Tpch.LINEITEM + ", p BIGINT NOT NULL")
                                        .key("l_orderkey", "l_linenumber", "p")
                                        .partitionedBy("p")
                                        .buckets(4, "l_orderkey"));
                        print(
                                "A write into 200 partitions of 4 buckets",
                                bench.query(
                                                "INSERT INTO lake.shop.wide SELECT *, COALESCE(MOD(l_partkey, 200), 0) FROM lake.shop.plain")
                                        .run(),
                                bench.batch.metric("bytesSpilled"),
                                temp);
                        checkState(
                                scan.answer.equals(bench.scan("paimon.shop.wide").run().answer),
                                "The write is wrong.");
                        for (Map.Entry<String, Function<String, Bench.Contender>> kind :
                                new TableKinds(bench, scale)
                                        .workloads(TableKinds.FULL)
                                        .entrySet()) {
                            print(
                                    kind.getKey(),
                                    kind.getValue().apply("lake").run(),
                                    bench.batch.metric("bytesSpilled"),
                                    temp);
                        }
                        SteadyStream steady = new SteadyStream(bench, scale);
                        print(
                                "Streaming upserts",
                                steady.write("lake", Tpch.lineitemShape(), steady.upsertSlices()),
                                bench.batch.metric("bytesSpilled"),
                                temp);
                    } finally {
                        FileUtils.deleteDirectory(temp.toFile());
                    }
                });
    }

    private static void print(String workload, Bench.Lap lap, long spilled, Path temp) {
        await("the spill files to be removed")
                .until(
                        () -> {
                            try (Stream<Path> files = Files.list(temp)) {
                                return files.noneMatch(
                                        file ->
                                                file.getFileName()
                                                        .toString()
                                                        .startsWith("lakeseam-"));
                            }
                        });
        print(workload, lap, spilled);
    }

    static void print(String workload, Bench.Lap lap, long spilled) {
        System.out.printf(
                Locale.ROOT, "%s\t%.1f s\t%,d MB%n", workload, lap.seconds, spilled >> 20);
    }
}
