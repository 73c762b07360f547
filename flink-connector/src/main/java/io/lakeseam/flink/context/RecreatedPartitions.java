package io.lakeseam.flink.context;

import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.fluss.log.LogTimes;
import io.lakeseam.flink.paimon.backfill.Backfill;
import io.lakeseam.flink.paimon.backfill.Backfills;
import io.lakeseam.flink.paimon.read.LakeTimes;
import io.lakeseam.flink.store.FrozenLake;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.PartitionNames;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Predicate;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;
import org.apache.fluss.client.metadata.LakeSnapshot;
import org.apache.fluss.metadata.TableBucket;

/**
 * Finds the partitions that were dropped and created again, so that the lake has rows under their
 * name that their log never had. Fluss keeps only a dropped partition's id, so this goes by ids, by
 * counting, and by the rows' stamps.
 */
@Internal
public final class RecreatedPartitions {
    private final FlussTable fluss;

    private final Map<String, Long> live;
    private final boolean mayExist;
    private final Map<String, Map<Integer, Long>> firstStamps = new HashMap<>();

    RecreatedPartitions(
            FlussTable fluss,
            LakeTimes lake,
            Map<String, Long> live,
            Map<TableBucket, Long> droppedSeams) {
        this.fluss = fluss;

        this.live = live;
        this.mayExist =
                !droppedSeams.isEmpty()
                        && mayExist(ids(droppedSeams), lake.partitions(), lake.backfills(), live);
    }

    /** The names that Fluss has, or had, for the partitions of its lake. */
    public static Set<String> inLake(StoredTable store) {
        RowType type = store.layout().partitionType();
        return store.lake().partitionRows().stream()
                .map(values -> PartitionNames.name(values, type))
                .collect(toSet());
    }

    /** Those of the lake's named partitions of which it has rows from before their log. */
    public static List<String> among(StoredTable store, Set<String> inLake) {
        Map<TableBucket, Long> seams = store.log().partitionSeams();
        Map<String, Long> live = store.log().partitions();
        Set<Long> tiered = ids(seams);
        seams.keySet().removeIf(isOf(live));
        Predicate<String> cameAgain = name -> isUntiered(live.get(name), tiered);
        Set<String> backfilled = backfilled(new Backfills(store.lake()).all());
        cameAgain = cameAgain.or(name -> live.containsKey(name) && backfilled.contains(name));
        FrozenLake newest = seams.isEmpty() ? null : store.head().table.lake();
        if (newest != null) {
            LakeTimes lake = new LakeTimes(store.lake(), store.snapshot(newest));
            RecreatedPartitions partitions =
                    new RecreatedPartitions(store.log(), lake, live, seams);
            cameAgain =
                    cameAgain.or(
                            name -> lake.firstStamp(name) < partitions.beganAt(name).orElse(0));
        }
        return inLake.stream().filter(cameAgain).collect(toList());
    }

    private static Set<String> backfilled(List<Backfill> backfills) {
        return backfills.stream()
                .flatMap(backfill -> backfill.partitions.keySet().stream())
                .collect(toSet());
    }

    private static Predicate<TableBucket> isOf(Map<String, Long> partitions) {
        Set<Long> ids = new HashSet<>(partitions.values());
        return bucket -> ids.contains(bucket.getPartitionId());
    }

    private static Set<Long> ids(Map<TableBucket, Long> seams) {
        return seams.keySet().stream().map(TableBucket::getPartitionId).collect(toSet());
    }

    /** If tiering has taken no row of a live partition, the lake's rows are of an earlier one. */
    private static boolean isUntiered(@Nullable Long live, Set<Long> tiered) {
        return live != null && !tiered.contains(live);
    }

    /**
     * Each dropped partition leaves a name that only the lake has, unless the name is used again.
     */
    private static boolean mayExist(
            Set<Long> dropped,
            Set<String> inLake,
            List<Backfill> backfills,
            Map<String, Long> live) {
        Set<String> made = Backfills.partitionsMadeBy(backfills);
        return dropped.size()
                > inLake.stream()
                        .filter(name -> !live.containsKey(name) && !made.contains(name))
                        .count();
    }

    /**
     * Whether a tiered partition was dropped that the lake does not show as one. It was created
     * again under its name, or the lake has no row of it any more.
     */
    boolean mayExist() {
        return mayExist;
    }

    /**
     * The first stamp of a live partition that may have had a predecessor. Empty if its log no
     * longer has its first record.
     */
    OptionalLong beganAt(String name) {
        Map<Integer, Long> first = firstStamps(name);
        return first.size() < fluss.bucketCount()
                ? OptionalLong.empty()
                : first.values().stream().mapToLong(Long::longValue).min();
    }

