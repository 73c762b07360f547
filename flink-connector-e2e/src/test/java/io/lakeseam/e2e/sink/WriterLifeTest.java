package io.lakeseam.e2e.sink;

import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.FlinkCluster;
import io.lakeseam.e2e.support.FaultyFiles;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.Engine;
import io.lakeseam.flink.sink.LakeseamSink;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** How writers start, fail and end. */
class WriterLifeTest extends StackTest {
    @Test
    void dynamicBucketsOnFewerSlotsThanPlanned() throws Exception {
        String name = paimon(Kind.DYNAMIC_BUCKETS.shape());
        new WriteJob(stack, Kind.DYNAMIC_BUCKETS, name, Engine.COLUMNAR)
                .start(2)
                .emit(100)
                .finish();
        try (FlinkCluster small =
                new FlinkCluster(
                        1,
                        2,
                        Configuration.fromMap(
                                map(
                                        "jobmanager.scheduler",
                                        "Adaptive",
                                        "jobmanager.adaptive-scheduler.resource-stabilization-timeout",
                                        "0 s")))) {
            StreamExecutionEnvironment env =
                    small.environment(
                            map("parallelism.default", "5", "jobmanager.scheduler", "Adaptive"));
            env.fromSequence(100, 999)
                    .<RowData>map(
                            row -> GenericRowData.of(Kind.key(row.intValue()), row),
                            InternalTypeInfo.of(Kind.DYNAMIC_BUCKETS.shape().rowType()))
                    .sinkTo(
                            LakeseamSink.builder()
                                    .table("shop." + name)
                                    .warehouse(stack.warehouse().path())
                                    .build());
            env.execute();
        }
        assertSameRows(stored(name), Kind.DYNAMIC_BUCKETS.after(1000));
    }

    @Test
    void moreAssignersThanDynamicBuckets() throws Exception {
        String name =
                paimon(Kind.DYNAMIC_BUCKETS.shape().option("dynamic-bucket.max-buckets", "2"));
        new WriteJob(stack, Kind.DYNAMIC_BUCKETS, name, Engine.COLUMNAR)
                .setting("restart-strategy.type", "none")
                .start(3)
                .emit(100)
                .finish();
    }

    @Test
    void aFailedWriterFailsAnIdleTask() throws Exception {
        FaultyFiles.beforeWrite(
                file -> {
                    throw new IOException("The disk is broken.");
                });
        WriteJob job =
                new WriteJob(stack, Kind.APPEND, paimon(Kind.APPEND.shape()), Engine.COLUMNAR)
                        .setting("restart-strategy.type", "none");
        job.script.limit = 1;
        job.start(1);
        WriteJob.soon()
                .atMost(Duration.ofSeconds(20))
                .until(
                        () ->
                                stack.flink()
                                        .cluster()
                                        .getJobStatus(job.id())
                                        .get()
                                        .isTerminalState());
        assertRefused(job::awaitEnd, "The disk is broken");
    }

    @ParameterizedTest
    @EnumSource(
            value = Engine.class,
            names = {"COLUMNAR", "SDK"})
    @EnabledOnOs(OS.LINUX)
    void cancellingInALookupCompactionLeavesNoFileOpen(Engine engine) throws Exception {
        Path spill = Files.createDirectory(stack.directory().resolve(newName()));
        // The large file stays at the last level, so that new keys are looked up in it.
        String name =
                paimon(
                        Kind.DELETION_VECTORS.shape().buckets(1, "k"),
                        IntStream.range(0, 20_000)
                                .mapToObj(k -> Row.of(k, 31L * k * k))
                                .collect(toList()));
        WriteJob job =
                new WriteJob(stack, Kind.DELETION_VECTORS, name, engine)
                        .option("sink.spill-directory", spill.toString())
                        .option("num-sorted-run.compaction-trigger", "5")
                        .option("target-file-size", "1 mb")
                        .start(1)
                        .emit(10);
        String large = PaimonRows.files(job.table()).get(0).fileName();
        AtomicBoolean compacting = new AtomicBoolean();
        FaultyFiles.beforeRead(
                file -> {
                    if (file.equals(large) && !compacting.getAndSet(true)) {
                        // Reads of a local file go on through an interrupt, and so does this one.
                        while (!Thread.interrupted()) {
                            LockSupport.park();
                        }
                    }
                });
        job.trigger();
        WriteJob.soon().untilTrue(compacting);
        job.cancel();

        WriteJob.soon()
                .until(
                        () ->
                                Thread.getAllStackTraces().keySet().stream()
                                        .noneMatch(
                                                thread ->
                                                        thread.getName()
                                                                .contains("lakeseam-compaction")));
        WriteJob.soon()
                .atMost(Duration.ofSeconds(2))
                .untilAsserted(
                        () ->
                                assertThat(openFiles())
                                        .noneMatch(file -> file.startsWith(spill.toString())));
    }

    private static List<String> openFiles() throws IOException {
        List<String> files = new ArrayList<>();
        for (File descriptor : new File("/proc/self/fd").listFiles()) {
            try {
                files.add(Files.readSymbolicLink(descriptor.toPath()).toString());
            } catch (NoSuchFileException closed) {
                files.add("closed meanwhile");
            }
        }
        return files;
    }

    @Test
    void theCommitterCompactsInTheTaskManagersDirectories() throws Exception {
        WriteJob job =
                new WriteJob(
                                stack,
                                Kind.DELETION_VECTORS,
                                paimon(
                                        Kind.DELETION_VECTORS
                                                .shape()
                                                .buckets(1, "k")
                                                .options(
                                                        map(
                                                                "num-sorted-run.compaction-trigger",
                                                                "5",
                                                                "compaction.size-ratio",
                                                                "-100",
                                                                "compaction.max-size-amplification-percent",
                                                                "100000"))),
                                Engine.COLUMNAR)
                        .start(1)
                        .emit(100)
                        .commit();
        CompletableFuture<Boolean> held = job.emit(100).holdCheckpoint();
        // This takes the level that the pending compaction wrote to.
        PaimonRows.write(job.table(), Kind.DELETION_VECTORS.after(100).subList(20, 21));
        // Paimon keeps lookup files in a directory of its own, which it removes when the writer
        // closes.
        Set<Path> before = lookupDirectories();
        AtomicBoolean used = new AtomicBoolean();
        FaultyFiles.beforeWrite(
                name -> used.compareAndSet(false, !before.containsAll(lookupDirectories())));
        held.complete(true);
        WriteJob.soon().untilAsserted(job::assertExact);
        assertThat(used).isTrue();
        job.finish();
    }

    private Set<Path> lookupDirectories() throws IOException {
        try (Stream<Path> all = Files.list(stack.flinkTemp())) {
            return all.filter(path -> path.getFileName().toString().startsWith("paimon-io-"))
                    .collect(toSet());
        }
    }
}
