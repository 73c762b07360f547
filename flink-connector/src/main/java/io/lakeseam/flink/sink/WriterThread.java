package io.lakeseam.flink.sink;

import static io.lakeseam.flink.error.Failures.unavailable;
import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.compat.ErrorTexts;
import io.lakeseam.flink.concurrent.WorkerThread;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.paimon.write.SinkTable;
import io.lakeseam.flink.paimon.write.writer.TableWriter;
import java.time.Duration;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import javax.annotation.Nullable;
import org.apache.flink.api.common.operators.MailboxExecutor;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.function.FunctionWithException;
import org.apache.flink.util.function.ThrowingConsumer;
import org.slf4j.LoggerFactory;

/**
 * Runs a table writer beside its task, behind a bounded queue. After a failure it does no more
 * work, and fails the task.
 */
final class WriterThread implements AutoCloseable {
    private static final Duration CLOSE_TIMEOUT = Duration.ofMinutes(1);

    private final SinkTable table;
    private final TableWriter writer;
    private final Semaphore room;
    private final MailboxExecutor task;
    private final WorkerThread thread = new WorkerThread("lakeseam-writer");
    private volatile @Nullable Throwable failure;
    private boolean closing;

    WriterThread(SinkTable table, TableWriter writer, int depth, MailboxExecutor task) {
        this.task = task;
        this.table = table;
        this.writer = writer;
        this.room = new Semaphore(depth);
    }

    /** Queues a step. It blocks while the queue is full. */
    void run(ThrowingConsumer<TableWriter, Exception> step) throws InterruptedException {
        submit(step);
    }

    /** Waits for all queued steps, and then for this one. */
    <T> T call(FunctionWithException<TableWriter, T, Exception> step) throws InterruptedException {
        AtomicReference<T> result = new AtomicReference<>();
        submit(own -> result.set(step.apply(own))).await();
        checkFailure();
        return requireNonNull(result.get());
    }

    private CountDownLatch submit(ThrowingConsumer<TableWriter, Exception> step)
            throws InterruptedException {
        room.acquire();
        checkFailure();
        CountDownLatch done = new CountDownLatch(1);
        thread.execute(
                () -> {
                    try {
                        if (failure == null) {
                            step.accept(writer);
                        }
                    } catch (Throwable e) {
                        failure = e;
                        failTask();
                    } finally {
                        room.release();
                        done.countDown();
                    }
                });
        return done;
    }

    /** An idle task would not learn of the failure until its next checkpoint. */
    private void failTask() {
        try {
            task.execute(
                    () -> {
                        if (!closing) {
                            checkFailure();
                        }
                    },
                    "report a writer's failure");
        } catch (RejectedExecutionException ending) {
            LoggerFactory.getLogger(WriterThread.class)
                    .debug("The writer of {} failed as its task was ending.", table, failure);
        }
    }

    private void checkFailure() {
        Throwable error = failure;
        if (error != null) {
            ExceptionUtils.rethrowIfFatalErrorOrOOM(error);
            throw ExceptionUtils.findThrowable(error, LakeseamException.class)
                    .filter(Failures::isRefusal)
                    .orElseGet(
                            () ->
                                    unavailable(
                                            error,
                                            "Cannot write the files of %s: %s. Nothing since the last checkpoint is visible. %s.",
                                            table,
                                            Failures.reason(error),
                                            ErrorTexts.isClosedClassLoader(error)
                                                    ? "The file system's threads still have the class loader of an earlier job. Set classloader.check-leaked-classloader to false"
                                                    : "Check the table's storage and the local disk"));
        }
    }

    @Override
    public void close() throws Exception {
        closing = true;
        try {
            thread.stop(writer).orTimeout(CLOSE_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS).join();
        } catch (CompletionException e) {
            throw unavailable(
                    e,
                    "Cannot close the writer of %s: %s. It may leave orphan files.",
                    table,
                    Failures.reason(e));
        }
    }
}
