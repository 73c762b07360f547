package io.lakeseam.e2e.bench;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkArgument;

import io.lakeseam.e2e.stack.Program;
import io.lakeseam.e2e.stack.S3Server;
import io.lakeseam.e2e.stack.Stack;
import io.lakeseam.flink.compat.Line;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.util.function.ThrowingRunnable;

/**
 * Races Lakeseam against the official connectors on TPC-H data. docs/benchmarks.md gives the
 * method.
 */
public final class Benchmark {
    private Benchmark() {}

    public static void main(String[] args) {
        Program.run(
                () -> {
                    double scale = Double.parseDouble(property("scale", "1"));
                    int runs = Integer.parseInt(property("runs", "3"));
                    checkArgument(scale > 0 && runs > 0, "The scale and the runs must be above 0.");
                    try (Stack stack =
                            new Stack(
                                    1,
                                    Map.of(),
                                    Map.of(),
                                    Configuration.fromMap(
                                            Map.of("taskmanager.memory.managed.size", "2gb")))) {
                        Bench bench =
                                new Bench(
                                        stack.flink(),
                                        stack.fluss(),
                                        stack.warehouse(),
                                        runs,
                                        scale);
                        Map<String, ThrowingRunnable<Exception>> workloads =
                                workloads(bench, stack, scale);
                        List<String> chosen =
                                List.of(
                                        property("workloads", String.join(",", workloads.keySet()))
                                                .split(","));
                        checkArgument(
                                workloads.keySet().containsAll(chosen),
                                "The workloads are %s.",
                                workloads.keySet());
                        workloads.keySet().retainAll(chosen);
                        System.out.printf(
                                Locale.ROOT,
                                "TPC-H scale %s, medians of %d runs, %d cores%n",
                                scale,
                                runs,
                                Runtime.getRuntime().availableProcessors());
                        for (ThrowingRunnable<Exception> workload : workloads.values()) {
                            workload.run();
                            bench.report.save(
                                    requireNonNull(
                                            Path.of(System.getProperty("lakeseam.log"))
                                                    .getParent()));
                        }
                    }
                });
    }

    /** In the order they run. The rounds change lineitem, so they come after all that read it. */
    private static Map<String, ThrowingRunnable<Exception>> workloads(
            Bench bench, Stack stack, double scale) {
        Tables tables = new Tables(stack, scale);
        Reads reads = new Reads(bench);
        Writes writes = new Writes(bench);
        Streams streams = new Streams(bench);
        Map<String, ThrowingRunnable<Exception>> all = new LinkedHashMap<>();
        all.put("scan", () -> scan(tables, reads));
        all.put(
                "pushdown",
                () -> {
                    tables.lineitem();
                    reads.pushdown();
                });
        all.put(
                "queries",
                () -> {
                    tables.forQueries();
                    new Queries(bench, tables.newRows(), scale).run();
                });
        all.put(
                "log",
                () -> {
                    tables.log();
                    reads.log();
                });
        all.put(
                "join",
                () -> {
                    tables.lineitem();
                    tables.orders();
                    reads.join();
                });
        all.put(
                "stream",
                () -> {
                    tables.lineitem();
                    tables.log();
                    streams.catchUp();
                    streams.throughput();
                    streams.latency(tables.probe());
                });
        all.put(
                "append",
                () -> {
                    tables.sources();
                    writes.append();
                });
        all.put(
                "keyed",
                () -> {
                    tables.sources();
                    writes.keyed();
                });
        if (!property(S3Server.PROGRAM, "").isEmpty()) {
            all.put("s3", () -> ObjectStore.run(bench));
        }
        all.put("past", () -> reads.past(tables.nowAndPast()));
        all.put("increments", new Increments(bench, tables, scale)::run);
        if (Line.FLINK.startsWith("1.")) {
            all.putAll(new TieringRaces(bench, stack, scale).workloads(tables));
        }
        all.put("lookups", new Lookups(bench, stack, scale)::run);
        all.put("lookups-disk", new Lookups(bench, stack, scale)::onDisk);
        all.put("upserts", new SteadyStream(bench, scale)::run);
        all.put(
                "kinds",
                () -> {
                    tables.kinds();
                    new TableKinds(bench, scale).run();
                });
        all.put("growth", () -> growth(tables, reads, writes));
        all.put("dimensions", new Dimensions(bench, stack, scale)::run);
        all.put(
                "memory",
                () -> {
                    tables.forQueries();
                    tables.untiered();
                    tables.sources();
                    tables.kinds();
                    SmallHeap.fork(bench, SmallHeap.class, 1024, scale);
                });
        all.put("slots", () -> ManySlots.run(bench, scale));
        all.put(
                "rounds",
                () -> {
                    tables.moreRounds();
                    reads.overlapping();
                });
        all.put(
                "capture",
                () -> {
                    tables.partitioned();
                    reads.capture();
                });
        return all;
    }

    private static void scan(Tables tables, Reads reads) throws Exception {
        tables.lineitem();
        tables.tiny();
        reads.scan();
    }

    private static void growth(Tables tables, Reads reads, Writes writes) throws Exception {
        tables.lineitem();
        tables.tenth();
        tables.sources();
        reads.growth();
        writes.growth();
    }

    private static String property(String name, String otherwise) {
        String value = System.getProperty(name, "");
        return value.isEmpty() ? otherwise : value;
    }
}
