package io.lakeseam.flink.lake;

import static io.lakeseam.flink.error.Failures.refuse;
import static io.lakeseam.flink.error.Failures.unavailable;
import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.fluss.lake.SeamRegister;
import io.lakeseam.flink.paimon.PaimonTable;
import io.lakeseam.flink.paimon.TieredLake;
import io.lakeseam.flink.paimon.backfill.Backfill;
import io.lakeseam.flink.paimon.backfill.Backfills;
import io.lakeseam.flink.paimon.commit.BackfillChanges;
import io.lakeseam.flink.paimon.commit.LakeCommit;
import io.lakeseam.flink.paimon.commit.UnusedFiles;
import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.paimon.write.FileChanges;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.fluss.metadata.TableBucket;
import org.apache.paimon.Snapshot;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The two commits of one round of tiering: to the lake, and then to Fluss. It is used only while
 * the round has the table's lease.
 */
@Internal
public final class RoundCommitter {
    private static final Logger LOG = LoggerFactory.getLogger(RoundCommitter.class);
    private static final int ATTEMPTS = 30;

    /** Earlier rounds have dealt with the compactions that lie more snapshots back than this. */
    private static final int LOOK_BACK = 16;

    private final FlussTable fluss;
    private final PaimonTable lake;
    private final TieredLake rounds;
    private final SeamRegister register;
    private final Runnable renewLease;

    /** What Fluss had registered when the round began, and the lake's newest snapshot then. */
    private SeamRegister.Seams start;

    private long startSnapshot;
    private boolean registering;

    /**
     * @param renewLease throws if the round has lost its lease
     */
    public RoundCommitter(FlussTable fluss, PaimonTable lake, Runnable renewLease) {
        this.fluss = fluss;
        this.lake = lake;
        this.rounds = new TieredLake(lake);
        this.register = new SeamRegister(fluss);
        this.renewLease = renewLease;
        this.start = register.latest();
    }

    /**
     * Gives the seams that the round goes on from. If a job has ended between its two commits, this
     * makes the second one first.
     */
    public Map<TableBucket, Long> begin() {
        startSnapshot = idOf(lake.snapshots().latest());
        Optional<Snapshot> round =
                rounds.newest(startSnapshot, start.snapshotId, this::isRoundOfThisTable);
        // Another entry for a file that is gone would only make Fluss's list longer.
        if (round.isPresent() && !(start.isDangling && register.isDangling(round.get().id()))) {
            LOG.info("Registering snapshot {} of {} with Fluss.", round.get().id(), fluss.name());
            long id =
                    rounds.newest(startSnapshot, round.get().id(), TieredLake::isBackfill)
                            .orElse(round.get())
                            .id();
            String file = TieredLake.seamsFileOf(round.get()).orElseThrow();
            add(id, file, lake.hasKeyVectors() ? null : file, SeamRegister.KEEP_ALL, Map.of());
            start = register.latest();
        }
        if (start.isDangling) {
            throw unavailable(
                    null,
                    "Cannot tier %s: the file with its seams is missing from Fluss's remote storage. Restore that file.",
                    fluss.name());
        }
        if (start.snapshotId > 0) {
            rounds.checkNotRolledBack(start.snapshotId, startSnapshot);
        }
        return start.offsets;
    }

    private boolean isRoundOfThisTable(Snapshot snapshot) {
        Optional<String> file = TieredLake.seamsFileOf(snapshot);
        if (file.filter(text -> text.contains("{")).isPresent()) {
            throw refuse(
                    "Cannot tier %s: Fluss 0.8 has made its lake snapshot %d, and never registered it. Run the tiering job of that release once more.",
                    fluss.name(), snapshot.id());
        }
        return file.filter(register::isOwnFile).isPresent();
    }

