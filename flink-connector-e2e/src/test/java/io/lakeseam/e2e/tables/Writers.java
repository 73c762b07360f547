package io.lakeseam.e2e.tables;

import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.Stack;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.FaultyFiles;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.Rows;
import io.lakeseam.e2e.support.SlicedSource;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.sink.LakeseamSink;
import io.lakeseam.flink.sink.LakeseamSinkBuilder;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.paimon.Snapshot;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.utils.UserDefinedSeqComparator;

/** Adds drawn rows to a generated table, through Lakeseam's sink or Paimon's own writer. */
final class Writers {
    private final Stack stack;
    private final RandomRows random;
    private final GeneratedTable table;

    Writers(Stack stack, RandomRows random, GeneratedTable table) {
        this.stack = stack;
        this.random = random;
        this.table = table;
    }

    void byPaimon() throws Exception {
        List<Row> rows = table.drawRows(false, true);
        if (table.direction < 0) {
            // Paimon's buffer keeps the wrong one of a descending key's rows.
            Set<Row> seen = new HashSet<>();
            rows.removeIf(
                    row -> !seen.add(Row.project(row, new int[] {TableModel.KEY, TableModel.ID})));
        }
        boolean version2 = random.oneIn(4) && !table.paimon().coreOptions().needLookup();
        table.hasVersion2Pages = version2;
        table.misleadsPaimon = version2;
        table.script.add(
                "Paimon writes " + rows.size() + " rows" + (version2 ? " in version 2 pages" : ""));
        PaimonRows.forgetComparators();
        PaimonRows.write(
                table.paimon()
                        .copy(
                                version2
                                        ? Map.of(
                                                "parquet.writer.version",
                                                "v2",
                                                "num-sorted-run.compaction-trigger",
                                                "20",
                                                "num-levels",
                                                Integer.toString(
                                                        table.paimon().coreOptions().numLevels()),
                                                "compaction.force-up-level-0",
                                                "false")
                                        : Map.of()),
                rows);
        table.written(rows);
    }

    /** An insert through Lakeseam's catalog that Paimon's sink runs. */
    void handedOver(Sql sql) throws Exception {
        List<Row> rows = table.drawRows(false, false);
        String source = StackTest.newName();
        PaimonRows.write(
                stack.warehouse().create(source, TableShape.of(table.shape(Map.of()).columns())),
                rows);
        table.script.add("Paimon's sink is handed " + rows.size() + " rows");
        try {
            sql.run(
                    "INSERT INTO lake.shop.%s /*+ OPTIONS('sink.operator-uid.suffix' = 'theirs', 'sink.parallelism' = '1') */ SELECT * FROM lake.shop.%s /*+ OPTIONS('scan.parallelism' = '1') */",
                    table.name, source);
        } finally {
            stack.warehouse().drop(source);
        }
        table.written(rows);
    }

    void compactByPaimon() throws Exception {
        // Without buckets, Paimon's writer has no full compaction.
        boolean full = random.oneIn(2) && table.paimon().bucketMode() != BucketMode.BUCKET_UNAWARE;
        table.script.add("Paimon compacts" + (full ? " fully" : ""));
        PaimonRows.forgetComparators();
        PaimonRows.compact(table.paimon(), full);
    }

    /**
     * ORC cannot have a backtick in a name, so the write is refused until the column is renamed.
     */
    void renameBackticks(Alterations alterations) throws Exception {
        while ("orc".equals(table.options.get("file.format"))
                && table.columns.stream().anyMatch(column -> column.name.contains("`"))) {
            StackTest.assertRefused(
                    () -> run(table.drawRows(false, false), false, false), table.name, "backtick");
            table.columns.stream()
                    .filter(column -> column.name.contains("`"))
                    .forEach(alterations::rename);
        }
    }

