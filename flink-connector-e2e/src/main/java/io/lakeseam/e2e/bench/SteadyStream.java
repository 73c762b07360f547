package io.lakeseam.e2e.bench;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;
import static org.apache.flink.util.Preconditions.checkState;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.PlainSource;
import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.stack.Tpch;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;

/**
 * A sink over many checkpoints, with compaction running. Each checkpoint is triggered after a fixed
 * number of rows, not by the clock. So every run of either sink writes the same files and makes the
 * same compactions.
 */
final class SteadyStream {
    /** The rows for each checkpoint. An empty list ends the input. */
    private static final BlockingQueue<List<RowData>> SLICES = new LinkedBlockingQueue<>();

    private static final Semaphore EMITTED = new Semaphore(0);

    private final Bench bench;
    private final double scale;

    /** The milliseconds of each checkpoint in the last run, by catalog. */
    private final Map<String, double[]> checkpoints = new HashMap<>();

    SteadyStream(Bench bench, double scale) {
        this.bench = bench;
        this.scale = scale;
    }

    void run() throws Exception {
        upserts();
        growingPartitions();
    }

    /** Each slice draws a tenth of the keys again. */
    List<List<RowData>> upsertSlices() throws Exception {
        RowDataSerializer serializer = new RowDataSerializer(Tpch.lineitemShape().rowType());
        List<RowData> keys = new ArrayList<>();
        Tpch.lineitems(scale / 20, row -> keys.add(serializer.toBinaryRow(row).copy()));
        Random random = new Random(1);
        return Stream.generate(
                        () ->
                                random.ints(keys.size() / 10, 0, keys.size())
                                        .mapToObj(keys::get)
                                        .collect(toList()))
                .limit(40)
                .collect(toList());
    }

    private void upserts() throws Exception {
        List<List<RowData>> slices = upsertSlices();
        double[] seconds = race(Tpch.lineitemShape(), slices);
        double rows = slices.stream().mapToInt(List::size).sum();
        bench.report.compare(
                Question.STREAMING_WRITES, "Streaming upserts, 40 checkpoints", seconds);
        bench.report.row(
                Question.STREAMING_WRITES,
                "Streaming upserts, rows a second",
                Report.cell("%,.0f", rows / seconds[0]),
                Report.cell("%,.0f", rows / seconds[1]),
                Report.times(seconds[1] / seconds[0]));
        compareCheckpoints("Streaming upserts, one checkpoint", 0, 40);
    }

    private void growingPartitions() throws Exception {
        int count = (int) Math.max(10, 100 * Math.min(1, scale));
        List<List<RowData>> slices =
                IntStream.range(0, count)
                        .mapToObj(
                                slice ->
                                        IntStream.range(0, 500)
                                                .<RowData>mapToObj(
                                                        id ->
                                                                GenericRowData.of(
                                                                        id, 5 * slice + id % 5))
                                                .collect(toList()))
                        .collect(toList());
        bench.report.compare(
                Question.STREAMING_WRITES,
                "Dynamic buckets, 100 checkpoints",
                race(
                        TableShape.of("id INT NOT NULL, p INT NOT NULL")
                                .key("id", "p")
                                .partitionedBy("p"),
                        slices));
        compareCheckpoints("Dynamic buckets, one of the first 20 checkpoints", 0, count / 5);
        compareCheckpoints(
                "Dynamic buckets, one of the last 20 checkpoints", count - count / 5, count);
    }

    private void compareCheckpoints(String measure, int from, int to) {
        bench.report.compareMillis(
                Question.STREAMING_WRITES,
                measure,
                median("lake", from, to),
                median("paimon", from, to));
    }

    private double median(String catalog, int from, int to) {
        return Bench.median(Arrays.copyOfRange(requireNonNull(checkpoints.get(catalog)), from, to));
    }

    private double[] race(TableShape shape, List<List<RowData>> slices) throws Exception {
        return bench.race(() -> write("lake", shape, slices), () -> write("paimon", shape, slices));
    }

    @SuppressWarnings("deprecation") // Only such a source can simply wait for its next rows.
    Bench.Lap write(String catalog, TableShape shape, List<List<RowData>> slices) throws Exception {
        String name = "by_" + catalog;
        bench.warehouse.drop(name);
        bench.warehouse.create(name, shape);
        // The clock must start no checkpoint.
        Sql sql = bench.session(Map.of("execution.checkpointing.interval", "300 d"));
        sql.tables()
                .createTemporaryView(
                        "slices",
                        sql.environment()
                                .addSource(new Slices(), InternalTypeInfo.of(shape.rowType())));
        TableResult insert =
                sql.execute("INSERT INTO %s.shop.%s SELECT * FROM slices", catalog, name);
        JobID job = insert.getJobClient().orElseThrow().getJobID();
        await().ignoreExceptions()
                .atMost(Duration.ofMinutes(1))
                .until(() -> bench.flink.cluster().triggerCheckpoint(job).get() != null);
        double[] millis = new double[slices.size()];
        long start = System.nanoTime();
        for (int i = 0; i < millis.length; i++) {
            SLICES.add(slices.get(i));
            checkState(EMITTED.tryAcquire(5, TimeUnit.MINUTES), "The job takes no rows.");
            long triggered = System.nanoTime();
            bench.flink.cluster().triggerCheckpoint(job).get();
            millis[i] = 1000 * Bench.secondsSince(triggered);
        }
        SLICES.add(List.of());
        // Flink ends a job only after one more checkpoint, which it triggers itself.
        insert.await();
        double seconds = Bench.secondsSince(start);
        checkpoints.put(catalog, millis);
        return new Bench.Lap(
                seconds,
                bench.query(
                                "SELECT COUNT(*), SUM(%s) FROM paimon.shop.%s",
                                shape.primaryKey().get(0), name)
                        .run()
                        .answer);
    }

    @SuppressWarnings("deprecation")
    private static final class Slices implements PlainSource<RowData> {
        private static final long serialVersionUID = 1L;

        @Override
        public void run(SourceContext<RowData> context) throws InterruptedException {
            for (List<RowData> rows = SLICES.take(); !rows.isEmpty(); rows = SLICES.take()) {
                synchronized (context.getCheckpointLock()) {
                    rows.forEach(context::collect);
                }
                EMITTED.release();
            }
        }

        @Override
        public void cancel() {}
    }
}
