package io.lakeseam.e2e.bench;

import static java.util.Objects.requireNonNull;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.LiveTable;
import io.lakeseam.e2e.stack.Stack;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.stack.Tpch;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.function.ThrowingConsumer;
import org.apache.flink.util.function.ThrowingRunnable;
import org.apache.paimon.flink.FlinkRowWrapper;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.sink.BatchWriteBuilder;

/** Loads each of the benchmark's tables when a workload first needs it. */
final class Tables {
    static final String NESTED =
            "l_keys ARRAY<BIGINT>, l_notes MAP<STRING, STRING>, l_shipment ROW<shipped DATE, price DECIMAL(15, 2)>";
    static final String MONTH = "l_month STRING";

    private final Stack stack;
    private final double scale;
    private final Map<String, LiveTable> live = new HashMap<>();
    private final Set<String> copies = new HashSet<>();

    Tables(Stack stack, double scale) {
        this.stack = stack;
        this.scale = scale;
    }

    private LiveTable load(
            String name, TableShape shape, ThrowingConsumer<LiveTable, Exception> rows)
            throws Exception {
        if (!live.containsKey(name)) {
            System.out.println("    loading " + name);
            live.put(name, stack.create(name, shape));
            rows.accept(live.get(name));
            live.get(name).flush();
        }
        return live.get(name);
    }

    LiveTable lineitem() throws Exception {
        return withTail("lineitem", scale);
    }

    void tenth() throws Exception {
        withTail("lineitem_tenth", scale / 10);
    }

    /**
     * Loads two equal tables, and then changes and tiers one. Returns a time at which they were
     * equal.
     */
    Instant nowAndPast() throws Exception {
        withTail("lineitem_now", scale / 4);
        LiveTable changed = withTail("lineitem_past", scale / 4);
        Instant equal = Instant.now();
        changed.tier();
        Tpch.changeLineitems(scale / 4, 1, 4, 0, changed::write);
        changed.tier();
        return equal;
    }

    /** Line items that are all in the lake. */
    LiveTable tiered(String name, double size) throws Exception {
        return load(
                name,
                Tpch.lineitemShape(),
                table -> {
                    Tpch.lineitems(size, table::write);
                    table.tier();
                });
    }

    private LiveTable withTail(String name, double size) throws Exception {
        return load(
                name,
                Tpch.lineitemShape(),
                table -> {
                    Tpch.lineitems(size, table::write);
                    table.tier();
                    Tpch.changeLineitems(size, 0, 4, 1, table::write);
                });
    }

    /** Tiers the tail and six rounds of changes, with no compaction, and leaves a new tail. */
    void moreRounds() throws Exception {
        LiveTable table = lineitem();
        for (int round = 1; round <= 6; round++) {
            Tpch.changeLineitems(scale, round, 2, 0, table::write);
            table.tier();
        }
        Tpch.changeLineitems(scale, 7, 4, 1, table::write);
        // The official connector never ends if a bucket's last write deletes a key that is gone.
        Tpch.changeLineitems(scale / 100, 8, 50, 0, table::write);
        table.flush();
    }

    LiveTable orders() throws Exception {
        return load(
                "orders",
                Tpch.shape("orders"),
                table -> {
                    Tpch.rows("orders", scale, table::write);
                    table.tier();
                    Tpch.change("orders", scale, 0, 4, 1, table::write);
                });
    }

    /** The tables of the {@link Queries}. */
    void forQueries() throws Exception {
        lineitem();
        orders();
        for (String name : Tpch.TABLES) {
            load(
                    name,
                    Tpch.shape(name),
                    table -> {
                        Tpch.rows(name, scale, table::write);
                        table.tier();
                    });
        }
    }

    /** What writes new versions of 500 line items and 500 orders, from all over both tables. */
    ThrowingRunnable<Exception> newRows() throws Exception {
        Map<String, LiveTable> tables = Map.of("lineitem", lineitem(), "orders", orders());
        Map<String, List<GenericRowData>> samples = new HashMap<>();
        for (String name : tables.keySet()) {
            List<GenericRowData> sample = new ArrayList<>();
            Tpch.change(name, scale, 1, 1, 0, sample::add);
            samples.put(name, sample);
        }
        Random random = new Random(0);
        return () -> {
            for (Map.Entry<String, List<GenericRowData>> sample : samples.entrySet()) {
                LiveTable table = requireNonNull(tables.get(sample.getKey()));
                for (int i = 0; i < 500; i++) {
                    GenericRowData row =
                            sample.getValue().get(random.nextInt(sample.getValue().size()));
                    Tpch.update(sample.getKey(), row, random);
                    table.write(row);
                }
                table.flush();
            }
        };
    }

