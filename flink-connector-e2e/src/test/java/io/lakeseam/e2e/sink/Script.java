package io.lakeseam.e2e.sink;

import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;

/**
 * What a test tells a running {@link WriteJob}, and what the job tells back. Its tasks find it by
 * id.
 */
final class Script {
    static final int LANES = 4;
    private static final Map<String, Script> ALL = new ConcurrentHashMap<>();

    final String id = UUID.randomUUID().toString();
    final AtomicIntegerArray positions = new AtomicIntegerArray(LANES);
    final AtomicBoolean crash = new AtomicBoolean();
    final AtomicInteger attempt = new AtomicInteger();

    /** The source emits the rows below this number. */
    volatile int limit;

    /** The odd lanes stop that many rows short of the limit. */
    volatile int lag;

    /** The source subtasks below this index end once they have reached the limit. */
    volatile int ending;

    /**
     * Checkpoints that start now are acknowledged when this completes, and declined if it fails.
     */
    volatile CompletableFuture<?> acknowledgement = CompletableFuture.completedFuture(true);

    Script() {
        ALL.put(id, this);
    }

    int limitOf(int lane) {
        return limit - lane % 2 * lag;
    }

    static Script of(String id) {
        return ALL.get(id);
    }
}