    /** The first stamp of each of its buckets whose log still has its first record. */
    Map<Integer, Long> firstStamps(String name) {
        return firstStamps.computeIfAbsent(name, this::askForFirstStamps);
    }

    private Map<Integer, Long> askForFirstStamps(String name) {
        if (!mayExist || !live.containsKey(name)) {
            return Map.of();
        }
        Map<TableBucket, String> buckets = new HashMap<>();
        for (int bucket = 0; bucket < fluss.bucketCount(); bucket++) {
            buckets.put(
                    new TableBucket(fluss.id(), live.get(name), bucket),
                    fluss.describe(name, bucket));
        }
        try (LogTimes logs = new LogTimes(fluss, buckets)) {
            return buckets.keySet().stream()
                    .filter(bucket -> logs.earliest(bucket) == 0)
                    .collect(toMap(TableBucket::getBucket, logs::firstStamp));
        }
    }

    /** As {@link #beganAt}, but {@link LogTimes#NEVER} for a name that no live partition has. */
    OptionalLong successorOf(String name) {
        return live.containsKey(name) ? beganAt(name) : OptionalLong.of(LogTimes.NEVER);
    }

    /** Keeps track of the partitions in which the lake may have rows that Fluss lacks. */
    public static final class Watch {
        private final StoredTable store;
        private final Set<String> cameAgain = new HashSet<>();

        /** The id that each partition had when it was first seen. */
        private final Map<String, Long> firstIds = new HashMap<>();

        private Map<String, Long> live = Map.of();
        private Set<Long> dropped = Set.of();
        private Set<String> inLake = Set.of();
        private final List<Backfill> backfills = new ArrayList<>();
        private long lookedAt;
        private boolean lakeExpires;
        private boolean anyMayHaveComeAgain;

        public Watch(StoredTable store) {
            this.store = store;
        }

        /** Asks Fluss for its partitions and seams, and the lake only after a new snapshot. */
        public void look() {
            FlussTable fluss = store.log();
            Map<TableBucket, Long> seams = fluss.partitionSeams();
            Set<Long> tiered = ids(seams);
            live = fluss.partitions();
            live.forEach(firstIds::putIfAbsent);
            seams.keySet().removeIf(isOf(live));
            seams.values().removeIf(seam -> seam <= 0);
            if (findsBackfills() || !ids(seams).equals(dropped)) {
                dropped = ids(seams);
                boolean hasALake = fluss.isTiered() || !store.head().lostItsLake;
                inLake = hasALake ? inLake(store) : Set.of();
                lakeExpires =
                        hasALake
                                && store.lake().unwrap().coreOptions().partitionExpireTime()
                                        != null;
                if (lakeExpires) {
                    cameAgain.addAll(among(store, inLake));
                }
            }
            cameAgain.addAll(backfilled(backfills));
            for (String name : inLake) {
                Long id = live.get(name);
                if (isUntiered(id, tiered) || (id != null && !id.equals(firstIds.get(name)))) {
                    cameAgain.add(name);
                }
            }
            // A lake that expires partitions loses their names too, so counting them proves
            // nothing.
            anyMayHaveComeAgain = !lakeExpires && mayExist(dropped, inLake, backfills, live);
        }

        /** Whether there are backfills that the last look did not see. */
        private boolean findsBackfills() {
            long shown =
                    store.log().readableLakeSnapshot().map(LakeSnapshot::getSnapshotId).orElse(0L);
            if (shown <= lookedAt
                    || (!store.log().isTiered() && store.head().table.lake() == null)) {
                lookedAt = shown;
                return false;
            }
            List<Backfill> found = new ArrayList<>(new Backfills(store.lake()).after(lookedAt));
            found.removeIf(backfill -> backfill.snapshotId > shown);
            lookedAt = shown;
            return backfills.addAll(found);
        }

        /**
         * Whether the table has dropped a tiered partition or had a backfill, as of the last look.
         */
        public boolean hasSeenAny() {
            return !dropped.isEmpty() || !backfills.isEmpty();
        }

        /** The names of all such partitions, as of the last {@link #look}. */
        public Set<String> mayHaveLakeOnlyRows() {
            return inLake.stream().filter(this::mayHaveLakeOnlyRows).collect(toSet());
        }

        /** Answers as of the last {@link #look}. */
        public boolean mayHaveLakeOnlyRows(String name) {
            return inLake.contains(name)
                    && (anyMayHaveComeAgain || cameAgain.contains(name) || !live.containsKey(name));
        }
    }
}
