package io.lakeseam.flink.sink;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.paimon.bookmark.Bookmark;
import io.lakeseam.flink.paimon.bookmark.BookmarkFiles;
import io.lakeseam.flink.paimon.bookmark.Bookmarks;
import io.lakeseam.flink.paimon.write.SinkTable;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.store.StoredTable;
import java.util.List;
import java.util.Optional;

/** One use of a sink behind scans with bookmarks, and the positions that its table has. */
final class BookmarkTarget {
    final Object key;
    final List<SourceTable> tables;
    private final SinkTable table;
    private final Bookmarks bookmarks;

    BookmarkTarget(Object key, WriteSpec spec, List<SourceTable> tables) {
        this.key = key;
        this.tables = tables;
        this.table = spec.table();
        if (spec.overwrite() != null) {
            throw tables.get(0).withoutATarget("an overwrite would drop those of earlier runs");
        }
        try (StoredTable store = StoredTable.openPlanned(spec.location())) {
            this.bookmarks = BookmarkFiles.latest(store.lake());
        }
        tables.forEach(this::checkName);
    }

    /** A target has one position for each name and source. */
    static List<String> keyOf(SourceTable source) {
        return List.of(requireNonNull(source.settings.bookmark), source.location().toString());
    }

    /** A name that has only other sources was most likely copied with the statement. */
    private void checkName(SourceTable source) {
        String name = requireNonNull(source.settings.bookmark);
        List<String> known =
                bookmarks.named(name).stream().map(mark -> mark.source).collect(toList());
        if (!known.isEmpty()
                && tables.stream()
                        .map(BookmarkTarget::keyOf)
                        .noneMatch(
                                read -> read.get(0).equals(name) && known.contains(read.get(1)))) {
            throw refuse(
                    "Cannot read %s from the bookmark '%s': in %s, that name belongs to %s. Choose another name, or CALL sys.reset_bookmark.",
                    source.location(), name, table, String.join(" and ", known));
        }
        if (tables.stream()
                .anyMatch(
                        other ->
                                keyOf(other).equals(keyOf(source))
                                        && !SourcePositions.identity(other)
                                                .equals(SourcePositions.identity(source)))) {
            throw refuse(
                    "Cannot read two different tables named %s from the one bookmark '%s'. Give each its own name.",
                    source.location(), name);
        }
    }

    /** Of two commits that move one bookmark, the second would fail and its rows be lost. */
    void checkApartFrom(BookmarkTarget other) {
        for (SourceTable source : tables) {
            if (other.reads(source) && folder().equals(other.folder())) {
                throw refuse(
                        "Cannot write %s twice in one job from the bookmark '%s' of %s: only one of the commits could move it. Give each insert its own name, or join them with UNION ALL.",
                        table, source.settings.bookmark, source.location());
            }
        }
    }

    private Object folder() {
        return table.unwrap().snapshotManager().snapshotDirectory();
    }

    /** Whether any of its scans has the same source and name. */
    boolean reads(SourceTable source) {
        return tables.stream().map(BookmarkTarget::keyOf).anyMatch(keyOf(source)::equals);
    }

    Optional<Bookmark> position(SourceTable source) {
        return bookmarks.find(keyOf(source).get(0), keyOf(source).get(1));
    }

    boolean agreesOn(SourceTable source, BookmarkTarget other) {
        return position(source)
                .map(mark -> mark.id)
                .equals(other.position(source).map(mark -> mark.id));
    }

    /** Whether both are at the same position in each source that they have in common. */
    boolean agreesWith(BookmarkTarget other) {
        return tables.stream().filter(other::reads).allMatch(source -> agreesOn(source, other));
    }

    @Override
    public String toString() {
        return table.toString();
    }
}
