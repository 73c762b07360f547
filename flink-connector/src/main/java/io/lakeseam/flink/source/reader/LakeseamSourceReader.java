package io.lakeseam.flink.source.reader;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compat.ChainedWindows;
import io.lakeseam.flink.concurrent.Deadline;
import io.lakeseam.flink.concurrent.WorkerThread;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.fluss.FlussConnections;
import io.lakeseam.flink.fluss.log.Backlog;
import io.lakeseam.flink.source.split.HistoryAssignedEvent;
import io.lakeseam.flink.source.split.LakeseamSplit;
import io.lakeseam.flink.source.split.SplitTransport;
import java.io.IOException;
import java.io.UncheckedIOException;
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
import java.util.function.Predicate;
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
import org.apache.flink.table.data.util.RowDataUtil;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.UserCodeClassLoader;
import org.apache.flink.util.concurrent.FutureUtils;

/**
 * The source reader of both sources. It emits what a {@link BlockingReader} reads on a worker
 * thread.
 *
 * <p>Lake rows are views of buffers that the next batch reuses, so one batch is read at a time.
 * Each poll emits one row of it, because Flink takes a checkpoint, and notices that its output is
 * full, only between two polls.
 */
@Internal
public final class LakeseamSourceReader<S extends LakeseamSplit>
        implements SourceReader<RowData, LakeseamSplit> {
    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(20);

    /** In the middle of a batch, the clock is read once for this many polls. */
    private static final int POLLS_PER_CLOCK = 16;

    private final SourceReaderContext context;
    private final BlockingReader<S> blocking;
    private final SplitTransport<S>.Receiver arrivals;
    private final boolean holdsWatermarks;
    private final Counter records;
    private final WorkerThread worker = new WorkerThread("lakeseam-reader");
    private final Map<String, S> splits = new LinkedHashMap<>();
    private final Set<String> history = new HashSet<>();
    private final Set<String> paused = new HashSet<>();

    /** The backlog of each followed log, as it stood when the last batch had been read. */
    private Map<String, Backlog> backlogs = Map.of();

    private @Nullable WatermarkHold hold;

    /** Calls to the blocking reader, which the worker makes before it reads on. */
    private final Queue<Runnable> calls = new ConcurrentLinkedQueue<>();

    private @Nullable CompletableFuture<Outcome<S>> reading;
    private @Nullable Emission<S> emitting;
    private CompletableFuture<Void> news = new CompletableFuture<>();
    private boolean started;
    private boolean requested;
    private boolean historyAssigned;
    private boolean noMoreSplits;

    public LakeseamSourceReader(
            SourceReaderContext context,
            BlockingReader<S> blocking,
            SplitTransport<S> transport,
            boolean holdsWatermarks) {
        this.arrivals = transport.receiver();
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
        if (emitting != null) {
            emitNext(emitting, output);
            return InputStatus.MORE_AVAILABLE;
        }
        return pollWorker(output);
    }

    private InputStatus pollWorker(ReaderOutput<RowData> output) throws Exception {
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
                backlogs = outcome.backlogs;
                if (outcome.delivery != null) {
                    begin(outcome.delivery, output);
                } else {
                    steerWatermark();
                    readOn();
                }
            } catch (ExecutionException e) {
                ExceptionUtils.rethrowException(e.getCause());
            }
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
        // The backlogs do not count the rows of the batch that is being emitted.
        String unfinished = emitting == null ? null : emitting.batch.splitId;
        Predicate<String> isBehind =
                split -> backlogs.get(split) == Backlog.SOME || split.equals(unfinished);
        hold.caughtUp(
                isBehind.negate()
                        .and(split -> backlogs.containsKey(split) && !paused.contains(split)));
        List<String> behind = splits.keySet().stream().filter(isBehind).collect(toList());
        if (splits.isEmpty()) {
            hold.markIdle();
        } else if (behind.isEmpty()) {
            hold.release();
        } else {
            hold.holdBehind(behind);
        }
    }

    private void begin(SplitBatch<? extends S> batch, ReaderOutput<RowData> output) {
        Emission<S> emission = new Emission<>(batch, output.createOutputForSplit(batch.splitId));
        if (emission.size == 0) {
            finish(batch, output);
            return;
        }
        if (batch.ownsRows) {
            readOn();
        }
        emitting = emission;
        steerWatermark();
        do {
            emitNext(emission, output);
        } while (batch.before == null && emitting != null);
    }

    private void emitNext(Emission<S> emission, ReaderOutput<RowData> output) {
        RowBatch rows = emission.batch.rows;
        RowData row = rows.row(emission.next);
        boolean retracts = RowDataUtil.isRetractMsg(row);
        emission.emit(row);
        records.inc();
        // A checkpoint between an update's two rows would commit a table without the key.
        if (retracts
                && emission.next < emission.size
                && RowDataUtil.isAccumulateMsg(rows.row(emission.next))) {
            emission.emit(rows.row(emission.next));
            records.inc();
        }
        if (emission.next == emission.size) {
            emitting = null;
            finish(emission.batch, output);
        } else if (hold != null
                && ++emission.polls % POLLS_PER_CLOCK == 0
                && emission.nextSteering.expired()) {
            emission.nextSteering = Deadline.after(WatermarkHold.RENEWAL);
            steerWatermark();
        }
    }

    private void finish(SplitBatch<? extends S> batch, ReaderOutput<RowData> output) {
        S after = batch.after;
        if (hold != null && batch.rows.size() > 0) {
            hold.gaveRows(batch.splitId);
        }
        if (after == null) {
            splits.remove(batch.splitId);
            if (hold != null) {
                hold.ending(batch.splitId);
            }
            output.releaseOutputForSplit(batch.splitId);
        } else {
            splits.put(batch.splitId, after);
        }
        if ((after == null || !after.hasHistory()) && history.remove(batch.splitId)) {
            requestIfIdle();
        }
        steerWatermark();
        readOn();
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
        if (reading != null && emitting == null) {
            FutureUtils.forward(reading.handle((delivery, error) -> null), available);
        } else if (!splits.isEmpty() || noMoreSplits) {
            available.complete(null);
        }
        return available;
    }

    @Override
    public void addSplits(List<LakeseamSplit> message) {
        List<S> added = arrivals.unpack(message);
        if (added.isEmpty()) {
            return;
        }
        for (S arrived : added) {
            S split = admit(arrived);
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

    private S admit(S split) {
        try {
            return blocking.admit(split);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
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
    public List<LakeseamSplit> snapshotState(long checkpointId) {
        if (hold != null) {
            hold.checkpointBegins(checkpointId);
        }
        Map<String, S> state = new LinkedHashMap<>(splits);
        if (emitting != null) {
            SplitBatch<? extends S> batch = emitting.batch;
            state.put(batch.splitId, requireNonNull(batch.before).apply(emitting.next));
        }
        return new ArrayList<>(state.values());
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

    /** A batch of which some rows are still to be emitted. */
    private static final class Emission<S> {
        final SplitBatch<? extends S> batch;
        final SourceOutput<RowData> output;
        final int size;
        int next;
        int polls;
        Deadline nextSteering = Deadline.after(WatermarkHold.RENEWAL);

        Emission(SplitBatch<? extends S> batch, SourceOutput<RowData> output) {
            this.batch = batch;
            this.output = output;
            this.size = batch.rows.size();
        }

        void emit(RowData nextRow) {
            if (batch.times == null) {
                output.collect(nextRow);
            } else {
                output.collect(nextRow, batch.times.applyAsLong(next));
            }
            next++;
        }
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
