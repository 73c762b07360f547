package io.lakeseam.flink.store;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.Engine;
import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.paimon.PaimonCatalog;
import io.lakeseam.flink.paimon.PaimonTable;
import io.lakeseam.flink.paimon.read.LakeBucket;
import io.lakeseam.flink.paimon.write.SinkTable;
import io.lakeseam.flink.table.ChangeMode;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.TableLayout;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.IOUtils;
import org.apache.paimon.Snapshot;

/** One table in its store. It connects on first use, and must be closed. */
@Internal
public abstract class StoredTable implements AutoCloseable {
    final TableLocation location;
    private final String storeName;
    private @Nullable PaimonCatalog catalog;
    private @Nullable PaimonTable lake;
    boolean planned;

    StoredTable(TableLocation location, String storeName) {
        this.location = location;
        this.storeName = storeName;
    }

    public static StoredTable open(TableLocation location) {
        return Store.at(location.store()).open(location);
    }

    /**
     * Opens a table that a job has been planned against, so that the right to read it has been
     * checked.
     */
    public static StoredTable openPlanned(TableLocation location) {
        StoredTable table = open(location);
        table.planned = true;
        return table;
    }

    /**
     * The table as it is now, or as this object last saw it where that saves calls to the store. It
     * is good only for estimates.
     */
    public StoredTable forEstimates() {
        return openPlanned(location.withoutTime());
    }

    /** The columns that a scan would find now. */
    public abstract TableLayout layout();

    /** The columns and keys that the rows of a context with this schema are read by. */
    public abstract TableLayout layout(long schemaId);

    /**
     * The Paimon options that are stored with the table, and that apply to a job unless it sets its
     * own.
     */
    public abstract Map<String, String> storedOptions();

    /** Fixes the table's schema, its lake snapshot and its seams as they are now. */
    public abstract TableHead head();

    /**
     * As {@link #head} for a past time, or empty if the table was created after that time. A table
     * with a log gives its present head, from which the past is rebuilt.
     */
    public abstract Optional<TableHead> headAt(long millis);

    /** Refuses a table whose rows as they are now only the store's own connector can read. */
    public abstract void checkReadable();

    /**
     * The rows that pass a filter, if it names one primary key and the store can look that up.
     *
     * @param columns the columns of the rows, by name
     */
    public abstract Optional<List<RowData>> lookUp(Filter filter, RowType columns);

    /** Whether it has a log, which is not being tiered. */
    public abstract boolean isUntiered();

    /** False if {@link #countRows} is sure to be empty. */
    public abstract boolean mayKnowItsCount();

    /** Any rows of a key table, up to a limit. Empty if it takes a scan to find them. */
    public abstract Optional<List<RowData>> firstRows(int limit, RowType columns);

    /**
     * How many rows some partitions have now. Empty if it takes a scan to tell.
     *
     * @param filter on partition columns. It skips work, and {@code partitions} decides.
     */
    public abstract Optional<Long> countRows(Filter filter, Predicate<RowData> partitions);

    /** The table's log, as it was described on the first call. A table without one refuses. */
    public abstract FlussTable log();

    /**
     * What kinds of row its changes are. A table whose changes cannot be read refuses.
     *
     * @param afterAContext whether they are those between two contexts
     */
    public abstract ChangeMode changeMode(boolean afterAContext);

    /** Whether a context was frozen from an earlier table of this name, or a lost state of it. */
    public abstract boolean isSuccessorOf(FrozenTable frozen, Instant capturedAt);

    /** When the table was created. It tells apart two tables of one name in different stores. */
    public abstract long createdMillis();

    /** Ends a lease on the table's KV snapshots, if there is one. */
    public abstract void releaseLease(String leaseId);

    public abstract StoreAddress lakeAddress();

    /** The Paimon table that holds the table's files. */
    public final synchronized PaimonTable lake() {
        if (lake == null) {
            lake = catalog().table(location.name(), location.tableOptions());
        }
        return lake;
    }

    /** The lake of a Fluss table as it is now, for tiering or a backfill to commit to. */
    public final PaimonTable lakeForWriting() {
        return catalog().lakeForWriting(location.name());
    }

    private synchronized PaimonCatalog catalog() {
        if (catalog == null) {
            StoreAddress address = lakeAddress();
            catalog =
                    isLakeChecked() ? PaimonCatalog.unguarded(address) : new PaimonCatalog(address);
        }
        return catalog;
    }

    /**
     * Whether planning has checked the right to read the lake. It has not for a Fluss table, which
     * can be planned without opening its lake.
     */
    boolean isLakeChecked() {
        return false;
    }

    /** The lake, with the columns that the rows of a context with this schema are read by. */
    public abstract PaimonTable lake(long schemaId);

    /** The snapshot of a context. It refuses one that has expired. */
    public Snapshot snapshot(FrozenLake frozen) {
        return frozen.require(lake());
    }

    /**
     * The lake's share of each bucket that a scan may need. The frozen table must have a lake.
     *
     * @param saved whether the frozen table comes from a saved context
     */
    public abstract List<LakeBucket> lakeBuckets(
            FrozenTable frozen,
            boolean saved,
            Filter filter,
            Engine engine,
            Predicate<RowData> partitions);

    /** Whether ANALYZE TABLE has stored statistics with it. */
    public abstract boolean isAnalyzed();

    /** Whether the table has only the rows that its log retains, so that old ones leave it. */
    public abstract boolean losesExpiredRows();

    /** Whether the keys 0.0 and -0.0 are the same key. */
    public abstract boolean mergesSignedZeros();

    /** Whether all rows lie in the table's current number of buckets. */
    public abstract boolean hasOneBucketCount();

    /** The table as a sink writes it. One that cannot be written refuses. */
    public abstract SinkTable forWriting();

    /** Refuses to freeze a table whose stored options make SQL read it at another moment. */
    public void checkReadsAsItIs() {
        for (String key :
                List.of(LakeseamOptions.CONTEXT.key(), LakeseamOptions.BOUNDED_TIMESTAMP.key())) {
            if (allStoredOptions().containsKey(key)) {
                throw refuse(
                        "Cannot freeze %s: it stores %s, so a query of it gives other rows than it has now. Reset that option first.",
                        location, key);
            }
        }
    }

    /** The options that are stored with the table, whoever they are meant for. */
    Map<String, String> allStoredOptions() {
        return storedOptions();
    }

    /** Refuses a context that was frozen from another table. */
    public void checkIsTableOf(FrozenTable frozen) {
        if (!frozen.name().equals(location.name()) || !frozen.storeName().equals(storeName)) {
            throw refuse(
                    "Cannot read the %s table %s from a context of the %s table %s. Give it one of its own.",
                    storeName, location, frozen.storeName(), frozen.name());
        }
    }

    @Override
    public synchronized void close() {
        IOUtils.closeQuietly(catalog);
    }
}
