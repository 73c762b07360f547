package io.lakeseam.flink.fluss;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compat.FlussInternals;
import io.lakeseam.flink.concurrent.Deadline;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.fluss.client.FlussConnection;
import org.apache.fluss.client.admin.Admin;
import org.apache.fluss.client.admin.FlussAdmin;
import org.apache.fluss.client.metadata.MetadataUpdater;
import org.apache.fluss.client.utils.ClientRpcMessageUtils;
import org.apache.fluss.cluster.Cluster;
import org.apache.fluss.cluster.ServerNode;
import org.apache.fluss.cluster.ServerType;
import org.apache.fluss.metadata.TablePath;
import org.apache.fluss.rpc.GatewayClientProxy;
import org.apache.fluss.rpc.RpcClient;
import org.apache.fluss.rpc.gateway.AdminReadOnlyGateway;
import org.apache.fluss.rpc.gateway.CoordinatorGateway;
import org.apache.fluss.rpc.gateway.TabletServerGateway;
import org.apache.fluss.rpc.messages.ApiVersionsRequest;
import org.apache.fluss.rpc.messages.MetadataResponse;
import org.apache.fluss.rpc.messages.PbApiVersion;
import org.apache.fluss.rpc.messages.PbServerNode;
import org.apache.fluss.rpc.protocol.ApiKeys;
import org.slf4j.LoggerFactory;

/**
 * A connection that sends metadata calls to the coordinator, and to a tablet server only after the
 * coordinator has failed to answer. Fluss's own client picks a random tablet server, so one that
 * hangs would stop the reads of every table, and one that lags would name a former leader.
 */
@Internal
public final class FlussClient implements AutoCloseable {
    /**
     * The newest call that Lakeseam makes. A server reports no version, only the calls it knows.
     */
    private static final ApiKeys NEWEST_NEEDED = ApiKeys.DROP_KV_SNAPSHOT_LEASE;

    private final FlussConnection connection;
    private final RpcClient rpc;
    private final Admin admin;

    /** The coordinator, and then the tablet servers. */
    private List<ServerNode> servers;

    private int asked;
    private Deadline backToCoordinator = Deadline.after(Duration.ZERO);
    private volatile boolean versionChecked;

    FlussClient(FlussConnection connection) {
        this.connection = connection;
        this.rpc = FlussInternals.rpcClient(connection);
        Cluster cluster = connection.getMetadataUpdater().getCluster();
        this.servers = listed(cluster.getCoordinatorServer(), cluster.getAliveTabletServerList());
        this.admin =
                new FlussAdmin(
                        rpc,
                        new MetadataUpdater(rpc, connection.getConfiguration(), cluster) {
                            @Override
                            public ServerNode getRandomTabletServer() {
                                return current();
                            }

                            @Override
                            public ServerNode getCoordinatorServer() {
                                return first();
                            }
                        });
    }

    private static List<ServerNode> listed(
            @Nullable ServerNode coordinator, Collection<ServerNode> tablets) {
        return Stream.concat(Stream.ofNullable(coordinator), tablets.stream()).collect(toList());
    }

    public Admin getAdmin() {
        return admin;
    }

    /** The server that metadata calls go to. */
    synchronized ServerNode current() {
        if (backToCoordinator.expired()) {
            asked = 0;
        }
        return servers.get(asked);
    }

    /** Only the coordinator's metadata is sure to list every bucket of a partition. */
    public boolean asksTheCoordinator() {
        return current().serverType() == ServerType.COORDINATOR;
    }

    private synchronized ServerNode first() {
        return servers.get(0);
    }

    /** Sends the next calls to another server than the one that has just failed. */
    private synchronized void passOver(ServerNode failed) {
        if (current().equals(failed)) {
            asked = (asked + 1) % servers.size();
            backToCoordinator = Deadline.after(Duration.ofMinutes(1));
        }
    }

