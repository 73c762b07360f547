package io.lakeseam.flink.lake;

import static io.lakeseam.flink.error.Failures.refuse;
import static io.lakeseam.flink.error.Failures.unavailable;
import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.concurrent.Deadline;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.fluss.lake.SeamRegister;
import io.lakeseam.flink.paimon.PaimonTable;
import io.lakeseam.flink.paimon.TieredLake;
import io.lakeseam.flink.paimon.backfill.Backfills;
import io.lakeseam.flink.paimon.commit.LakeCommit;
import io.lakeseam.flink.paimon.write.FileChanges;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import javax.annotation.Nullable;
import org.apache.fluss.metadata.TableBucket;
import org.apache.paimon.Snapshot;
import org.slf4j.LoggerFactory;

/**
 * Registers a lake's newest backfill with Fluss, with the seams of the last round of tiering. It
 * has no lease, and Fluss no compare-and-set, so a tiering job may be at any step meanwhile.
 *
 * <p>Fluss's job plans a round from the registered seams. Before it commits, it only checks that
 * the lake has no round with a higher snapshot id than the registered one. So no entry made here
 * may move the seams forward past that check, or the job would write rows twice.
 */
final class BackfillPublisher {
    /** After this time, a round that Fluss does not know is taken for one whose job has ended. */
    private static final Duration REGISTRATION = Duration.ofSeconds(10);

    private final FlussTable fluss;
    private final PaimonTable lake;
    private final TieredLake snapshots;
    private final SeamRegister register;

    BackfillPublisher(FlussTable fluss, PaimonTable lake) {
        this.fluss = fluss;
        this.lake = lake;
        this.snapshots = new TieredLake(lake);
        this.register = new SeamRegister(fluss);
    }

    /** Refuses a backfill whose snapshot could not be read with the seams that there are. */
    void checkPossible(Optional<Snapshot> base) {
        SeamRegister.Seams tiered = register.latest();
        if (tiered.snapshotId > 0) {
            snapshots.checkNotRolledBack(
                    tiered.snapshotId, RoundCommitter.idOf(lake.snapshots().latest()));
        }
        if (!fluss.layout().hasPrimaryKey() || register.readable().snapshotId > 0) {
            return;
        }
        Map<TableBucket, Long> shown =
                base.map(snapshot -> shownBy(snapshot, tiered.offsets)).orElse(Map.of());
        if (ReadableSeams.wouldLoseRows(fluss, shown)) {
            throw refuse(
                    "Cannot backfill %s yet: its log has lost its start, and its lake does not show those rows, so Fluss's union read would miss them from then on. Nothing was written. Let tiering finish a round first%s.",
                    fluss.name(), lake.hasKeyVectors() ? ", after a compaction of the lake" : "");
        }
    }

    private Map<TableBucket, Long> shownBy(Snapshot snapshot, Map<TableBucket, Long> tiered) {
        return lake.hasKeyVectors()
                ? new ReadableSeams(fluss, lake, snapshot, tiered, register.readable().offsets)
                        .offsets
                : tiered;
    }

    /** Returns once Fluss's readable snapshot has every backfill that has been committed. */
    void publish() {
        Deadline deadline = Deadline.after(fluss.timeout().plus(REGISTRATION));
        while (!step()) {
            if (deadline.expired()) {
                throw unavailable(
                        null,
                        "The backfill of %s is in its lake, but Fluss does not show it yet. It appears whole with the next round of tiering. Do not run it again.",
                        fluss.name());
            }
            deadline.pause();
        }
    }

    private boolean step() {
        // Fluss is asked first, so that a round which lands in between looks unregistered.
        SeamRegister.Seams tiered = register.latest();
        SeamRegister.Seams shown = register.readable();
        Optional<Snapshot> newest = lake.snapshots().latest();
        long newestId = RoundCommitter.idOf(newest);
        Optional<Snapshot> backfill =
                snapshots.newest(newestId, shown.snapshotId, TieredLake::isBackfill);
        Snapshot round = snapshots.newest(newestId, 0, this::isRound).orElse(null);
        long roundId = round == null ? 0 : round.id();
        if (backfill.isEmpty() && !new Backfills(lake).after(shown.snapshotId).isEmpty()) {
            // Its snapshot has expired. Another job's compaction in Fluss's list would look like a
            // rollback.
            new LakeCommit(lake, TieredLake.BACKFILL_USER + "stand-in", Map.of())
                    .after(newest, new FileChanges(List.of()), snapshot -> {});
            return false;
        }
        if (backfill.isEmpty() && !tiered.isDangling) {
            // With deletion vectors, a round that is being registered may name an older snapshot.
            return !lake.hasKeyVectors()
                    || tiered.snapshotId >= roundId
                    || !isYoung(requireNonNull(round));
        }
        if (tiered.isDangling) {
            LoggerFactory.getLogger(BackfillPublisher.class)
                    .info("A round of tiering has overtaken the backfill of {}.", fluss.name());
        }
        Snapshot target =
                round != null && roundId > RoundCommitter.idOf(backfill)
                        ? round
                        : backfill.or(() -> newest).orElseThrow();
        if (round == null) {
            add(target, null, tiered.offsets);
            return false;
        }
        String file = TieredLake.seamsFileOf(round).orElseThrow();
        Optional<Map<TableBucket, Long>> known =
                tiered.snapshotId >= roundId
                        ? Optional.of(tiered.offsets)
                        : tiered.isDangling ? register.at(roundId) : Optional.empty();
        if (known.isPresent()) {
            add(target, file, known.get());
        } else if (!isYoung(round)) {
            Map<TableBucket, Long> seams = register.read(file);
            if (outdatePlans(newest, seams)) {
                add(target, null, seams);
            }
        }
        return false;
    }

    private boolean isRound(Snapshot snapshot) {
        return TieredLake.seamsFileOf(snapshot).filter(register::isOwnFile).isPresent();
    }

    private static boolean isYoung(Snapshot round) {
        return Math.abs(System.currentTimeMillis() - round.timeMillis()) < REGISTRATION.toMillis();
    }

    /**
     * Commits an empty round, which is left unregistered. A job that has planned from the seams
     * before the lost round then finds that out, registers this one, and plans again.
     */
    private boolean outdatePlans(Optional<Snapshot> newest, Map<TableBucket, Long> seams) {
        return new LakeCommit(
                        lake,
                        TieredLake.TIERING_USER,
                        Map.of(TieredLake.SEAMS_FILE, register.write(seams)))
                .after(newest, new FileChanges(List.of()), snapshot -> {})
                .isPresent();
    }

    /**
     * @param roundsFile the file of a round that is registered. Fluss's job deletes it with its
     *     next round, so an entry that comes after that one dangles, and cannot set the seams back.
     */
    private void add(Snapshot target, @Nullable String roundsFile, Map<TableBucket, Long> seams) {
        if (!lake.hasKeyVectors()) {
            String file = roundsFile == null ? register.write(seams) : roundsFile;
            register.add(target.id(), file, file);
            return;
        }
        // Fluss's job would make the last compaction readable if it had no entry.
        snapshots
                .newest(target.id(), 0, any -> any.commitKind() == Snapshot.CommitKind.COMPACT)
                .filter(compaction -> register.at(compaction.id()).isEmpty())
                .ifPresent(
                        compaction -> register.add(compaction.id(), register.write(seams), null));
        register.add(target.id(), register.write(seams), register.write(shownBy(target, seams)));
    }
}
