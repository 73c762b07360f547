package io.lakeseam.flink.scan.plan;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.config.ScanSettings;
import io.lakeseam.flink.config.SplitSettings;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.context.ContextChecks;
import io.lakeseam.flink.context.ContextFiles;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.paimon.read.RecordRange;
import io.lakeseam.flink.store.FrozenTable;
import io.lakeseam.flink.store.Store;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.ChangeMode;
import io.lakeseam.flink.table.RowForm;
import io.lakeseam.flink.table.TableLayout;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.BatchExecutionOptions;
import org.apache.flink.configuration.ReadableConfig;

/**
 * A table as a job was planned against it: the settings, the saved contexts, and the columns that
 * it had.
 */
@Internal
public final class SourceTable implements Serializable {
    private static final long serialVersionUID = 1L;

    public final ScanSettings settings;
    public final SplitSettings splitSettings;
    private final @Nullable ReadContext context;
    private final @Nullable ReadContext after;
    private final TableLayout layout;

    /** Set once the job's graph shows which table a bookmark belongs to. */
    private volatile @Nullable Increment increment;

    private final boolean storesKeys;
    private final ChangeMode changes;
    private final @Nullable FollowedLog log;
    public final boolean hasOneBucketCount;

    /**
     * Whether it is a Fluss table that is not being tiered. False for a read of a saved context.
     */
    public final boolean isUntiered;

    /** Whether it is worth asking the store for the number of rows. */
    public final boolean mayKnowItsCount;

    /** What the table was looked up through. It is closed, and does not travel to the cluster. */
    private final transient @Nullable StoredTable lookedUp;

    private transient volatile @Nullable FrozenTable estimated;

    /**
     * Asks the store for the table's columns. This fixes no snapshot and no offset.
     *
     * @param given contexts by the names that the settings have for them. Any other name is a
     *     file's path.
     */
    public SourceTable(ScanSettings settings, Map<String, ReadContext> given) {
        this.settings = settings;
        this.context = load(settings.context, settings.table, given);
        this.after = load(settings.afterContext, settings.table, given);
        if (after != null && context != null && context.asOf().isBefore(after.asOf())) {
            throw refuse(
                    "%s has a scan.context that is older than its scan.after-context. Swap them.",
                    settings.table);
        }
        if (after != null
                && settings.asOf().orElse(Long.MAX_VALUE) < after.asOf().toEpochMilli() - 1) {
            throw refuse(
                    "%s ends at a time before its scan.after-context, which is of %s. Choose a later time.",
                    settings.table, after.asOf());
        }
        try (StoredTable store = StoredTable.open(settings.table)) {
            boolean changelog = settings.follows || settings.isLogOnly();
            if (settings.bookmark != null) {
                checkTakesABookmark(settings, store);
            }
            this.changes =
                    changelog && settings.form == RowForm.ROWS
                            ? store.changeMode(after != null && !settings.follows)
                            : ChangeMode.INSERT;
            this.log =
                    settings.follows || changes != ChangeMode.INSERT
                            ? new FollowedLog(store)
                            : null;
            if (context == null) {
                store.checkReadable();
            }
            savedContexts().forEach(saved -> ContextChecks.checkBelongsTo(store, saved));
            // If columns were only added since the context, a query may name them too, and gets
            // NULL.
            TableLayout now = store.layout();
            List<?> frozen = context == null ? List.of() : context.rowType().getFields();
            boolean kept = now.rowType().getFields().containsAll(frozen);
            this.layout =
                    settings.form.layout(
                            settings.table, kept ? now : requireNonNull(context).frozen().layout());
            this.storesKeys = now.hasPrimaryKey();
            this.splitSettings = new SplitSettings(settings, store.storedOptions());
            this.hasOneBucketCount = store.hasOneBucketCount();
            this.isUntiered = context == null && store.isUntiered();
            this.mayKnowItsCount = context == null && store.mayKnowItsCount();
            this.lookedUp = store;
        }
    }

    private static void checkTakesABookmark(ScanSettings settings, StoredTable store) {
        if (settings.form != RowForm.ROWS || !store.layout().hasPrimaryKey()) {
            return;
        }
        if (!Store.at(settings.table.store()).hasSeams()) {
            throw refuse(
                    "Cannot read %s from a bookmark: it is a Paimon table with a primary key, and only an append table tells what was added. Stream its changelog instead.",
                    settings.table);
        }
        if (store.changeMode(true) != ChangeMode.INSERT) {
            throw refuse(
                    "Cannot read %s from a bookmark: its changes include updates and deletions. Read `%s$changes` or `%2$s$changelog`, which give them as rows.",
                    settings.table, settings.table.name().table());
        }
    }

