package io.lakeseam.e2e.stack;

import static java.util.stream.Collectors.toSet;

import java.util.Map;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;
import org.apache.fluss.metadata.TableBucket;
import org.apache.fluss.server.coordinator.CoordinatorChannelManager;
import org.apache.fluss.server.coordinator.CoordinatorContext;
import org.apache.fluss.server.coordinator.CoordinatorEventProcessor;
import org.apache.fluss.server.coordinator.CoordinatorRequestBatch;
import org.apache.fluss.server.coordinator.event.AccessContextEvent;
import org.apache.fluss.server.metadata.BucketMetadata;
import org.apache.fluss.server.metadata.ServerMetadataSnapshot;
import org.apache.fluss.server.tablet.TabletServer;
import org.apache.fluss.server.zk.data.ZkData.TableZNode;
import org.apache.fluss.shaded.curator5.org.apache.curator.framework.listen.StandardListenerManager;
import org.apache.fluss.shaded.curator5.org.apache.curator.framework.recipes.cache.ChildData;
import org.apache.fluss.shaded.curator5.org.apache.curator.framework.recipes.cache.CuratorCache;
import org.apache.fluss.shaded.curator5.org.apache.curator.framework.recipes.cache.CuratorCacheListener;
import org.slf4j.LoggerFactory;

/**
 * Repeats two announcements that Fluss 0.9.1 can lose on a busy machine. After either loss, Fluss's
 * writer waits for ever, and with it every table on its connection.
 */
final class LostAnnouncements implements AutoCloseable {
    private final CoordinatorEventProcessor coordinator;
    private final Map<Integer, TabletServer> tablets;
    private final ScheduledExecutorService timer =
            Executors.newSingleThreadScheduledExecutor(new ExecutorThreadFactory("announcements"));

    /**
     * @param tablets the running tablet servers, in a concurrent map
     */
    @SuppressWarnings("FutureReturnValueIgnored") // It runs until the timer is shut down.
    LostAnnouncements(CoordinatorEventProcessor coordinator, Map<Integer, TabletServer> tablets)
            throws ReflectiveOperationException {
        this.coordinator = coordinator;
        this.tablets = tablets;
        repeatNewTables();
        timer.scheduleWithFixedDelay(this::checkLeaders, 1, 1, TimeUnit.SECONDS);
    }

    /** Only the coordinator's own thread may read what it knows. */
    private void checkLeaders() {
        coordinator
                .getCoordinatorEventManager()
                .put(
                        new AccessContextEvent<>(
                                known -> {
                                    try {
                                        repeatLeaders(known);
                                    } catch (ReflectiveOperationException | RuntimeException e) {
                                        LoggerFactory.getLogger(LostAnnouncements.class)
                                                .error("Cannot repeat the leaders.", e);
                                    }
                                    return known;
                                }));
    }

    /**
     * A table's node in ZooKeeper is made empty and then filled, and the coordinator listens only
     * for that change. It misses a table whose node is full when it first looks.
     */
    private void repeatNewTables() throws ReflectiveOperationException {
        Object watcher = Tiering.field(coordinator, "tableChangeWatcher");
        CuratorCache nodes = (CuratorCache) Tiering.field(watcher, "curatorCache");
        StandardListenerManager<CuratorCacheListener> listeners =
                (StandardListenerManager<CuratorCacheListener>) nodes.listenable();
        listeners.addListener(
                (type, old, node) -> {
                    if (type == CuratorCacheListener.Type.NODE_CREATED && isFullTable(node)) {
                        listeners.forEach(
                                each ->
                                        each.event(
                                                CuratorCacheListener.Type.NODE_CHANGED,
                                                null,
                                                node));
                    }
                });
    }

    private static boolean isFullTable(ChildData node) {
        return TableZNode.parsePath(node.getPath()) != null
                && node.getData() != null
                && node.getData().length > 0;
    }

    /**
     * A tablet server that is asked about a new table or partition reads it from ZooKeeper and
     * caches that. The answer may have no leaders yet, and overwrite the coordinator's announcement
     * of them. Lakeseam's readers are not affected, since they ask the coordinator.
     */
    private void repeatLeaders(CoordinatorContext known) throws ReflectiveOperationException {
        CoordinatorChannelManager channels =
                (CoordinatorChannelManager) Tiering.field(coordinator, "coordinatorChannelManager");
        for (Map.Entry<Integer, TabletServer> server : tablets.entrySet()) {
            ServerMetadataSnapshot cached =
                    (ServerMetadataSnapshot)
                            Tiering.field(
                                    server.getValue().getMetadataCache(), "serverMetadataSnapshot");
            Set<TableBucket> lost =
                    known.bucketLeaderAndIsr().keySet().stream()
                            .filter(bucket -> !known.isToBeDeleted(bucket))
                            .filter(bucket -> !namesALeader(cached, bucket))
                            .collect(toSet());
            if (!lost.isEmpty() && known.getLiveTabletServers().containsKey(server.getKey())) {
                CoordinatorRequestBatch requests =
                        new CoordinatorRequestBatch(
                                channels, coordinator.getCoordinatorEventManager(), known);
                requests.addUpdateMetadataRequestForTabletServers(
                        Set.of(server.getKey()), null, null, lost);
                requests.sendUpdateMetadataRequest();
            }
        }
    }

    private static boolean namesALeader(ServerMetadataSnapshot cached, TableBucket bucket) {
        Long partition = bucket.getPartitionId();
        BucketMetadata metadata =
                (partition == null
                                ? cached.getBucketMetadataForTable(bucket.getTableId())
                                : cached.getBucketMetadataForPartition(partition))
                        .get(bucket.getBucket());
        return metadata != null && metadata.getLeaderId().isPresent();
    }

    @Override
    public void close() {
        timer.shutdownNow();
    }
}
