package io.lakeseam.flink.paimon.read;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.paimon.PaimonTable;
import io.lakeseam.flink.paimon.TieredLake;
import io.lakeseam.flink.paimon.backfill.Backfill;
import io.lakeseam.flink.paimon.backfill.Backfills;
import java.io.FileNotFoundException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.Snapshot;
import org.apache.paimon.data.DataGetters;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.manifest.FileKind;
import org.apache.paimon.manifest.ManifestEntry;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.source.ScanMode;

/**
 * What the snapshots of a Fluss table's lake hold, by the times that Fluss stamped on their
 * records. It reads only manifests. A bucket is given as a pair of its partition's name, which is
 * "" without partitions, and its number.
 */
@Internal
public final class LakeTimes {
    private final PaimonTable lake;
    private final FileStoreTable table;
    private final FileSchemas schemas;
    private final Snapshot newest;
    private final Map<List<Object>, Map<Map.Entry<String, Integer>, List<DataFileMeta>>> listed =
            new HashMap<>();

    private final Map<Long, Optional<Snapshot>> snapshots = new HashMap<>();
    private @Nullable List<Backfill> backfills;

    /** Looks at no snapshot after the given one. */
    public LakeTimes(PaimonTable lake, Snapshot newest) {
        this.lake = lake;
        this.table = lake.unwrap();
        this.schemas = new FileSchemas(table);
        this.newest = newest;
    }

    /** Whether the newest snapshot may have records that were stamped after a time. */
    public boolean mayHoldLater(long millis) {
        return stamps(newest, ScanMode.ALL)
                .anyMatch(
                        file ->
                                file.first == FileStamps.UNKNOWN
                                        ? newest.timeMillis() > millis
                                        : file.last > millis);
    }

    /** The newest retained snapshot that holds no change from after a time. */
    public Optional<Snapshot> newestUpTo(long millis) {
        // Commit times come from the tiering job's clock, so the records' own stamps are checked
        // too.
        Optional<Snapshot> found = committedBy(millis);
        while (found.isPresent() && showsLater(found.get(), millis)) {
            found = before(found.get());
        }
        for (long id = found.map(Snapshot::id).orElse(0L) + 1; id <= newest.id(); id++) {
            Optional<Snapshot> next = snapshot(id);
            if (next.isEmpty() || !addsNothingLater(next.get(), millis)) {
                break;
            }
            found = next;
        }
        return found;
    }

    private Optional<Snapshot> committedBy(long millis) {
        return newest.timeMillis() <= millis
                ? Optional.of(newest)
                : lake.snapshots().committedBy(millis).filter(found -> found.id() < newest.id());
    }

    private Optional<Snapshot> before(Snapshot snapshot) {
        return snapshot.id() > Snapshot.FIRST_SNAPSHOT_ID
                ? snapshot(snapshot.id() - 1)
                : Optional.empty();
    }

    /**
     * Whether a snapshot holds a change from after a time. A compaction leaves no trace of a
     * deletion, so the last round of tiering is looked at too.
     */
    private boolean showsLater(Snapshot snapshot, long millis) {
        Optional<Snapshot> round = Optional.of(snapshot);
        while (round.isPresent() && !TieredLake.isRound(round.get())) {
            round = before(round.get());
        }
        return Stream.concat(
                        stamps(snapshot, ScanMode.ALL),
                        round.stream().flatMap(last -> stamps(last, ScanMode.DELTA)))
                .anyMatch(file -> file.last > millis);
    }

    private boolean addsNothingLater(Snapshot snapshot, long millis) {
        return TieredLake.isRound(snapshot)
                ? stamps(snapshot, ScanMode.DELTA).allMatch(file -> file.endsBy(millis))
                : snapshot.commitKind() != Snapshot.CommitKind.OVERWRITE
                        && !TieredLake.isBackfill(snapshot);
    }

    /** The buckets that have files in a snapshot. */
    public Set<Map.Entry<String, Integer>> buckets(Snapshot snapshot) {
        return files(snapshot, ScanMode.ALL).keySet();
    }

    /**
     * The last record of a bucket that the statistics show a read of the snapshot to have. That
     * read also has every record of the bucket with an earlier stamp.
     */
    public Mark lastApplied(Snapshot snapshot, Map.Entry<String, Integer> bucket) {
        return files(snapshot, bucket).stream()
                .filter(file -> !isHidden(file))
                .map(this::stamps)
                .map(file -> new Mark(file.last, file.lastOffset))
                .max(Comparator.comparingLong(mark -> mark.stamp))
                .orElse(Mark.UNKNOWN);
    }

    /** The backfills that the newest snapshot has, oldest first. */
    public List<Backfill> backfills() {
        if (backfills == null) {
            backfills =
                    new Backfills(lake)
                            .all().stream()
                                    .filter(backfill -> backfill.snapshotId <= newest.id())
                                    .collect(toList());
        }
        return backfills;
    }

    /** The names of the partitions that have files in the newest snapshot. */
    public Set<String> partitions() {
        return buckets(newest).stream().map(Map.Entry::getKey).collect(toSet());
    }

