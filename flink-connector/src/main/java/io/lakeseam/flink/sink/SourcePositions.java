package io.lakeseam.flink.sink;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.context.ContextCapture;
import io.lakeseam.flink.context.ContextDistance;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.context.SelectedPartitions;
import io.lakeseam.flink.paimon.bookmark.Bookmark;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.store.Store;
import io.lakeseam.flink.store.StoredTable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.annotation.Nullable;

/** Captures where each source of a job is now, once for all of its bookmarks. */
final class SourcePositions {
    private final Map<Object, Captured> captured = new HashMap<>();

    /** Equal for two scans of the same stored table. */
    static Object identity(SourceTable table) {
        TableLocation location = table.location();
        return List.of(
                Store.at(location.store()).identity(),
                location.name(),
                location.tableOptions().getOrDefault("branch", ""));
    }

    /**
     * The position at which a run ends.
     *
     * @param from where it starts, or null for the whole table
     */
    Bookmark now(SourceTable table, @Nullable Bookmark from) {
        try (StoredTable store = StoredTable.open(table.location())) {
            Captured now = captured.computeIfAbsent(identity(table), absent -> new Captured(store));
            if (from == null) {
                now.cut.checkLake();
            } else {
                ReadContext start = ReadContext.fromJson(from.context);
                if (now.createdMillis != from.createdMillis
                        || store.isSuccessorOf(start.frozen(), start.capturedAt())) {
                    throw refuse(
                            "Cannot read %s from the bookmark '%s': the table was rolled back, or dropped and created again, since the last run. Or that run read another table of that name, and this one needs a bookmark of its own. %s",
                            table.location(), from.name, table.howToStartAfresh());
                }
            }
            Bookmark to =
                    new Bookmark(
                            requireNonNull(table.settings.bookmark),
                            table.location().toString(),
                            now.createdMillis,
                            now.context.id(),
                            now.json,
                            Math.max(now.lastPartitionId, from == null ? -1 : from.lastPartitionId),
                            Store.at(table.location().store()).shownAddress());
            checkOrder(table, from, to);
            return to;
        }
    }

    /** Refuses a move backwards, after which the next run would repeat rows. */
    void checkOrder(SourceTable table, @Nullable Bookmark from, Bookmark to) {
        if (from != null
                && !ContextDistance.isInOrder(
                        ReadContext.fromJson(from.context), ReadContext.fromJson(to.context))) {
            throw refuse(
                    "Cannot read %s from the bookmark '%s': the table ends before the bookmark's position, so it has lost rows. %s",
                    table.location(), from.name, table.howToStartAfresh());
        }
    }

    private static final class Captured {
        final ContextCapture cut;
        final ReadContext context;
        final String json;
        final long createdMillis;
        final long lastPartitionId;

        Captured(StoredTable store) {
            this.cut = new ContextCapture(store);
            this.context = cut.context(store, SelectedPartitions.ALL);
            this.json = context.toJson();
            this.createdMillis = store.createdMillis();
            this.lastPartitionId = cut.lastPartitionId();
        }
    }
}
