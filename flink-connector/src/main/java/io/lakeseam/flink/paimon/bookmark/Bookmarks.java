package io.lakeseam.flink.paimon.bookmark;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.core.JsonProcessingException;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;

/** All bookmarks that a table has at one snapshot. It is immutable. */
@Internal
public final class Bookmarks {
    static final ObjectMapper JSON = new ObjectMapper();
    private static final int VERSION = 1;

    private final Object table;
    private final List<Bookmark> all;

    /**
     * Null unless the table has lost track of its bookmarks. It then has the names that were reset
     * since, which alone are known to have no other position than those here.
     */
    private final @Nullable Set<String> resetSinceLoss;

    private Bookmarks(Object table, List<Bookmark> all, @Nullable Set<String> resetSinceLoss) {
        this.table = table;
        this.all = List.copyOf(all);
        this.resetSinceLoss = resetSinceLoss;
    }

    static Bookmarks none(Object table) {
        return new Bookmarks(table, List.of(), null);
    }

    static Bookmarks lost(Object table) {
        return new Bookmarks(table, List.of(), Set.of());
    }

    public List<Bookmark> all() {
        return all;
    }

    /** Whether the table has no position under a name only because it has lost it, perhaps. */
    public boolean mayHaveLost(String name) {
        return resetSinceLoss != null && !resetSinceLoss.contains(name);
    }

    /** The position of each source under a name. */
    public List<Bookmark> named(String name) {
        if (mayHaveLost(name)) {
            throw refuse(
                    "Cannot tell what %s has had under the bookmark '%s': it had bookmarks, and its snapshots no longer lead to them. That follows from a copy without the folder 'lakeseam', a commit by a Paimon before 1.3, a rollback to before its first bookmark, or a rollback_to_as_latest that may have undone another. Remove the rows that the bookmark has brought, and CALL sys.reset_bookmark, so that the next run reads the whole source.",
                    table, name);
        }
        return all.stream().filter(mark -> mark.name.equals(name)).collect(toList());
    }

    public Optional<Bookmark> find(String name, String source) {
        return named(name).stream().filter(mark -> mark.source.equals(source)).findFirst();
    }

    /** The bookmarks after a move. It refuses one that does not start where the bookmark is. */
    Bookmarks after(BookmarkMove move) {
        List<Bookmark> moved = new ArrayList<>(all);
        Bookmark to = move.to;
        if (to == null) {
            moved.removeIf(mark -> mark.name.equals(move.name));
            return new Bookmarks(
                    table,
                    moved,
                    resetSinceLoss == null
                            ? null
                            : Stream.concat(resetSinceLoss.stream(), Stream.of(move.name))
                                    .collect(toSet()));
        }
        Optional<Bookmark> now = find(to.name, to.source);
        if (!now.map(mark -> mark.id).equals(Optional.ofNullable(move.fromId))) {
            throw refuse(
                    "Cannot commit to %s: its bookmark '%s' of %s has moved since this job was planned, by another run, a reset or a rollback. Nothing of this job is in the table. Run the statement again.",
                    table, to.name, to.source);
        }
        now.ifPresent(moved::remove);
        moved.add(to);
        return new Bookmarks(table, moved, resetSinceLoss);
    }

    String toJson() {
        ObjectNode root = JSON.createObjectNode().put("version", VERSION);
        root.putArray("bookmarks").addAll(all.stream().map(Bookmark::toJson).collect(toList()));
        if (resetSinceLoss != null) {
            new TreeSet<>(resetSinceLoss).forEach(root.putArray("reset_since_loss")::add);
        }
        return root.toString();
    }

    /**
     * @param file names the JSON in errors
     */
    static Bookmarks fromJson(Object table, String json, Object file) {
        try {
            JsonNode root = JSON.readTree(json);
            if (root.required("version").asInt() != VERSION) {
                throw refuse(
                        "Cannot read the bookmarks of %s: they have version %s, and this release reads version %d. Upgrade Lakeseam.",
                        table, root.get("version"), VERSION);
            }
            List<Bookmark> all = new ArrayList<>();
            root.required("bookmarks").forEach(node -> all.add(Bookmark.fromJson(node)));
            Set<String> reset = new HashSet<>();
            root.path("reset_since_loss").forEach(name -> reset.add(name.asText()));
            return new Bookmarks(table, all, root.has("reset_since_loss") ? reset : null);
        } catch (JsonProcessingException | IllegalArgumentException e) {
            throw refuse(
                    "Cannot read the bookmarks of %s: the file %s is damaged. Restore it. Or delete it, and reset each bookmark.",
                    table, file);
        }
    }
}
