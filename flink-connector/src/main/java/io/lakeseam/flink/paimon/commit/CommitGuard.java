package io.lakeseam.flink.paimon.commit;

import static io.lakeseam.flink.error.Failures.unavailable;

import io.lakeseam.flink.paimon.bookmark.BookmarkFiles;
import io.lakeseam.flink.paimon.bookmark.BookmarkMove;
import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.paimon.write.SinkTable;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.UUID;
import javax.annotation.Nullable;
import org.apache.paimon.Snapshot;
import org.apache.paimon.table.FileStoreTable;

/**
 * Checks the snapshot that each of Paimon's attempts builds on. An attempt lands only right after
 * that snapshot, so a commit that has passed cannot be overtaken, however long its process stalls.
 */
final class CommitGuard {
    private final SinkTable table;
    private final FileStoreTable stored;
    private final String user;
    private final HashIndexes indexes;

    /** Tells this committer's snapshots from those of its predecessor or successor. */
    final String id = UUID.randomUUID().toString();

    /**
     * The id of the newest snapshot that is known not to come from another committer of this user.
     */
    private long seen;

    /**
     * Whether this committer has made a snapshot since {@link #beforeDeciding}, so that only
     * compactions and markers are left to commit.
     */
    private boolean decided;

    private FileChanges changes = new FileChanges(List.of());
    private Set<BucketId> reported = Set.of();
    private boolean overwrites;

    /**
     * Names the snapshot against which the changes were last checked. It is null before the first
     * attempt, and empty for a new table.
     */
    private @Nullable String passedOn;

    private List<BookmarkMove> moves = List.of();

    /** Names the file of bookmarks that was written for the present attempt. */
    private OptionalLong bookmarks = OptionalLong.empty();

    /** The newest snapshot that the changes have made. */
    private @Nullable Snapshot own;

    CommitGuard(SinkTable table, FileStoreTable stored, String user, HashIndexes indexes) {
        this.table = table;
        this.stored = stored;
        this.user = user;
        this.indexes = indexes;
    }

    /** Call it before reading the user's newest snapshot to decide what to commit. */
    void beforeDeciding() {
        seen = table.latestSnapshotId();
        decided = false;
    }

    /**
     * Call it before giving changes to Paimon.
     *
     * @param stale the buckets that the snapshot will name as stale
     */
    void expect(FileChanges next, boolean overwrite, Set<BucketId> stale) {
        changes = next;
        overwrites = overwrite;
        reported = Set.copyOf(stale);
        passedOn = null;
        own = null;
        moves = List.of();
        bookmarks = OptionalLong.empty();
    }

    /** Adds moves of bookmarks to the changes that are expected. */
    void expect(List<BookmarkMove> next) {
        moves = next;
    }

    /**
     * The {@code nextRowId} that a snapshot of the present attempt needs, if it moves bookmarks.
     */
    OptionalLong bookmarksOf(Snapshot snapshot) {
        return own == null && snapshot.commitKind() != Snapshot.CommitKind.COMPACT
                ? bookmarks
                : OptionalLong.empty();
    }

    /** Call it when Paimon has returned. */
    void finished() {
        decided |= passedOn != null;
    }

    /**
     * Whether the rows of the changes are in the table, so that only their compactions are left.
     */
    boolean hasAppended() {
        return own != null;
    }

    void check(Optional<Snapshot> base) {
        checkLineage(base);
        String name = base.map(Snapshot::deltaManifestList).orElse("");
        if (name.equals(passedOn)) {
            return;
        }
        if (own != null) {
            if (own.commitKind() != Snapshot.CommitKind.COMPACT && own.id() != seen) {
                checkBuckets(changes.compactions(), base);
            }
        } else if (!overwrites) {
            moveBookmarks(base);
            checkBuckets(changes, base);
        } else if (passedOn != null) {
            // Paimon 1.3 would delete only the files that it found at first.
            throw new Overtaken(null);
        }
        passedOn = name;
    }

    private void moveBookmarks(Optional<Snapshot> base) {
        try {
            if (!moves.isEmpty()) {
                bookmarks = OptionalLong.of(new BookmarkFiles(table, stored).write(base, moves));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void checkLineage(Optional<Snapshot> base) {
        long newest = base.map(Snapshot::id).orElse(0L);
        for (long next = seen + 1; next <= newest; next++) {
            try {
                Snapshot snapshot =
                        next == newest
                                ? base.orElseThrow()
                                : stored.snapshotManager().tryGetSnapshot(next);
                SnapshotStamp stamp = new SnapshotStamp(snapshot);
                if (!snapshot.commitUser().equals(user) || stamp.isExpiry()) {
                    continue;
                }
                if (!stamp.is(SnapshotStamp.COMMITTER, id)) {
                    throw new Outdated();
                }
                if (passedOn != null) {
                    own = snapshot;
                    decided = true;
                }
            } catch (FileNotFoundException expired) {
                if (!decided) {
                    throw passedOn == null
                            ? new Outdated()
                            : unavailable(
                                    expired,
                                    "Cannot commit to %s: snapshot %d expired during the commit. A restart looks again. Raise snapshot.time-retained.",
                                    table,
                                    next);
                }
            }
        }
        seen = newest;
    }

    private void checkBuckets(FileChanges pending, Optional<Snapshot> base) {
        if (pending.isEmpty() || !table.isBucketed()) {
            return;
        }
        StoredBuckets buckets = new StoredBuckets(stored, base, pending.buckets());
        Conflicts conflicts = new Conflicts(table, pending, buckets, indexes);
        // A writer that never compacts has no use for the other job's files.
        boolean unreported =
                !stored.coreOptions().writeOnly() && !reported.containsAll(conflicts.stale);
        if (!conflicts.misplaced.isEmpty()
                || unreported
                || !pending.only(conflicts.stale::contains).compactions().isEmpty()) {
            throw new Overtaken(conflicts);
        }
    }

    /** Another job has changed the table, so that the changes cannot land as they are. */
    static final class Overtaken extends RuntimeException {
        private static final long serialVersionUID = 1L;

        /** Null if it is enough to try again. */
        final transient @Nullable Conflicts conflicts;

        Overtaken(@Nullable Conflicts conflicts) {
            this.conflicts = conflicts;
        }
    }

    /**
     * Another committer of the same user may have committed, so what to commit must be decided
     * again.
     */
    static final class Outdated extends RuntimeException {
        private static final long serialVersionUID = 1L;
    }
}
