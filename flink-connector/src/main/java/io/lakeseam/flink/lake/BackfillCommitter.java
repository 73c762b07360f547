package io.lakeseam.flink.lake;

import static io.lakeseam.flink.error.Failures.refuse;
import static io.lakeseam.flink.error.Failures.unavailable;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.paimon.PaimonTable;
import io.lakeseam.flink.paimon.TieredLake;
import io.lakeseam.flink.paimon.backfill.Backfill;
import io.lakeseam.flink.paimon.backfill.Backfills;
import io.lakeseam.flink.paimon.commit.BackfillChanges;
import io.lakeseam.flink.paimon.commit.LakeCommit;
import io.lakeseam.flink.paimon.commit.UnusedFiles;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.store.StoredTable;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.Snapshot;

/** Commits all files of a backfill with one snapshot, once, and then makes Fluss show it. */
@Internal
public final class BackfillCommitter {
    private static final int ATTEMPTS = 30;

    private final BackfillTarget target;
    private final String user;
    private final @Nullable Map<String, String> overwrite;
    private final boolean overwritesWritten;

    /**
     * @param statement stays the same through restarts, and differs between statements
     * @param overwrite the PARTITION clause of an overwrite, or null to add rows
     * @param dynamic the table's {@code dynamic-partition-overwrite}
     */
    public BackfillCommitter(
            BackfillTarget target,
            String statement,
            @Nullable Map<String, String> overwrite,
            boolean dynamic) {
        this.target = target;
        this.user = TieredLake.BACKFILL_USER + statement;
        this.overwrite = overwrite;
        // A partition that is named must be emptied too if the statement has no rows.
        this.overwritesWritten = overwrite != null && dynamic && !target.isWhole(overwrite);
    }

    /** False if an earlier attempt has committed the rows. */
    public boolean commit(FileChanges changes) {
        try (StoredTable store = StoredTable.open(target.location)) {
            FlussTable fluss = store.log();
            fluss.checkId(target.tableId);
            target.checkTiered(fluss);
            PaimonTable lake = store.lakeForWriting();
            if (changes.isEmpty() && (overwrite == null || overwritesWritten)) {
                return true;
            }
            boolean fresh = land(fluss, lake, changes);
            new BackfillPublisher(fluss, lake).publish();
            new Backfills(lake).tidyUp();
            return fresh;
        }
    }

    private boolean land(FlussTable fluss, PaimonTable lake, FileChanges written) {

        FileChanges changes =
                BackfillTarget.skipsLevel0(lake) ? BackfillChanges.asCompacted(written) : written;
        LakeCommit commit = new LakeCommit(lake, user, Map.of());
        for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
            Optional<Snapshot> base = lake.snapshots().latest();
            if (new Backfills(lake).hasOneOf(user)) {
                return false;
            }
            try {
                checkBase(fluss, lake, commit, base, changes);
                Consumer<Snapshot> lastCheck = snapshot -> announce(fluss, lake, base, snapshot);
                Optional<Snapshot> landed =
                        overwrite == null
                                ? commit.after(base, changes, lastCheck)
                                : commit.overwriteAfter(
                                        base,
                                        changes,
                                        overwritesWritten ? null : overwrite,
                                        lastCheck);
                if (landed.isPresent()) {
                    UnusedFiles.delete(lake.unwrap(), BackfillChanges.compactedAway(written));
                    return true;
                }
                new Backfills(lake).tidyUp();
            } catch (LakeseamException e) {
                // After any other error, Flink gives the restarted committer the same files.
                if (Failures.isRefusal(e)) {
                    commit.discard(written);
                }
                throw e;
            }
        }
        throw unavailable(
                null,
                "Cannot backfill %s: other jobs have committed to its lake first, %d times in a row. Nothing was written. Run the statement again.",
                target,
                ATTEMPTS);
    }

    private void checkBase(
            FlussTable fluss,
            PaimonTable lake,
            LakeCommit commit,
            Optional<Snapshot> base,
            FileChanges changes) {
        Set<String> live = fluss.partitionIds().keySet();
        Set<String> changed = new TreeSet<>(BackfillChanges.partitions(lake, changes));
        Map<String, String> spec = overwrite;
        if (spec != null && !overwritesWritten) {
            live.stream().filter(name -> target.matches(name, spec)).forEach(changed::add);
        }
        changed.forEach(partition -> target.check(partition, live, spec != null));
        new BackfillPublisher(fluss, lake).checkPossible(base);
        if (spec == null
                && !BackfillTarget.skipsLevel0(lake)
                && commit.wouldLoseRows(base, changes)) {
            throw refuse(
                    "Cannot backfill %s: another statement has written the same buckets meanwhile, and its rows would win. Nothing was written. Run this one again.",
                    target);
        }
    }

    /** The snapshot's own manifests say what it changes, and Fluss is asked at the last moment. */
    private void announce(
            FlussTable fluss, PaimonTable lake, Optional<Snapshot> base, Snapshot snapshot) {
        Map<String, Backfill.RowCounts> counts = BackfillChanges.counts(lake, base, snapshot);
        Set<String> live = fluss.partitionIds().keySet();

        counts.forEach(
                (partition, rows) -> {
                    target.check(partition, live, overwrite != null);
                    if (BackfillTarget.skipsLevel0(lake) && overwrite == null && rows.before > 0) {
                        throw refuse(
                                "Cannot add rows to partition %s in the lake of %s: it has rows already, and with deletion vectors or the first-row engine the new ones would appear only with a compaction. Nothing was written. Use INSERT OVERWRITE, and select the old rows too.",
                                partition, target);
                    }
                });
        new Backfills(lake).announce(new Backfill(snapshot, target.stampMillis, counts));
    }
}
