package io.lakeseam.flink.fluss;

import static io.lakeseam.flink.error.Failures.refuse;
import static io.lakeseam.flink.error.Failures.unsupported;
import static java.util.stream.Collectors.toMap;

import io.lakeseam.flink.config.FlussClientSettings;
import io.lakeseam.flink.table.ChangeMode;
import io.lakeseam.flink.table.TableLayout;
import io.lakeseam.flink.table.TableName;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.fluss.client.admin.Admin;
import org.apache.fluss.client.metadata.LakeSnapshot;
import org.apache.fluss.config.TableConfig;
import org.apache.fluss.exception.LakeTableSnapshotNotExistException;
import org.apache.fluss.metadata.ChangelogImage;
import org.apache.fluss.metadata.DataLakeFormat;
import org.apache.fluss.metadata.DeleteBehavior;
import org.apache.fluss.metadata.MergeEngineType;
import org.apache.fluss.metadata.PartitionInfo;
import org.apache.fluss.metadata.PartitionSpec;
import org.apache.fluss.metadata.ResolvedPartitionSpec;
import org.apache.fluss.metadata.Schema;
import org.apache.fluss.metadata.TableBucket;
import org.apache.fluss.metadata.TableInfo;
import org.apache.fluss.metadata.TablePath;
import org.apache.fluss.utils.PropertiesUtils;

/** A Fluss table's description as it was looked up, and the metadata calls about it. */
@Internal
public final class FlussTable {
    private static final String LAKE_PREFIX = "table.datalake.paimon.";

    /** A full listing costs the server one ZooKeeper read for each partition. */
    private static final int MAX_SINGLE_LOOK_UPS = 8;

    private static final Map<String, String> LATER_FEATURES =
            Map.of(
                    "table.datalake.database-name", "tiers into another database",
                    "table.datalake.table-name", "tiers into a table of another name",
                    "table.datalake.historical-partition.enabled",
                            "keeps the late rows of expired partitions in a shared one",
                    "table.statistics.columns", "writes log batches that 0.9 cannot decode");

    private final FlussCluster cluster;
    private final TableName name;
    private final TableInfo info;
    private final Map<Integer, Schema> schemas = new ConcurrentHashMap<>();

    FlussTable(FlussCluster cluster, TableName name, TableInfo info) {
        this.cluster = cluster;
        this.name = name;
        this.info = info;
        schemas.put(info.getSchemaId(), info.getSchema());
    }

    public TableName name() {
        return name;
    }

    public long id() {
        return info.getTableId();
    }

    /** When the table was created, by the coordinator's clock. */
    public long createdMillis() {
        return info.getCreatedTime();
    }

    public int bucketCount() {
        return info.getNumBuckets();
    }

    public TableLayout layout() {
        DataLakeFormat format = lakeFormat();
        String function =
                format == DataLakeFormat.PAIMON
                        ? "paimon"
                        : format == DataLakeFormat.ICEBERG ? "iceberg" : "fluss";
        return new TableLayout(
                info.getSchemaId(),
                FlussTypes.toFlink(info.getRowType()),
                info.getPrimaryKeys(),
                info.getPartitionKeys(),
                info.getBucketKeys(),
                info.getNumBuckets(),
                function);
    }

    public ChangeMode changeMode() {
        TableConfig config = info.getTableConfig();
        if (!info.hasPrimaryKey()
                || config.getMergeEngineType().orElse(null) == MergeEngineType.FIRST_ROW) {
            return ChangeMode.INSERT;
        }
        return config.getChangelogImage() == ChangelogImage.WAL
                ? ChangeMode.UPSERT
                : ChangeMode.RETRACT;
    }

    /** Whether users can delete keys. That is fixed when the table is created. */
    public boolean allowsDeletions() {
        return changeMode() != ChangeMode.INSERT
                && config().getDeleteBehavior().orElse(DeleteBehavior.ALLOW)
                        == DeleteBehavior.ALLOW;
    }

