package io.lakeseam.e2e.bench;

import static org.apache.flink.util.Preconditions.checkState;

import io.lakeseam.e2e.stack.LiveTable;
import io.lakeseam.e2e.stack.Tpch;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.DoubleStream;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.types.RowKind;
import org.apache.paimon.Snapshot;

/** Times the runs that keep a mirror of line items, beside a full copy, at two sizes of table. */
final class Increments {
    /** Enough runs that the mirror's compactions are among them. */
    private static final int RUNS = 12;

    private final Bench bench;
    private final Tables tables;
    private final double scale;

    Increments(Bench bench, Tables tables, double scale) {
        this.bench = bench;
        this.tables = tables;
        this.scale = scale;
    }

    void run() throws Exception {
        // As many rows change in both tables, so that only the size differs.
        time("A quarter of the line items, 4% changed", "mirrored_quarter", scale / 4, 4);
        time("All line items, 1% changed", "mirrored", scale, 1);
    }

    private void time(String workload, String name, double size, int percent) throws Exception {
        LiveTable table = tables.tiered(name, size);
        double copy = bench.race(() -> fullCopy(name))[0];
        bench.warehouse.drop("mirror");
        bench.batch.execute(
                "CREATE TABLE lake.shop.mirror WITH ('bucket' = '4', 'bucket-key' = 'l_orderkey', 'rowkind.field' = '_row_kind') LIKE fresh.shop.`%s$changes`",
                name);
        String increment =
                "INSERT INTO lake.shop.mirror SELECT * FROM fresh.shop.`%s$changes` /*+ OPTIONS('scan.bookmark' = 'mirror') */";
        bench.batch.run(increment, name);
        List<GenericRowData> sample = new ArrayList<>();
        Tpch.changeLineitems(size, 1, RUNS * percent, 0, sample::add);
        Collections.shuffle(sample, new Random(0));
        double[] seconds = new double[RUNS];
        List<String> compacting = new ArrayList<>();
        for (int run = 0; run < RUNS; run++) {
            for (int i = run; i < sample.size(); i += RUNS) {
                sample.get(i).setRowKind(i / RUNS % 5 == 0 ? RowKind.DELETE : RowKind.INSERT);
                table.write(sample.get(i));
            }
            table.flush();
            System.gc();
            long start = System.nanoTime();
            bench.batch.run(increment, name);
            seconds[run] = Bench.secondsSince(start);
            if (bench.warehouse.table("mirror").snapshotManager().latestSnapshot().commitKind()
                    == Snapshot.CommitKind.COMPACT) {
                compacting.add(Report.seconds(seconds[run]));
            }
        }
        checkState(
                bench.scan("paimon.shop.mirror")
                        .run()
                        .answer
                        .equals(bench.scan("fresh.shop." + name).run().answer),
                "The mirror differs from its table.");
        bench.report.row(
                Question.INCREMENTS,
                workload,
                Report.seconds(Bench.median(seconds)),
                Report.seconds(DoubleStream.of(seconds).average().orElseThrow()),
                String.join(", ", compacting),
                Report.seconds(copy),
                Report.times(copy / Bench.median(seconds)));
    }

    private Bench.Lap fullCopy(String name) throws Exception {
        bench.warehouse.drop("mirror");
        bench.warehouse.create("mirror", Tpch.lineitemShape());
        long start = System.nanoTime();
        bench.batch.run("INSERT INTO lake.shop.mirror SELECT * FROM fresh.shop.%s", name);
        return new Bench.Lap(Bench.secondsSince(start), name);
    }
}
