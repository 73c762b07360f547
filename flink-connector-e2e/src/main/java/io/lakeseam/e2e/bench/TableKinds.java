package io.lakeseam.e2e.bench;

import static java.util.Objects.requireNonNull;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.stack.Tpch;
import io.lakeseam.e2e.stack.Warehouse;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Function;
import org.apache.flink.core.fs.Path;
import org.apache.flink.util.FileUtils;

/**
 * Paimon tables that are not flat or do not just deduplicate. Each workload is a contender for the
 * catalog that it is given.
 */
final class TableKinds {
    // The suffixes of the input tables of each size.
    static final String FULL = "_quarter";
    static final String TENTH = "_fortieth";

    private final Bench bench;
    private final double scale;

    TableKinds(Bench bench, double scale) {
        this.bench = bench;
        this.scale = scale;
    }

    void run() throws Exception {
        Map<String, Function<String, Bench.Contender>> tenth = workloads(TENTH);
        for (Map.Entry<String, Function<String, Bench.Contender>> workload :
                workloads(FULL).entrySet()) {
            double[] seconds =
                    bench.race(
                            workload.getValue().apply("lake"), workload.getValue().apply("paimon"));
            bench.report.compare(Question.KINDS, workload.getKey(), seconds);
            double small =
                    bench.timeWarm(requireNonNull(tenth.get(workload.getKey())).apply("lake"));
            bench.report.row(Question.GROWTH, workload.getKey(), Report.times(seconds[0] / small));
        }
    }

    Map<String, Function<String, Bench.Contender>> workloads(String size) {
        Writes writes = new Writes(bench);
        Map<String, Function<String, Bench.Contender>> all = new LinkedHashMap<>();
        all.put(
                "Append with nested columns",
                catalog ->
                        writes.write(
                                bench.batch,
                                catalog,
                                TableShape.of(Tpch.LINEITEM + ", " + Tables.NESTED),
                                "nested" + size,
                                bench::scanNested));
        all.put(
                "Scan with nested columns",
                catalog -> bench.scanNested(catalog + ".shop.nested" + size));
        all.put("Scan of partial updates", catalog -> bench.scan(catalog + ".shop.partial" + size));
        all.put(
                "Append, monthly partitions",
                catalog ->
                        writes.write(
                                bench.batch,
                                catalog,
                                TableShape.of(Tpch.LINEITEM + ", " + Tables.MONTH)
                                        .partitionedBy("l_month"),
                                "monthly" + size,
                                bench::scan));
        all.put(
                "Key table, deletion vectors",
                catalog ->
                        writes.write(
                                bench.batch,
                                catalog,
                                Tpch.lineitemShape().option("deletion-vectors.enabled", "true"),
                                "flat" + size,
                                bench::scan));
        all.put(
                "Key table, dynamic buckets",
                catalog ->
                        writes.write(
                                bench.batch,
                                catalog,
                                TableShape.of(Tpch.LINEITEM).key("l_orderkey", "l_linenumber"),
                                "flat" + size,
                                bench::scan));
        all.put(
                "Key table, a few rows in 2,000 partitions",
                catalog ->
                        intoPartitions(
                                catalog,
                                (int) Math.max(2, scale * (size.equals(FULL) ? 2000 : 200))));
        return all;
    }

    /** Each run writes into a copy of a table that has ten rows in each partition. */
    private Bench.Contender intoPartitions(String catalog, int partitions) {
        String template = "partitions_" + partitions;
        bench.batch.execute(
                "CREATE TEMPORARY TABLE IF NOT EXISTS numbers (id INT NOT NULL) WITH ('connector' = 'datagen', 'rows-per-second' = '1000000000', 'fields.id.kind' = 'sequence', 'fields.id.start' = '0', 'fields.id.end' = '%d', 'number-of-rows' = '%1$d')",
                (int) Math.max(20, 20_000 * scale));
        String insert =
                "INSERT INTO %s.shop.%s SELECT id / %d * %d, MOD(id, %3$d), 'row' FROM numbers WHERE id < %d";
        return () -> {
            if (!bench.batch
                    .tables()
                    .getCatalog("paimon")
                    .orElseThrow()
                    .listTables(Warehouse.DATABASE)
                    .contains(template)) {

                bench.warehouse.create(
                        template,
                        TableShape.of("k INT NOT NULL, p INT NOT NULL, v STRING")
                                .key("k", "p")
                                .partitionedBy("p")
                                .buckets(1, "k"));
                bench.batch.run(insert, "paimon", template, partitions, 1, 10 * partitions);
            }
            String name = "by_" + catalog;
            Path folder = new Path(bench.warehouse.table(template).location().toUri());
            bench.warehouse.drop(name);
            FileUtils.copy(folder, new Path(folder.getParent(), name), false);
            long start = System.nanoTime();
            bench.batch.run(insert, catalog, name, partitions, 7, 3 * partitions);
            return new Bench.Lap(
                    Bench.secondsSince(start),
                    bench.warehouse.table(name).latestSnapshot().orElseThrow().totalRecordCount());
        };
    }
}
