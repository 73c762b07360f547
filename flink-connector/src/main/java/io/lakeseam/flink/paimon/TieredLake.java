package io.lakeseam.flink.paimon;

import static java.util.Objects.requireNonNull;

import java.util.Optional;
import java.util.OptionalLong;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.Snapshot;
import org.apache.paimon.utils.SnapshotManager;

/** The snapshots of a Fluss table's lake, as its tiering job and its maintenance leave them. */
@Internal
public final class TieredLake {
    private static final String TIERING_USER = "__fluss_lake_tiering";

    private final PaimonTable lake;
    private final SnapshotManager snapshots;

    public TieredLake(PaimonTable lake) {
        this.lake = lake;
        this.snapshots = lake.unwrap().snapshotManager();
    }

    /**
     * How many of the oldest snapshots can expire before the one that Fluss's seams belong to. That
     * is the last round of tiering, or with deletion vectors the compaction before it.
     */
    public OptionalLong expirable() {
        return lake.call(
                "find the last round of tiering in " + lake.name(),
                () -> {
                    Optional<Snapshot> round = snapshots.latestSnapshotOfUser(TIERING_USER);
                    if (round.isEmpty()) {
                        return OptionalLong.empty();
                    }
                    long earliest = requireNonNull(snapshots.earliestSnapshotId());
                    long needed = round.get().id();
                    while (needed > earliest
                            && hasVectors()
                            && snapshots.snapshot(needed).commitKind()
                                    != Snapshot.CommitKind.COMPACT) {
                        needed--;
                    }
                    return OptionalLong.of(needed - earliest);
                });
    }

    private boolean hasVectors() {
        return lake.unwrap().coreOptions().deletionVectorsEnabled();
    }
}
