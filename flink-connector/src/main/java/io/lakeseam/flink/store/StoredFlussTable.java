package io.lakeseam.flink.store;

import static io.lakeseam.flink.error.Failures.refuse;
import static io.lakeseam.flink.error.Failures.unsupported;
import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.Engine;
import io.lakeseam.flink.config.PaimonKeys;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.fluss.BucketPruner;
import io.lakeseam.flink.fluss.FlussCluster;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.fluss.kv.KeyLookup;
import io.lakeseam.flink.fluss.kv.KvBaselines;
import io.lakeseam.flink.fluss.kv.LiveRows;
import io.lakeseam.flink.paimon.PaimonTable;
import io.lakeseam.flink.paimon.TieredLake;
import io.lakeseam.flink.paimon.read.LakeBucket;
import io.lakeseam.flink.paimon.read.LakeListing;
import io.lakeseam.flink.paimon.read.LakePart;
import io.lakeseam.flink.paimon.write.SinkTable;
import io.lakeseam.flink.table.ChangeMode;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.TableLayout;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Predicate;
import javax.annotation.Nullable;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.IOUtils;
import org.apache.fluss.client.metadata.LakeSnapshot;

/** A Fluss table: its log, and the Paimon table that it may be tiered into. */
final class StoredFlussTable extends StoredTable {

    private static final Duration CLOCK_SKEW = Duration.ofMinutes(1);

    private @Nullable FlussCluster cluster;
    private @Nullable FlussTable log;

    StoredFlussTable(TableLocation location) {
        super(location, "Fluss");
        for (String key : location.tableOptions().keySet()) {
            if (key.equals("scan.partitions")) {
                throw refuse(
                        "%s is a Fluss table, which takes no '%s'. Select its partitions with WHERE.",
                        location, key);
            }
            if (PaimonKeys.TIME_TRAVEL.contains(key) || key.equals("branch")) {
                throw refuse(
                        "%s is a Fluss table, so '%s' would part its lake from its seams. To read it as of an earlier time, set scan.timestamp or scan.context.",
                        location, key);
            }
        }
    }

    @Override
    public TableLayout layout() {
        return log().layout();
    }

    /** Fluss only ever adds columns, so the newest schema serves every context. */
    @Override
    public TableLayout layout(long schemaId) {
        return layout();
    }

    @Override
    public Map<String, String> storedOptions() {
        return Map.of();
    }

    @Override
    Map<String, String> allStoredOptions() {
        return log().storedOptions();
    }

    @Override
    public TableHead head() {
        return head(location.time());
    }

    @Override
    public Optional<TableHead> headAt(long millis) {
        return millis < log().createdMillis()
                ? Optional.empty()
                : Optional.of(head(OptionalLong.of(millis)));
    }

    private TableHead head(OptionalLong time) {
        FlussTable fluss = log();
        Optional<LakeSnapshot> readable =
                fluss.mayHaveALake() ? fluss.readableLakeSnapshot() : Optional.empty();
        LakeSeams lake =
                readable.map(registered -> LakeSeams.of(this, registered)).orElse(LakeSeams.NONE);
        FrozenTable frozen = new FrozenTable(fluss.name(), fluss.id(), fluss.layout(), lake.lake);
        return new TableHead(frozen, lake, fluss.partitionIds(), time);
    }

    @Override
    public void checkReadable() {
        log().isTiered();
    }

    @Override
    public Optional<List<RowData>> lookUp(Filter filter, RowType columns) {
        return KeyLookup.find(log(), filter, columns);
    }

    @Override
    public Optional<List<RowData>> firstRows(int limit, RowType columns) {
        return hasLakeRows()
                ? Optional.empty()
                : Optional.of(LiveRows.first(log(), limit, columns));
    }

    @Override
    public boolean mayKnowItsCount() {
        return isUntiered();
    }

    @Override
    public boolean isUntiered() {
        return !log().isTiered();
    }

