package io.lakeseam.e2e.bench;

import static java.util.stream.Collectors.joining;
import static org.apache.flink.util.Preconditions.checkState;

import io.lakeseam.e2e.stack.FlinkCluster;
import io.lakeseam.e2e.stack.Program;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.stack.Warehouse;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.types.Row;

/**
 * A self-join of 1 KB rows that hardly compress, with default settings, on TaskManagers whose heap
 * is smaller than the table. Each runs in a JVM of its own, with the planner and the JobManager.
 */
public final class ManySlots {
    private static final int ROWS = 640_000;

    private ManySlots() {}

    static void run(Bench bench, double scale) throws Exception {
        long rows = (long) (ROWS * scale);
        String kilobyte =
                IntStream.range(0, 8)
                        .mapToObj(i -> "SHA512(CAST(8 * k + " + i + " AS STRING))")
                        .collect(joining(" || "));
        bench.batch.execute(
                "CREATE TABLE kilobyte_keys (k BIGINT) WITH ('connector' = 'datagen', 'fields.k.kind' = 'sequence', 'fields.k.start' = '1', 'fields.k.end' = '%d', 'number-of-rows' = '%1$d')",
                rows);
        for (int[] heapAndSlots : new int[][] {{640, 4}, {512, 16}}) {
            int slots = heapAndSlots[1];
            String table = "kilobytes_" + slots;
            bench.warehouse.create(table, TableShape.of("k BIGINT, s STRING").buckets(slots, "k"));
            bench.batch.rows(
                    "INSERT INTO lake.shop.%s SELECT k, %s FROM kilobyte_keys", table, kilobyte);
            SmallHeap.fork(bench, ManySlots.class, heapAndSlots[0], table, slots, rows);
        }
    }

    /**
     * Takes Fluss's address, the warehouse, the table, the slots, the table's rows and the heap.
     */
    public static void main(String[] args) {
        Program.run(
                () -> {
                    try (FlinkCluster flink =
                                    new FlinkCluster(
                                            1, Integer.parseInt(args[3]), new Configuration());
                            Warehouse warehouse = new Warehouse(args[1])) {
                        Bench bench =
                                new Bench(
                                        flink,
                                        Map.of("bootstrap.servers", args[0]),
                                        warehouse,
                                        1,
                                        0);
                        bench.batch
                                .tables()
                                .getConfig()
                                .set("table.exec.resource.default-parallelism", args[3]);
                        String join =
                                String.format(
                                        "SELECT COUNT(*) FROM lake.shop.%s a JOIN lake.shop.%1$s b ON a.k = b.k AND a.s >= b.s",
                                        args[2]);
                        checkState(
                                bench.batch.explain(join).contains("bucketJoin="),
                                "It is no bucket join.");
                        Bench.Lap lap = bench.query(join).run();
                        checkState(
                                lap.answer.equals(Set.of(Row.of(Long.parseLong(args[4])))),
                                "The join is wrong.");
                        SmallHeap.print(
                                String.format(
                                        Locale.ROOT,
                                        "A self-join of 1 KB rows, with %s slots in %s MB",
                                        args[3],
                                        args[5]),
                                lap,
                                bench.batch.metric("bytesSpilled"));
                    }
                });
    }
}
