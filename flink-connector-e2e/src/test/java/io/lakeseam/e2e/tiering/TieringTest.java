package io.lakeseam.e2e.tiering;

import static java.util.stream.Collectors.toList;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.stack.Tiering;
import io.lakeseam.e2e.stack.TieringJob;
import io.lakeseam.e2e.support.FaultyFiles;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.compat.Line;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.types.Row;
import org.apache.paimon.Snapshot;
import org.apache.paimon.options.ExpireConfig;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.source.ScanMode;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** A test that starts tiering jobs of its own, while the stack's are paused. */
abstract class TieringTest extends StackTest {
    static final String COLUMNS = "k INT NOT NULL, p STRING NOT NULL, v INT";

    Tiering tiering;
    private final List<JobClient> jobs = new ArrayList<>();

    @BeforeEach
    void findTheCluster() throws Exception {
        tiering = stack.tiering();
    }

    @AfterEach
    void stopOwnJobs() throws Exception {
        FaultyFiles.reset();
        while (!jobs.isEmpty()) {
            stop(jobs.get(0));
        }
    }

    /** Lakeseam's job runs only on Flink 1.20. */
    static boolean hasOwnJob() {
        return Line.FLINK.startsWith("1.");
    }

    static TableShape keyed() {
        return TableShape.of(COLUMNS).key("k", "p").buckets(2, "k");
    }

    static TableShape log() {
        return TableShape.of(COLUMNS).buckets(2, "k");
    }

    /** The arguments of a job that reaches the lake through {@link FaultyFiles}. */
    Map<String, String> faulty(String... more) {
        Map<String, String> arguments = tiering.arguments();
        FaultyFiles.options(stack.warehouse())
                .forEach((key, value) -> arguments.put("datalake." + key, value));
        arguments.putAll(map(more));
        return arguments;
    }

    /** From now on, only the jobs that the test has started take rounds. */
    JobClient start(TieringJob kind, Map<String, String> arguments, String... flink)
            throws Exception {
        stack.tierWith(Set::of);
        tiering.use(Set.of());
        Map<String, String> settings =
                map(
                        "restart-strategy.type", "fixed-delay",
                        "restart-strategy.fixed-delay.delay", "0 s",
                        "restart-strategy.fixed-delay.attempts", "100");
        settings.putAll(map(flink));
        JobClient job = Tiering.submit(tiering.cluster().environment(settings), kind, arguments);
        jobs.add(job);
        return job;
    }

    void stop(JobClient job) throws Exception {
        jobs.remove(job);
        job.cancel().exceptionally(ended -> null).get();
        tiering.cluster().cluster().requestJobResult(job.getJobID()).get();
    }

    static long idOf(Model table) {
        return table.live().info().getTableId();
    }

    FileStoreTable lakeOf(Model table) throws Exception {
        return stack.warehouse().table(table.live().name());
    }

    /** The lake's rows without its system columns, as Paimon's own reader gives them. */
    List<Row> lakeRows(Model table) throws Exception {
        int[] own = IntStream.range(0, table.type().getFieldCount()).toArray();
        return stored(table.live().name()).stream()
                .map(row -> Row.project(row, own))
                .collect(toList());
    }

    /** Checks the union reads of Lakeseam and of Fluss's own connector, in one job. */
    void assertBothRead(Model table, List<Row> expected) throws Exception {
        if (!hasOwnJob() || table.live().readableSeams().isEmpty()) {
            assertSameRows(sql.rows("SELECT * FROM " + table), expected);
            return;
        }
        List<Row> twice = new ArrayList<>();
        for (String engine : List.of("auto", "official")) {
            expected.forEach(row -> twice.add(Row.join(Row.of(engine), row)));
        }
        assertSameRows(
                sql.rows(
                        "SELECT CAST('auto' AS STRING), * FROM %s UNION ALL SELECT 'official', * FROM %1$s%s",
                        table, hint("scan.engine", "official")),
                twice);
    }

    /** The names of the files in the lake's buckets that no snapshot refers to. */
    Set<String> orphans(Model table) throws Exception {
        FileStoreTable lake = lakeOf(table);
        Set<String> names = new TreeSet<>();
        try (Stream<java.nio.file.Path> files =
                Files.walk(java.nio.file.Path.of(lake.location().toUri()))) {
            files.filter(file -> file.getParent().getFileName().toString().startsWith("bucket-"))
                    .forEach(file -> names.add(file.getFileName().toString()));
        }
        for (Snapshot snapshot : PaimonRows.snapshots(lake)) {
            for (ScanMode mode : List.of(ScanMode.ALL, ScanMode.CHANGELOG)) {
                lake.store()
                        .newScan()
                        .withSnapshot(snapshot)
                        .withKind(mode)
                        .plan()
                        .files()
                        .forEach(entry -> names.remove(entry.file().fileName()));
            }
        }
        return names;
    }

    void expireAllButTheLastSnapshot(Model table) throws Exception {
        lakeOf(table)
                .newExpireSnapshots()
                .config(ExpireConfig.builder().snapshotRetainMin(1).snapshotRetainMax(1).build())
                .expire();
    }
}
