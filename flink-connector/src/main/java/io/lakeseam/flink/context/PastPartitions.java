package io.lakeseam.flink.context;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.paimon.read.LakeTimes;
import io.lakeseam.flink.store.FrozenLake;
import io.lakeseam.flink.store.TableHead;
import java.util.Map;
import java.util.TreeSet;
import javax.annotation.Nullable;
import org.apache.fluss.client.metadata.LakeSnapshot;
import org.apache.fluss.metadata.TableBucket;

/**
 * Shows that no selected partition of a past time has vanished, or fails.
 *
 * <p>Fluss keeps no record of a dropped partition. The lake does, so a time is covered if tiering
 * has been on ever since, and the lake shows all that was tiered. For any other time the read must
 * name partitions that Fluss had then and still has.
 */
final class PastPartitions {
    private static final String NEEDS_A_LAKE = "give the table a lake and leave it on";
    private static final String NEEDS_A_COMPACTION =
            "compact the lake, and let tiering commit again";

    private final PastTable table;
    private final TableHead now;
    private final @Nullable LakeTimes lake;
    private final SelectedPartitions selected;
    private @Nullable Boolean hasUnreadableDrops;

    PastPartitions(
            PastTable table, TableHead now, @Nullable LakeTimes lake, SelectedPartitions selected) {
        this.table = table;
        this.now = now;
        this.lake = lake;
        this.selected = selected;
    }

    void check(long millis) throws MissingPast {
        if (now.table.layout().partitionKey().isEmpty()) {
            return;
        }
        if (!table.log().isTiered() || table.turnedOnMillis() > millis) {
            checkNamed(
                    millis,
                    "it has not been tiered ever since, and Fluss keeps no record of a dropped partition",
                    NEEDS_A_LAKE);
        } else if (hasUnreadableDrops()) {
            checkNamed(
                    millis,
                    "a partition has been dropped, and its last changes cannot be read from the lake yet",
                    NEEDS_A_COMPACTION);
        }
        for (Map.Entry<String, Integer> bucket : table.dropped(null)) {
            if (requireNonNull(lake).hidesChanges(bucket)) {
                throw new MissingPast(
                        "its partition "
                                + bucket.getKey()
                                + " has been dropped, and its last changes cannot be read from the lake yet",
                        "Filter that partition out. To keep more, " + NEEDS_A_COMPACTION);
            }
        }
    }

    private void checkNamed(long millis, String cause, String remedy) throws MissingPast {
        if (selected.named().isEmpty()) {
            String example = "WHERE " + now.table.layout().partitionKey().get(0) + " IN (...)";
            throw new MissingPast(
                    cause, "Name the partitions, as with " + example + ". To keep more, " + remedy);
        }
        for (String name : new TreeSet<>(selected.named().get())) {
            if (!table.hadALog(name, millis)) {
                throw new MissingPast(
                        "Fluss has no record of partition "
                                + name
                                + " from then, so one of that name may have been dropped since",
                        "Filter that partition out. To keep more, " + remedy);
            }
        }
    }

    /** With deletion vectors, a round of tiering can be read only after a compaction. */
    private boolean hasUnreadableDrops() {
        if (hasUnreadableDrops == null) {
            Map<TableBucket, Long> dropped = table.droppedSeams();
            FrozenLake readable = now.table.lake();
            Map<TableBucket, Long> shown =
                    readable == null || now.seams.keySet().containsAll(dropped.keySet())
                            ? now.seams
                            : table.log()
                                    .tieredAt(readable.snapshotId())
                                    .map(LakeSnapshot::getTableBucketsOffset)
                                    .orElse(now.seams);
            hasUnreadableDrops = !shown.entrySet().containsAll(dropped.entrySet());
        }
        return hasUnreadableDrops;
    }
}
