package io.lakeseam.e2e.bench;

import static org.apache.flink.util.Preconditions.checkState;

import io.lakeseam.e2e.stack.FlinkCluster;
import io.lakeseam.e2e.stack.LiveTable;
import io.lakeseam.e2e.stack.Program;
import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.Stack;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.stack.Warehouse;
import java.lang.management.ManagementFactory;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;

/** Times lookup joins into a table of orders that gets 1,000 updates a second. */
final class Lookups {
    private static final Map<String, String> WIDE_BUFFER =
            Map.of("table.exec.async-lookup.buffer-capacity", "10000");
    private static final String FULL = "'lookup.cache' = 'FULL'";
    private static final String NONE = "'lookup.cache' = 'NONE'";
    private static final int SMALL_HEAP_MB = 256;

    private final Bench bench;
    private final Stack stack;
    private final int rows;
    private final long lookups;

    Lookups(Bench bench, Stack stack, double scale) {
        this.bench = bench;
        this.stack = stack;
        this.rows = (int) (1_500_000 * scale);
        this.lookups = (long) (10_000_000 * scale);
    }

    private static TableShape shape() {
        return TableShape.of(
                        "id BIGINT NOT NULL, customer BIGINT, status STRING, price DECIMAL(15, 2), note STRING")
                .key("id")
                .buckets(4);
    }

    /** An update changes the price and the note's length, so the join's answer leaves those out. */
    private static GenericRowData row(long id, int noteBytes, Random random) {
        char[] note = new char[noteBytes / 2 + random.nextInt(noteBytes)];
        for (int i = 0; i < note.length; i++) {
            note[i] = (char) ('a' + random.nextInt(16));
        }
        return GenericRowData.of(
                id,
                id * 31 % 150_000,
                StringData.fromString(id % 2 == 0 ? "O" : "F"),
                DecimalData.fromUnscaledLong(random.nextInt(50_000_000), 15, 2),
                StringData.fromString(new String(note)));
    }

    /** Returns the rows' binary size. */
    private long fill(LiveTable table, int noteBytes) throws Exception {
        Random random = new Random(0);
        RowDataSerializer binary = new RowDataSerializer(shape().rowType());
        long bytes = 0;
        for (long id = 0; id < rows; id++) {
            GenericRowData row = row(id, noteBytes, random);
            bytes += binary.toBinaryRow(row).getSizeInBytes();
            table.write(row);
        }
        table.tier();
        return bytes;
    }

    private AutoCloseable updating(LiveTable table, int noteBytes) {
        Random random = new Random(1);
        ScheduledExecutorService writer = Executors.newSingleThreadScheduledExecutor();
        Future<?> writing =
                writer.scheduleAtFixedRate(
                        () ->
                                IntStream.range(0, 100)
                                        .forEach(
                                                i ->
                                                        table.write(
                                                                row(
                                                                        random.nextInt(rows),
                                                                        noteBytes,
                                                                        random))),
                        0,
                        100,
                        TimeUnit.MILLISECONDS);
        return () -> {
            checkState(!writing.isDone(), "The updates have failed.");
            writer.shutdown();
            checkState(writer.awaitTermination(1, TimeUnit.MINUTES), "The updates go on.");
        };
    }

    /**
     * The keys jump through the whole table, and the sink is an aggregate that needs every column.
     */
    private static Bench.Contender join(
            Bench bench,
            Map<String, String> settings,
            String table,
            String options,
            long rows,
            long lookups) {
        return () -> {
            Map<String, String> all = new HashMap<>(settings);
            all.put("execution.runtime-mode", "BATCH");
            Sql session = bench.session(all);
            session.tables()
                    .createTemporaryView(
                            "numbers",
                            session.environment().fromSequence(0, lookups - 1).setParallelism(2));
            return Bench.query(
                            session,
                            "SELECT COUNT(*), SUM(customer), COUNT(status), COUNT(price), COUNT(note) FROM (SELECT MOD(f0 * 611953, CAST(%d AS BIGINT)) AS x, PROCTIME() AS now FROM numbers) JOIN %s /*+ OPTIONS(%s) */ FOR SYSTEM_TIME AS OF now ON id = x",
                            rows,
                            table,
                            options)
                    .run();
        };
    }

    void run() throws Exception {
        LiveTable table = stack.create("dimension", shape());
        long bytes = fill(table, 48);
        try (AutoCloseable updates = updating(table, 48)) {
            // Before any join, whose cache could still be there.
            footprint(table, bytes);
            String partial =
                    "'lookup.cache' = 'PARTIAL', 'lookup.partial-cache.max-rows' = '"
                            + 2 * rows
                            + "'";
            List<LongFunction<Bench.Contender>> joins =
                    List.of(
                            count ->
                                    join(
                                            bench,
                                            Map.of(),
                                            "fresh.shop.dimension",
                                            FULL,
                                            rows,
                                            count),
                            count ->
                                    join(
                                            bench,
                                            WIDE_BUFFER,
                                            "official.shop.dimension",
                                            NONE,
                                            rows,
                                            count),
                            count ->
                                    join(
                                            bench,
                                            WIDE_BUFFER,
                                            "official.shop.dimension",
                                            partial,
                                            rows,
                                            count));
            double[] seconds = race(lookups, joins);
            bench.report.compareInTable(
                    Question.LOOKUPS, "Full cache, against 10,000 lookups in flight", seconds);
            bench.report.compareInTable(
                    Question.LOOKUPS,
                    "Full cache, against that and a partial cache of the whole table",
                    new double[] {seconds[0], seconds[2]});
            bench.report.compareInTable(
                    Question.LOOKUPS,
                    "No cache, default settings, a hundredth of the lookups",
                    race(
                            lookups / 100,
                            List.of(
                                    count ->
                                            join(
                                                    bench,
                                                    Map.of(),
                                                    "fresh.shop.dimension",
                                                    NONE,
                                                    rows,
                                                    count),
                                    count ->
                                            join(
                                                    bench,
                                                    Map.of(),
                                                    "official.shop.dimension",
                                                    NONE,
                                                    rows,
                                                    count))));
        }
        table.drop();
    }

