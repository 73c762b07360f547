package io.lakeseam.e2e.sink;

import io.lakeseam.e2e.support.FaultyFiles;
import java.io.IOException;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import org.apache.flink.util.function.ThrowingConsumer;
import org.apache.paimon.Snapshot;

/**
 * The ways in which a write is disturbed. Each leaves the job running, with its source caught up.
 */
enum Fault {
    CRASH_WITH_OPEN_FILES(job -> job.crash()),
    CRASH_BEFORE_THE_CHECKPOINT_COMPLETES(
            job -> {
                CompletableFuture<Boolean> held = job.holdCheckpoint();
                job.crash();
                held.complete(true);
            }),
    CRASH_BEFORE_THE_COMMIT(
            job ->
                    job.failing(
                            1,
                            () -> {
                                FaultyFiles.beforeCommit(crashAt(List.of(any())));
                                job.trigger();
                            })),
    CRASH_AFTER_THE_COMMIT(
            job ->
                    job.failing(
                            1,
                            () -> {
                                FaultyFiles.afterCommit(crashAt(List.of(any())));
                                job.trigger();
                            })),
    CRASH_BETWEEN_APPEND_AND_COMPACT(Fault::crashBetweenHalves),
    CRASH_DURING_RECOVERY(
            job ->
                    job.failing(
                            3,
                            () -> {
                                FaultyFiles.beforeCommit(crashAt(List.of(any(), any(), marker())));
                                job.trigger();
                            })),
    ABORTED_CHECKPOINTS(
            job -> {
                for (int i = 0; i < 2; i++) {
                    job.holdCheckpoint().cancel(false);
                    job.emit(50);
                }
            }),
    CRASH_WITH_SEVERAL_COMMITS_PENDING(
            job -> {
                job.holdCheckpoint().cancel(false);
                job.emit(50).holdCheckpoint().cancel(false);
                // Only the third completes, and the job fails after the first one's commit.
                job.emit(50)
                        .failing(
                                1,
                                () -> {
                                    FaultyFiles.afterCommit(crashAt(List.of(any())));
                                    job.trigger();
                                });
            }),
    SLOW_COMMIT_WHILE_BUCKETS_IDLE(
            job -> {
                // Writers pass two checkpoints with no rows while their last files are not in the
                // table yet.
                List<CompletableFuture<Boolean>> held =
                        List.of(job.holdCheckpoint(), job.holdCheckpoint(), job.holdCheckpoint());
                job.emit(90);
                held.forEach(checkpoint -> checkpoint.complete(true));
            }),
    FAILING_FILE_WRITE(
            job ->
                    job.failing(
                            1,
                            () -> {
                                AtomicBoolean armed = new AtomicBoolean(true);
                                FaultyFiles.beforeWrite(
                                        name -> {
                                            if (name.startsWith("data-")
                                                    && !Thread.currentThread()
                                                            .getName()
                                                            .contains("compaction")
                                                    && armed.getAndSet(false)) {
                                                throw new IOException("The disk is broken.");
                                            }
                                        });
                                WriteJob.soon()
                                        .until(() -> !armed.get() || emitAndTrigger(job, armed));
                            }));

    private final ThrowingConsumer<WriteJob, Exception> action;

    Fault(ThrowingConsumer<WriteJob, Exception> action) {
        this.action = action;
    }

    /**
     * Disturbs a job that has rows to commit, and checks that the next checkpoint leaves the table
     * exact.
     */
    void inflictOn(WriteJob job) throws Exception {
        action.accept(job.emit(130));
        job.commit();
        // The committer takes a barrier only when it has done with the last commit.
        job.trigger().get();
        job.trigger().get();
        job.assertExact();
        FaultyFiles.reset();
    }

    /**
     * An append table's files may be open already, so that only rows after a checkpoint make new
     * ones.
     */
    private static boolean emitAndTrigger(WriteJob job, AtomicBoolean armed) throws Exception {
        job.script.limit += 50;
        return job.trigger().handle((path, error) -> !armed.get()).get();
    }

    private static void crashBetweenHalves(WriteJob job) throws Exception {
        AtomicBoolean crashed = new AtomicBoolean();
        job.failing(
                1,
                () -> {
                    FaultyFiles.beforeCommit(
                            snapshot -> {
                                if (snapshot.commitKind() == Snapshot.CommitKind.COMPACT
                                        && !crashed.getAndSet(true)) {
                                    throw new FaultyFiles.Crash();
                                }
                            });
                    WriteJob.soon()
                            .until(
                                    () -> {
                                        job.script.limit += 40;
                                        return job.trigger()
                                                .handle((path, error) -> crashed.get())
                                                .get();
                                    });
                });
    }

    static Predicate<Snapshot> any() {
        return snapshot -> true;
    }

    static Predicate<Snapshot> marker() {
        return snapshot ->
                snapshot.properties() != null
                        && snapshot.properties().containsKey("lakeseam.recovered");
    }

    /** Crashes once at each of these snapshots, in turn. */
    static FaultyFiles.Hook<Snapshot> crashAt(List<Predicate<Snapshot>> points) {
        Queue<Predicate<Snapshot>> left = new ConcurrentLinkedQueue<>(points);
        return snapshot -> {
            if (!left.isEmpty() && left.element().test(snapshot)) {
                left.remove();
                throw new FaultyFiles.Crash();
            }
        };
    }
}