    void log() throws Exception {
        load(
                "lineitem_log",
                TableShape.of(Tpch.LINEITEM).buckets(4, "l_orderkey"),
                table -> {
                    Tpch.lineitems(scale, table::write);
                    table.tier();
                    Tpch.changeLineitems(scale, 0, 5, 0, table::write);
                });
    }

    void untiered() throws Exception {
        load("untiered", Tpch.lineitemShape(), table -> Tpch.lineitems(scale, table::write));
    }

    void tiny() throws Exception {
        load(
                "tiny",
                TableShape.of("id INT NOT NULL").key("id"),
                table -> {
                    table.write(GenericRowData.of(1));
                    table.tier();
                    table.write(GenericRowData.of(2));
                });
    }

    void partitioned() throws Exception {
        load(
                "partitioned",
                TableShape.of("id INT, p STRING").partitionedBy("p"),
                table -> {
                    for (int i = 0; i < 1000; i++) {
                        table.createPartition(Map.of("p", Integer.toString(i)));
                    }
                    await().atMost(Duration.ofMinutes(5))
                            .until(() -> table.leaders().size() == 1000);
                });
    }

    Runnable probe() throws Exception {
        LiveTable table = load("probes", TableShape.of(Tpch.LINEITEM), empty -> {});
        List<RowData> rows = new ArrayList<>();
        Tpch.lineitems(0.001, rows::add);
        return () -> {
            table.write(rows.get(0));
            table.flush();
        };
    }

    /** The Paimon tables that feed the sinks, all written by Paimon's own code. */
    void sources() throws Exception {
        if (!copies.add("plain")) {
            return;
        }
        System.out.println("    loading the sinks' input");
        generate("plain", scale);
        copy(
                "shuffled",
                "SELECT * FROM paimon.shop.plain ORDER BY MOD(l_orderkey * 982451653 + l_linenumber * 472882027, 1000000007)");
        copy("shuffled_tenth", "SELECT * FROM paimon.shop.shuffled WHERE MOD(l_partkey, 10) = 0");
    }

    /** The input of the {@link TableKinds}, for a quarter of the scale and for a tenth of that. */
    void kinds() throws Exception {
        if (!copies.add("quarter")) {
            return;
        }
        System.out.println("    loading the kinds of table");
        for (String size : List.of(TableKinds.FULL, TableKinds.TENTH)) {
            String from = " FROM paimon.shop.flat" + size;
            flat(size);
            copy(
                    "nested" + size,
                    TableShape.of(Tpch.LINEITEM + ", " + NESTED).option("target-file-size", "20mb"),
                    "SELECT *, ARRAY[l_orderkey, l_partkey, l_suppkey], MAP['mode', l_shipmode, 'instruct', l_shipinstruct], (l_shipdate, l_extendedprice)"
                            + from);
            copy(
                    "monthly" + size,
                    TableShape.of(Tpch.LINEITEM + ", " + MONTH).option("target-file-size", "20mb"),
                    "SELECT *, SUBSTR(CAST(l_shipdate AS STRING), 1, 7)" + from);
            copy(
                    "partial" + size,
                    Tpch.lineitemShape().option("merge-engine", "partial-update"),
                    "SELECT *" + from);
            for (String column : List.of("l_quantity", "l_discount")) {
                stack.sql(Map.of("execution.runtime-mode", "BATCH"))
                        .run(
                                "INSERT INTO paimon.shop.partial%s (l_orderkey, l_linenumber, %s) SELECT l_orderkey, l_linenumber, l_tax%s WHERE MOD(l_partkey, 20) = %d",
                                size, column, from, column.equals("l_quantity") ? 0 : 1);
            }
        }
    }

    /** A quarter of the line items in a Paimon table. */
    void flat() throws Exception {
        flat(TableKinds.FULL);
    }

    private void flat(String size) throws Exception {
        if (copies.add("flat" + size)) {
            generate("flat" + size, scale / (size.equals(TableKinds.FULL) ? 4 : 40));
        }
    }

    private void generate(String name, double size) throws Exception {
        BatchWriteBuilder builder = stack.warehouse().create(name, source()).newBatchWriteBuilder();
        try (BatchTableWrite write = builder.newWrite();
                BatchTableCommit commit = builder.newCommit()) {
            Tpch.lineitems(
                    size,
                    ThrowingConsumer.<GenericRowData>unchecked(
                            row -> write.write(new FlinkRowWrapper(row))));
            commit.commit(write.prepareCommit());
        }
    }

    private void copy(String name, String query) throws Exception {
        copy(name, source(), query);
    }

    private void copy(String name, TableShape shape, String query) throws Exception {
        stack.warehouse().create(name, shape);
        stack.sql(Map.of("execution.runtime-mode", "BATCH", "parallelism.default", "1"))
                .run("INSERT INTO paimon.shop." + name + " " + query);
    }

    private static TableShape source() {
        return TableShape.of(Tpch.LINEITEM).option("target-file-size", "20mb");
    }
}
