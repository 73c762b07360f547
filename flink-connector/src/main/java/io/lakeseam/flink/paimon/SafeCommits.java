package io.lakeseam.flink.paimon;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.compat.GuardedFiles;
import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.StoreAddress;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.Snapshot;
import org.apache.paimon.catalog.AbstractCatalog;
import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.Path;
import org.apache.paimon.schema.SchemaManager;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.shade.caffeine2.com.github.benmanes.caffeine.cache.Cache;
import org.apache.paimon.shade.caffeine2.com.github.benmanes.caffeine.cache.Caffeine;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.utils.HintFileUtils;
import org.slf4j.LoggerFactory;

/**
 * Keeps the commits of one catalog from replacing each other. Each snapshot and schema file is an
 * {@link ExclusiveWrite}. Where the store has none, and the catalog no lock, writes are refused.
 */
@Internal
public final class SafeCommits implements GuardedFiles.Guard {
    private static final long serialVersionUID = 1L;
    private static final String SINGLE_WRITER = LakeseamOptions.SINGLE_WRITER.key();

    /** The folders of the files that are written for a commit. Tags and contexts need none. */
    private static final Pattern FOR_A_COMMIT =
            Pattern.compile("bucket-.*|manifest|index|statistics");

    private static final Cache<Object, Optional<ExclusiveWrite>> PROBED =
            Caffeine.newBuilder().executor(Runnable::run).maximumSize(1000).build();

    private final FileIO files;
    private final HashMap<String, String> options;

    /**
     * Whether a plain rename is safe, because the catalog has a lock or sets sink.single-writer.
     */
    private final boolean alone;

    /** The last table that was found to set sink.single-writer. */
    private transient volatile @Nullable String allowedFolder;

    /** When this copy went into a job, or 0 in the catalog itself. */
    private final long plannedMillis;

    private SafeCommits(SafeCommits original, long plannedMillis) {

        this.files = original.files;
        this.options = original.options;
        this.alone = original.alone;
        this.plannedMillis = plannedMillis;
    }

    private SafeCommits(AbstractCatalog catalog) {
        this.plannedMillis = 0;

        this.files = catalog.fileIO();
        this.options = new HashMap<>(catalog.options());
        this.alone = catalog.lockFactory().isPresent() || hasOneWriter(options);
    }

    /**
     * Makes a new catalog's commits safe. Those of a REST catalog are, since its server makes them.
     */
    static Catalog install(Catalog catalog) {
        if (catalog instanceof AbstractCatalog) {
            GuardedFiles.install(
                    (AbstractCatalog) catalog, new SafeCommits((AbstractCatalog) catalog));
        }
        return catalog;
    }

    /** Whether this catalog's commits would be safe if Paimon made them by itself. */
    public static boolean areSafeUnguarded(AbstractCatalog catalog) {
        SafeCommits guard = (SafeCommits) GuardedFiles.guardOf(catalog.fileIO()).orElse(null);
        return guard == null
                || guard.alone
                || !ExclusiveWrite.isNeeded(guard.files, new Path(catalog.warehouse()));
    }

    /** As {@link #check(FileStoreTable)}, under the store's deadline. */
    public static void check(StoreAddress address, FileStoreTable table) {
        PaimonCatalog.call(address, "write " + table.fullName(), () -> check(table));
    }

    /**
     * Refuses a write while it is planned, if its commit could replace another. Returns the table.
     */
    public static FileStoreTable check(FileStoreTable table) {
        String name = table.fullName();
        SafeCommits guard = (SafeCommits) GuardedFiles.guardOf(table.fileIO()).orElse(null);
        try {
            if (guard != null
                    && !guard.alone
                    && !hasOneWriter(table.options())
                    && guard.way(table.location()).isEmpty()) {
                throw refusal(name);
            }
        } catch (IOException e) {
            // The client may have no right to write. The job asks again before its first file.
            LoggerFactory.getLogger(SafeCommits.class)
                    .debug("Cannot probe the store of {}: {}", name, e.getClass().getName());
        }
        return table;
    }

