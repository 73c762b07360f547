package io.lakeseam.flink.tiering;

import io.lakeseam.flink.compat.FlinkInternals;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.spill.TaskMemory;
import java.io.Closeable;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import javax.annotation.Nullable;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;
import org.slf4j.LoggerFactory;

/** Runs each {@link CopyTask} on a thread of its own, and sends its result to the enumerator. */
final class TieringReader implements SourceReader<Void, TieringSource.Nothing> {
    private static final Duration STOP_TIMEOUT = Duration.ofSeconds(20);

    private final SourceReaderContext context;
    private final StoreAddress address;
    private final ExecutorService threads =
            Executors.newCachedThreadPool(new ExecutorThreadFactory("lakeseam-tiering"));
    private final Map<Long, Future<?>> running = new HashMap<>();

    /** What the threads leave for the task's own thread to do. */
    private final Queue<Runnable> ended = new ArrayDeque<>();

    private CompletableFuture<Void> available = new CompletableFuture<>();

    TieringReader(SourceReaderContext context, StoreAddress address) {
        this.context = context;
        this.address = address;
    }

    @Override
    public void handleSourceEvents(SourceEvent event) {
        if (event instanceof CopyTask) {
            CopyTask task = (CopyTask) event;
            running.put(task.id, threads.submit(() -> end(copy(task))));
        } else {
            Optional.ofNullable(running.remove(((CopyTask.Cancellation) event).id))
                    .ifPresent(thread -> thread.cancel(true));
        }
    }

    private Runnable copy(CopyTask task) {
        Configuration flink = context.getConfiguration();
        Closeable share =
                TaskMemory.WRITERS.addTask(
                        FlinkInternals.slotOf(context.metricGroup(), context.getIndexOfSubtask()),
                        Math.max(1, flink.get(TaskManagerOptions.NUM_TASK_SLOTS)));
        try (BucketCopier copier =
                new BucketCopier(
                        task,
                        address,
                        TaskMemory.WRITERS::safeLimit,
                        ConfigurationUtils.parseTempDirectories(flink))) {
            CopyResult result = copier.run();
            return () -> send(result);
        } catch (Exception | LinkageError | VirtualMachineError e) {
            return () -> send(new CopyResult(task.id, Round.shown(address, task.table, e)));
        } catch (Error e) {
            return () -> ExceptionUtils.rethrow(e);
        } finally {
            IOUtils.closeQuietly(share);
        }
    }

    private void send(CopyResult result) {
        running.remove(result.id);
        context.metricGroup().getIOMetricGroup().getNumRecordsInCounter().inc(result.rows);
        context.sendSourceEventToCoordinator(result);
    }

    private synchronized void end(Runnable rest) {
        ended.add(rest);
        available.complete(null);
    }

    private synchronized @Nullable Runnable nextEnded() {
        if (ended.isEmpty() && available.isDone()) {
            available = new CompletableFuture<>();
        }
        return ended.poll();
    }

    @Override
    public InputStatus pollNext(ReaderOutput<Void> output) {
        for (Runnable rest = nextEnded(); rest != null; rest = nextEnded()) {
            rest.run();
        }
        return InputStatus.NOTHING_AVAILABLE;
    }

    @Override
    public synchronized CompletableFuture<Void> isAvailable() {
        return available;
    }

    @Override
    public List<TieringSource.Nothing> snapshotState(long checkpointId) {
        return List.of();
    }

    @Override
    public void start() {
        // The enumerator sends work as soon as Flink has registered this reader.
    }

    @Override
    public void addSplits(List<TieringSource.Nothing> splits) {
        // Only a savepoint of Fluss's job has any, and their round is planned again.
    }

    @Override
    public void notifyNoMoreSplits() {
        // There are none in any case.
    }

    @Override
    public void close() throws InterruptedException {
        threads.shutdownNow();
        if (!threads.awaitTermination(STOP_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)) {
            LoggerFactory.getLogger(TieringReader.class)
                    .warn("A task of tiering has not stopped, and may leave orphan files.");
        }
    }
}
