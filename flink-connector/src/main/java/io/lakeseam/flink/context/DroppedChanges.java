package io.lakeseam.flink.context;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.paimon.read.LakeTimes;
import io.lakeseam.flink.paimon.read.PartitionChanges;
import io.lakeseam.flink.store.StoredTable;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.fluss.metadata.TableBucket;
import org.apache.paimon.Snapshot;

/**
 * Finds the dropped partitions that had changes between two moments. Their logs are gone, so this
 * goes by the first moment's context, and by their seams and lake rows.
 */
@Internal
public final class DroppedChanges {
    private final StoredTable store;
    private final ReadContext end;
    private final long afterMillis;
    private final Map<TableBucket, Long> dropped;
    private @Nullable Snapshot newest;
    private @Nullable LakeTimes lake;
    private @Nullable RecreatedPartitions recreated;

    /**
     * @param afterMillis the last time before the range
     * @param end the context that it ends at, with the selected partitions that were live then
     */
    public DroppedChanges(StoredTable store, long afterMillis, ReadContext end) {
        this.store = store;
        this.end = end;
        this.afterMillis = afterMillis;
        this.dropped = store.log().droppedSeams();
    }

    /** Refuses a stream from a context on, if a partition was dropped that had changes since. */
    public static void checkSince(
            TableLocation table, ReadContext start, SelectedPartitions selected) {
        try (StoredTable now = StoredTable.open(table.withoutTime())) {
            if (!now.log().droppedSeams().isEmpty()) {
                ReadContext end =
                        new ContextCapture(now, now.head(), ContextCapture.Purpose.CHANGES)
                                .context(now, selected);
                DroppedChanges changes = new DroppedChanges(now, start.asOf().toEpochMilli(), end);
                Stream.concat(
                                changes.known(start.partitions()).stream()
                                        .map(PartitionRanges::name),
                                changes.passing(start.partitions()).stream())
                        .filter(selected::contains)
                        .min(String::compareTo)
                        .ifPresent(
                                name -> {
                                    throw changes.refusal(name);
                                });
            }
        }
    }

    public LakeseamException refusal(String partition) {
        return refuse(
                "Cannot read the changes of %s: its partition %s may have had some, and has been dropped with its log. Filter that partition out, or read the table's rows afresh.",
                end.table(), partition);
    }

    /**
     * The partitions of the starting context that have been dropped, and may have had changes after
     * it. One whose last seam is not past the context's stop had none that were tiered.
     */
    public List<PartitionRanges> known(List<PartitionRanges> start) {
        Set<Long> kept = ids(end.partitions());
        return start.stream()
                .filter(partition -> !kept.contains(partition.id()))
                .filter(partition -> !store.log().isTiered() || wasTieredPast(partition))
                .collect(toList());
    }

    private static Set<Long> ids(List<PartitionRanges> partitions) {
        return partitions.stream().map(PartitionRanges::id).collect(toSet());
    }

    private boolean wasTieredPast(PartitionRanges partition) {
        return partition.buckets().stream()
                .anyMatch(range -> seam(end.bucket(partition, range)) > range.stop());
    }

    /** How far a dropped partition's bucket was tiered. */
    public long seam(TableBucket bucket) {
        return dropped.getOrDefault(bucket, 0L);
    }

    /** How many tiered partitions were dropped whose ids lie in {@code (after, last]}. */
    public long countBetween(long after, long last) {
        Set<Long> kept = ids(end.partitions());
        return dropped.keySet().stream()
                .filter(bucket -> seam(bucket) > 0)
                .map(TableBucket::getPartitionId)
                .filter(id -> id > after && id <= last && !kept.contains(id))
                .distinct()
                .count();
    }

    /**
     * The names under which the lake has changes within the range from a dropped log that the
     * starting context does not know.
     */
    public List<String> passing(List<PartitionRanges> start) {
        if (!openLake()) {
            return List.of();
        }
        PartitionChanges changes =
                new PartitionChanges(
                        store.lake(),
                        requireNonNull(lake),
                        requireNonNull(newest),
                        afterMillis,
                        end.asOf().toEpochMilli());
        Set<String> names = new TreeSet<>(changes.names());
        // A context's own partitions were fixed a moment after its time, so they go by offsets.
        start.forEach(partition -> names.remove(partition.name()));
        Set<Long> gone =
                dropped.keySet().stream().map(TableBucket::getPartitionId).collect(toSet());
        end.partitions().stream()
                .filter(partition -> gone.contains(partition.id()))
                .forEach(partition -> names.remove(partition.name()));
        names.removeIf(name -> !isOfADroppedLog(name, changes));
        long newestId = ids(start).stream().max(Long::compare).orElse(-1L);
        if (mayHaveSuccessors() && countBetween(newestId, Long.MAX_VALUE) > names.size()) {
            // One of the others may have come and gone under a name that the context has.
            Set<Long> kept = ids(end.partitions());
            start.stream()
                    .filter(partition -> !kept.contains(partition.id()))
                    .map(partition -> requireNonNull(partition.name()))
                    .filter(name -> isOfADroppedLog(name, changes))
                    .forEach(names::add);
        }
        return List.copyOf(names);
    }

    private boolean isOfADroppedLog(String name, PartitionChanges changes) {
        OptionalLong successor = successorMillis(name);
        if (successor.isPresent()) {
            return successor.getAsLong() > afterMillis + 1
                    && changes.mayPrecede(name, successor.getAsLong());
        }
        // A bucket whose log has expired is read from the lake, where its offsets would show that.
        return requireNonNull(recreated).firstStamps(name).entrySet().stream()
                .anyMatch(
                        bucket ->
                                bucket.getValue() > afterMillis + 1
                                        && changes.mayPrecede(
                                                name, bucket.getKey(), bucket.getValue()));
    }

    /** Whether a live partition may have taken the name of one that was tiered. */
    public boolean mayHaveSuccessors() {
        return openLake() && requireNonNull(recreated).mayExist();
    }

    /**
     * The first stamp of the live partition that has taken a dropped one's name, or {@code
     * Long.MAX_VALUE} if none has. Empty if that cannot be told.
     */
    public OptionalLong successorMillis(String name) {
        return openLake() ? requireNonNull(recreated).successorOf(name) : OptionalLong.empty();
    }

    private boolean openLake() {
        if (lake == null && !dropped.isEmpty()) {
            // With deletion vectors, the last rounds may not be in the readable snapshot.
            newest =
                    store.head().table.lake() == null
                            ? null
                            : store.lake().snapshots().latest().orElse(null);
            if (newest != null) {
                lake = new LakeTimes(store.lake(), newest);
                recreated =
                        new RecreatedPartitions(
                                store.log(), lake, store.log().partitions(), dropped);
            }
        }
        return lake != null;
    }
}
