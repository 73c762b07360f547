package io.lakeseam.flink.source.reader;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compat.ChainedWindows;
import io.lakeseam.flink.concurrent.WorkerThread;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.fluss.FlussConnections;
import io.lakeseam.flink.fluss.log.Backlog;
import io.lakeseam.flink.source.split.HistoryAssignedEvent;
import io.lakeseam.flink.source.split.LakeseamSplit;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.metrics.Counter;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.UserCodeClassLoader;
import org.apache.flink.util.concurrent.FutureUtils;

/**
 * The source reader of both sources. It emits what a {@link BlockingReader} reads on a worker
 * thread.
 *
 * <p>Lake rows are views of buffers that the next batch reuses, so one batch is read at a time. A
 * batch is emitted whole, and so a checkpoint always falls between two.
 */
@Internal
public final class LakeseamSourceReader<S extends LakeseamSplit>
        implements SourceReader<RowData, S> {
    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(20);

    private final SourceReaderContext context;
    private final BlockingReader<S> blocking;
    private final boolean holdsWatermarks;
    private final Counter records;
    private final WorkerThread worker = new WorkerThread("lakeseam-reader");
    private final Map<String, S> splits = new LinkedHashMap<>();
    private final Set<String> history = new HashSet<>();
    private final Set<String> paused = new HashSet<>();

    /** The backlog of each followed log, as it stood after the last rows that were emitted. */
    private Map<String, Backlog> backlogs = Map.of();

    private @Nullable WatermarkHold hold;

    /** Calls to the blocking reader, which the worker makes before it reads on. */
    private final Queue<Runnable> calls = new ConcurrentLinkedQueue<>();

    private @Nullable CompletableFuture<Outcome<S>> reading;
    private CompletableFuture<Void> news = new CompletableFuture<>();
    private boolean started;
    private boolean requested;
    private boolean historyAssigned;
    private boolean noMoreSplits;

    public LakeseamSourceReader(
            SourceReaderContext context, BlockingReader<S> blocking, boolean holdsWatermarks) {
        this.context = context;
        this.blocking = blocking;
        this.holdsWatermarks = holdsWatermarks;
        this.records = context.metricGroup().getIOMetricGroup().getNumRecordsInCounter();
        UserCodeClassLoader userCode = context.getUserCodeClassLoader();
        if (LakeseamSourceReader.class.getClassLoader() == userCode.asClassLoader()) {
            userCode.registerReleaseHookIfAbsent(
                    "lakeseam-connections", FlussConnections::closeUnused);
        }
    }

    @Override
    public void start() {
        started = true;
        requestIfIdle();
    }

    @Override
    public InputStatus pollNext(ReaderOutput<RowData> output) throws Exception {
        if (holdsWatermarks && hold == null) {
            ChainedWindows windows = new ChainedWindows(context);
            hold = new WatermarkHold(output, windows::flush, windows.needsCheckpoint());
        }
        steerWatermark();
        CompletableFuture<Outcome<S>> done = reading;
        if (done != null && done.isDone()) {
            reading = null;
            try {
                Outcome<S> outcome = done.get();
                if (outcome.delivery != null) {
                    emit(outcome.delivery, output);
                }
                backlogs = outcome.backlogs;
            } catch (ExecutionException e) {
                ExceptionUtils.rethrowException(e.getCause());
            }
            steerWatermark();
            readOn();
            return InputStatus.MORE_AVAILABLE;
        }
        if (splits.isEmpty() && noMoreSplits) {
            return InputStatus.END_OF_INPUT;
        }

        readOn();
        return InputStatus.NOTHING_AVAILABLE;
    }

    private void steerWatermark() {
        if (hold == null) {
            return;
        }
        if (!historyAssigned
                || !history.isEmpty()
                || backlogs.containsValue(Backlog.UNKNOWN)
                || !backlogs.keySet().containsAll(splits.keySet())) {
            hold.hold();
            return;
        }
        hold.caughtUp(split -> backlogs.get(split) == Backlog.NONE && !paused.contains(split));
        List<String> behind =
                splits.keySet().stream()
                        .filter(split -> backlogs.get(split) == Backlog.SOME)
                        .collect(toList());
        if (splits.isEmpty()) {
            hold.markIdle();
        } else if (behind.isEmpty()) {
            hold.release();
        } else {
            hold.holdBehind(behind);
        }
    }

    private void emit(SplitBatch<? extends S> delivery, ReaderOutput<RowData> output) {
        S after = delivery.after;
        if (after == null) {
            splits.remove(delivery.splitId);
        } else {
            splits.put(delivery.splitId, after);
        }
        if (delivery.ownsRows) {
            readOn();
        }
        SourceOutput<RowData> out = output.createOutputForSplit(delivery.splitId);
        RowBatch rows = delivery.rows;
        int size = rows.size();
        for (int i = 0; i < size; i++) {
            out.collect(rows.row(i));
        }
        records.inc(size);
        if (hold != null && size > 0) {
            hold.gaveRows(delivery.splitId);
        }
        if (after == null) {
            if (hold != null) {
                hold.ending(delivery.splitId);
            }
            output.releaseOutputForSplit(delivery.splitId);
        }
        if ((after == null || !after.hasHistory()) && history.remove(delivery.splitId)) {
            requestIfIdle();
        }
    }

    private void readOn() {
        if (reading == null && !splits.isEmpty()) {
            reading = CompletableFuture.supplyAsync(this::read, worker);
        }
    }

    private Outcome<S> read() {
        for (Runnable call = calls.poll(); call != null; call = calls.poll()) {
            call.run();
        }
        try {
            return new Outcome<>(blocking.next(), blocking.backlogs());
        } catch (IOException e) {
            throw new CompletionException(e);
        }
    }

    private void requestIfIdle() {
        if (started && history.isEmpty() && !requested && !noMoreSplits) {
            requested = true;
            context.sendSplitRequest();
        }
    }

    @Override
    public CompletableFuture<Void> isAvailable() {
        if (news.isDone()) {
            // Flink goes on waiting for a future that it was given until that one is done.
            news = new CompletableFuture<>();
        }
        CompletableFuture<Void> available = news;
        if (hold != null && hold.isHeld()) {
            available =
                    available.completeOnTimeout(
                            null, WatermarkHold.RENEWAL.toMillis(), TimeUnit.MILLISECONDS);
        }
        if (reading != null) {
            FutureUtils.forward(reading.handle((delivery, error) -> null), available);
        } else if (!splits.isEmpty() || noMoreSplits) {
            available.complete(null);
        }
        return available;
    }

    @Override
    public void addSplits(List<S> added) {
        for (S split : added) {
            splits.put(split.splitId(), split);

            if (split.hasHistory()) {
                history.add(split.splitId());
            }
            calls.add(() -> blocking.add(split));
        }
        blocking.wakeUp();
        requested = false;
        requestIfIdle();
        news.complete(null);
    }

    @Override
    public void pauseOrResumeSplits(Collection<String> pause, Collection<String> resume) {
        paused.addAll(pause);
        paused.removeAll(resume);
        pause.forEach(split -> calls.add(() -> blocking.setPaused(split, true)));
        resume.forEach(split -> calls.add(() -> blocking.setPaused(split, false)));
        blocking.wakeUp();
    }

    @Override
    public void handleSourceEvents(SourceEvent event) {
        historyAssigned |= event instanceof HistoryAssignedEvent;
        news.complete(null);
    }

    @Override
    public void notifyNoMoreSplits() {
        noMoreSplits = true;
        news.complete(null);
    }

    @Override
    public List<S> snapshotState(long checkpointId) {
        if (hold != null) {
            hold.checkpointBegins(checkpointId);
        }
        return new ArrayList<>(splits.values());
    }

    @Override
    public void notifyCheckpointComplete(long checkpointId) {
        if (hold != null) {
            hold.checkpointCompleted(checkpointId);
        }
    }

    @Override
    public void close() throws Exception {
        worker.stop(blocking).get(CLOSE_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
    }

    /** What one read gave, and the backlogs after it. */
    private static final class Outcome<S> {
        final @Nullable SplitBatch<? extends S> delivery;
        final Map<String, Backlog> backlogs;

        Outcome(@Nullable SplitBatch<? extends S> delivery, Map<String, Backlog> backlogs) {
            this.delivery = delivery;
            this.backlogs = backlogs;
        }
    }
}