    /** Each warms up on a tenth of the lookups. */
    private double[] race(long count, List<LongFunction<Bench.Contender>> joins) throws Exception {
        for (LongFunction<Bench.Contender> join : joins) {
            join.apply(count / 10).run();
        }
        return bench.raceWarm(
                joins.stream().map(join -> join.apply(count)).toArray(Bench.Contender[]::new));
    }

    /** A stream that asks for one key, with the cache and without it. */
    private void footprint(LiveTable table, long bytes) throws Exception {
        long[] heap = new long[2];
        table.write(row(rows, 48, new Random(2)));
        table.flush();
        for (int cached = 0; cached < 2; cached++) {
            Sql session = bench.session(Map.of());
            session.tables()
                    .createTemporaryView(
                            "ticks",
                            session.environment()
                                    .fromSequence(0, Long.MAX_VALUE)
                                    .map(Lookups::tick));
            try (CloseableIterator<Row> joined =
                    session.execute(
                                    "SELECT d.* FROM (SELECT f0 + %d AS x, PROCTIME() AS now FROM ticks) JOIN fresh.shop.dimension /*+ OPTIONS("
                                            + (cached == 1 ? FULL : NONE)
                                            + ") */ FOR SYSTEM_TIME AS OF now d ON id = x",
                                    rows)
                            .collect()) {
                joined.next();
                System.gc();
                heap[cached] = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
                if (cached == 1) {
                    freshness(table, joined);
                }
            }
        }
        bench.report.row(
                Question.CACHES,
                "Heap ÷ the rows' binary size",
                Report.cell("%.2f", (heap[1] - heap[0]) / (double) bytes));
    }

    /** Flink's own generator emits a second's rows at once. */
    private static long tick(long number) {
        LockSupport.parkNanos(5_000_000);
        return 0;
    }

    private void freshness(LiveTable table, Iterator<Row> joined) throws Exception {
        double[] millis = new double[20];
        for (int i = 0; i < millis.length; i++) {
            long customer = -1L - i;
            long start = System.nanoTime();

            table.write(GenericRowData.of((long) rows, customer, null, null, null));
            table.flush();
            while (!joined.next().getField(1).equals(customer)) {
                checkState(Bench.secondsSince(start) < 60, "A write has not shown.");
            }
            millis[i] = 1000 * Bench.secondsSince(start);
        }
        bench.report.row(
                Question.CACHES,
                "From a write to the first joined row that has it, slowest of 20",
                Report.cell("%.0f ms", DoubleStream.of(millis).max().orElseThrow()));
    }

    /** A table of three times the heap, in a JVM of its own. */
    void onDisk() throws Exception {
        LiveTable table = stack.create("wide_dimension", shape());
        int noteBytes = 490;
        long bytes = fill(table, noteBytes);
        try (AutoCloseable updates = updating(table, noteBytes)) {
            double own = SmallHeap.seconds(bench, InSmallHeap.class, SMALL_HEAP_MB, rows, lookups);
            double official =
                    join(bench, WIDE_BUFFER, "official.shop.wide_dimension", NONE, rows, lookups)
                            .run()
                            .seconds;
            bench.report.compareInTable(
                    Question.LOOKUPS,
                    String.format(
                            Locale.ROOT,
                            "Full cache of %,d MB in a heap of %d MB, against 10,000 in flight",
                            bytes >> 20,
                            SMALL_HEAP_MB),
                    new double[] {own, official});
        }
        table.drop();
    }

    /** Runs the join once, and prints its seconds. */
    public static final class InSmallHeap {
        private InSmallHeap() {}

        public static void main(String[] args) {
            Program.run(
                    () -> {
                        try (FlinkCluster flink = new FlinkCluster(1, 2, new Configuration());
                                Warehouse warehouse = new Warehouse(args[1])) {
                            Bench bench =
                                    new Bench(
                                            flink,
                                            Map.of("bootstrap.servers", args[0]),
                                            warehouse,
                                            1,
                                            0);
                            long lookups = Long.parseLong(args[3]);
                            Bench.Lap lap =
                                    join(
                                                    bench,
                                                    Map.of(),
                                                    "fresh.shop.wide_dimension",
                                                    FULL,
                                                    Long.parseLong(args[2]),
                                                    lookups)
                                            .run();
                            checkState(
                                    ((Row) ((Set<?>) lap.answer).iterator().next())
                                            .getField(0)
                                            .equals(lookups),
                                    "Rows are missing.");
                            System.out.println(lap.seconds);
                        }
                    });
        }
    }
}
