package io.lakeseam.e2e.stack;

import static org.awaitility.Awaitility.await;

import java.lang.reflect.Field;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.fluss.flink.tiering.LakeTieringJobBuilder;
import org.apache.fluss.server.coordinator.LakeTableTieringManager;

/**
 * Fluss's own tiering job, on a Flink cluster of its own.
 *
 * <p>Tables are made with a freshness of days, so nothing moves until a round is asked for.
 * Stopping the job between rounds would do the same, at several seconds each time.
 */
final class Tiering implements AutoCloseable {
    static final Duration FRESHNESS = Duration.ofDays(30);

    private final FlinkCluster cluster = new FlinkCluster(1, 2, new Configuration());
    private final LakeTableTieringManager manager;

    Tiering(FlussServers servers, Map<String, String> lake, Map<String, String> client)
            throws Exception {
        this.manager =
                (LakeTableTieringManager) field(servers.coordinator(), "lakeTableTieringManager");
        Map<String, String> fluss = new HashMap<>(client);
        fluss.put("tiering.poll.table.interval", "50ms");
        LakeTieringJobBuilder.newBuilder(
                        cluster.environment(
                                Map.of(
                                        "restart-strategy.type",
                                        "fixed-delay",
                                        "restart-strategy.fixed-delay.attempts",
                                        "100")),
                        flussSettings(fluss),
                        flussSettings(lake),
                        flussSettings(Map.of()),
                        "paimon")
                .build();
    }

    private static org.apache.fluss.config.Configuration flussSettings(Map<String, String> values) {
        return org.apache.fluss.config.Configuration.fromMap(values);
    }

    /** Runs one round, which tiers all that the table's log holds now. */
    void tier(long tableId) {
        awaitScheduled(tableId, true);
        manager.updateTableLakeFreshness(tableId, 1);
        awaitScheduled(tableId, false);
        manager.updateTableLakeFreshness(tableId, FRESHNESS.toMillis());
        awaitScheduled(tableId, true);
    }

    private void awaitScheduled(long tableId, boolean scheduled) {
        // Awaitility waits through an interrupt, which is how a test's timeout ends it.
        await("tiering")
                .failFast("The wait was interrupted.", Thread.currentThread()::isInterrupted)
                .pollInterval(Duration.ofMillis(5))
                .atMost(Duration.ofMinutes(30))
                .until(
                        () ->
                                String.valueOf(
                                                        ((Map<?, ?>)
                                                                        field(
                                                                                manager,
                                                                                "tieringStates"))
                                                                .get(tableId))
                                                .equals("Scheduled")
                                        == scheduled);
    }

    /** Fluss has no API that tells when a round has ended. */
    static Object field(Object owner, String name) throws ReflectiveOperationException {
        Field field = owner.getClass().getDeclaredField(name);
        field.setAccessible(true);
        return field.get(owner);
    }

    @Override
    public void close() throws Exception {
        cluster.close();
    }
}
