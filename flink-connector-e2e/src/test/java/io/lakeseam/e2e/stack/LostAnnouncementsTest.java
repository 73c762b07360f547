package io.lakeseam.e2e.stack;

import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.StackTest;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.fluss.metadata.TableBucket;
import org.apache.fluss.metadata.TableChange;
import org.apache.fluss.metadata.TablePath;
import org.apache.fluss.server.metadata.BucketMetadata;
import org.apache.fluss.server.metadata.PartitionMetadata;
import org.apache.fluss.server.metadata.TableMetadata;
import org.apache.fluss.server.metadata.TabletServerMetadataCache;
import org.apache.fluss.server.zk.ZooKeeperClient;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Has Fluss lose each of its races, and checks that the stack's tables can still be written. */
@Timeout(60)
class LostAnnouncementsTest extends StackTest {
    private static final List<BucketMetadata> NO_LEADER =
            List.of(new BucketMetadata(0, null, null, List.of(0)));

    private final TabletServerMetadataCache cache = stack.servers().tablet(0).getMetadataCache();

    @Test
    void aTableThatIsWholeBeforeTheCoordinatorLooks() throws Exception {
        ZooKeeperClient zooKeeper =
                (ZooKeeperClient) Tiering.field(stack.servers().coordinator(), "zkClient");
        TablePath path = TablePath.of(Warehouse.DATABASE, newName());
        // This holds the thread on which the coordinator's watches fire.
        CompletableFuture<Void> held = new CompletableFuture<>();
        zooKeeper
                .getCuratorClient()
                .checkExists()
                .inBackground(
                        (client, event) -> {
                            held.complete(null);
                            await().pollInterval(Duration.ofMillis(5))
                                    .until(() -> zooKeeper.tableExist(path));
                        })
                .forPath("/");
        held.get();

        TableShape shape = TableShape.of("id INT");
        LiveTable table = stack.create(path.getTableName(), shape);

        assertReads(new Model(table, shape).put(1));
        table.drop();
    }

    @Test
    void aLateAnswerThatNamesNoLeaderOfATable() throws Exception {
        Model table = fluss(TableShape.of("id INT"));
        awaitAnnounced(table);

        cache.updateTableMetadata(new TableMetadata(table.live().info(), NO_LEADER));
        // The client reads the table's leaders again when it is altered.
        table.live().alter(TableChange.set("any", "thing"));

        assertReads(table.put(1));
    }

    @Test
    void aLateAnswerThatNamesNoLeaderOfAPartition() throws Exception {
        Model table = fluss(TableShape.of("id INT, p STRING").partitionedBy("p"));
        table.live().createPartition(Map.of("p", "a"));
        TableBucket bucket = awaitAnnounced(table);

        cache.updatePartitionMetadata(
                new PartitionMetadata(
                        bucket.getTableId(), "a", bucket.getPartitionId(), NO_LEADER));

        assertReads(table.put(1, "a"));
    }

    private TableBucket awaitAnnounced(Model table) {
        TableBucket bucket =
                await().until(table.live()::leaders, all -> !all.isEmpty()).get(0).getTableBucket();
        await().until(() -> cache.contains(bucket));
        return bucket;
    }
}
