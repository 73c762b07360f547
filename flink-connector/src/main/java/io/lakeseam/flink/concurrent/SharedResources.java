package io.lakeseam.flink.concurrent;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.IOUtils;

/**
 * Opens a resource once for all who want it under the same key. An unused one lingers for the next
 * query, and then closes in the background.
 */
@Internal
public final class SharedResources<T extends AutoCloseable> {
    private final Duration linger;
    private final Map<Object, Shared> open = new HashMap<>();

    public SharedResources(Duration linger) {
        this.linger = linger;
    }

    /**
     * Starts opening the resource, unless it is open or opening. The caller must release it once.
     */
    public synchronized Shared acquire(Object key, Callable<T> opening) {
        Shared shared = open.get(key);
        if (shared == null || shared.resource.isCompletedExceptionally()) {
            shared = new Shared(key, Deadline.start(opening));
            open.put(key, shared);
        }
        shared.users++;
        shared.lingering.cancel(false);
        return shared;
    }

    /** Closes the unused ones now. */
    public void closeUnused() {
        List<Shared> all;
        synchronized (this) {
            all = new ArrayList<>(open.values());
        }
        all.forEach(Shared::closeIfUnused);
    }

    /** A resource, perhaps still opening, and its users. */
    public final class Shared {
        public final CompletableFuture<T> resource;
        private final Object key;
        private Future<?> lingering = new CompletableFuture<>();
        private int users;
        private boolean closed;

        private Shared(Object key, CompletableFuture<T> resource) {
            this.key = key;
            this.resource = resource;
        }

        /**
         * Releases one that failed its user. The next user opens another, since this one may hang.
         */
        public void abandon() {
            synchronized (SharedResources.this) {
                open.remove(key, this);
            }
            release();
        }

        @SuppressWarnings("FutureReturnValueIgnored") // Nobody waits for the close.
        public void release() {
            synchronized (SharedResources.this) {
                if (--users == 0) {
                    CompletableFuture<Boolean> timer =
                            new CompletableFuture<Boolean>()
                                    .completeOnTimeout(
                                            true, linger.toMillis(), TimeUnit.MILLISECONDS);
                    lingering = timer;
                    timer.thenCompose(due -> Deadline.start(this::closeIfUnused));
                }
            }
        }

        @SuppressWarnings(
                "FutureReturnValueIgnored") // One that is still opening closes when it has.
        private boolean closeIfUnused() {
            synchronized (SharedResources.this) {
                if (users > 0 || closed) {
                    return false;
                }
                closed = true;
                lingering.cancel(false);
                open.remove(key, this);
            }
            resource.thenAccept(IOUtils::closeQuietly);
            return true;
        }
    }
}
