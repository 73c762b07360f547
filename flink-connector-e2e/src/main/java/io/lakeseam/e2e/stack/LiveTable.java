package io.lakeseam.e2e.stack;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toMap;
import static org.awaitility.Awaitility.await;
import static org.awaitility.pollinterval.FibonacciPollInterval.fibonacci;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.IntPredicate;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.types.RowKind;
import org.apache.fluss.client.Connection;
import org.apache.fluss.client.FlussConnection;
import org.apache.fluss.client.admin.Admin;
import org.apache.fluss.client.metadata.KvSnapshots;
import org.apache.fluss.client.metadata.LakeSnapshot;
import org.apache.fluss.client.table.Table;
import org.apache.fluss.client.table.writer.AppendWriter;
import org.apache.fluss.client.table.writer.TableWriter;
import org.apache.fluss.client.table.writer.UpsertWriter;
import org.apache.fluss.exception.LakeTableSnapshotNotExistException;
import org.apache.fluss.flink.row.FlinkAsFlussRow;
import org.apache.fluss.flink.utils.FlinkConversions;
import org.apache.fluss.metadata.PartitionSpec;
import org.apache.fluss.metadata.PhysicalTablePath;
import org.apache.fluss.metadata.TableBucket;
import org.apache.fluss.metadata.TableChange;
import org.apache.fluss.metadata.TableInfo;
import org.apache.fluss.metadata.TablePath;
import org.apache.fluss.record.LogRecordBatch;
import org.apache.fluss.server.coordinator.CoordinatorContext;
import org.apache.fluss.server.replica.Replica;
import org.awaitility.core.ConditionTimeoutException;

/** A Fluss table to write to, through Fluss's own client. */
public final class LiveTable {
    private static final Duration LAST_WRITES = Duration.ofSeconds(15);

    private final Stack stack;
    private final Connection connection;
    private final Admin admin;
    private final TablePath path;
    private final AtomicReference<Throwable> failure = new AtomicReference<>();
    private final AtomicLong unacknowledged = new AtomicLong();
    private Table table;
    private TableWriter writer;

    LiveTable(Stack stack, Connection connection, String name, TableShape shape) throws Exception {
        this.stack = stack;
        this.connection = connection;
        this.admin = connection.getAdmin();
        this.path = TablePath.of(Warehouse.DATABASE, name);
        admin.createTable(path, shape.forFluss(), false).get();
        this.table = connection.getTable(path);
        this.writer = newWriter();
        if (info().isPartitioned()) {
            // A coordinator that hears of a partition before its table elects no leader ever again.
            CoordinatorContext known =
                    stack.servers()
                            .coordinator()
                            .getCoordinatorEventProcessor()
                            .getCoordinatorContext();
            await().pollInterval(Duration.ofMillis(5))
                    .until(() -> known.getTablePathById(info().getTableId()) != null);
        } else {
            await().pollInterval(Duration.ofMillis(5))
                    .until(() -> leaders().size() == info().getNumBuckets());
        }
    }

    private TableWriter newWriter() {
        return info().hasPrimaryKey()
                ? table.newUpsert().createWriter()
                : table.newAppend().createWriter();
    }

    public String name() {
        return path.getTableName();
    }

    public TableInfo info() {
        return table.getTableInfo();
    }

    public List<Replica> leaders() {
        return stack.servers().leaders(info().getTableId());
    }

    /** Appends or upserts a row, or deletes its key if it is a deletion. */
    public synchronized void write(RowData row) {
        FlinkAsFlussRow fluss = new FlinkAsFlussRow(row);
        watch(
                writer instanceof AppendWriter
                        ? ((AppendWriter) writer).append(fluss)
                        : row.getRowKind() == RowKind.DELETE
                                ? ((UpsertWriter) writer).delete(fluss)
                                : ((UpsertWriter) writer).upsert(fluss));
    }

