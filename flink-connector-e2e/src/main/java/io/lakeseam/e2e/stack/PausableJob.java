package io.lakeseam.e2e.stack;

import static java.util.Objects.requireNonNull;
import static org.awaitility.Awaitility.await;

import java.io.Serializable;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStreamSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.util.TestStreamEnvironment;

/**
 * A tiering job that can be kept from asking for tables between rounds, so that a test says which
 * of two jobs takes the next one. Cancelling Fluss's job would do the same, at several seconds
 * each.
 */
final class PausableJob {
    static final int PARALLELISM = 2;
    private static final Map<String, Object> ENUMERATORS = new ConcurrentHashMap<>();

    private final String id = UUID.randomUUID().toString();
    private final TieringJob kind;
    private boolean isPaused;

    /**
     * @param arguments as {@link LakeseamTiering#addTo} takes them
     */
    PausableJob(FlinkCluster cluster, TieringJob kind, Map<String, String> arguments)
            throws Exception {
        this.kind = kind;
        Configuration settings =
                Configuration.fromMap(
                        Map.of(
                                "restart-strategy.type", "fixed-delay",
                                "restart-strategy.fixed-delay.attempts", "100"));
        StreamExecutionEnvironment env =
                new TestStreamEnvironment(
                        cluster.cluster(), settings, PARALLELISM, List.of(), List.of()) {
                    @Override
                    @SuppressWarnings("unchecked") // The proxy passes each call to the source.
                    public <T> DataStreamSource<T> fromSource(
                            Source<T, ?, ?> source,
                            WatermarkStrategy<T> watermarks,
                            String name,
                            TypeInformation<T> type) {
                        Object watched =
                                Proxy.newProxyInstance(
                                        PausableJob.class.getClassLoader(),
                                        new Class<?>[] {Source.class},
                                        new Watch(id, source));
                        return super.fromSource((Source<T, ?, ?>) watched, watermarks, name, type);
                    }
                };
        JobID job = Tiering.submit(env, kind, arguments).getJobID();
        await().pollInterval(Duration.ofMillis(10)).until(() -> cluster.isRunning(job));
    }

    /** Once a pause returns, the job asks for no more tables. */
    void setPaused(boolean paused) throws Exception {
        Object enumerator = requireNonNull(ENUMERATORS.get(id));
        Object owner = kind == TieringJob.FLUSS ? enumerator : Tiering.field(enumerator, "keeper");
        Field field =
                owner.getClass().getDeclaredField(kind == TieringJob.FLUSS ? "closed" : "capacity");
        field.setAccessible(true);
        field.set(
                owner,
                kind == TieringJob.FLUSS
                        ? (Object) paused
                        : (Object) (paused ? 0 : 4 * PARALLELISM));
        if (paused && !isPaused) {
            awaitHeartbeat(owner);
        }
        isPaused = paused;
    }

    /** A heartbeat that is on its way still asks for a table. */
    private void awaitHeartbeat(Object owner) throws Exception {
        if (kind == TieringJob.FLUSS) {
            // Its heartbeats run on the one thread of these calls.
            CompletableFuture<Boolean> next = new CompletableFuture<>();
            ((SplitEnumeratorContext<?>) Tiering.field(owner, "context"))
                    .callAsync(() -> next.complete(true), (result, error) -> {});
            next.get(1, TimeUnit.MINUTES);
        } else {
            await().pollInterval(Duration.ofMillis(1))
                    .until(((Semaphore) Tiering.field(owner, "news"))::hasQueuedThreads);
        }
    }

    void forget() {
        ENUMERATORS.remove(id);
    }

    /** Notes the enumerator that a source makes. */
    private static final class Watch implements InvocationHandler, Serializable {
        private static final long serialVersionUID = 1L;

        private final String id;
        private final Source<?, ?, ?> source;

        Watch(String id, Source<?, ?, ?> source) {
            this.id = id;
            this.source = source;
        }

        @Override
        public Object invoke(Object proxy, Method method, Object[] arguments) throws Exception {
            Object result = method.invoke(source, arguments);
            if (result instanceof SplitEnumerator) {
                ENUMERATORS.put(id, result);
            }
            return result;
        }
    }
}
