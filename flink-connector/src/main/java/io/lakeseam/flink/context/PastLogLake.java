package io.lakeseam.flink.context;

import io.lakeseam.flink.paimon.backfill.Backfill;
import io.lakeseam.flink.paimon.read.LakeTimes;
import io.lakeseam.flink.store.TableHead;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.apache.fluss.metadata.TableBucket;

/**
 * Shows that the lake of a log table still has every row of a past time, or fails.
 *
 * <p>Each offset of a log is one row, so the seams and the backfills say how many rows the lake
 * must have. If it has fewer, they expired before tiering was turned on, or were removed from the
 * lake. A time can be read only if those rows were gone by then.
 */
final class PastLogLake {
    private final PastTable table;
    private final TableHead now;
    private final LakeTimes lake;
    private final SelectedPartitions selected;

    PastLogLake(PastTable table, TableHead now, LakeTimes lake, SelectedPartitions selected) {
        this.table = table;
        this.now = now;
        this.lake = lake;
        this.selected = selected;
    }

    /**
     * @param lasting whether every later time must be readable too
     */
    void check(long millis, boolean lasting) throws MissingPast {
        checkBackfills(millis, lasting);
        long missing = tiered(bucket -> true) + backfilled(name -> true) - lake.rows(name -> true);
        if (missing <= 0) {
            return;
        }
        LakeTimes.Removals removals = lake.removalsAfter(millis, selected::contains);
        if (removals.selected != null) {
            String where =
                    removals.selected.isEmpty() ? "its lake" : "partition " + removals.selected;
            throw new MissingPast(
                    "rows of " + where + " have been expired or removed since",
                    "Filter that partition out. To keep more, raise the lake's partition.expiration-time");
        }
        if (selected.named()
                .filter(names -> names.stream().allMatch(name -> isWhole(name, millis)))
                .isPresent()) {
            return;
        }
        boolean late = table.turnedOnMillis() > table.log().createdMillis();
        if (late && millis < table.turnedOnMillis()) {
            throw new MissingPast(
                    "rows that it had then may have expired before its lake was turned on",
                    "To keep more, raise table.log.ttl, or give the table a lake in time");
        }
        // The late start of tiering explains the missing rows, unless a partition may have expired.
        if (late && now.table.layout().partitionKey().isEmpty()) {
            return;
        }
        if (!removals.reachBack) {
            throw new MissingPast(
                    "its lake lacks "
                            + missing
                            + " rows that were tiered, and the snapshots that would tell since when have expired",
                    "Name the partitions in the query. To keep more, raise the lake's snapshot.time-retained");
        }
        if (!late && !removals.any) {
            throw new MissingPast(
                    "its lake lacks "
                            + missing
                            + " rows that were tiered, as it would after a rollback",
                    "To keep more, leave the lake's snapshots to Fluss");
        }
    }

    /**
     * The rows of a backfill have the time at which it began, so their stamps leave them out of an
     * earlier time. They cannot leave them out until its commit, or bring back what it replaced.
     */
    private void checkBackfills(long millis, boolean lasting) throws MissingPast {
        for (Backfill backfill : lake.backfills()) {
            boolean ranThen = lasting || millis >= backfill.stampMillis;
            Optional<String> partition =
                    backfill.firstOf(
                            name ->
                                    selected.contains(name)
                                            && (ranThen || backfill.hasReplaced(name)));
            if (millis < backfill.committedMillis
                    && partition.isPresent()
                    && (ranThen || backfill.overwrites)) {
                throw new MissingPast(
                        backfill.describe(partition.get())
                                + (backfill.hasReplaced(partition.get())
                                        ? ", in place of the rows that it had"
                                        : ", by a statement that was running then"),
                        "Choose another time"
                                + (partition.get().isEmpty()
                                        ? ""
                                        : ", or filter that partition out"));
            }
        }
    }

    /** How many more rows backfills have added to some partitions than they have replaced. */
    private long backfilled(Predicate<String> partitions) {
        return lake.backfills().stream()
                .flatMap(backfill -> backfill.partitions.entrySet().stream())
                .filter(partition -> partitions.test(partition.getKey()))
                .mapToLong(partition -> partition.getValue().after - partition.getValue().before)
                .sum();
    }

    /** Expiry takes all of a partition, so one that has a row from then has not expired since. */
    private boolean isWhole(String name, long millis) {
        Long id = now.partitionIds.get(name);
        boolean fromThen = lake.firstStamp(name) <= millis || table.hadALog(name, millis);
        return fromThen
                && (id == null
                        ? table.turnedOnMillis() <= millis
                        : lake.rows(name::equals)
                                >= tiered(bucket -> id.equals(bucket.getPartitionId()))
                                        + Math.max(0, backfilled(name::equals)));
    }

    private long tiered(Predicate<TableBucket> buckets) {
        return now.seams.entrySet().stream()
                .filter(seam -> buckets.test(seam.getKey()))
                .mapToLong(Map.Entry::getValue)
                .sum();
    }
}
