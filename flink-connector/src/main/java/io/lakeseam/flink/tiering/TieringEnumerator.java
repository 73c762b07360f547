package io.lakeseam.flink.tiering;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.config.TieringSettings;
import java.util.List;
import javax.annotation.Nullable;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.util.ExceptionUtils;

/** Joins the {@link LeaseKeeper} and its rounds to the readers, on the coordinator's thread. */
final class TieringEnumerator
        implements SplitEnumerator<TieringSource.Nothing, TieringSource.Nothing>, Round.Readers {
    private final SplitEnumeratorContext<TieringSource.Nothing> context;
    private final TieringSettings settings;
    private final Dispatcher dispatcher;
    private @Nullable LeaseKeeper keeper;
    private volatile boolean closed;

    TieringEnumerator(
            SplitEnumeratorContext<TieringSource.Nothing> context, TieringSettings settings) {
        this.context = context;
        this.settings = settings;
        this.dispatcher = new Dispatcher(this::send);
    }

    @Override
    public void start() {
        keeper =
                new LeaseKeeper(
                        settings,
                        context.metricGroup(),
                        this,
                        error ->
                                context.runInCoordinatorThread(
                                        () -> ExceptionUtils.rethrow(error)));
        keeper.start();
    }

    /** A reader that has failed is reset only later, and its tasks are then given out again. */
    private void send(int reader, SourceEvent event) {
        if (context.registeredReaders().containsKey(reader)) {
            context.sendEventToSourceReader(reader, event);
        }
    }

    @Override
    public void run(RoundTasks tasks) {
        context.runInCoordinatorThread(() -> dispatcher.add(tasks));
    }

    @Override
    public void cancel(RoundTasks tasks) {
        if (closed) {
            // The coordinator's thread is waiting in close, and the readers stop by themselves.
            tasks.end();
        } else if (!tasks.done.isDone()) {
            context.runInCoordinatorThread(() -> dispatcher.cancel(tasks));
        }
    }

    @Override
    public void addReader(int reader) {
        dispatcher.addReader(reader);
        requireNonNull(keeper).setReaders(context.registeredReaders().size());
    }

    @Override
    public void addSplitsBack(List<TieringSource.Nothing> none, int reader) {
        dispatcher.removeReader(reader);
        requireNonNull(keeper).setReaders(context.registeredReaders().size());
    }

    @Override
    public void handleSourceEvent(int reader, SourceEvent event) {
        dispatcher.finished(reader, (CopyResult) event);
    }

    @Override
    public void handleSplitRequest(int reader, @Nullable String host) {
        // The readers ask for nothing.
    }

    @Override
    public TieringSource.Nothing snapshotState(long checkpointId) {
        return new TieringSource.Nothing();
    }

    @Override
    public void close() {
        closed = true;
        if (keeper != null) {
            keeper.close();
        }
    }
}
