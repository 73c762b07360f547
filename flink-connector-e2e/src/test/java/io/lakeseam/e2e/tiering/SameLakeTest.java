package io.lakeseam.e2e.tiering;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.stack.TieringJob;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.Rows;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.paimon.Snapshot;
import org.junit.jupiter.api.condition.EnabledIf;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Draws two equal tables with the same history, and has each job tier one of them. Fluss's lake is
 * the oracle for Lakeseam's.
 */
@EnabledIf("hasOwnJob")
class SameLakeTest extends TieringTest {
    private final List<String> steps = new ArrayList<>();
    private final Map<TieringJob, Model> twins = new EnumMap<>(TieringJob.class);
    private RandomRows random;
    private boolean keyed;
    private boolean deletes;
    private boolean vectors;
    private boolean compacts;
    private String format;

    static IntStream seeds() {
        return seeds(14);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void bothJobsWriteTheSameLake(int seed) throws Exception {
        random = new RandomRows(seed * 6271L + 30);
        TableShape shape = shape(seed);
        for (TieringJob job : TieringJob.values()) {
            twins.put(job, fluss(shape));
        }
        steps.add(own().live().info().toString());
        try {
            for (int round = 0; round < 3; round++) {
                write();
                meanwhile(round);
                tier();
                compare();
            }
            write();
            assertReads(own());
            // Fluss's union read fails on these under either job, as docs/migration.md lists.
            if (!vectors && !steps.contains("add a column")) {
                assertBothRead(own(), own().rows());
            }
            assertThat(orphans(own())).isEmpty();
        } catch (AssertionError | Exception e) {
            throw new AssertionError("Seed " + seed + ", after " + steps, e);
        }
    }

    private Model own() {
        return twins.get(TieringJob.LAKESEAM);
    }

    private TableShape shape(int seed) {
        keyed = seed % 3 > 0;
        deletes = keyed;
        vectors = keyed && random.oneIn(3);
        compacts = random.oneIn(2);
        format = random.oneIn(5) ? random.pick("orc", "avro") : "parquet";
        String more = format.equals("parquet") ? random.columns(3, true) : "w STRING";
        TableShape shape =
                TableShape.of(COLUMNS + ", " + more)
                        .option("table.datalake.auto-compaction", "" + compacts)
                        .option("paimon.file.format", format)
                        .option("paimon.num-sorted-run.compaction-trigger", "2")
                        .option("paimon.compaction.min.file-num", "2");
        if (keyed) {
            shape.key("k", "p")
                    .option("paimon.deletion-vectors.enabled", "" + vectors)
                    .option("table.changelog.image", random.pick("FULL", "FULL", "WAL"));
        } else {
            shape.option("table.log.format", random.pick("ARROW", "ARROW", "INDEXED"));
        }
        // Without a bucket key, a row's bucket is not fixed.
        if (keyed || random.oneIn(2)) {
            shape.buckets(1 + random.below(3), "k");
        }
        return random.oneIn(2) ? shape.partitionedBy("p") : shape;
    }

    private void write() {
        steps.add("write");
        for (int left = 20 + random.below(200); left > 0; left--) {
            Row row = random.row(own().type());
            row.setField(0, random.below(60));
            row.setField(1, random.pick("a", "b"));
            twins.values().forEach(table -> table.write(Rows.comparable(row)));
            // Fluss's job never ends a round if a bucket's last write changes nothing.
            if (deletes && random.oneIn(5)) {
                twins.values().forEach(table -> table.write(Rows.withKind(RowKind.DELETE, row)));
            }
        }
        twins.values().forEach(Model::flush);
    }

    private void meanwhile(int round) throws Exception {
        if (keyed && round == 0 && random.oneIn(2)) {
            steps.add("KV snapshot");
            twins.values().forEach(table -> table.live().snapshotKv());
        } else if (random.oneIn(3)) {
            steps.add("add a column");
            for (Model table : twins.values()) {
                table.addColumn("added" + round, new IntType());
            }
            write();
        }
        if (round > 0 && !compacts && (vectors || random.oneIn(3))) {
            steps.add("compact");
            for (Model table : twins.values()) {
                PaimonRows.compact(lakeOf(table), false);
            }
        }
    }

    private void tier() throws Exception {
        steps.add("tier");
        for (TieringJob job : twins.keySet()) {
            stack.tierWith(() -> Set.of(job));
            twins.get(job).tier();
        }
    }

    private void compare() throws Exception {
        Model fluss = twins.get(TieringJob.FLUSS);
        assertSameRows(
                unstamped(stored(own().live().name())), unstamped(stored(fluss.live().name())));
        assertThat(changesByKey(own())).isEqualTo(changesByKey(fluss));
        assertThat(snapshots(own())).isEqualTo(snapshots(fluss));
        assertThat(own().live().seams()).isEqualTo(fluss.live().seams());
        assertThat(own().live().readableSeams()).isEqualTo(fluss.live().readableSeams());
        checkStamps();
        if (format.equals("parquet") && !vectors) {
            assertThat(PaimonRows.files(lakeOf(own())))
                    .anyMatch(file -> file.fileName().endsWith(".lakeseam.parquet"));
        }
    }

    /** The twins' stamps differ, so each must be that of the same record in the table's own log. */
    private void checkStamps() throws Exception {
        Map<List<Object>, Long> logged = own().live().stamps();
        int bucket = own().type().getFieldCount();
        for (Row row : stored(own().live().name())) {
            Object partition = own().live().info().isPartitioned() ? row.getField(1) : "";
            assertThat(row.<Instant>getFieldAs(bucket + 2).toEpochMilli())
                    .isEqualTo(
                            logged.getOrDefault(
                                    List.of(
                                            partition,
                                            row.getField(bucket),
                                            row.getField(bucket + 1)),
                                    -1L));
        }
    }

    private static List<Row> unstamped(List<Row> rows) {
        rows.forEach(row -> row.setField(row.getArity() - 1, null));
        return rows.stream().map(Rows::comparable).collect(toList());
    }

    /** A key's changes must come in the same order. That of the buckets may differ. */
    private Map<List<Object>, List<Row>> changesByKey(Model table) throws Exception {
        return unstamped(PaimonRows.changelog(lakeOf(table))).stream()
                .collect(groupingBy(row -> List.of(row.getField(0), row.getField(1))));
    }

    /** When a compaction is due depends on the sizes of the files, so compactions are left out. */
    private List<List<Object>> snapshots(Model table) throws Exception {
        return PaimonRows.snapshots(lakeOf(table)).stream()
                .filter(snapshot -> snapshot.commitKind() != Snapshot.CommitKind.COMPACT)
                .map(
                        snapshot ->
                                Arrays.<Object>asList(
                                        snapshot.commitKind(),
                                        snapshot.commitUser(),
                                        snapshot.commitIdentifier(),
                                        snapshot.schemaId(),
                                        snapshot.deltaRecordCount(),
                                        snapshot.changelogRecordCount(),
                                        snapshot.watermark(),
                                        snapshot.properties().keySet()))
                .collect(toList());
    }
}
