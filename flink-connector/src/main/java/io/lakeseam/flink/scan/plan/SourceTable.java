package io.lakeseam.flink.scan.plan;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.config.ScanSettings;
import io.lakeseam.flink.config.SplitSettings;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.context.ContextChecks;
import io.lakeseam.flink.context.ContextFiles;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.ChangeMode;
import io.lakeseam.flink.table.TableLayout;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Objects;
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
            this.changes = changelog ? store.log().changeMode() : ChangeMode.INSERT;
            this.log = changelog ? new FollowedLog(store) : null;
            if (context == null) {
                store.checkReadable();
            }
            savedContexts().forEach(saved -> ContextChecks.checkBelongsTo(store, saved));
            // If columns were only added since the context, a query may name them too, and gets
            // NULL.
            TableLayout now = store.layout();
            List<?> frozen = context == null ? List.of() : context.rowType().getFields();
            boolean kept = now.rowType().getFields().containsAll(frozen);
            this.layout = kept ? now : requireNonNull(context).frozen().layout();
            this.splitSettings = new SplitSettings(settings, store.storedOptions());
            this.hasOneBucketCount = store.hasOneBucketCount();
            this.isUntiered = context == null && store.isUntiered();
            this.mayKnowItsCount = context == null && store.mayKnowItsCount();
            this.lookedUp = store;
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

    public TableLocation location() {
        return settings.table;
    }

    /** The saved context to read up to, or null to capture one when the job starts. */
    public @Nullable ReadContext context() {
        return context;
    }

    @Nullable
    ReadContext afterContext() {
        return after;
    }

    List<ReadContext> savedContexts() {
        return Stream.of(context, after).filter(Objects::nonNull).collect(toList());
    }

    public TableLayout layout() {
        return layout;
    }

    /** What kinds of row the read gives. */
    public ChangeMode changes() {
        return changes;
    }

    /** Only a read that follows the log, or that reads nothing but the log, has it. */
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
