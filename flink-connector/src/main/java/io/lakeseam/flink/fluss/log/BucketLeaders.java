package io.lakeseam.flink.fluss.log;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.fluss.FlussClient;
import io.lakeseam.flink.fluss.FlussTable;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.fluss.cluster.ServerNode;
import org.apache.fluss.cluster.ServerType;
import org.apache.fluss.exception.LeaderNotAvailableException;
import org.apache.fluss.metadata.TableBucket;
import org.apache.fluss.rpc.gateway.TabletServerGateway;
import org.apache.fluss.rpc.messages.MetadataResponse;
import org.apache.fluss.rpc.messages.PbBucketMetadata;
import org.apache.fluss.rpc.messages.PbPartitionMetadata;
import org.apache.fluss.rpc.messages.PbServerNode;
import org.apache.fluss.rpc.messages.PbTableMetadata;

/** Which tablet server leads each bucket of a table, as of the last refresh. */
@Internal
public final class BucketLeaders {
    private final FlussTable table;
    private final FlussClient fluss;
    private final Map<TableBucket, ServerNode> leaders = new ConcurrentHashMap<>();
    private final Set<TableBucket> replicated = ConcurrentHashMap.newKeySet();

    public BucketLeaders(FlussTable table, FlussClient fluss) {
        this.table = table;
        this.fluss = fluss;
    }

    boolean knows(TableBucket bucket) {
        return leaders.containsKey(bucket);
    }

    public ServerNode of(TableBucket bucket) {
        ServerNode leader = leaders.get(bucket);
        if (leader == null) {
            throw new LeaderNotAvailableException(
                    "bucket " + bucket.getBucket() + " has no leader");
        }
        return leader;
    }

    /** Whether the bucket has replicas, so that its leader may have changed. */
    boolean isReplicated(TableBucket bucket) {
        return replicated.contains(bucket);
    }

    public TabletServerGateway gateway(TableBucket bucket) {
        return fluss.tabletServer(of(bucket));
    }

    /** Asks the cluster. This blocks, so call it under a deadline. */
    public void refresh(Collection<TableBucket> buckets)
            throws ExecutionException, InterruptedException {
        Set<Long> partitions =
                buckets.stream()
                        .map(TableBucket::getPartitionId)
                        .filter(Objects::nonNull)
                        .collect(toSet());
        boolean complete = fluss.asksTheCoordinator();
        MetadataResponse answer = fluss.metadata(table.path(), partitions);
        Map<Integer, ServerNode> alive = new HashMap<>();
        for (PbServerNode server : answer.getTabletServersList()) {
            alive.put(server.getNodeId(), FlussClient.node(server, ServerType.TABLET_SERVER));
        }
        for (PbTableMetadata whole : answer.getTableMetadatasList()) {
            note(whole.getTableId(), null, whole.getBucketMetadatasList(), alive);
        }
        for (PbPartitionMetadata part : answer.getPartitionMetadatasList()) {
            checkBucketCount(part, complete && fluss.asksTheCoordinator());
            note(part.getTableId(), part.getPartitionId(), part.getBucketMetadatasList(), alive);
        }
    }

    /** With another count, a read would miss buckets, or look for a key in the wrong one. */
    private void checkBucketCount(PbPartitionMetadata partition, boolean complete) {
        int count = 0;
        for (PbBucketMetadata bucket : partition.getBucketMetadatasList()) {
            count = Math.max(count, bucket.getBucketId() + 1);
        }
        if (partition.getTableId() == table.id()
                && (count > table.bucketCount()
                        || (complete && count > 0 && count < table.bucketCount()))) {
            throw refuse(
                    "Cannot read %s: its partition %s has %d buckets and the table has %d, as only a Fluss later than 0.9 allows. Read it with that release's own connector.",
                    table.name(), partition.getPartitionName(), count, table.bucketCount());
        }
    }

    private void note(
            long tableId,
            @Nullable Long partition,
            List<PbBucketMetadata> buckets,
            Map<Integer, ServerNode> alive) {
        for (PbBucketMetadata described : buckets) {
            TableBucket bucket = new TableBucket(tableId, partition, described.getBucketId());

            ServerNode leader = described.hasLeaderId() ? alive.get(described.getLeaderId()) : null;
            leaders.compute(bucket, (same, old) -> leader);
            if (described.getReplicaIdsCount() > 1) {
                replicated.add(bucket);
            }
        }
    }
}
