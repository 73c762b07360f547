package io.lakeseam.flink.concurrent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.error.Failures;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.util.function.FunctionUtils;
import org.apache.flink.util.function.FunctionWithException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Work for several inputs overlaps, and none of it outlasts the call. */
@Timeout(30)
class CallsTest {
    private final CountDownLatch allStarted = new CountDownLatch(3);
    private final AtomicInteger running = new AtomicInteger();

    /** Each of three inputs does its work once all have started. */
    private List<Integer> together(FunctionWithException<Integer, Integer, Exception> work) {
        return Calls.forEach(
                List.of(0, 1, 2),
                FunctionUtils.uncheckedFunction(
                        input -> {
                            running.incrementAndGet();
                            try {
                                allStarted.countDown();
                                allStarted.await();
                                return work.apply(input);
                            } finally {
                                running.decrementAndGet();
                            }
                        }));
    }

    private static Integer hang() throws Exception {
        return new CompletableFuture<Integer>().get();
    }

    @Test
    void resultsKeepTheOrderOfTheInputs() {
        assertThat(together(input -> 10 * input)).containsExactly(0, 10, 20);
    }

    @Test
    void aFailureIsThrownAsItIsAndStopsTheRest() {
        LakeseamException refusal = Failures.refuse("No.");
        assertThatThrownBy(
                        () ->
                                together(
                                        input -> {
                                            if (input == 0) {
                                                throw refusal;
                                            }
                                            return hang();
                                        }))
                .isSameAs(refusal);
        assertThat(running).hasValue(0);
    }

    @Test
    void anInterruptStopsAllWorkAndStaysSet() {
        Thread caller = Thread.currentThread();
        assertThatThrownBy(
                        () ->
                                together(
                                        input -> {
                                            if (input == 0) {
                                                caller.interrupt();
                                            }
                                            return hang();
                                        }))
                .hasCauseInstanceOf(InterruptedException.class);
        assertThat(Thread.interrupted()).isTrue();
        assertThat(running).hasValue(0);
    }
}
