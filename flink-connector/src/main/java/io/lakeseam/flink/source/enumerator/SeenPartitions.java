package io.lakeseam.flink.source.enumerator;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.context.RecreatedPartitions;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.PartitionChoice;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.ChangeMode;
import io.lakeseam.flink.table.TableLayout;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import javax.annotation.Nullable;

/**
 * The partitions that a stream has seen. It stops the stream where the logs that it follows would
 * no longer amount to the table: a partition has come and gone unseen, or has come again.
 */
final class SeenPartitions {
    /** In place of the name of a partition that the stream owes no rows of. */
    private static final String PASSED = "";

    private final SourceTable table;
    private final PartitionChoice choice;
    private final boolean filtersPartitions;

    /** Whether an insert of a key that the stream has given already would be a second row. */
    private final boolean repeatsKeys;

    /**
     * By id. A partition that only the lake has gets a negative one. Null in the state of an old
     * release.
     */
    private volatile @Nullable Map<Long, String> names;

    SeenPartitions(ScanSpec spec, Downstream downstream) {
        this.table = spec.source;
        TableLayout layout = table.layout();
        this.choice = new PartitionChoice(layout, spec.filter, values -> true);
        this.filtersPartitions = !spec.filter.only(layout.partitionKey()).isAll();
        this.repeatsKeys =
                layout.hasPrimaryKey()
                        && table.changes() != ChangeMode.UPSERT
                        && !downstream.keepsLastRows;
    }

    @Nullable
    Map<Long, String> names() {
        return names;
    }

    void restore(@Nullable Map<Long, String> saved) {
        names = saved;
    }

    /** Notes what a stream starts with. */
    void start(StoredTable store, List<BucketWork> works) {
        Map<Long, String> seen = passed(store.log());
        Set<String> inLake = new TreeSet<>();
        for (BucketWork work : works) {
            if (work.tail() != null) {
                seen.put(work.tail().bucket().getPartitionId(), requireNonNull(work.partition()));
            }
            if (!work.parts().isEmpty()) {
                inLake.add(requireNonNull(work.partition()));
            }
        }
        Set<String> live = new HashSet<>(seen.values());
        inLake.stream()
                .filter(name -> !live.contains(name))
                .forEach(name -> seen.put(-1L - seen.size(), name));
        if (repeatsKeys && !inLake.isEmpty()) {
            RecreatedPartitions.among(store, inLake)
                    .forEach(
                            name -> {
                                throw createdAgain(name);
                            });
        }
        names = seen;
    }

    /**
     * What a stream has seen that goes on from Fluss's source. That source forgets a dropped
     * partition, so all that are gone count as read.
     */
    Map<Long, String> takenOver(FlussTable fluss, Map<Long, String> followed) {
        Map<Long, String> seen = passed(fluss);
        seen.putAll(followed);
        return seen;
    }

    void checkSelected(String followed) {
        if (!choice.selects(followed)) {
            throw refuse(
                    "Cannot take over the read of %s from Fluss's source: that source follows the partition %s, which this read does not select. Select the same partitions, or start afresh.",
                    table.location(), followed);
        }
    }

    /** The partitions that were dropped before the stream began, or that it does not select. */
    private Map<Long, String> passed(FlussTable fluss) {
        Map<Long, String> seen = new HashMap<>();
        fluss.droppedSeams().keySet().forEach(bucket -> seen.put(bucket.getPartitionId(), PASSED));
        passUnselected(fluss.partitions(), seen);
        return seen;
    }

    private void passUnselected(Map<String, Long> live, Map<Long, String> seen) {
        live.forEach(
                (name, id) -> {
                    if (!choice.selects(name)) {
                        seen.put(id, PASSED);
                    }
                });
    }

    /**
     * Checks the outcome of a search for new partitions.
     *
     * @param followed the ids of the partitions whose logs have been given to readers
     */
    void discovered(StoredTable store, Set<Long> followed, List<BucketWork> found) {
        FlussTable fluss = store.log();
        Map<String, Long> live = fluss.partitions();
        Map<Long, String> before = names;
        Map<Long, String> seen = before == null ? passed(fluss) : new HashMap<>(before);
        passUnselected(live, seen);
        live.forEach(
                (name, id) -> {
                    if (followed.contains(id)) {
                        seen.put(id, name);
                    }
                });
        for (BucketWork work : found) {
            String name = requireNonNull(work.partition());
            Long id = requireNonNull(work.tail()).bucket().getPartitionId();
            if (repeatsKeys && !seen.containsKey(id) && seen.containsValue(name)) {
                throw createdAgain(name);
            }
            seen.put(id, name);
        }
        Set<Long> missed = new HashSet<>();
        fluss.droppedSeams()
                .forEach(
                        (bucket, seam) -> {
                            Long id = bucket.getPartitionId();
                            if (seam > 0
                                    && !followed.contains(id)
                                    && !PASSED.equals(seen.get(id))) {
                                missed.add(id);
                            }
                        });
        if (!missed.isEmpty()
                && (!filtersPartitions
                        || missed.stream().anyMatch(seen::containsKey)
                        || lakeHasUnseen(store, seen, live))) {
            throw refuse(
                    "Cannot follow %s: a partition was created, tiered and dropped before this stream saw it, so its rows are only in the lake. Start the job afresh, which reads them from there.",
                    table.location());
        }
        missed.forEach(id -> seen.put(id, PASSED));
        names = seen;
    }

    /**
     * Fluss forgets a dropped partition's name, so the lake must say whether the stream selects it.
     */
    private boolean lakeHasUnseen(
            StoredTable store, Map<Long, String> seen, Map<String, Long> live) {
        return RecreatedPartitions.inLake(store).stream()
                .filter(choice::selects)
                .anyMatch(name -> !seen.containsValue(name) && !live.containsKey(name));
    }

    private LakeseamException createdAgain(String name) {
        return refuse(
                "Cannot follow %s: its partition %s was dropped and created again, and the new log does not retract the old rows, so a key could come twice. Filter that partition out, or %s.",
                table.location(),
                name,
                table.changes() == ChangeMode.INSERT
                        ? "read the log alone with scan.startup.mode 'earliest'"
                        : "declare the primary key and set table.exec.source.cdc-events-duplicate to true, and start the job afresh");
    }
}