    /** How many rows the newest snapshot has in some partitions. */
    public long rows(Predicate<String> partitions) {
        return newestFiles(partitions).mapToLong(DataFileMeta::rowCount).sum();
    }

    /**
     * The lowest known stamp that the newest snapshot has in a partition, or Long.MAX_VALUE if it
     * has none.
     */
    public long firstStamp(String partition) {
        return newestFiles(partition::equals)
                .mapToLong(file -> stamps(file).first)
                .filter(stamp -> stamp != FileStamps.UNKNOWN)
                .min()
                .orElse(Long.MAX_VALUE);
    }

    private Stream<DataFileMeta> newestFiles(Predicate<String> partitions) {
        return files(newest, ScanMode.ALL).entrySet().stream()
                .filter(bucket -> partitions.test(bucket.getKey().getKey()))
                .flatMap(bucket -> bucket.getValue().stream());
    }

    /** Looks through the snapshots after a time for those that took rows out of the lake. */
    public Removals removalsAfter(long millis, Predicate<String> selected) {
        boolean any = false;
        Snapshot oldest = newest;
        for (Snapshot next = newest; next != null; next = before(next).orElse(null)) {
            oldest = next;
            boolean overwrites = next.commitKind() == Snapshot.CommitKind.OVERWRITE;
            any |= overwrites;
            if (overwrites && next.timeMillis() > millis) {
                Optional<String> partition =
                        files(next, ScanMode.DELTA, FileKind.DELETE).keySet().stream()
                                .map(Map.Entry::getKey)
                                .filter(selected)
                                .min(String::compareTo);
                if (partition.isPresent()) {
                    return new Removals(partition.get(), true, true);
                }
            }
            if (any && next.timeMillis() <= millis) {
                break;
            }
        }
        boolean all = oldest.id() == Snapshot.FIRST_SNAPSHOT_ID;
        return new Removals(null, any || !all, all || oldest.timeMillis() <= millis);
    }

    /** Whether the newest snapshot has changes of a bucket that a read of it does not show. */
    public boolean hidesChanges(Map.Entry<String, Integer> bucket) {
        return files(newest, bucket).stream().anyMatch(this::isHidden);
    }

    /**
     * For each bucket with changes that a read of the newest snapshot does not show, an offset that
     * lies in the first round of those. It is negative if the lake does not tell.
     */
    public Map<Map.Entry<String, Integer>, Long> hiddenFrom() {
        Map<Map.Entry<String, Integer>, Long> offsets = new HashMap<>();
        files(newest, ScanMode.ALL)
                .forEach(
                        (bucket, files) ->
                                files.stream()
                                        .filter(this::isHidden)
                                        .forEach(
                                                file ->
                                                        offsets.merge(
                                                                bucket,
                                                                stamps(file).firstOffset,
                                                                Math::min)));
        return offsets;
    }

    /** With deletion vectors, a read leaves out the files that have not been compacted. */
    private boolean isHidden(DataFileMeta file) {
        return file.level() == 0 && lake.hasKeyVectors();
    }

    /**
     * Finds the first change of buckets that a read of a snapshot lacks, in the changelogs of the
     * later rounds. It has every bucket with such a change up to the time, and may have others.
     *
     * @param from null for an empty lake
     * @param wanted the buckets for which the search goes on past the time, until it finds their
     *     first change
     */
    public Map<Map.Entry<String, Integer>, Mark> firstChanges(
            @Nullable Snapshot from, long millis, Set<Map.Entry<String, Integer>> wanted) {
        Map<Map.Entry<String, Integer>, Mark> found = new HashMap<>();
        Set<Map.Entry<String, Integer>> open = new HashSet<>(wanted);
        if (from != null) {
            open.removeIf(
                    bucket ->
                            !names(from, bucket).isEmpty()
                                    && names(from, bucket).equals(names(newest, bucket)));
            open.stream()
                    .filter(bucket -> files(from, bucket).stream().anyMatch(this::isHidden))
                    .forEach(bucket -> found.put(bucket, Mark.UNKNOWN));
            if (table.coreOptions().deletionVectorsEnabled()) {
                // With deletion vectors, a deletion leaves the bucket's files as they were.
                open.addAll(wanted);
            }
        }
        if (!collectFirstChanges(from, millis, open, found)) {
            wanted.forEach(bucket -> found.putIfAbsent(bucket, Mark.UNKNOWN));
        }
        return found;
    }

    /**
     * The first change after a snapshot of every bucket that has one up to the time, and maybe of
     * others. Empty if snapshots have expired that could have had one.
     */
    public Optional<Map<Map.Entry<String, Integer>, Mark>> allFirstChanges(
            @Nullable Snapshot from, long millis) {
        Map<Map.Entry<String, Integer>, Mark> found = new HashMap<>();
        if (from != null) {
            buckets(from).stream()
                    .filter(bucket -> files(from, bucket).stream().anyMatch(this::isHidden))
                    .forEach(bucket -> found.put(bucket, Mark.UNKNOWN));
        }
        return collectFirstChanges(from, millis, Set.of(), found)
                ? Optional.of(found)
                : Optional.empty();
    }