    /**
     * Commits a round's files. If that fails before a snapshot can have landed, they are deleted.
     *
     * @param moved how far each bucket has got that has moved at all
     */
    public void commit(FileChanges changes, Map<TableBucket, SeamRegister.Position> moved) {
        Map<TableBucket, Long> seams = new HashMap<>(start.offsets);
        moved.forEach((bucket, position) -> seams.put(bucket, position.seam));
        String file;
        try {
            file = register.write(seams);
        } catch (RuntimeException e) {
            discard(changes);
            throw e;
        }
        Snapshot appended = append(changes, file);
        Snapshot last = compact(appended, changes, file).orElse(appended);
        if (lake.hasKeyVectors()) {
            registerWithVectors(appended, last, file, seams, moved);
        } else {
            add(last.id(), file, file, start.snapshotId, moved);
        }
    }

    /** Deletes the files of a round that will not be committed. */
    public void discard(FileChanges changes) {
        UnusedFiles.delete(lake.unwrap(), changes);
    }

    private LakeCommit newCommit(String file) {
        return new LakeCommit(lake, TieredLake.TIERING_USER, Map.of(TieredLake.SEAMS_FILE, file));
    }

    private Snapshot append(FileChanges changes, String file) {
        LakeCommit commit = newCommit(file);
        try {
            for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
                Optional<Snapshot> base = lake.snapshots().latest();
                if (idOf(base) != startSnapshot) {
                    checkOthersCommits(idOf(base), changes);
                }
                Optional<Snapshot> landed =
                        commit.after(base, changes.appends(), snapshot -> renewLease.run());
                if (landed.isPresent()) {
                    return landed.get();
                }
            }
            throw mustStartAgain(
                    "other jobs have committed first, " + ATTEMPTS + " times in a row");
        } catch (RuntimeException e) {
            commit.discard(changes);
            throw e;
        }
    }

    private void checkOthersCommits(long newest, FileChanges changes) {
        if (newest < startSnapshot) {
            throw mustStartAgain("its lake has been rolled back");
        }
        // The snapshot of another job's round may have expired, but then Fluss has its seams.
        if (rounds.newest(newest, startSnapshot, any -> TieredLake.seamsFileOf(any).isPresent())
                        .isPresent()
                || !register.latest().offsets.equals(start.offsets)) {
            throw mustStartAgain("another job has tiered it meanwhile");
        }
        Set<String> written = BackfillChanges.partitions(lake, changes);
        for (Backfill backfill : new Backfills(lake).after(startSnapshot)) {
            // The partition has been dropped or created since, and its rows would be out of order.
            if (backfill.overwrites || fluss.layout().hasPrimaryKey()) {
                backfill.firstOf(written::contains)
                        .ifPresent(
                                partition -> {
                                    throw mustStartAgain(backfill.describe(partition));
                                });
            }
        }
    }

    private LakeseamException mustStartAgain(String cause) {
        return unavailable(
                null,
                "Cannot commit this round of tiering of %s: %s. The next round starts afresh.",
                fluss.name(),
                cause);
    }

    /** The rows are in the lake by now, so a compaction that cannot land is only left out. */
    private Optional<Snapshot> compact(Snapshot appended, FileChanges changes, String file) {
        FileChanges compactions = changes.compactions();
        if (compactions.isEmpty()) {
            return Optional.empty();
        }
        LakeCommit commit = newCommit(file);
        Optional<Snapshot> base = Optional.of(appended);
        Optional<Snapshot> landed = Optional.empty();
        try {
            Set<BucketId> stale =
                    appended.id() == startSnapshot + 1
                            ? Set.of()
                            : commit.changedByOthers(base, compactions);
            commit.discard(compactions.only(stale::contains));
            FileChanges valid = compactions.only(bucket -> !stale.contains(bucket));
            if (!valid.isEmpty()) {
                landed = commit.after(base, valid, snapshot -> renewLease.run());
            }
        } catch (RuntimeException e) {
            if (commit.isInDoubt()) {
                throw e;
            }
            LOG.info("Leaving out a compaction of {}.", fluss.name(), lake.safeCause(e));
        }
        commit.discard(compactions);
        return landed;
    }

    /**
     * The readable snapshot is the newest compaction. As in Fluss's job, a round's own compaction
     * is never the first: Fluss's union read can give extra rows once it has a readable snapshot.
     */
    private void registerWithVectors(
            Snapshot appended,
            Snapshot last,
            String file,
            Map<TableBucket, Long> seams,
            Map<TableBucket, SeamRegister.Position> moved) {
        SeamRegister.Seams shown = register.readable();
        Snapshot compaction =
                rounds.newest(
                                last.id(),
                                Math.max(shown.snapshotId, start.snapshotId - LOOK_BACK),
                                any ->
                                        any.commitKind() == Snapshot.CommitKind.COMPACT
                                                && (shown.snapshotId > 0
                                                        || !isRoundOfThisTable(any)))
                        .orElse(null);
        if (compaction == null) {
            add(last.id(), file, null, SeamRegister.KEEP_ALL, moved);
            return;
        }
        Optional<Long> before = entryAtOrBefore(compaction);
        Map<TableBucket, Long> tiered =
                compaction.id() > appended.id() ? seams : before.flatMap(register::at).orElse(null);
        ReadableSeams readable =
                tiered == null
                        ? null
                        : new ReadableSeams(fluss, lake, compaction, tiered, shown.offsets);
        // As in Fluss's job, each bucket that has been tiered must have been compacted once.
        if (readable == null
                || !readable.offsets.keySet().containsAll(requireNonNull(tiered).keySet())
                || (shown.snapshotId == 0
                        && ReadableSeams.wouldLoseRows(fluss, readable.offsets))) {
            add(last.id(), file, null, SeamRegister.KEEP_ALL, moved);
            return;
        }
        long keepFrom = Math.min(readable.oldestRound, before.orElse(SeamRegister.KEEP_ALL));
        String readableFile = register.write(readable.offsets);
        if (compaction.id() == last.id()) {
            add(last.id(), file, readableFile, keepFrom, moved);
        } else {
            String tieredFile = register.write(requireNonNull(tiered));
            add(compaction.id(), tieredFile, readableFile, keepFrom, Map.of());
            add(last.id(), file, null, SeamRegister.KEEP_ALL, moved);
        }
    }

    /** The id under which Fluss has the seams of the last earlier round before a compaction. */
    private Optional<Long> entryAtOrBefore(Snapshot compaction) {
        return compaction.id() >= start.snapshotId
                ? Optional.of(start.snapshotId)
                : rounds.newest(compaction.id(), 0, this::isRoundOfThisTable).map(Snapshot::id);
    }

    /**
     * The lease is renewed before each attempt. An entry that came while another job plans a round
     * would make Fluss's job believe that its plan had started from that entry, and write rows
     * twice.
     */
    private void add(
            long snapshotId,
            String tiered,
            @Nullable String readable,
            long keepFrom,
            Map<TableBucket, SeamRegister.Position> moved) {
        register.add(
                snapshotId,
                tiered,
                readable,
                keepFrom,
                moved,
                () -> {
                    renewLease.run();
                    registering = true;
                });
        registering = false;
    }

    /** Whether Fluss may yet act on a request that has failed, so that no other round may begin. */
    public boolean mayStillRegister() {
        return registering;
    }

    /** Expires what the lake's options say. Call it after {@link #commit}. */
    public void expire() {
        try {
            new Backfills(lake).tidyUp();
            newCommit("").maintain();
        } catch (Exception e) {
            LOG.warn(
                    "The next round will expire the snapshots of {}.",
                    fluss.name(),
                    lake.safeCause(e));
        }
    }

    static long idOf(Optional<Snapshot> snapshot) {
        return snapshot.map(Snapshot::id).orElse(0L);
    }
}
