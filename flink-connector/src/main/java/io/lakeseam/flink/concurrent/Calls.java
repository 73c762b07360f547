package io.lakeseam.flink.concurrent;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.error.Failures;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;

/**
 * Overlaps work that mostly waits for a store. Nothing here has a deadline, so each remote call
 * within the work must have its own.
 */
@Internal
public final class Calls {
    private static final int MOST_AT_ONCE = 8;

    private Calls() {}

    /**
     * Does the work for several inputs at once, and gives the results in their order. It throws the
     * first failure in that order. No work goes on afterwards, so the caller may close what it
     * used.
     */
    public static <I, T> List<T> forEach(List<I> inputs, Function<I, T> work) {
        if (inputs.size() <= 1) {
            return inputs.stream().map(work).collect(toList());
        }
        ExecutorService threads =
                Executors.newFixedThreadPool(
                        MOST_AT_ONCE, new ExecutorThreadFactory("lakeseam-plan"));
        try {
            List<Future<T>> started =
                    inputs.stream()
                            .map(input -> threads.submit(() -> work.apply(input)))
                            .collect(toList());
            return started.stream().map(Calls::await).collect(toList());
        } catch (RuntimeException | Error e) {
            threads.shutdownNow();
            // This thread may have been interrupted, so another one waits.
            Deadline.start(() -> threads.awaitTermination(1, TimeUnit.DAYS)).join();
            throw e;
        } finally {
            threads.shutdown();
        }
    }

    /** The result of work on another thread, or the very error that it has thrown. */
    public static <T> T await(Future<T> work) {
        try {
            return work.get();
        } catch (InterruptedException e) {
            throw Failures.interrupted(e);
        } catch (ExecutionException e) {
            ExceptionUtils.rethrow(requireNonNull(e.getCause()));
            throw new AssertionError(e);
        }
    }
}
