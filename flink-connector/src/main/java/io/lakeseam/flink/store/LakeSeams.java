package io.lakeseam.flink.store;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.paimon.PaimonCatalog;
import io.lakeseam.flink.paimon.TieredLake;
import io.lakeseam.flink.paimon.backfill.Backfills;
import java.util.HashMap;
import java.util.Map;
import javax.annotation.Nullable;
import org.apache.fluss.client.metadata.LakeSnapshot;
import org.apache.fluss.metadata.TableBucket;
import org.apache.paimon.Snapshot;

/**
 * The lake snapshot that a read of a Fluss table starts from, with its seams.
 *
 * <p>Turning tiering off takes no row out of a table. So the lake is still read, unless Fluss has
 * all the rows. Fluss has them all for a key table that has dropped no tiered partition, and has
 * had no backfill.
 */
final class LakeSeams {
    static final LakeSeams NONE = new LakeSeams(null, Map.of(), false, null);

    final @Nullable FrozenLake lake;
    final Map<TableBucket, Long> seams;

    /** Whether rows were tiered into a lake that has been dropped since. */
    final boolean isLost;

    /** Why the lake cannot be read, although it has rows of the table. */
    final @Nullable LakeseamException fault;

    private LakeSeams(
            @Nullable FrozenLake lake,
            Map<TableBucket, Long> seams,
            boolean isLost,
            @Nullable LakeseamException fault) {
        this.lake = lake;
        this.seams = Map.copyOf(seams);
        this.isLost = isLost;
        this.fault = fault;
    }

    /** Pairs what Fluss has registered with a snapshot of the lake. */
    static LakeSeams of(StoredTable table, LakeSnapshot registered) {
        FlussTable fluss = table.log();
        Map<TableBucket, Long> seams = new HashMap<>(registered.getTableBucketsOffset());
        try {
            if (!fluss.isTiered()) {
                if (fluss.layout().hasPrimaryKey()
                        && fluss.droppedSeams().isEmpty()
                        && !wasBackfilled(table)) {
                    return NONE;
                }
                if (!exists(table)) {
                    return new LakeSeams(null, Map.of(), true, null);
                }
            }
            long id = registered.getSnapshotId();
            long offsets = seams.values().stream().mapToLong(Long::longValue).sum();
            Snapshot snapshot = new TieredLake(table.lake()).ofSeams(id, offsets);
            if (table.lake().unwrap().coreOptions().deletionVectorsEnabled()) {
                fluss.tieredAt(id).ifPresent(tiered -> cap(seams, tiered.getTableBucketsOffset()));
            }
            FrozenLake lake = new FrozenLake(fluss.name(), snapshot.id(), snapshot.timeMillis());
            return new LakeSeams(lake, seams, false, null);
        } catch (LakeseamException e) {
            if (!Failures.isRefusal(e)) {
                throw e;
            }
            return new LakeSeams(null, Map.of(), false, e);
        }
    }

    private static boolean wasBackfilled(StoredTable table) {
        return !table.layout().partitionKey().isEmpty()
                && exists(table)
                && !new Backfills(table.lake()).all().isEmpty();
    }

    private static boolean exists(StoredTable table) {
        try (PaimonCatalog catalog = new PaimonCatalog(table.lakeAddress())) {
            // A wrong address must not pass for a lake that was dropped.
            return catalog.tables(table.log().name().database())
                    .contains(table.log().name().table());
        }
    }

    /** After tiering recovers, a seam can be ahead of what the readable snapshot holds. */
    private static void cap(Map<TableBucket, Long> seams, Map<TableBucket, Long> tiered) {
        seams.keySet().retainAll(tiered.keySet());
        seams.replaceAll((bucket, seam) -> Math.min(seam, tiered.getOrDefault(bucket, seam)));
    }
}
