package io.lakeseam.e2e.stack;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;
import static org.awaitility.Awaitility.await;

import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.curator.test.InstanceSpec;
import org.apache.curator.test.TestingServer;
import org.apache.flink.util.IOUtils;
import org.apache.fluss.cluster.Endpoint;
import org.apache.fluss.config.ConfigOptions;
import org.apache.fluss.config.Configuration;
import org.apache.fluss.metadata.TableDescriptor;
import org.apache.fluss.metadata.TablePath;
import org.apache.fluss.server.coordinator.CoordinatorServer;
import org.apache.fluss.server.entity.NotifyLeaderAndIsrData;
import org.apache.fluss.server.replica.Replica;
import org.apache.fluss.server.tablet.TabletServer;
import org.apache.fluss.server.zk.ZooKeeperClient;
import org.apache.fluss.server.zk.ZooKeeperUtils;
import org.apache.fluss.server.zk.data.LeaderAndIsr;
import org.apache.fluss.server.zk.data.TableRegistration;
import org.apache.fluss.server.zk.data.TabletServerRegistration;
import org.apache.fluss.server.zk.data.ZkData;

/**
 * A real Fluss cluster on loopback: ZooKeeper, a coordinator and tablet servers, with a Paimon
 * lake.
 */
public final class FlussServers implements AutoCloseable {
    private final Path directory;
    private final TestingServer zooKeeper;
    private final Map<String, String> settings = new HashMap<>();
    private final CoordinatorServer coordinator;
    private final Map<Integer, TabletServer> tablets = new ConcurrentHashMap<>();
    private final LostAnnouncements announcements;
    private final String address;
    private int stops;

    public FlussServers(
            Path directory, Map<String, String> lake, int tabletServers, Map<String, String> more)
            throws Exception {
        this.directory = directory;
        this.zooKeeper =
                new TestingServer(
                        new InstanceSpec(
                                directory.resolve("zookeeper").toFile(),
                                -1,
                                -1,
                                -1,
                                true,
                                -1,
                                -1,
                                -1,
                                Map.of("clientPortAddress", "127.0.0.1"),
                                "127.0.0.1"),
                        true);
        settings.put("zookeeper.address", zooKeeper.getConnectString());
        settings.put("bind.listeners", "FLUSS://127.0.0.1:0");
        settings.put("remote.data.dir", "file://" + directory.resolve("remote"));
        settings.put("datalake.format", "paimon");
        settings.put("datalake.paimon.metastore", "filesystem");
        lake.forEach((key, value) -> settings.put("datalake.paimon." + key, value));
        // KV snapshots are taken on request, so that a bucket's baseline never depends on timing.
        settings.put("kv.snapshot.interval", "1000d");
        // So are moves of the log to remote storage, and its expiry.
        settings.put("remote.log.task-interval-duration", "1000d");
        settings.put("max.partition.num", "2000");
        settings.put("log.index.file-size", "1mb");
        settings.putAll(more);
        this.coordinator = new CoordinatorServer(Configuration.fromMap(settings));
        coordinator.start();
        this.announcements =
                new LostAnnouncements(coordinator.getCoordinatorEventProcessor(), tablets);
        this.address =
                "127.0.0.1:" + coordinator.getRpcServer().getBindEndpoints().get(0).getPort();
        for (int id = 0; id < tabletServers; id++) {
            startTabletServer(id);
        }
    }

    public String address() {
        return address;
    }

    public void startTabletServer(int id) throws Exception {
        Configuration configuration = Configuration.fromMap(settings);
        // Clients find a tablet server through the coordinator, which alone may have a fixed port.
        configuration.setString(
                "bind.listeners",
                configuration.get(ConfigOptions.BIND_LISTENERS).replaceAll(":\\d+", ":0"));
        configuration.setString("tablet-server.id", Integer.toString(id));
        configuration.setString("data.dir", directory.resolve("tablet-" + id).toString());
        TabletServer server = new TabletServer(configuration);
        server.start();
        tablets.put(id, server);
        await().until(() -> coordinator.getMetadataCache().isAliveTabletServer(id));
    }

