package io.lakeseam.flink.paimon;

import static io.lakeseam.flink.error.Failures.refuse;
import static io.lakeseam.flink.error.Failures.unavailable;
import static org.apache.paimon.types.DataTypeFamily.CHARACTER_STRING;
import static org.apache.paimon.types.DataTypeFamily.INTEGER_NUMERIC;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.config.LakeOptions;
import io.lakeseam.flink.paimon.row.PaimonFilters;
import io.lakeseam.flink.table.PartitionNames;
import java.time.DateTimeException;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.Snapshot;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.partition.PartitionTimeExtractor;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.table.ExpireSnapshots;
import org.apache.paimon.table.ExpireSnapshotsImpl;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.utils.SnapshotManager;

/**
 * What the snapshots and schemas of a Fluss table's lake tell of its tiering and its maintenance.
 * Fluss copies each change of its table's options to the lake, so the schemas have their history.
 */
@Internal
public final class TieredLake {
    public static final String TIERING_USER = "__fluss_lake_tiering";

    /** Starts the commit user of each backfill. */
    public static final String BACKFILL_USER = "lakeseam-backfill-";

    /** The property in which each snapshot of a round names the file with its seams. */
    public static final String SEAMS_FILE = "fluss-offsets";

    private static final String ENABLED = LakeOptions.OF_FLUSS + "table.datalake.enabled";

    /**
     * The zone in which a partition expires first. Paimon uses the zone of whichever JVM expires
     * it.
     */
    private static final ZoneOffset EARLIEST_ZONE = ZoneOffset.MAX;

    private final PaimonTable lake;
    private final FileStoreTable table;
    private final SnapshotManager snapshots;
    private @Nullable List<TableSchema> schemas;

    public TieredLake(PaimonTable lake) {
        this.lake = lake;
        this.table = lake.unwrap();
        this.snapshots = table.snapshotManager();
    }

    /**
     * The snapshot to read with the seams that Fluss has registered for a snapshot id. If that one
     * has expired, a later one with the same rows stands in.
     *
     * @param tieredOffsets the sum of the seams
     */
    public Snapshot ofSeams(long id, long tieredOffsets) {
        Optional<Snapshot> registered = lake.snapshots().find(id);
        if (registered.isPresent()) {
            if (tookTheIdOfARound(registered.get())) {
                throw rolledBack(id);
            }
            return registered.get();
        }
        Snapshot newest =
                lake.snapshots()
                        .latest()
                        .filter(found -> found.id() > id)
                        .orElseThrow(() -> rolledBack(id));
        // A key table's log has whole rows, so it can be replayed from an earlier seam.
        if (!table.primaryKeys().isEmpty()) {
            return newest;
        }
        Long rows = newest.totalRecordCount();
        if (rows != null && rows <= tieredOffsets && lastRound().isEmpty()) {
            return newest;
        }
        throw unavailable(
                null,
                "Cannot read %s: Fluss's seams belong to lake snapshot %d, which has expired. Let tiering commit again, and raise snapshot.time-retained.",
                lake.name(),
                id);
    }

    /**
     * Refuses a lake that has lost the snapshot which Fluss has registered, other than by expiry.
     */
    public void checkNotRolledBack(long registered, long newest) {
        if (newest < registered
                || lake.snapshots().find(registered).filter(this::tookTheIdOfARound).isPresent()) {
            throw rolledBack(registered);
        }
    }

    /** The file with the seams of a round's snapshot, be it the round's compaction. */
    public static Optional<String> seamsFileOf(Snapshot snapshot) {
        return Optional.ofNullable(snapshot.properties())
                .filter(any -> snapshot.commitUser().equals(TIERING_USER))
                .map(properties -> properties.get(SEAMS_FILE));
    }

    /** The newest snapshot in {@code (after, from]} that passes a test, if it has not expired. */
    public Optional<Snapshot> newest(
            long from, long after, java.util.function.Predicate<Snapshot> test) {
        return lake.call(
                "read the snapshots of " + lake.name(),
                () -> TableSnapshots.back(table, from, after).filter(test).findFirst());
    }

    public static boolean isBackfill(Snapshot snapshot) {
        return snapshot.commitUser().startsWith(BACKFILL_USER);
    }

    /**
     * Whether another job's compaction has the id that Fluss registered for a round of tiering, as
     * after a rollback. Fluss itself registers such a compaction only for a table with deletion
     * vectors.
     */
    private boolean tookTheIdOfARound(Snapshot snapshot) {
        return snapshot.commitKind() == Snapshot.CommitKind.COMPACT
                && !snapshot.commitUser().equals(TIERING_USER)
                && !table.coreOptions().deletionVectorsEnabled()
                && options().noneMatch(CoreOptions::deletionVectorsEnabled);
    }

    private LakeseamException rolledBack(long id) {
        return refuse(
                "Cannot read %s: its lake was rolled back or created again, and lacks the rows of snapshot %d that Fluss's seams belong to. Stop its tiering, and restore the lake's folder. Or drop the lake with table.datalake.enabled off, to read what Fluss alone has.",
                lake.name(), id);
    }

    private Optional<Snapshot> lastRound() {
        return lake.call(
                "find the last round of tiering in " + lake.name(),
                () -> snapshots.latestSnapshotOfUser(TIERING_USER));
    }

