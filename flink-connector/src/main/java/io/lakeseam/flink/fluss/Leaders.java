package io.lakeseam.flink.fluss;

import static java.util.stream.Collectors.toSet;

import java.util.Collection;
import java.util.Objects;
import java.util.Set;
import org.apache.fluss.client.FlussConnection;
import org.apache.fluss.client.metadata.MetadataUpdater;
import org.apache.fluss.exception.LeaderNotAvailableException;
import org.apache.fluss.metadata.TableBucket;
import org.apache.fluss.rpc.gateway.TabletServerGateway;

/** Which tablet server leads each bucket of a table, as the connection last heard. */
final class Leaders {
    private final FlussTable table;
    private final MetadataUpdater metadata;

    Leaders(FlussTable table, FlussConnection fluss) {
        this.table = table;
        this.metadata = fluss.getMetadataUpdater();
    }

    boolean knows(TableBucket bucket) {
        return metadata.getCluster().leaderFor(bucket) != null;
    }

    int of(TableBucket bucket) {
        Integer leader = metadata.getCluster().leaderFor(bucket);
        if (leader == null) {
            throw new LeaderNotAvailableException(
                    "bucket " + bucket.getBucket() + " has no leader");
        }
        return leader;
    }

    TabletServerGateway gateway(int server) {
        TabletServerGateway gateway = metadata.newTabletServerClientForNode(server);
        if (gateway == null) {
            throw new LeaderNotAvailableException("tablet server " + server + " is down");
        }
        return gateway;
    }

    /** Asks the cluster again. This blocks, so call it under a deadline. */
    void refresh(Collection<TableBucket> buckets) {
        Set<Long> partitions =
                buckets.stream()
                        .map(TableBucket::getPartitionId)
                        .filter(Objects::nonNull)
                        .collect(toSet());
        // Fluss takes in a partition's metadata only if it knew the table's before the request.
        metadata.updateMetadata(Set.of(table.path()), null, null);
        if (!partitions.isEmpty()) {
            metadata.updateMetadata(Set.of(table.path()), null, partitions);
        }
    }
}