    private static @Nullable ReadContext load(
            @Nullable String name, TableLocation table, Map<String, ReadContext> given) {
        return name == null
                ? null
                : given.containsKey(name)
                        ? given.get(name)
                        : new ContextFiles(table.store()).load(name, table.name());
    }

    /** A Fluss table counts as it is now, whatever time is read. */
    public StoredTable forEstimates() {
        return lookedUp != null
                ? lookedUp.forEstimates()
                : StoredTable.openPlanned(
                        settings.asOf().isPresent() ? location().withoutTime() : location());
    }

    /**
     * Notes what an estimate of the rows went by, so that those of the columns need not ask again.
     */
    public void estimatedAt(FrozenTable state) {
        estimated = state;
    }

    /** The table as the saved context has it, or else as the last estimate of its rows saw it. */
    public Optional<FrozenTable> lastSeen() {
        return Optional.ofNullable(context())
                .map(ReadContext::frozen)
                .or(() -> Optional.ofNullable(estimated));
    }

    public TableLocation location() {
        return settings.table;
    }

    /**
     * The saved context or the end of a bookmark's range, or null to capture a context when the job
     * starts.
     */
    public @Nullable ReadContext context() {
        Increment bound = increment;
        return bound == null ? context : bound.end;
    }

    @Nullable
    ReadContext afterContext() {
        Increment bound = increment;
        return bound == null ? after : bound.after;
    }

    List<ReadContext> savedContexts() {
        return Stream.of(context(), afterContext()).filter(Objects::nonNull).collect(toList());
    }

    public @Nullable Increment increment() {
        return increment;
    }

    /** Gives a scan with a bookmark its range for one job, or with null takes that away. */
    public void bind(@Nullable Increment range) {
        increment = range;
    }

    /** Refuses a scan with a bookmark that no sink has given a range. */
    void checkBound() {
        if (settings.bookmark != null && increment == null) {
            throw withoutATarget("no such insert takes them");
        }
    }

    /** The error for a bookmark that could not commit with its rows. */
    public LakeseamException withoutATarget(String cause) {
        return refuse(
                "Cannot read %s from the bookmark '%s': it must commit with the rows, in a batch INSERT INTO a Paimon table on Lakeseam's sink, and %s. Remove scan.bookmark, or change the statement.",
                location(), settings.bookmark, cause);
    }

    /**
     * Whether the read goes by changes, and not by the table's rows. A log table's changelog is its
     * rows.
     */
    boolean readsChanges() {
        return settings.isLogOnly()
                || afterContext() != null
                || (settings.form == RowForm.CHANGELOG && storesKeys);
    }

    /** The error for a range that neither the log nor the lake has whole. */
    public LakeseamException missingChanges(String bucket, RecordRange range) {
        return refuse(
                "Cannot read the changes of %s %s: they have expired from its log, and no lake can be shown to have them all. To keep more, raise table.log.ttl, or give the table a lake%s. %s",
                bucket,
                range,
                storesKeys ? " and raise its snapshot.time-retained" : "",
                howToStartAfresh());
    }

    public String howToStartAfresh() {
        return settings.bookmark == null
                ? "To start afresh, read the table's rows, or what its log has left with scan.startup.mode 'earliest'."
                : "To start afresh, empty the target and CALL sys.reset_bookmark for '"
                        + settings.bookmark
                        + "', so that the next run reads the whole table.";
    }

    /** The columns and keys that the read shows, which are those of its {@link RowForm}. */
    public TableLayout layout() {
        return layout;
    }

    /** What kinds of row the read gives. */
    public ChangeMode changes() {
        return changes;
    }

    /** Only a read that follows the log, or that gives updates and deletions, has it. */
    public FollowedLog log() {
        return requireNonNull(log);
    }

    /** Flink's batch job recovery keeps finished scans and restarts others, on a new cut. */
    public void checkOneCut(ReadableConfig flink) {
        if (context == null
                && !settings.follows
                && flink.get(BatchExecutionOptions.JOB_RECOVERY_ENABLED)) {
            throw refuse(
                    "Cannot read %s while execution.batch.job-recovery.enabled is true: a recovered job could mix two moments of the table. Freeze a context and set scan.context, or turn that option off.",
                    location());
        }
    }
}
