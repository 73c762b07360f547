package io.lakeseam.flink.scan.plan;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.ScanSettings;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.paimon.backfill.Backfill;
import io.lakeseam.flink.paimon.backfill.Backfills;
import io.lakeseam.flink.source.StartupMode;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.RowForm;
import java.util.List;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.fluss.client.metadata.LakeSnapshot;
import org.slf4j.LoggerFactory;

/**
 * Stops the reads of a Fluss table that promise every row and go by its log, which has no row of a
 * backfill: ranges of changes, bookmarks, and streams.
 */
@Internal
public final class BackfillChecks {
    private final SourceTable table;
    private final PartitionChoice partitions;

    public BackfillChecks(SourceTable table, PartitionChoice partitions) {
        this.table = table;
        this.partitions = partitions;
    }

    /** A stream of the table itself that starts at a place in the log promises only the log. */
    private boolean apply() {
        ScanSettings settings = table.settings;
        return !settings.ignoresBackfills
                && (settings.startup == StartupMode.FULL
                        || (settings.startup == StartupMode.TIMESTAMP
                                && (settings.form != RowForm.ROWS || !settings.follows)));
    }

    /** Refuses a range of changes that has a backfill. */
    void checkRange(StoredTable store, ReadContext end) {
        ReadContext after = table.afterContext();
        long known = after == null || after.isOfThePast() ? 0 : lakeOf(after);
        if (!apply() || (lakeOf(end) <= known && (shownBy(store) <= known || !hasALake(store)))) {
            return;
        }
        for (Backfill backfill : new Backfills(store.lake()).after(known)) {
            boolean isBefore =
                    after == null
                            ? backfill.committedMillis < table.settings.startupMillis
                            : has(after, backfill);
            // A later overwrite has taken away the records that the lake had of a dropped
            // partition.
            boolean erases =
                    backfill.partitions.keySet().stream()
                            .filter(backfill::hasReplaced)
                            .anyMatch(partitions::selects);
            boolean isWithin =
                    end.isOfThePast()
                            ? backfill.committedMillis <= end.asOf().toEpochMilli()
                            : has(end, backfill);
            if (!isBefore && (isWithin || erases)) {
                refuseIfSelected(backfill, "read the changes of", table.howToStartAfresh());
            }
        }
    }

    /** Refuses a stream that starts at a time before a backfill which its lake snapshot has. */
    void checkStart(StoredTable store, ReadContext start) {
        if (apply() && start.isOfThePast() && lakeOf(start) > 0) {
            new Backfills(store.lake())
                    .all().stream()
                            .filter(backfill -> !has(start, backfill))
                            .forEach(this::stopStream);
        }
    }

    /**
     * Stops a stream if Fluss shows a backfill after a lake snapshot.
     *
     * @return the snapshot up to which there is none
     */
    public long checkSince(StoredTable store, long snapshotId) {
        long shown;
        List<Backfill> since;
        try {
            shown = shownBy(store);
            since =
                    shown > snapshotId && apply() && hasALake(store)
                            ? new Backfills(store.lake()).after(snapshotId)
                            : List.of();
        } catch (LakeseamException e) {
            // The stream needs neither Fluss's coordinator nor the lake, so it goes on meanwhile.
            LoggerFactory.getLogger(BackfillChecks.class)
                    .warn("Cannot tell for now whether {} was backfilled.", table.location(), e);
            return snapshotId;
        }

        since.stream().filter(backfill -> backfill.snapshotId <= shown).forEach(this::stopStream);
        return Math.max(shown, snapshotId);
    }

    private static boolean hasALake(StoredTable store) {
        return store.log().isTiered() || !store.head().lostItsLake;
    }

    /** The lake snapshot that a read of the table would start from now, or 0. */
    public static long shownBy(StoredTable store) {
        return store.log().mayHaveALake()
                ? store.log().readableLakeSnapshot().map(LakeSnapshot::getSnapshotId).orElse(0L)
                : 0;
    }

    private void stopStream(Backfill backfill) {
        refuseIfSelected(
                backfill, "follow", "Start the job afresh, which reads them from the lake.");
    }

    private void refuseIfSelected(Backfill backfill, String verb, String remedy) {
        Optional<String> partition = backfill.firstOf(partitions::selects);
        if (partition.isPresent()) {
            throw refuse(
                    "Cannot %s %s: %s, and its log has none of those rows. %s To go on without them, set '%s' = 'true'.",
                    verb,
                    table.location(),
                    backfill.describe(partition.get()),
                    remedy,
                    LakeseamOptions.IGNORE_BACKFILLS.key());
        }
    }

    private static long lakeOf(ReadContext context) {
        return context.lakeSnapshotId().orElse(0);
    }

    private static boolean has(ReadContext context, Backfill backfill) {
        return backfill.snapshotId <= lakeOf(context)
                && (!context.isOfThePast()
                        || backfill.committedMillis <= context.asOf().toEpochMilli());
    }
}
