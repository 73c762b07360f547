package io.lakeseam.flink.concurrent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** When a shared resource opens and closes. */
@Timeout(30)
class SharedResourcesTest {
    private final AtomicInteger opened = new AtomicInteger();
    private final AtomicInteger closed = new AtomicInteger();

    private final CountDownLatch closing = new CountDownLatch(1);

    private AutoCloseable open() {
        opened.incrementAndGet();
        return () -> {
            closed.incrementAndGet();
            closing.countDown();
        };
    }

    @Test
    void opensOnceForEachKey() throws Exception {
        SharedResources<AutoCloseable> resources = new SharedResources<>(Duration.ofHours(1));
        SharedResources<AutoCloseable>.Shared first = resources.acquire("a", this::open);
        first.resource.get();
        first.release();
        assertThat(resources.acquire("a", this::open)).isSameAs(first);
        resources.acquire("b", this::open).resource.get();
        assertThat(opened).hasValue(2);
    }

    @Test
    void closesOnlyAfterTheLastUser() throws Exception {
        SharedResources<AutoCloseable> resources = new SharedResources<>(Duration.ZERO);
        SharedResources<AutoCloseable>.Shared shared = resources.acquire("a", this::open);
        resources.acquire("a", this::open).resource.get();
        shared.release();
        resources.closeUnused();
        assertThat(closed).hasValue(0);
        shared.release();
        closing.await();
        assertThat(closed).hasValue(1);
        assertThat(resources.acquire("a", this::open)).isNotSameAs(shared);
    }

    @Test
    void triesAgainAfterAnOpeningThatHangs() throws Exception {
        SharedResources<AutoCloseable> resources = new SharedResources<>(Duration.ZERO);
        CountDownLatch answer = new CountDownLatch(1);
        resources
                .acquire(
                        "a",
                        () -> {
                            answer.await();
                            return open();
                        })
                .abandon();
        resources.acquire("a", this::open).resource.get();
        answer.countDown();
        closing.await();
        assertThat(closed).hasValue(1);
    }

    @Test
    void triesAgainAfterAFailure() throws Exception {
        SharedResources<AutoCloseable> resources = new SharedResources<>(Duration.ofHours(1));
        SharedResources<AutoCloseable>.Shared failed =
                resources.acquire(
                        "a",
                        () -> {
                            throw new IOException("away");
                        });
        assertThatThrownBy(failed.resource::get).hasRootCauseMessage("away");
        resources.acquire("a", this::open).resource.get();
        assertThat(opened).hasValue(1);
    }
}
