package io.lakeseam.flink.paimon;

import static io.lakeseam.flink.error.Failures.refuse;
import static io.lakeseam.flink.error.Failures.unavailable;
import static java.util.Objects.requireNonNullElse;

import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.table.TableName;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.Snapshot;
import org.apache.paimon.manifest.SimpleFileEntry;
import org.apache.paimon.options.Options;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.TagCallback;
import org.apache.paimon.table.source.ScanMode;
import org.apache.paimon.table.source.snapshot.TimeTravelUtil;

/** The snapshots and tags of a {@link PaimonTable}. */
@Internal
public final class TableSnapshots {
    private final PaimonCatalog catalog;
    private final TableName name;
    private final FileStoreTable table;

    TableSnapshots(PaimonCatalog catalog, TableName name, FileStoreTable table) {
        this.catalog = catalog;
        this.name = name;
        this.table = table;
    }

    /** The id of the newest snapshot, or 0. */
    public static long latestId(FileStoreTable table) {
        return requireNonNullElse(table.snapshotManager().latestSnapshotId(), 0L);
    }

    /** The snapshot with an id, unless it has expired. */
    public static Optional<Snapshot> kept(FileStoreTable table, long id) {
        try {
            return Optional.of(table.snapshotManager().tryGetSnapshot(id));
        } catch (FileNotFoundException expired) {
            return Optional.empty();
        }
    }

    /** The snapshots from one id back to just after another, as far as they have not expired. */
    public static Stream<Snapshot> back(FileStoreTable table, long from, long after) {
        return LongStream.iterate(from, id -> id > after, id -> id - 1)
                .mapToObj(id -> kept(table, id))
                .takeWhile(Optional::isPresent)
                .map(Optional::orElseThrow);
    }

    /** The data files that a snapshot has added or removed. */
    public static List<SimpleFileEntry> changes(FileStoreTable table, Snapshot snapshot) {
        return table.store()
                .newScan()
                .withSnapshot(snapshot)
                .withKind(ScanMode.DELTA)
                .readSimpleEntries();
    }

    /** The snapshot that scan options choose. Call it under the catalog's deadline. */
    Snapshot chosenBy(Map<String, String> travel) {
        try {
            // Paimon would look the tag up on the main branch.
            String tag = travel.getOrDefault("scan.tag-name", travel.get("scan.version"));
            if (tag != null
                    && (travel.containsKey("scan.tag-name") || table.tagManager().tagExists(tag))) {
                return table.tagManager().getOrThrow(tag).trimToSnapshot();
            }
            return TimeTravelUtil.tryTravelToSnapshot(
                            Options.fromMap(travel), table.snapshotManager(), table.tagManager())
                    .orElseThrow();
        } catch (RuntimeException e) {
            if (isStorageFault(e)) {
                throw e;
            }
            checkReachable();
            throw refuse(
                    e,
                    "Cannot read %s at %s: %s. Choose one snapshot or tag that exists.",
                    name,
                    travel,
                    Failures.reason(e));
        }
    }

    /** The snapshot with that id, also if only a tag still holds it. */
    public Optional<Snapshot> find(long id) {
        return catalog.call(
                "find snapshot " + id + " of " + name, () -> kept(table, id).or(() -> tagged(id)));
    }

    /**
     * The commit with that id, if the files that it has added are still kept. A tag does not keep
     * them, but changelog.time-retained does.
     */
    public Optional<Snapshot> withChanges(long id) {
        return catalog.call(
                "find snapshot " + id + " of " + name,
                () -> kept(table, id).or(() -> longLived(id)));
    }

    private Optional<Snapshot> longLived(long id) {
        checkReachable();
        try {
            return Optional.of(table.changelogManager().tryGetChangelog(id));
        } catch (FileNotFoundException expired) {
            return Optional.empty();
        }
    }

    public Optional<Snapshot> latest() {
        return catalog.call(
                "find the snapshot of " + name,
                () -> Optional.ofNullable(table.snapshotManager().latestSnapshot()));
    }