    /**
     * An expiry that stops before the snapshot which Fluss's seams belong to, since Fluss's own
     * union read needs it. That is the last round of tiering, or with deletion vectors the
     * compaction before it. Before the first round it is the last backfill.
     */
    public static ExpireSnapshots expiryUpToTheSeams(FileStoreTable lake) {
        SnapshotManager snapshots = lake.snapshotManager();
        return new ExpireSnapshotsImpl(
                snapshots,
                lake.changelogManager(),
                lake.store().newSnapshotDeletion(),
                lake.store().newTagManager()) {
            @Override
            public int expireUntil(long earliest, long end) {
                Optional<Snapshot> round =
                        snapshots
                                .latestSnapshotOfUser(TIERING_USER)
                                .or(
                                        () ->
                                                TableSnapshots.back(
                                                                lake,
                                                                TableSnapshots.latestId(lake),
                                                                0)
                                                        .filter(TieredLake::isBackfill)
                                                        .findFirst());
                long needed = round.map(Snapshot::id).orElse(end);
                while (round.isPresent()
                        && needed > earliest
                        && lake.coreOptions().deletionVectorsEnabled()
                        && snapshots.snapshot(needed).commitKind() != Snapshot.CommitKind.COMPACT) {
                    needed--;
                }
                return super.expireUntil(earliest, Math.min(end, needed));
            }
        };
    }

    /** Whether a snapshot is a round of tiering, and no compaction or other job's commit. */
    public static boolean isRound(Snapshot snapshot) {
        return snapshot.commitKind() == Snapshot.CommitKind.APPEND
                && snapshot.commitUser().equals(TIERING_USER);
    }

    /** When tiering was last turned on, by the clock of Fluss's coordinator. */
    public long turnedOnMillis() {
        long since = Long.MAX_VALUE;
        boolean on = false;
        for (TableSchema schema : schemas()) {
            boolean before = on;
            on = Boolean.parseBoolean(schema.options().get(ENABLED));
            since = on && !before ? schema.timeMillis() : since;
        }
        return since;
    }

    /**
     * Refuses a lake that has, or had when some of the given files were written, an option under
     * which it holds other rows than its Fluss table.
     */
    public void checkKeepsRows(Set<Long> schemasOfFiles) {
        boolean keyed = !table.primaryKeys().isEmpty();
        Stream<Map<String, String>> earlier =
                schemasOfFiles.stream().allMatch(id -> id == table.schema().id())
                        ? Stream.of()
                        : schemas().stream()
                                .filter(schema -> schemasOfFiles.contains(schema.id()))
                                .map(TableSchema::options);
        Optional<String> changing =
                Stream.concat(Stream.of(table.options()), earlier)
                        .flatMap(options -> LakeOptions.changingRows(options, keyed).stream())
                        .findFirst();
        if (changing.isPresent()) {
            throw refuse(
                    "Cannot read %s: its lake has the option '%s', or files that were written under it, and so may hold other rows than Fluss. If nothing was tiered under it, reset it on the lake. Otherwise turn table.datalake.enabled off, save what only %1$s$lake has, drop the lake through the 'paimon' catalog, and copy the table into a new one.",
                    lake.name(), changing.get());
        }
    }

    /**
     * Those of the named partitions whose tiered rows a snapshot may lack: it has no file of
     * theirs, or they are old enough for a partition.expiration-time that the lake has had.
     */
    public Set<String> mayLackRowsOf(Snapshot snapshot, Collection<String> names) {

        Predicate named =
                PaimonFilters.toPredicate(
                        PartitionNames.anyOf(names, lake.partitionType()),
                        table.schema().logicalPartitionType());
        List<BinaryRow> withFiles =
                lake.call(
                        "list the partitions of " + lake.name(),
                        () ->
                                table.store()
                                        .newScan()
                                        .withSnapshot(snapshot)
                                        .withPartitionFilter(named)
                                        .listPartitions());
        Set<String> lacking = new HashSet<>(names);
        withFiles.stream()
                .map(lake.partitionNames())
                .filter(name -> options().noneMatch(options -> mayHaveExpired(name, options)))
                .forEach(lacking::remove);
        return lacking;
    }

    private boolean mayHaveExpired(String partition, CoreOptions options) {
        if (options.partitionExpireTime() == null) {
            return false;
        }
        String strategy = options.toMap().get(CoreOptions.PARTITION_EXPIRATION_STRATEGY.key());
        if (strategy != null && !strategy.equalsIgnoreCase("values-time")) {
            return true;
        }
        try {
            return new PartitionTimeExtractor(
                            options.partitionTimestampPattern(),
                            options.partitionTimestampFormatter())
                    .extract(table.partitionKeys(), PartitionNames.parts(partition))
                    .isBefore(
                            LocalDateTime.now(EARLIEST_ZONE).minus(options.partitionExpireTime()));
        } catch (IllegalArgumentException invalidPattern) {
            return false;
        } catch (DateTimeException e) {
            // Paimon passes over what it cannot parse, but spells some types in its own way.
            return table.schema().logicalPartitionType().getFieldTypes().stream()
                    .anyMatch(type -> !type.isAnyOf(CHARACTER_STRING, INTEGER_NUMERIC));
        }
    }

    private Stream<CoreOptions> options() {
        return schemas().stream().map(schema -> new CoreOptions(schema.options()));
    }

    private List<TableSchema> schemas() {
        if (schemas == null) {
            String what = "load the schemas of " + lake.name();
            schemas = new ArrayList<>(lake.call(what, table.schemaManager()::listAll));
            schemas.sort(Comparator.comparingLong(TableSchema::id));
        }
        return schemas;
    }
}