    /**
     * Refuses a table in which a written row or a deletion would not simply replace a key's row.
     *
     * @param action follows "Cannot" in the error, and names the table
     */
    public void checkReplacesRows(String action) {
        String obstacle = null;
        if (!info.hasPrimaryKey()) {
            obstacle = "it is a log table, whose rows cannot be changed or deleted";
        } else if (config().getMergeEngineType().isPresent()) {
            obstacle = "its table.merge-engine decides what becomes of each write";
        } else if (!allowsDeletions()) {
            obstacle = "its table.delete.behavior keeps rows from being deleted";
        } else if (!info.getSchema().getAutoIncrementColumnNames().isEmpty()) {
            obstacle =
                    "Fluss's client cannot write or delete whole rows with an auto-increment column";
        }
        if (obstacle != null) {
            throw refuse(
                    "Cannot %s: %s. Copy the rows that you want into a new table.",
                    action, obstacle);
        }
    }

    /** Whether Fluss's sink undoes its writes after a failure, which deletes keys in any case. */
    public boolean undoesWrites() {
        return config().getMergeEngineType().orElse(null) == MergeEngineType.AGGREGATION;
    }

    /** How long the log is kept, or empty if for ever. */
    public Optional<Duration> logRetention() {
        long millis = info.getTableConfig().getLogTTLMs();
        return millis > 0 ? Optional.of(Duration.ofMillis(millis)) : Optional.empty();
    }

    /** Whether the table is being tiered into Paimon. */
    public boolean isTiered() {
        boolean enabled = config().isDataLakeEnabled();
        DataLakeFormat format = lakeFormat();
        if (enabled && format != DataLakeFormat.PAIMON) {
            throw unsupported(
                    "the lake is " + format,
                    "Cannot read %s: its lake is %s, and Lakeseam reads only Paimon lakes. Use the 'fluss' connector.",
                    name,
                    format);
        }

        return enabled;
    }

    /** The format also decides how keys are encoded and hashed, even while tiering is off. */
    public @Nullable DataLakeFormat lakeFormat() {
        return config().getDataLakeFormat().orElse(null);
    }

    /**
     * Refuses a table that uses a feature of a later Fluss, under which its rows would be misread.
     */
    public void checkKnownFeatures() {
        Map<String, String> properties = info.getProperties().toMap();
        LATER_FEATURES.forEach(
                (key, effect) -> {
                    if (!properties.getOrDefault(key, "").matches("(?i)\\s*(false)?\\s*")) {
                        throw refuse(
                                "Cannot read %s: it sets %s, with which a Fluss later than 0.9 %s. Read it with that release's own connector.",
                                name, key, effect);
                    }
                });
    }

    /** Whether it is tiered, or may have been before tiering was turned off. */
    public boolean mayHaveALake() {
        return isTiered() || lakeFormat() != null;
    }

    /** The lake's catalog options without its secrets, or none if the server does not tell them. */
    public Map<String, String> lakeOptions() {
        if (isTiered() || !mayHaveALake() || latestLakeSnapshot().isEmpty()) {
            return PropertiesUtils.extractAndRemovePrefix(
                    info.getProperties().toMap(), LAKE_PREFIX);
        }
        if (lakeFormat() != DataLakeFormat.PAIMON) {
            throw refuse(
                    "Cannot read %s: some of its rows are only in its %s lake, which Lakeseam does not read. Turn table.datalake.enabled on, or set scan.engine to 'official' to read what Fluss alone has.",
                    name, lakeFormat());
        }
        return cluster.lakeOptions();
    }

    /** The table's properties, and the options that a user has stored with it. */
    public Map<String, String> storedOptions() {
        Map<String, String> options = new HashMap<>(info.getCustomProperties().toMap());
        options.putAll(info.getProperties().toMap());
        return options;
    }

    /** Whether the bucket key is the primary key without the partition columns. */
    public boolean hasDefaultBucketKey() {
        return info.isDefaultBucketKey();
    }

    /** The id of each live partition, by name. */
    public Map<String, Long> partitions() {
        return list(admin -> admin.listPartitionInfos(path()));
    }

    /** As {@link #partitions()}. A table without partitions has one, named "" with a null id. */
    public Map<String, Long> partitionIds() {
        return info.isPartitioned() ? partitions() : Collections.singletonMap("", null);
    }

    /** All buckets of the partitions with these ids. */
    public List<TableBucket> buckets(Collection<Long> partitionIds) {
        List<TableBucket> buckets = new ArrayList<>();
        for (Long partition : partitionIds) {
            for (int number = 0; number < bucketCount(); number++) {
                buckets.add(new TableBucket(id(), partition, number));
            }
        }
        return buckets;
    }

