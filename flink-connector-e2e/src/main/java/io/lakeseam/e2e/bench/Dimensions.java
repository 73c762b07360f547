package io.lakeseam.e2e.bench;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import io.lakeseam.e2e.stack.LinkedFiles;
import io.lakeseam.e2e.stack.LiveTable;
import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.Stack;
import io.lakeseam.e2e.stack.TableShape;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.util.function.BiConsumerWithException;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.StreamTableCommit;

/** Grows each dimension of a table or a job ten times, and keeps the others small. */
final class Dimensions {
    private static final String SLOW_READ = "INSERT INTO discard SELECT pace(v, 20) FROM ";

    private final Bench bench;
    private final Stack stack;
    private final double scale;
    private final Sql batch;

    Dimensions(Bench bench, Stack stack, double scale) {
        this.bench = bench;
        this.stack = stack;
        this.scale = scale;
        this.batch = bench.batch;
    }

    void run() throws Exception {
        grow("files", 400, this::files);
        grow("partitions", 2000, this::partitions);
        grow("buckets", 100, this::buckets);
        grow("snapshots", 500, this::snapshots);
        grow("columns", 100, this::columns);
        grow("tables", 5, this::tables);
        grow("rows", 200_000, this::flussRows);
    }

    /** {@code -Ddimensions} chooses some by their names. */
    private void grow(
            String dimension,
            int small,
            BiConsumerWithException<String, Integer, Exception> workload)
            throws Exception {
        String chosen = System.getProperty("dimensions", "");
        if (chosen.isEmpty() || List.of(chosen.split(",")).contains(dimension)) {
            int size = (int) Math.max(2, small * scale);
            for (int each : List.of(size, 10 * size)) {
                workload.accept(String.format(Locale.ROOT, "%,d %s", each, dimension), each);
            }
        }
    }

    private void files(String label, int files) throws Exception {
        String name = "files_" + files;
        FileStoreTable table =
                bench.warehouse.create(
                        name, TableShape.of("id INT, v INT").option("write-only", "true"));
        batch.run("INSERT INTO paimon.shop.%s VALUES (1, 2)", name);
        LinkedFiles.inOneBucket(table, files);
        sum(label, catalog -> from(catalog, name));
    }

    private void partitions(String label, int partitions) throws Exception {
        String name = "many_partitions_" + partitions;
        FileStoreTable table =
                bench.warehouse.create(
                        name, TableShape.of("id INT, v INT, p INT").partitionedBy("p"));
        batch.run("INSERT INTO paimon.shop.%s VALUES (1, 2, 0)", name);
        LinkedFiles.inPartitions(table, partitions);
        race(
                "COUNT(*) of " + label,
                catalog -> bench.query("SELECT COUNT(*) FROM " + from(catalog, name)));
        footprint("A read of " + label, 1, catalog -> SLOW_READ + from(catalog, name));
    }

    private void buckets(String label, int buckets) throws Exception {
        String name = "buckets_" + buckets;
        TableShape shape = TableShape.of("id INT NOT NULL, v INT").key("id").buckets(buckets);
        String numbers = numbers(20 * buckets);
        race(
                "INSERT into " + label,
                catalog ->
                        () -> {
                            bench.warehouse.drop(name);
                            bench.warehouse.create(name, shape);
                            return insert(
                                    batch,
                                    name,
                                    "INSERT INTO "
                                            + catalog
                                            + ".shop."
                                            + name
                                            + " SELECT id, 1 FROM "
                                            + numbers);
                        });
        sum(label, catalog -> from(catalog, name));
        footprint(
                "A stream into " + label,
                10L * buckets,
                catalog ->
                        "INSERT INTO "
                                + catalog
                                + ".shop."
                                + name
                                + " SELECT id, pace(id, 0) FROM ticks");
    }

    private void snapshots(String label, int snapshots) throws Exception {
        String name = "snapshots_" + snapshots;
        FileStoreTable table =
                bench.warehouse.create(
                        name, TableShape.of("id INT NOT NULL, v INT").key("id").buckets(2));
        try (StreamTableCommit commit = table.newStreamWriteBuilder().newCommit()) {
            for (int i = 0; i < snapshots; i++) {
                commit.commit(i, List.of());
            }
        }
        Sql stream = bench.session(Map.of("execution.checkpointing.interval", "1s"));
        race(
                "A new stream into " + label,
                catalog ->
                        () ->
                                insert(
                                        stream,
                                        name,
                                        "INSERT INTO "
                                                + catalog
                                                + ".shop."
                                                + name
                                                + " VALUES (1, 1), (2, 2)"));
        footprint(
                "A stream into " + label,
                100,
                catalog ->
                        "INSERT INTO "
                                + catalog
                                + ".shop."
                                + name
                                + " SELECT id, pace(id, 0) FROM ticks");
    }