    @Override
    public Optional<Long> countRows(Filter filter, Predicate<RowData> partitions) {
        return !filter.isAll() || hasLakeRows() ? Optional.empty() : LiveRows.count(log());
    }

    private boolean hasLakeRows() {
        return log().mayHaveALake() && log().latestLakeSnapshot().isPresent();
    }

    @Override
    public synchronized FlussTable log() {
        if (location.name().table().matches(".*\\$(changelog|changes|binlog)")) {
            throw unsupported(
                    "a virtual table",
                    "%s is no stored table, but shows the changes of one. Name that table, or read this one in SQL.",
                    location);
        }
        if (log == null) {
            cluster = cluster == null ? new FlussCluster(location.store()) : cluster;
            FlussTable found = cluster.table(location.name());
            found.checkKnownFeatures();
            log = found;
        }
        return log;
    }

    @Override
    public ChangeMode changeMode(boolean afterAContext) {
        return log().changeMode();
    }

    /** A cluster that is set up again gives its table ids again. */
    @Override
    public boolean isSuccessorOf(FrozenTable frozen, Instant capturedAt) {
        return !Objects.equals(frozen.flussId(), log().id())
                || log().createdMillis() > capturedAt.plus(CLOCK_SKEW).toEpochMilli();
    }

    @Override
    public long createdMillis() {
        return log().createdMillis();
    }

    @Override
    public void releaseLease(String leaseId) {
        KvBaselines.release(log(), leaseId);
    }

    @Override
    public StoreAddress lakeAddress() {
        StoreAddress address = location.store().ofLake(log().lakeOptions());
        if (address.catalogOptions().isEmpty()) {
            throw refuse(
                    "Cannot find the lake of %s: table.datalake.enabled is off. Turn that on. Or if it was tiered before, give the lake's catalog in paimon.* options, or let this user describe the cluster.",
                    location);
        }
        return address;
    }

    /** The lake only gains columns, and its schema ids are not Fluss's. */
    @Override
    public PaimonTable lake(long schemaId) {
        return lake();
    }

    @Override
    public List<LakeBucket> lakeBuckets(
            FrozenTable frozen,
            boolean saved,
            Filter filter,
            Engine engine,
            Predicate<RowData> partitions) {
        TableLayout layout = frozen.layout();
        FrozenLake at = requireNonNull(frozen.lake());
        LakeListing listing =
                new LakeListing(lake(), true, filter, engine, at.until().orElse(LakePart.WHOLE));
        List<LakeBucket> buckets = listing.list(snapshot(at), partitions);
        Set<Long> schemas = new HashSet<>();
        buckets.forEach(bucket -> bucket.parts.forEach(part -> schemas.addAll(part.schemaIds())));
        new TieredLake(lake()).checkKeepsRows(schemas);
        // A bucket whose tail is pruned must not be read from the lake alone.
        BiPredicate<Integer, Integer> selected = BucketPruner.create(log(), layout, filter);
        buckets.removeIf(
                bucket ->
                        bucket.bucketCount == layout.bucketCount()
                                && !selected.test(bucket.bucket, bucket.bucketCount));
        return buckets;
    }

    @Override
    public boolean isAnalyzed() {
        return false;
    }

    @Override
    public boolean losesExpiredRows() {
        return !layout().hasPrimaryKey() && !log().isTiered();
    }

    @Override
    public boolean mergesSignedZeros() {
        return false;
    }

    @Override
    public boolean hasOneBucketCount() {
        return true;
    }

    @Override
    public SinkTable forWriting() {
        throw unsupported(
                "a write to a Fluss table",
                "Cannot write %s: it is a Fluss table, and Lakeseam writes only Paimon tables. Use the 'fluss' connector.",
                location);
    }

    @Override
    public void checkIsTableOf(FrozenTable frozen) {
        super.checkIsTableOf(frozen);
        log().checkId(requireNonNull(frozen.flussId()));
    }

    @Override
    public synchronized void close() {
        super.close();
        IOUtils.closeQuietly(cluster);
    }
}
