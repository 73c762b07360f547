package io.lakeseam.flink.store;

import static io.lakeseam.flink.error.Failures.refuse;
import static io.lakeseam.flink.error.Failures.unsupported;
import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.Engine;
import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.compat.PaimonCalls;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.paimon.PaimonTable;
import io.lakeseam.flink.paimon.read.LakeBucket;
import io.lakeseam.flink.paimon.read.LakeListing;
import io.lakeseam.flink.paimon.read.LakePart;
import io.lakeseam.flink.paimon.write.SinkTable;
import io.lakeseam.flink.table.ChangeMode;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.TableLayout;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.paimon.Snapshot;

/** A Paimon table, which is all lake and has no log. */
final class StoredPaimonTable extends StoredTable {

    /**
     * The snapshot that {@link #head} chose last. Planning asks for it again, and this saves a
     * read.
     */
    private volatile Optional<Snapshot> chosen = Optional.empty();

    private volatile boolean estimates;

    StoredPaimonTable(TableLocation location) {
        super(location, "Paimon");
    }

    @Override
    public TableLayout layout() {
        PaimonTable table = lake();
        try {
            return table.travels()
                    ? layout(table.chosenSnapshot().orElseThrow().schemaId())
                    : table.layout();
        } catch (LakeseamException e) {
            if (table.jobTravels() || !Failures.isRefusal(e)) {
                throw e;
            }
            // The stored options choose a snapshot that is gone. Reads are refused later, but the
            // table can still be written or dropped.
            return table.layout();
        }
    }

    @Override
    public TableLayout layout(long schemaId) {
        return lake(schemaId).layout();
    }

    @Override
    public Map<String, String> storedOptions() {
        return lake().storedOptions();
    }

    @Override
    public TableHead head() {
        PaimonTable table = lake();
        Optional<Snapshot> snapshot =
                estimates && chosen.isPresent() ? chosen : table.chosenSnapshot();
        chosen = snapshot;
        // The table was loaded first, so it may lack a column of the snapshot's files.
        PaimonTable columns =
                snapshot.map(Snapshot::schemaId)
                        .filter(id -> table.travels() || id > table.unwrap().schema().id())
                        .map(this::lake)
                        .orElse(table);
        return head(columns, snapshot, OptionalLong.empty());
    }

    @Override
    public Optional<TableHead> headAt(long millis) {
        PaimonTable table = lake();
        table.checkWholeSnapshot();
        Optional<Snapshot> snapshot = table.snapshots().keptAt(millis);
        return Stream.concat(
                        table.snapshots().schemaAt(millis).stream(),
                        snapshot.map(Snapshot::schemaId).stream())
                .max(Long::compare)
                .map(schema -> head(lake(schema), snapshot, OptionalLong.of(millis)));
    }

    private static TableHead head(
            PaimonTable columns, Optional<Snapshot> snapshot, OptionalLong asOf) {
        FrozenLake lake =
                snapshot.map(at -> new FrozenLake(columns.name(), at.id(), at.timeMillis()))
                        .orElse(null);
        FrozenTable frozen = new FrozenTable(columns.name(), null, columns.layout(), lake);
        return new TableHead(frozen, LakeSeams.NONE, Map.of(), asOf);
    }

    /**
     * A loaded Paimon table no longer needs its catalog, so this object still works after it is
     * closed.
     */
    @Override
    public StoredTable forEstimates() {
        estimates = true;
        return this;
    }

    @Override
    public Snapshot snapshot(FrozenLake frozen) {
        return chosen.filter(
                        known ->
                                known.id() == frozen.snapshotId()
                                        && known.timeMillis() == frozen.snapshotTime())
                .orElseGet(() -> frozen.require(lake()));
    }

    @Override
    public void checkReadsAsItIs() {
        super.checkReadsAsItIs();
        // A context names the chosen snapshot's schema, which may lack the option.
        if (lake().travels() && storedOptions().containsKey("scan.partitions")) {
            throw refuse(
                    "Cannot freeze an earlier snapshot of %s while it stores scan.partitions. Reset that option first.",
                    location);
        }
    }

    @Override
    public void checkReadable() {
        lake().checkWholeSnapshot();
    }

    @Override
    public Optional<List<RowData>> lookUp(Filter filter, RowType columns) {
        return Optional.empty();
    }

    @Override
    public Optional<List<RowData>> firstRows(int limit, RowType columns) {
        return Optional.empty();
    }

    @Override
    public boolean mayKnowItsCount() {
        return true;
    }

    @Override
    public boolean isUntiered() {
        return false;
    }

    @Override
    public Optional<Long> countRows(Filter filter, Predicate<RowData> partitions) {
        checkReadable();
        FrozenTable now = head().table;
        FrozenLake lake = now.lake();
        return lake == null
                ? Optional.of(0L)
                : listing(now, false, filter, Engine.AUTO).count(snapshot(lake), partitions);
    }

    @Override
    public FlussTable log() {
        throw unsupported(
                "a streaming read of a Paimon table",
                "%s is a Paimon table, which Lakeseam reads as one snapshot. In a streaming job set scan.bounded.mode to 'latest-offset'. To read its changes, use the 'paimon' connector.",
                location);
    }

    @Override
    public ChangeMode changeMode(boolean afterAContext) {
        return afterAContext && !layout().hasPrimaryKey() ? ChangeMode.INSERT : log().changeMode();
    }

    /** Once the context's snapshot has expired, only the first schema's time tells. */
    @Override
    public boolean isSuccessorOf(FrozenTable frozen, Instant capturedAt) {
        FrozenLake then = frozen.lake();
        if (frozen.flussId() != null || then == null) {
            return frozen.flussId() != null;
        }
        return lake().snapshots().hasUndone(then.snapshotId(), then.snapshotTime());
    }

    @Override
    public long createdMillis() {
        return lake().call(
                        "load the first schema of " + location,
                        () -> lake().unwrap().schemaManager().schema(0).timeMillis());
    }

    @Override
    public void releaseLease(String leaseId) {
        // Only Fluss has KV snapshots to lease.
    }

    @Override
    boolean isLakeChecked() {
        return planned;
    }

    @Override
    public StoreAddress lakeAddress() {
        return location.store();
    }

    @Override
    public PaimonTable lake(long schemaId) {
        return lake().withSchema(schemaId);
    }

    @Override
    public List<LakeBucket> lakeBuckets(
            FrozenTable frozen,
            boolean saved,
            Filter filter,
            Engine engine,
            Predicate<RowData> partitions) {
        return listing(frozen, saved, filter, engine)
                .list(snapshot(requireNonNull(frozen.lake())), partitions);
    }

    private LakeListing listing(FrozenTable frozen, boolean saved, Filter filter, Engine engine) {
        PaimonTable table = lake().withSchema(frozen.layout().schemaId(), saved);
        return new LakeListing(table, false, filter, engine, LakePart.WHOLE);
    }

    @Override
    public boolean isAnalyzed() {
        return Optional.ofNullable(head().table.lake())
                .map(this::snapshot)
                .map(Snapshot::statistics)
                .isPresent();
    }

    @Override
    public boolean losesExpiredRows() {
        return false;
    }

    @Override
    public boolean mergesSignedZeros() {
        return PaimonCalls.EQUATES_ZEROS;
    }

    @Override
    public boolean hasOneBucketCount() {
        return false;
    }

    @Override
    public SinkTable forWriting() {
        return new SinkTable(lake());
    }
}