    void byLakeseam() throws Exception {
        List<Row> rows = table.drawRows(table.isKeyed(), true);
        if (table.isKeyed()
                && rows.get(0).getField(TableModel.KEY) instanceof Double
                && !table.switched
                && random.oneIn(4)) {
            rows.get(random.below(rows.size())).setField(TableModel.KEY, Double.NaN);
            table.script.add("Lakeseam is given a NaN key");
            StackTest.assertRefused(() -> run(rows, false, false), table.name, "is NaN");
            return;
        }
        // A stream that is refused halfway has committed some of its rows.
        boolean streaming = !table.switched && random.oneIn(2);
        boolean overwrite = !streaming && random.oneIn(6);
        run(rows, streaming, overwrite);
        if (overwrite) {
            Set<Object> days =
                    rows.stream().map(row -> row.getField(TableModel.PARTITION)).collect(toSet());
            table.model.remove(
                    row -> !table.partitioned || days.contains(row.getField(TableModel.PARTITION)));
        }
        table.written(rows);
    }

    private void run(List<Row> rows, boolean streaming, boolean overwrite) throws Exception {
        Map<String, String> options = FaultyFiles.sinkOptions(stack.warehouse());
        boolean removes =
                table.removes && rows.stream().anyMatch(row -> row.getKind() == RowKind.DELETE);
        options.put(
                "sink.engine",
                !removes && table.direction >= 0 && !table.hasACountLimit() && random.oneIn(4)
                        ? "sdk"
                        : "auto");
        if (options.get("sink.engine").equals("auto")
                && !table.options.containsKey("file.format")
                && random.oneIn(4)) {
            options.put("write-buffer-size", "1mb");
        }
        int parallelism = 1 + random.below(3);
        int slices = streaming ? 1 + random.below(4) : 1;
        int crash = streaming && random.oneIn(2) ? random.below(3) : -1;
        int when = 1 + random.below(slices);
        table.script.add(
                String.format(
                        "Lakeseam %s %d rows in %d %s, with %d writers, %s, buffer %s, %s",
                        overwrite ? "overwrites with" : "writes",
                        rows.size(),
                        slices,
                        streaming ? "checkpoints" : "batch",
                        parallelism,
                        options.get("sink.engine"),
                        options.get("write-buffer-size"),
                        crash < 0
                                ? "no crash"
                                : "a crash "
                                        + List.of(
                                                        "in slice ",
                                                        "before snapshot ",
                                                        "after snapshot ")
                                                .get(crash)
                                        + when));
        AtomicInteger snapshots = new AtomicInteger();
        FaultyFiles.Hook<Snapshot> crashing =
                snapshot -> {
                    if (snapshots.incrementAndGet() == when) {
                        throw new FaultyFiles.Crash();
                    }
                };
        if (crash == 1) {
            FaultyFiles.beforeCommit(crashing);
        } else if (crash == 2) {
            FaultyFiles.afterCommit(crashing);
        }
        cacheTheOppositeOrder();

        StreamExecutionEnvironment env =
                stack.flink()
                        .environment(
                                StackTest.map(
                                        "restart-strategy.type",
                                        "fixed-delay",
                                        "restart-strategy.fixed-delay.attempts",
                                        "12",
                                        "restart-strategy.fixed-delay.delay",
                                        "0s",
                                        "execution.checkpointing.tolerable-failed-checkpoints",
                                        "100",
                                        "pipeline.max-parallelism",
                                        "8"));
        if (streaming) {
            env.enableCheckpointing(20);
        } else {
            env.setRuntimeMode(RuntimeExecutionMode.BATCH);
        }
        RowType type = table.rowType();
        List<RowData> input = rows.stream().map(new Rows(type)::internal).collect(toList());
        LakeseamSinkBuilder sink =
                LakeseamSink.builder().table("shop." + table.name).options(options);
        try (SlicedSource source = new SlicedSource(input, slices, crash == 0 ? when : -1)) {
            (streaming
                            ? env.addSource(source.function(), InternalTypeInfo.of(type))
                            : env.fromData(input, InternalTypeInfo.of(type)))
                    .setParallelism(1)
                    .sinkTo((overwrite ? sink.overwrite(Map.of()) : sink).build())
                    .setParallelism(parallelism);
            env.execute();
        } finally {
            FaultyFiles.reset();
        }
    }

    /** A cluster's JVM has served other tables, whose comparators Paimon has cached. */
    private void cacheTheOppositeOrder() throws Exception {
        PaimonRows.forgetComparators();
        if (table.direction != 0) {
            UserDefinedSeqComparator.create(
                    table.paimon().rowType(), List.of("n"), table.direction < 0);
        }
    }
}
