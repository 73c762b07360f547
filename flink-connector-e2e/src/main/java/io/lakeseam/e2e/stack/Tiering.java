package io.lakeseam.e2e.stack;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;
import static org.awaitility.Awaitility.await;

import io.lakeseam.flink.tiering.LakeseamTiering;
import java.lang.reflect.Field;
import java.time.Duration;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.fluss.flink.tiering.LakeTieringJobBuilder;
import org.apache.fluss.server.coordinator.LakeTableTieringManager;
import org.apache.fluss.utils.PropertiesUtils;

/**
 * Fluss's tiering job and Lakeseam's, on a Flink cluster of their own.
 *
 * <p>Tables are made with a freshness of days, so nothing moves until a round is asked for.
 */
public final class Tiering implements AutoCloseable {
    static final Duration FRESHNESS = Duration.ofDays(30);

    private final FlinkCluster cluster = new FlinkCluster(1, 8, new Configuration());
    private final LakeTableTieringManager manager;
    private final Map<String, String> arguments = new HashMap<>();
    private final Map<TieringJob, PausableJob> jobs = new EnumMap<>(TieringJob.class);

    Tiering(FlussServers servers, Map<String, String> lake, Map<String, String> client)
            throws Exception {
        this.manager =
                (LakeTableTieringManager) field(servers.coordinator(), "lakeTableTieringManager");
        client.forEach((key, value) -> arguments.put("fluss." + key, value));
        lake.forEach((key, value) -> arguments.put("datalake.paimon." + key, value));
        arguments.put("fluss.tiering.poll.table.interval", "50ms");
        arguments.put("datalake.format", "paimon");
    }

    /** What either job needs for this stack, without the dashes. */
    public Map<String, String> arguments() {
        return new HashMap<>(arguments);
    }

    public FlinkCluster cluster() {
        return cluster;
    }

    /** Starts a job of either kind. */
    public static JobClient submit(
            StreamExecutionEnvironment env, TieringJob kind, Map<String, String> arguments)
            throws Exception {
        if (kind == TieringJob.LAKESEAM) {
            LakeseamTiering.addTo(env, arguments);
            return env.executeAsync("Lakeseam tiering");
        }
        return LakeTieringJobBuilder.newBuilder(
                        env,
                        flussSettings(PropertiesUtils.extractAndRemovePrefix(arguments, "fluss.")),
                        flussSettings(
                                PropertiesUtils.extractAndRemovePrefix(
                                        arguments, "datalake.paimon.")),
                        flussSettings(PropertiesUtils.extractPrefix(arguments, "lake.tiering.")),
                        "paimon")
                .build();
    }

    private static org.apache.fluss.config.Configuration flussSettings(Map<String, String> values) {
        return org.apache.fluss.config.Configuration.fromMap(values);
    }

    /** Lets these of the stack's own jobs take the next rounds, and no other of them. */
    public synchronized void use(Set<TieringJob> kinds) throws Exception {
        Set<TieringJob> wanted = kinds.stream().map(TieringJob::available).collect(toSet());
        for (TieringJob kind : wanted) {
            if (!jobs.containsKey(kind)) {
                jobs.put(kind, new PausableJob(cluster, kind, arguments));
            }
        }
        for (Map.Entry<TieringJob, PausableJob> job : jobs.entrySet()) {
            job.getValue().setPaused(!wanted.contains(job.getKey()));
        }
    }

    /** Runs one round, which tiers all that the table's log holds now. */
    public void tier(long tableId) {
        request(tableId);
        awaitEnd(tableId);
    }

    /** Makes a table due, for whichever job asks next. */
    public void request(long tableId) {
        awaitEnd(tableId);
        manager.updateTableLakeFreshness(tableId, 1);
        awaitScheduled(tableId, false);
        manager.updateTableLakeFreshness(tableId, FRESHNESS.toMillis());
    }

    /** Waits until a round has succeeded, and has left nothing behind. */
    public void awaitEnd(long tableId) {
        awaitScheduled(tableId, true);
    }

    /** Takes a table back from its job, as the coordinator does after two silent minutes. */
    public void revoke(long tableId) throws ReflectiveOperationException {
        Object epoch = ((Map<?, ?>) field(manager, "tableTierEpoch")).get(tableId);
        manager.reportTieringFail(tableId, (Long) requireNonNull(epoch));
    }

    /** Whether a table waits for its freshness to pass. */
    public boolean isScheduled(long tableId) throws ReflectiveOperationException {
        return String.valueOf(((Map<?, ?>) field(manager, "tieringStates")).get(tableId))
                .equals("Scheduled");
    }

    private void awaitScheduled(long tableId, boolean scheduled) {
        // Awaitility waits through an interrupt, which is how a test's timeout ends it.
        await("tiering")
                .failFast("The wait was interrupted.", Thread.currentThread()::isInterrupted)
                .pollInterval(Duration.ofMillis(5))
                .atMost(Duration.ofMinutes(30))
                .until(() -> isScheduled(tableId) == scheduled);
    }

    /** Fluss has no API that tells when a round has ended. */
    static Object field(Object owner, String name) throws ReflectiveOperationException {
        Field field = owner.getClass().getDeclaredField(name);
        field.setAccessible(true);
        return field.get(owner);
    }

    @Override
    public void close() throws Exception {
        jobs.values().forEach(PausableJob::forget);
        cluster.close();
    }
}
