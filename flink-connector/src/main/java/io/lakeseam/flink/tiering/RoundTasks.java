package io.lakeseam.flink.tiering;

import static io.lakeseam.flink.error.Failures.unavailable;

import io.lakeseam.flink.fluss.lake.TieringLease;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;

/** The tasks of one round on their way through the readers. The {@link Dispatcher} changes it. */
final class RoundTasks {
    /** A task may be what makes its readers fail, and with them the tasks of other tables. */
    private static final int MOST_RETRIES = 3;

    final TieringLease lease;

    /** Gets the results of all tasks that ran. */
    final CompletableFuture<List<CopyResult>> done = new CompletableFuture<>();

    private final Deque<List<BucketBacklog>> required;
    private final Deque<List<BucketBacklog>> optional;
    private final long cutNanos;
    private final Collection<CopyResult> results = new ConcurrentLinkedQueue<>();
    private int retries;
    private int running;
    private boolean givenUp;

    /**
     * @param freshness after this time no optional task begins, and those that run end early
     */
    RoundTasks(TieringLease lease, RoundPlan plan, Duration freshness) {
        this.lease = lease;
        this.required = new ArrayDeque<>(plan.required);
        this.optional = new ArrayDeque<>(plan.optional);
        this.cutNanos = System.nanoTime() + freshness.toNanos();
    }

    int running() {
        return running;
    }

    /** A round that is late from the start still runs one task, so that its table moves. */
    boolean hasNext() {
        boolean mayBegin = System.nanoTime() - cutNanos < 0 || (running == 0 && results.isEmpty());
        return !givenUp && (!required.isEmpty() || (!optional.isEmpty() && mayBegin));
    }

    CopyTask next(long id) {
        running++;
        return new CopyTask(
                id,
                lease,
                (required.isEmpty() ? optional : required).remove(),
                Duration.ofNanos(cutNanos - System.nanoTime()));
    }

    /** Takes back the task of a reader that has failed. */
    void retry(CopyTask task) {
        if (++retries > MOST_RETRIES) {
            finished(
                    new CopyResult(
                            task.id,
                            unavailable(
                                    null,
                                    "Cannot tier %s: its tasks have lost their readers %d times in one round. Look for the cause in the TaskManagers' logs.",
                                    lease.table,
                                    retries)));
            return;
        }
        running--;
        required.addFirst(task.buckets);
    }

    void finished(CopyResult result) {
        running--;
        results.add(result);
        // The other tasks would mostly fail too, each after its deadlines.
        givenUp |= result.failure != null;
    }

    /** Lets no more tasks begin, and waits for none. */
    void cancel() {
        givenUp = true;
        running = 0;
    }

    /** Completes {@link #done} if nothing runs or will, and says whether it has. */
    boolean tryToEnd() {
        return running == 0 && !hasNext() && end();
    }

    /** Completes {@link #done} with the results that there are. Any thread may call it. */
    boolean end() {
        return done.complete(List.copyOf(results)) || done.isDone();
    }
}