    /**
     * Learns the servers' addresses again after a call has failed. That may have been a leader's
     * fault, so the server that is asked is passed over only if it fails here too.
     */
    void reconnect(Duration patience)
            throws ExecutionException, InterruptedException, TimeoutException {
        ServerNode server = current();
        try {
            Deadline.after(patience).run(() -> metadata(null, null));
        } catch (ExecutionException | TimeoutException e) {
            passOver(server);
            if (!current().equals(first())) {
                throw e;
            }
            // All known servers have failed, so only the bootstrap servers are left.
            Cluster cluster = new MetadataUpdater(connection.getConfiguration(), rpc).getCluster();
            update(cluster.getCoordinatorServer(), cluster.getAliveTabletServerList());
        }
    }

    public MetadataResponse metadata(@Nullable TablePath table, @Nullable Set<Long> partitions)
            throws ExecutionException, InterruptedException {
        Set<TablePath> tables = table == null ? null : Set.of(table);
        MetadataResponse answer =
                admin(current())
                        .metadata(
                                ClientRpcMessageUtils.makeMetadataRequest(tables, null, partitions))
                        .get();
        update(
                answer.hasCoordinatorServer()
                        ? node(answer.getCoordinatorServer(), ServerType.COORDINATOR)
                        : null,
                answer.getTabletServersList().stream()
                        .map(server -> node(server, ServerType.TABLET_SERVER))
                        .collect(toList()));
        return answer;
    }

    private AdminReadOnlyGateway admin(ServerNode server) {
        return GatewayClientProxy.createGatewayProxy(() -> server, rpc, AdminReadOnlyGateway.class);
    }

    private synchronized void update(
            @Nullable ServerNode coordinator, Collection<ServerNode> tablets) {
        ServerNode before = current();
        List<ServerNode> now = listed(coordinator, tablets);
        if (!now.isEmpty()) {
            servers = now;
            asked = Math.max(0, now.indexOf(before));
        }
    }

    public static ServerNode node(PbServerNode server, ServerType type) {
        String rack = server.hasRack() ? server.getRack() : null;
        return new ServerNode(server.getNodeId(), server.getHost(), server.getPort(), type, rack);
    }

    public TabletServerGateway tabletServer(ServerNode server) {
        return GatewayClientProxy.createGatewayProxy(() -> server, rpc, TabletServerGateway.class);
    }

    public CoordinatorGateway coordinator() {
        return GatewayClientProxy.createGatewayProxy(this::first, rpc, CoordinatorGateway.class);
    }

    /** Fetches the tokens for remote storage. Call it before any read from there. */
    public void prepareRemoteStorage() {
        connection.getOrCreateRemoteFileDownloader();
    }

    /** Checks the version once for each connection. Only the coordinator lists the lease calls. */
    void checkVersion(String address) throws ExecutionException, InterruptedException {
        ServerNode server = current();
        if (!versionChecked && server.serverType() == ServerType.COORDINATOR) {
            ApiVersionsRequest request =
                    new ApiVersionsRequest()
                            .setClientSoftwareName("lakeseam")
                            .setClientSoftwareVersion("1");
            List<PbApiVersion> calls =
                    admin(server).apiVersions(request).get().getApiVersionsList();
            checkVersion(address, calls.stream().mapToInt(PbApiVersion::getApiKey).max().orElse(0));
            versionChecked = true;
        }
    }

    static void checkVersion(String address, int newestCall) {
        if (newestCall < NEWEST_NEEDED.id) {
            throw refuse(
                    "Fluss at %s is older than 0.9, whose calls Lakeseam needs. Upgrade it to 0.9.1, or use the 'fluss' connector.",
                    address);
        }
        if (Stream.of(ApiKeys.values()).allMatch(known -> known.id < newestCall)) {
            LoggerFactory.getLogger(FlussClient.class)
                    .warn(
                            "Fluss at {} is newer than 0.9.1, which Lakeseam is tested with.",
                            address);
        }
    }

    @Override
    public void close() throws Exception {
        connection.close();
    }
}
