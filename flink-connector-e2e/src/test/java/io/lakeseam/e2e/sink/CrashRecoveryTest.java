package io.lakeseam.e2e.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.JobMetrics;
import io.lakeseam.e2e.support.FaultyFiles;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.Engine;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.flink.util.function.ThrowingRunnable;
import org.apache.paimon.table.FileStoreTable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Every fault, on every kind of table and on both engines, leaves each row there exactly once. */
class CrashRecoveryTest extends StackTest {
    @ParameterizedTest
    @MethodSource("io.lakeseam.e2e.sink.Kind#onBothEngines")
    void survivesEveryFault(Kind kind, Engine engine) throws Exception {
        WriteJob job = new WriteJob(stack, kind, paimon(kind.shape()), engine).start(2);
        for (Fault fault : Fault.values()) {
            assertThatCode(() -> fault.inflictOn(job))
                    .as("after %s", fault)
                    .doesNotThrowAnyException();
        }
        job.finish();
        assertThat(JobMetrics.sum(job.id(), "commitsFiltered")).isPositive();
        assertThat(
                        JobMetrics.sum(
                                job.id(),
                                engine == Engine.SDK ? "sdkRowsWritten" : "columnarRowsWritten"))
                .isGreaterThanOrEqualTo(job.script.limit);
    }

    @ParameterizedTest
    @EnumSource(
            value = Kind.class,
            names = {"APPEND", "BUCKETED_APPEND", "SUMMING", "DELETION_VECTORS", "FIRST_ROW"})
    void survivesAnotherJobsCompaction(Kind kind) throws Exception {
        for (Engine engine : List.of(Engine.COLUMNAR, Engine.SDK)) {
            String name = paimon(kind.shape());
            WriteJob job =
                    new WriteJob(stack, kind, name, engine)
                            .start(2)
                            .emit(100)
                            .commit()
                            .emit(100)
                            .commit();
            CompletableFuture<Boolean> held = job.emit(100).holdCheckpoint();
            sql.tables().getConfig().set("table.dml-sync", "true");
            sql.rows(
                    "CALL paimon.sys.compact(`table` => 'shop.%s', options => 'compaction.force-rewrite-all-files=true')",
                    name);
            held.complete(true);
            WriteJob.soon().untilAsserted(job::assertExact);
            job.script.limit += 100;
            job.finish();
            assertThat(job.script.attempt).as("restarts").hasValue(0);
        }
    }

    @Test
    void stopsWhenAnotherJobAlwaysCompactsFirst() throws Exception {
        Kind kind = Kind.DELETION_VECTORS;
        WriteJob job =
                new WriteJob(stack, kind, paimon(kind.shape()), Engine.COLUMNAR)
                        .setting("restart-strategy.fixed-delay.attempts", "1")
                        .start(1)
                        .emit(100)
                        .commit();
        CompletableFuture<Boolean> held = job.emit(100).holdCheckpoint();
        FileStoreTable rival = job.table().copy(map("write-only", "true"));
        ThrowingRunnable<Exception> overtake =
                () -> {
                    PaimonRows.compact(rival, true);
                    PaimonRows.write(rival, kind.after(200));
                };
        PaimonRows.write(rival, kind.after(200));
        overtake.run();
        FaultyFiles.beforeWrite(
                name -> {
                    if (name.startsWith("data-")) {
                        ThrowingRunnable.unchecked(overtake).run();
                    }
                });
        held.complete(true);
        assertRefused(
                job::awaitEnd, "Cannot finish a commit to shop.", "another job", "write-only");
    }

    @Test
    void removesTheFilesThatItNeverHandedOver() throws Exception {
        for (Engine engine : List.of(Engine.COLUMNAR, Engine.SDK)) {
            for (Kind kind : List.of(Kind.BUCKETED_APPEND, Kind.DEDUPLICATE)) {
                AtomicInteger files = new AtomicInteger();
                FaultyFiles.beforeWrite(
                        name -> {
                            if (name.startsWith("data-") && files.incrementAndGet() == 3) {
                                throw new IOException("The disk is broken.");
                            }
                        });
                WriteJob job =
                        new WriteJob(stack, kind, paimon(kind.shape()), engine)
                                .setting("restart-strategy.type", "none");
                job.script.limit = 200;
                assertRefused(
                        () -> job.start(1).finish(),
                        "Cannot write the files of shop.",
                        "The disk is broken");
                try (Stream<Path> left =
                        Files.walk(Path.of(job.table().location().toUri().getPath()))) {
                    assertThat(left.filter(file -> file.toString().endsWith(".parquet"))).isEmpty();
                }
            }
        }
    }

    @Test
    void holdsWritersUntilThePendingCommitHasLanded() throws Exception {
        WriteJob job =
                new WriteJob(
                                stack,
                                Kind.DEDUPLICATE,
                                paimon(Kind.DEDUPLICATE.shape().option("write-only", "true")),
                                Engine.COLUMNAR)
                        .start(2)
                        .emit(400);
        AtomicInteger commits = new AtomicInteger();
        FaultyFiles.beforeCommit(
                snapshot -> {
                    if (commits.incrementAndGet() == 1) {
                        throw new FaultyFiles.Crash();
                    }
                    if (commits.get() == 2) {
                        // A writer that took these rows now would number them from 0, below the
                        // pending ones.
                        job.script.limit += 40;
                        await().during(Duration.ofSeconds(1))
                                .until(
                                        () ->
                                                JobMetrics.sum(job.id(), "columnarRowsWritten")
                                                        == 400);
                    }
                });
        job.failing(1, job::trigger).finish();
    }
}