    private Optional<Snapshot> tagged(long id) {
        checkReachable();
        return table.tagManager().taggedSnapshots().stream()
                .filter(tag -> tag.id() == id)
                .findFirst();
    }

    /**
     * The newest snapshot that was committed at or before a time, also if only a tag still holds
     * it.
     */
    public Optional<Snapshot> committedBy(long millis) {
        return catalog.call(
                "find a snapshot of " + name,
                () ->
                        Optional.ofNullable(table.snapshotManager().earlierOrEqualTimeMills(millis))
                                .filter(found -> found.timeMillis() <= millis)
                                .or(() -> taggedBy(millis)));
    }

    private Optional<Snapshot> taggedBy(long millis) {
        return table.tagManager().taggedSnapshots().stream()
                .filter(tag -> tag.timeMillis() <= millis)
                .max(Comparator.comparingLong(Snapshot::id));
    }

    /**
     * The snapshot that was the newest at a time, or empty if there was none yet. It refuses if
     * that one has expired.
     */
    public Optional<Snapshot> keptAt(long millis) {
        Optional<Snapshot> found = committedBy(millis);
        Callable<Optional<Snapshot>> earliest =
                () -> Optional.ofNullable(table.snapshotManager().earliestSnapshot());
        Snapshot oldest = catalog.call("find a snapshot of " + name, earliest).orElse(null);
        long next = found.map(Snapshot::id).orElse(0L) + 1;
        if (oldest != null
                && next < oldest.id()
                && find(next).isEmpty()
                && schemaAt(millis).isPresent()) {
            throw refuse(
                    "Cannot read %s as of %s: its snapshots of then have expired. The earliest time that can be read is %s. To keep more, raise snapshot.time-retained.",
                    name, Instant.ofEpochMilli(millis), Instant.ofEpochMilli(oldest.timeMillis()));
        }
        return found;
    }

    /**
     * The id of the schema that was the newest at a time, or empty if the table was created after
     * it.
     */
    public Optional<Long> schemaAt(long millis) {
        return catalog.call(
                "load the schemas of " + name,
                () ->
                        table.schemaManager().listAll().stream()
                                .filter(schema -> schema.timeMillis() <= millis)
                                .map(TableSchema::id)
                                .max(Long::compare));
    }

    /** Whether the table was rolled back past a snapshot that it had, or created again since. */
    public boolean hasUndone(long id, long timeMillis) {
        return find(id).map(found -> found.timeMillis() != timeMillis)
                .orElseGet(
                        () ->
                                latest().map(Snapshot::id).orElse(0L) < id
                                        || schemaAt(timeMillis).isEmpty());
    }

    private static boolean isStorageFault(Throwable error) {
        return Failures.causedBy(error, IOException.class)
                && !Failures.causedBy(error, FileNotFoundException.class);
    }

    /**
     * Fails if the storage is away. A missing snapshot has expired only if the schema file is
     * there.
     */
    private void checkReachable() {
        if (!table.schemaManager().schemaExists(table.schema().id())) {
            throw unavailable(
                    null,
                    "Cannot read %s: its folder is not there. Its storage is away, or it was dropped.",
                    name);
        }
    }

    public void createTag(String tag, Snapshot snapshot, Duration keep) {
        catalog.checkMayTag(name);
        catalog.run(
                "tag " + name,
                () -> {
                    List<TagCallback> callbacks = table.store().createTagCallbacks(table);
                    table.tagManager().createTag(snapshot, tag, keep, callbacks, false);
                });
    }

    public boolean hasTag(String tag) {
        return catalog.call("find a tag of " + name, () -> table.tagManager().tagExists(tag));
    }

    /** Does nothing if there is no such tag. */
    public void deleteTag(String tag) {
        if (hasTag(tag)) {
            catalog.checkMayTag(name);
            catalog.run("delete a tag of " + name, () -> table.deleteTag(tag));
        }
    }
}