    @Override
    public void beforeCreating(Path file) throws IOException {
        Path folder = file.getParent();
        String allowed = allowedFolder;
        if (alone
                || folder == null
                || !FOR_A_COMMIT.matcher(folder.getName()).matches()
                || (allowed != null && file.toString().startsWith(allowed))
                || way(folder).isPresent()) {
            return;
        }
        // Partition folders lie between a bucket and its table.
        Path table = folder.getParent();
        while (table.getName().contains("=")) {
            table = table.getParent();
        }
        Optional<TableSchema> schema = new SchemaManager(files, table).latest();
        if (schema.isPresent() && !hasOneWriter(schema.get().options())) {
            throw refusal(TableFolders.nameOf(table));
        }
        allowedFolder = table + "/";
    }

    @Override
    public boolean writeOnce(Path file, String content) throws IOException {
        boolean isSchema = file.getName().startsWith("schema-");
        boolean isSnapshot = file.getName().startsWith("snapshot-");
        Optional<ExclusiveWrite> way = way(file.getParent());
        if (way.isEmpty() && !alone && (isSchema || isSnapshot)) {
            Path table = file.getParent().getParent();
            // The statement that sets the option is allowed, and so is the one that resets it.
            if (!(isSchema && hasOneWriter(TableSchema.fromJson(content).options()))
                    && new SchemaManager(files, table)
                            .latest()
                            .filter(schema -> hasOneWriter(schema.options()))
                            .isEmpty()) {
                throw refusal(TableFolders.nameOf(table));
            }
        }
        if (isSnapshot && !hasItsBase(file)) {
            return false;
        }
        if (isSnapshot && plannedMillis > 0) {
            Snapshot snapshot = Snapshot.fromJson(content);
            Path folder = file.getParent().getParent();
            IndexConflicts.check(
                    () -> TableFolders.open(files, folder, snapshot.schemaId()),
                    snapshot,
                    plannedMillis);
        }
        return way.orElse(ExclusiveWrite.PAIMONS).write(files, file, content)
                && !(isSnapshot && withdrawIfExpired(file));
    }

    /**
     * Whether the snapshot before this one still exists. If a rollback has removed it, this one
     * would bring its rows back.
     */
    private boolean hasItsBase(Path snapshot) throws IOException {
        long base = idOf(snapshot) - 1;
        return base < Snapshot.FIRST_SNAPSHOT_ID
                || files.exists(new Path(snapshot.getParent(), "snapshot-" + base));
    }

    private static long idOf(Path snapshot) {
        return Long.parseLong(snapshot.getName().substring("snapshot-".length()));
    }

    /**
     * Deletes a snapshot file that was just written, if its id had been used before. A process that
     * has stalled for long may find its id free again, because the snapshot that took it has
     * expired. No later snapshot builds on such a file.
     */
    private boolean withdrawIfExpired(Path snapshot) throws IOException {
        Path folder = snapshot.getParent();
        Long earliest = HintFileUtils.readHint(files, HintFileUtils.EARLIEST, folder);
        // Expiry deletes a snapshot before it moves the hint, so a valid one would be gone by now.
        return earliest != null
                && earliest > idOf(snapshot)
                && files.exists(new Path(folder, "snapshot-" + earliest))
                && files.exists(snapshot)
                && files.delete(snapshot, false);
    }

    private Optional<ExclusiveWrite> way(Path folder) throws IOException {
        if (!ExclusiveWrite.isNeeded(files, folder)) {
            return Optional.of(ExclusiveWrite.PAIMONS);
        }
        Object store =
                Arrays.asList(options, folder.toUri().getScheme(), folder.toUri().getAuthority());
        try {
            return requireNonNull(PROBED.get(store, unknown -> probe(folder)));
        } catch (UncheckedIOException e) {
            throw new IOException("Cannot write a file in " + folder, e.getCause());
        }
    }

    private Optional<ExclusiveWrite> probe(Path folder) {
        try {
            return ExclusiveWrite.probe(files, folder);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Object writeReplace() {
        return plannedMillis > 0 ? this : new SafeCommits(this, System.currentTimeMillis());
    }

    private static boolean hasOneWriter(Map<String, String> options) {
        return Boolean.parseBoolean(options.get(SINGLE_WRITER));
    }

    private static LakeseamException refusal(Object table) {
        return refuse(
                "Cannot write %s: its file system has no atomic rename and no conditional write, and its catalog has no lock, so one job's commit could replace another's. Use paimon-s3 with a store that honours If-None-Match, a JDBC or Hive catalog with lock.enabled, or a REST catalog. If only one job at a time ever commits to the table, set '%s' = 'true' on the catalog, the table or this write.",
                table, SINGLE_WRITER);
    }
}