    private void columns(String label, int columns) throws Exception {
        String name = "columns_" + columns;
        List<String> others = IntStream.range(1, columns).mapToObj(i -> "c" + i).collect(toList());
        TableShape shape = TableShape.of("v INT, " + String.join(" INT, ", others) + " INT");
        bench.warehouse.create(name, shape);
        batch.run(
                "INSERT INTO paimon.shop.%s SELECT id%s FROM %s",
                name, ", id".repeat(columns - 1), numbers(200));
        race(
                "SELECT * of " + label,
                catalog -> bench.query("SELECT * FROM " + from(catalog, name)));
        race(
                "INSERT of " + label,
                catalog ->
                        () -> {
                            bench.warehouse.drop("wide");
                            bench.warehouse.create("wide", shape);
                            return insert(
                                    batch,
                                    "wide",
                                    "INSERT INTO "
                                            + catalog
                                            + ".shop.wide SELECT * FROM "
                                            + from(catalog, name));
                        });
        footprint(
                "A read of " + label,
                1,
                catalog ->
                        SLOW_READ
                                + from(catalog, name)
                                + " WHERE COALESCE("
                                + String.join(", ", others)
                                + ") >= 0");
    }

    private void tables(String label, int tables) throws Exception {
        List<String> names =
                IntStream.range(0, tables)
                        .mapToObj(i -> "one_of_" + tables + "_" + i)
                        .collect(toList());
        for (String name : names) {
            bench.warehouse.create(name, TableShape.of("v INT"));
            batch.run("INSERT INTO lake.shop.%s SELECT id FROM %s", name, numbers(200));
        }
        sum(
                label,
                catalog ->
                        names.stream()
                                .map(name -> "SELECT v FROM " + from(catalog, name))
                                .collect(joining(" UNION ALL ", "(", ")")));
    }

    private void flussRows(String label, int rows) throws Exception {
        LiveTable table =
                stack.create(
                        "no_lake_" + rows,
                        TableShape.of("id INT NOT NULL, v INT")
                                .key("id")
                                .buckets(4)
                                .option("table.datalake.enabled", "false"));
        IntStream.range(0, rows).forEach(i -> table.write(GenericRowData.of(i, 1)));
        table.flush();
        for (String query : List.of("COUNT(*) FROM %s.shop.%s", "v FROM %s.shop.%s LIMIT 10")) {
            race(
                    (query.startsWith("COUNT") ? "COUNT(*)" : "LIMIT")
                            + " of "
                            + label
                            + " in Fluss alone",
                    catalog ->
                            bench.query(
                                    "SELECT " + query,
                                    catalog.equals("lake") ? "fresh" : "official",
                                    table.name()));
        }
    }

    /** A table of a batch session, with the numbers from 0 on. */
    private String numbers(int count) {
        batch.execute(
                "CREATE TEMPORARY TABLE IF NOT EXISTS up_to_%d (id INT NOT NULL) WITH ('connector' = 'datagen', 'rows-per-second' = '1000000000', 'fields.id.kind' = 'sequence', 'fields.id.start' = '0', 'fields.id.end' = '%1$d', 'number-of-rows' = '%1$d')",
                count);
        return "up_to_" + count;
    }

    /** The hint keeps the read from being handed over in a streaming session. */
    private static String from(String catalog, String name) {
        return catalog
                + ".shop."
                + name
                + (catalog.equals("lake")
                        ? " /*+ OPTIONS('scan.bounded.mode' = 'latest-offset') */"
                        : "");
    }

    private Bench.Lap insert(Sql session, String table, String statement) throws Exception {
        long start = System.nanoTime();
        session.run(statement);
        return new Bench.Lap(
                Bench.secondsSince(start), batch.rows("SELECT SUM(v) FROM lake.shop." + table));
    }

    private void sum(String label, UnaryOperator<String> source) throws Exception {
        race(
                "SUM over " + label,
                catalog -> bench.query("SELECT SUM(v) FROM " + source.apply(catalog)));
        footprint("A read of " + label, 1, catalog -> SLOW_READ + source.apply(catalog));
    }

    private void race(String workload, Function<String, Bench.Contender> contender)
            throws Exception {
        double[] seconds =
                bench.race(
                        Duration.ofSeconds(2), contender.apply("lake"), contender.apply("paimon"));
        bench.report.row(
                Question.DIMENSIONS,
                workload,
                Report.seconds(seconds[0]),
                Report.seconds(seconds[1]),
                Report.times(seconds[1] / seconds[0]));
    }

    private void footprint(String workload, long rows, UnaryOperator<String> insert)
            throws Exception {
        Footprint own = new Footprint(bench, insert.apply("lake"), rows);
        Footprint official = new Footprint(bench, insert.apply("paimon"), rows);
        bench.report.row(
                Question.FOOTPRINTS,
                workload,
                Report.cell("%,.0f MB", own.heapMegabytes),
                Report.cell("%,.0f MB", official.heapMegabytes),
                Report.cell("%,.0f kB", own.stateKilobytes),
                Report.cell("%,.0f kB", official.stateKilobytes));
    }
}