    /**
     * Goes through the rounds until one has passed the time and each open bucket has a change.
     * False if it meets an expired snapshot first.
     */
    private boolean collectFirstChanges(
            @Nullable Snapshot from,
            long millis,
            Set<Map.Entry<String, Integer>> open,
            Map<Map.Entry<String, Integer>, Mark> found) {
        boolean passed = false;
        for (long id = from == null ? Snapshot.FIRST_SNAPSHOT_ID : from.id() + 1;
                id <= newest.id() && !(passed && found.keySet().containsAll(open));
                id++) {
            Snapshot next = snapshot(id).orElse(null);
            if (next == null) {
                return false;
            }
            if (TieredLake.isRound(next)) {
                Map<Map.Entry<String, Integer>, Mark> round = firstChanges(next);
                passed |=
                        !round.isEmpty()
                                && round.values().stream().allMatch(first -> first.stamp > millis);
                round.forEach(found::putIfAbsent);
            }
        }
        return true;
    }

    private Optional<Snapshot> snapshot(long id) {
        return snapshots.computeIfAbsent(id, lake.snapshots()::find);
    }

    /** A data file has only each key's last change of a round, but a changelog file has all. */
    private Map<Map.Entry<String, Integer>, Mark> firstChanges(Snapshot round) {
        Map<Map.Entry<String, Integer>, Mark> first = new HashMap<>();
        files(round, ScanMode.DELTA).keySet().forEach(bucket -> first.put(bucket, Mark.UNKNOWN));
        files(round, ScanMode.CHANGELOG)
                .forEach((bucket, files) -> first.put(bucket, firstRecord(files)));
        return first;
    }

    private Mark firstRecord(List<DataFileMeta> files) {
        return files.stream()
                .map(this::stamps)
                .map(file -> new Mark(file.first, file.firstOffset))
                .min(Comparator.comparingLong(mark -> mark.offset))
                .orElseThrow();
    }

    private Set<String> names(Snapshot snapshot, Map.Entry<String, Integer> bucket) {
        return files(snapshot, bucket).stream()
                .map(file -> file.fileName() + file.level())
                .collect(toSet());
    }

    private Stream<FileStamps> stamps(Snapshot snapshot, ScanMode mode) {
        return files(snapshot, mode).values().stream().flatMap(List::stream).map(this::stamps);
    }

    FileStamps stamps(DataFileMeta file) {
        return new FileStamps(table, schemas, file);
    }

    private List<DataFileMeta> files(Snapshot snapshot, Map.Entry<String, Integer> bucket) {
        return files(snapshot, ScanMode.ALL).getOrDefault(bucket, List.of());
    }

    Map<Map.Entry<String, Integer>, List<DataFileMeta>> files(Snapshot snapshot, ScanMode mode) {
        return files(snapshot, mode, FileKind.ADD);
    }

    private Map<Map.Entry<String, Integer>, List<DataFileMeta>> files(
            Snapshot snapshot, ScanMode mode, FileKind kind) {
        String what = "list the files of " + lake.name();
        List<Object> key = List.of(snapshot.id(), mode, kind);
        return listed.computeIfAbsent(
                key, absent -> lake.call(what, () -> list(snapshot, mode, kind)));
    }

    private List<ManifestEntry> entries(Snapshot snapshot, ScanMode mode, FileKind kind) {
        try {
            return table.store().newScan().withSnapshot(snapshot).withKind(mode).plan().files(kind);
        } catch (RuntimeException e) {
            // A tag keeps a snapshot's files, but not its changelog.
            if (mode == ScanMode.CHANGELOG && Failures.causedBy(e, FileNotFoundException.class)) {
                return List.of();
            }
            throw e;
        }
    }

    private Map<Map.Entry<String, Integer>, List<DataFileMeta>> list(
            Snapshot snapshot, ScanMode mode, FileKind kind) {
        Function<DataGetters, String> names = lake.partitionNames();
        return entries(snapshot, mode, kind).stream()
                .collect(
                        groupingBy(
                                entry -> Map.entry(names.apply(entry.partition()), entry.bucket()),
                                mapping(ManifestEntry::file, toList())));
    }

    /** The stamp and the offset of a log record. Both are negative if the lake does not tell. */
    public static final class Mark {
        static final Mark UNKNOWN = new Mark(FileStamps.UNKNOWN, FileStamps.UNKNOWN);

        public final long stamp;
        public final long offset;

        Mark(long stamp, long offset) {
            this.stamp = stamp;
            this.offset = offset;
        }
    }

    /** What the snapshots after a time tell of rows that were taken out of the lake. */
    public static final class Removals {
        /** A selected partition that lost rows after the time, if there is one. */
        public final @Nullable String selected;

        /** Whether any snapshot may have taken rows out, before the time too. */
        public final boolean any;

        /** Whether all snapshots since the time are left. */
        public final boolean reachBack;

        Removals(@Nullable String selected, boolean any, boolean reachBack) {
            this.selected = selected;
            this.any = any;
            this.reachBack = reachBack;
        }
    }
}