    /** Updates only the named columns, which include the key. */
    public void update(RowData row, String... columns) {
        watch(
                table.newUpsert()
                        .partialUpdate(columns)
                        .createWriter()
                        .upsert(new FlinkAsFlussRow(row)));
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The next flush reports a failure.
    private void watch(CompletableFuture<?> write) {
        unacknowledged.incrementAndGet();
        write.whenComplete(
                (result, error) -> {
                    failure.compareAndSet(null, error);
                    unacknowledged.decrementAndGet();
                });
    }

    public void flush() {
        writer.flush();
        if (failure.get() != null) {
            throw new IllegalStateException("A write to " + path + " failed.", failure.get());
        }
    }

    /** Has a tiering job move all that was written into the lake. */
    public void tier() throws Exception {
        flush();
        stack.tier(info().getTableId());
    }

    /** The id of the last lake snapshot that Fluss has registered, or 0. */
    public long lakeSnapshotId() {
        return registered(admin.getLatestLakeSnapshot(path))
                .map(LakeSnapshot::getSnapshotId)
                .orElse(0L);
    }

    /** How far each bucket has been tiered, by its partition's name and its number. */
    public Map<List<Object>, Long> seams() {
        return byName(
                registered(admin.getLatestLakeSnapshot(path))
                        .map(LakeSnapshot::getTableBucketsOffset)
                        .orElse(Map.of()));
    }

    /** The seams that a read goes by, if the lake has a readable snapshot. */
    public Optional<Map<List<Object>, Long>> readableSeams() {
        return registered(admin.getReadableLakeSnapshot(path))
                .map(lake -> byName(lake.getTableBucketsOffset()));
    }

    /** Where each log that is not empty ends. */
    public Map<List<Object>, Long> logEnds() {
        return byName(
                leaders().stream()
                        .filter(leader -> leader.getLogHighWatermark() > 0)
                        .collect(toMap(Replica::getTableBucket, Replica::getLogHighWatermark)));
    }

    /** The stamp of each record in the servers' own logs, by its partition, bucket and offset. */
    public Map<List<Object>, Long> stamps() {
        Map<List<Object>, Long> stamps = new HashMap<>();
        for (Replica leader : leaders()) {
            for (LogRecordBatch batch :
                    leader.getLogTablet().activeLogSegment().getFileLogRecords().batches()) {
                for (int i = 0; i < batch.getRecordCount(); i++) {
                    List<Object> record = new ArrayList<>(nameOf(leader));
                    record.add(batch.baseLogOffset() + i);
                    stamps.put(record, batch.commitTimestamp());
                }
            }
        }
        return stamps;
    }

    private static Optional<LakeSnapshot> registered(CompletableFuture<LakeSnapshot> answer) {
        try {
            return Optional.of(answer.join());
        } catch (CompletionException e) {
            if (e.getCause() instanceof LakeTableSnapshotNotExistException) {
                return Optional.empty();
            }
            throw e;
        }
    }

    private Map<List<Object>, Long> byName(Map<TableBucket, Long> offsets) {
        return leaders().stream()
                .filter(leader -> offsets.containsKey(leader.getTableBucket()))
                .collect(toMap(LiveTable::nameOf, leader -> offsets.get(leader.getTableBucket())));
    }

    private static List<Object> nameOf(Replica leader) {
        return List.of(
                requireNonNullElse(leader.getPhysicalTablePath().getPartitionName(), ""),
                leader.getTableBucket().getBucket());
    }

    /** Has each bucket with changes take a KV snapshot. */
    public void snapshotKv() {
        flush();
        for (Replica leader : leaders()) {
            TableBucket bucket = leader.getTableBucket();
            // A trigger cancels a snapshot that is still being uploaded.
            await().pollInterval(fibonacci(8, TimeUnit.MILLISECONDS))
                    .until(
                            () -> {
                                requireNonNull(leader.getKvSnapshotManager()).triggerSnapshot();
                                String partition = leader.getPhysicalTablePath().getPartitionName();
                                KvSnapshots snapshots =
                                        (partition == null
                                                        ? admin.getLatestKvSnapshots(path)
                                                        : admin.getLatestKvSnapshots(
                                                                path, partition))
                                                .get();
                                return snapshots.getLogOffset(bucket.getBucket()).orElse(0)
                                        == leader.getLogHighWatermark();
                            });
        }
    }

    /**
     * Closes each bucket's segment, and moves all to remote storage. What is past table.log.ttl and
     * in the lake or a KV snapshot expires.
     */
    public void retireSegments() throws Exception {
        retireSegments(bucket -> true);
    }

    /** The same for some buckets. */
    public void retireSegments(IntPredicate buckets) throws Exception {
        flush();
        if (info().hasPrimaryKey()) {
            snapshotKv();
        }
        for (Replica leader : leaders()) {
            if (!buckets.test(leader.getTableBucket().getBucket())) {
                continue;
            }
            if (leader.getLogTablet().activeLogSegment().getSizeInBytes() > 0) {
                long end = leader.getLogHighWatermark();
                leader.getLogTablet().roll(Optional.empty());
                stack.servers().runRemoteLogTask(leader);
                await().pollInterval(Duration.ofMillis(5))
                        .until(
                                () -> {
                                    leader.getLogTablet().deleteSegmentsAlreadyExistsInRemote();
                                    return leader.getLocalLogStartOffset() == end;
                                });
            }
            stack.servers().runRemoteLogTask(leader);
        }
    }

    public void addColumn(String column, LogicalType type) throws Exception {
        alter(
                TableChange.addColumn(
                        column,
                        FlinkConversions.toFlussType(DataTypes.of(type)),
                        null,
                        TableChange.ColumnPosition.last()));
        await().pollInterval(Duration.ofMillis(5))
                .until(
                        () ->
                                leaders().stream()
                                        .allMatch(
                                                leader ->
                                                        leader.getSchemaGetter()
                                                                        .getLatestSchemaInfo()
                                                                        .getSchemaId()
                                                                == info().getSchemaId()));
    }

    public void alter(TableChange change) throws Exception {
        flush();
        admin.alterTable(path, List.of(change), false).get();
        table = connection.getTable(path);
        writer = newWriter();
        boolean tiered = info().getTableConfig().isDataLakeEnabled();
        await().pollInterval(Duration.ofMillis(5))
                .until(
                        () ->
                                leaders().stream()
                                        .allMatch(
                                                leader ->
                                                        leader.getLogTablet().isDataLakeEnabled()
                                                                == tiered));
    }

    public void createPartition(Map<String, String> values) throws Exception {
        admin.createPartition(path, new PartitionSpec(values), true).get();
    }

    public void dropPartition(Map<String, String> values) throws Exception {
        flush();
        int before = leaders().size();
        admin.dropPartition(path, new PartitionSpec(values), false).get();
        await().pollInterval(Duration.ofMillis(5))
                .until(() -> leaders().size() <= before - info().getNumBuckets());
    }

    /** A client that knew the dropped partition of this name would go on writing to it. */
    public void recreatePartition(Map<String, String> values) throws Exception {
        createPartition(values);
        ((FlussConnection) connection)
                .getMetadataUpdater()
                .invalidPhysicalTableBucketMeta(
                        Set.of(PhysicalTablePath.of(path, String.join("$", values.values()))));
        await().until(
                        () ->
                                leaders().stream()
                                        .anyMatch(
                                                leader ->
                                                        values.containsValue(
                                                                leader.getPhysicalTablePath()
                                                                        .getPartitionName())));
        ((FlussConnection) connection)
                .getMetadataUpdater()
                .updatePhysicalTableMetadata(
                        Set.of(PhysicalTablePath.of(path, String.join("$", values.values()))));
    }

    /**
     * Waits for the rows that are on their way first. Fluss's writer never gives a row up, and
     * sends nothing more for any table while it holds one of a dropped table.
     */
    public void drop() throws Exception {
        try {
            await().pollDelay(Duration.ZERO)
                    .pollInterval(Duration.ofMillis(5))
                    .atMost(LAST_WRITES)
                    .until(() -> unacknowledged.get() == 0);
        } catch (ConditionTimeoutException e) {
            stack.abandonWriter(connection);
            throw new IllegalStateException(
                    unacknowledged.getAndSet(0)
                            + " rows of "
                            + path
                            + " were not acknowledged. The log has the errors of Fluss's writer.",
                    e);
        } finally {
            admin.dropTable(path, true).get();
        }
    }
}