    /** As {@link #partitions()}, but it may leave out those with other names. */
    public Map<String, Long> partitions(Collection<String> names) {
        if (names.size() > MAX_SINGLE_LOOK_UPS) {
            return partitions();
        }
        Map<String, Long> ids = new HashMap<>();
        for (String partition : names) {
            PartitionSpec spec =
                    ResolvedPartitionSpec.fromPartitionName(info.getPartitionKeys(), partition)
                            .toPartitionSpec();
            ids.putAll(list(admin -> admin.listPartitionInfos(path(), spec)));
        }
        return ids;
    }

    private Map<String, Long> list(
            Function<Admin, CompletableFuture<List<PartitionInfo>>> request) {
        return cluster.ask("list the partitions of " + name, request).stream()
                .collect(toMap(PartitionInfo::getPartitionName, PartitionInfo::getPartitionId));
    }

    /** The newest lake snapshot that can be read, with its seams, if there is one. */
    public Optional<LakeSnapshot> readableLakeSnapshot() {
        return findSnapshot("the lake snapshot", admin -> admin.getReadableLakeSnapshot(path()));
    }

    /** The last round of tiering. With deletion vectors, it may not be readable yet. */
    public Optional<LakeSnapshot> latestLakeSnapshot() {
        return findSnapshot("the lake snapshot", admin -> admin.getLatestLakeSnapshot(path()));
    }

    /**
     * How far the buckets of dropped partitions were tiered. That is all that Fluss keeps of such a
     * partition: its name is gone.
     */
    public Map<TableBucket, Long> droppedSeams() {
        Map<TableBucket, Long> seams = partitionSeams();
        if (!seams.isEmpty()) {
            Set<Long> live = new HashSet<>(partitions().values());
            seams.keySet().removeIf(bucket -> live.contains(bucket.getPartitionId()));
        }
        return seams;
    }

    /** How far the buckets of all partitions were tiered, those of dropped ones too. */
    public Map<TableBucket, Long> partitionSeams() {
        Map<TableBucket, Long> seams = new HashMap<>();
        if (info.isPartitioned() && mayHaveALake()) {
            latestLakeSnapshot().ifPresent(lake -> seams.putAll(lake.getTableBucketsOffset()));
        }
        return seams;
    }

    /** How far each bucket had been tiered at that snapshot. Empty if Fluss has forgotten. */
    public Optional<LakeSnapshot> tieredAt(long snapshotId) {
        return findSnapshot("the seams", admin -> admin.getLakeSnapshot(path(), snapshotId));
    }

    private Optional<LakeSnapshot> findSnapshot(
            String what, Function<Admin, CompletableFuture<LakeSnapshot>> request) {
        return cluster.callOrEmpty(
                "find " + what + " of " + name,
                fluss -> request.apply(fluss.getAdmin()).get(),
                LakeTableSnapshotNotExistException.class);
    }

    /** Fails if this table has been dropped, also if another now has its name. */
    public void checkStillThere() {
        cluster.table(name).checkId(id());
    }

    public void checkId(long expected) {
        if (id() != expected) {
            throw refuse(
                    "Cannot read %s: it was dropped and created again (table id %d is now %d). Run the query again, or freeze a new context.",
                    name, expected, id());
        }
    }

    public Schema schema(int id) {
        FlussCluster.Call<Schema> call =
                fluss -> fluss.getAdmin().getTableSchema(path(), id).get().getSchema();
        return schemas.computeIfAbsent(
                id, unknown -> cluster.call("fetch schema " + id + " of " + name, call));
    }

    public TableInfo info() {
        return info;
    }

    public TableConfig config() {
        return info.getTableConfig();
    }

    public FlussClientSettings scanner() {
        return cluster.address.flussSettings();
    }

    public Duration timeout() {
        return cluster.timeout();
    }

    public FlussCluster cluster() {
        return cluster;
    }

    public TablePath path() {
        return FlussCluster.path(name);
    }

    /** Names a bucket in messages. */
    public String describe(@Nullable String partition, int bucket) {
        return name + (partition == null ? "" : " partition " + partition) + " bucket " + bucket;
    }
}