    public void stopTabletServer(int id) throws Exception {
        stops++;
        tablets.remove(id).close();
    }

    /** How many tablet servers have been stopped. Each comes back on another port. */
    int stops() {
        return stops;
    }

    /** The leaders of a table's buckets. */
    public List<Replica> leaders(long tableId) {
        return tablets.values().stream()
                .flatMap(server -> server.getReplicaManager().onlineReplicas())
                .filter(
                        replica ->
                                replica.isLeader()
                                        && replica.getTableBucket().getTableId() == tableId)
                .collect(toList());
    }

    /**
     * Runs the task that moves a bucket's closed segments to remote storage, and deletes the
     * expired ones.
     */
    void runRemoteLogTask(Replica leader) throws ReflectiveOperationException {
        Object manager = tablet(leader.getLeaderId()).getReplicaManager().getRemoteLogManager();
        Object scheduled =
                ((Map<?, ?>) Tiering.field(manager, "rlmTasks")).get(leader.getTableBucket());
        ((Runnable) Tiering.field(requireNonNull(scheduled), "task")).run();
    }

    /** What a replica hears when server 0 or 1 becomes its bucket's next leader. */
    public static NotifyLeaderAndIsrData election(Replica replica, int leader) {
        return new NotifyLeaderAndIsrData(
                replica.getPhysicalTablePath(),
                replica.getTableBucket(),
                List.of(0, 1),
                new LeaderAndIsr(
                        leader,
                        replica.getLeaderEpoch() + 1,
                        List.of(leader),
                        0,
                        replica.getBucketEpoch() + 1));
    }

    TabletServer tablet(int id) {
        return requireNonNull(tablets.get(id));
    }

    CoordinatorServer coordinator() {
        return coordinator;
    }

    @Override
    public void close() throws Exception {
        announcements.close();
        IOUtils.closeAll(tablets.values());
        IOUtils.closeAll(coordinator, zooKeeper);
    }

    /**
     * Changes a table's registration behind the coordinator's back, as only a later Fluss would.
     */
    public void reregister(TablePath table, int buckets, Map<String, String> properties)
            throws Exception {
        try (ZooKeeperClient session =
                ZooKeeperUtils.startZookeeperClient(Configuration.fromMap(settings), error -> {})) {
            TableRegistration old = session.getTable(table).orElseThrow();
            Map<String, String> all = new HashMap<>(old.properties);
            all.putAll(properties);
            session.updateTable(
                    table,
                    new TableRegistration(
                            old.tableId,
                            old.comment,
                            old.partitionKeys,
                            new TableDescriptor.TableDistribution(buckets, old.bucketKeys),
                            all,
                            old.customProperties,
                            old.createdTime,
                            old.modifiedTime));
        }
    }

    void forgetSeams(long tableId) throws Exception {
        try (ZooKeeperClient session =
                ZooKeeperUtils.startZookeeperClient(Configuration.fromMap(settings), error -> {})) {
            session.getCuratorClient()
                    .delete()
                    .quietly()
                    .forPath(ZkData.LakeTableZNode.path(tableId));
        }
    }

    /** Registers a tablet server that takes connections and never answers, until it is closed. */
    public AutoCloseable addHungTabletServer(int id) throws Exception {
        ServerSocket silent = new ServerSocket(0, 500, InetAddress.getLoopbackAddress());
        ZooKeeperClient session =
                ZooKeeperUtils.startZookeeperClient(Configuration.fromMap(settings), error -> {});
        session.registerTabletServer(
                id,
                new TabletServerRegistration(
                        null,
                        List.of(new Endpoint("127.0.0.1", silent.getLocalPort(), "FLUSS")),
                        0));
        await().until(() -> coordinator.getMetadataCache().isAliveTabletServer(id));
        return () -> {
            IOUtils.closeAll(session, silent);
            await().until(() -> !coordinator.getMetadataCache().isAliveTabletServer(id));
        };
    }
}
