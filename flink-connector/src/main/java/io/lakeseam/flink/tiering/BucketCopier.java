package io.lakeseam.flink.tiering;

import static io.lakeseam.flink.error.Failures.refuse;
import static io.lakeseam.flink.error.Failures.unavailable;
import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.compat.Dependencies;
import io.lakeseam.flink.concurrent.Deadline;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.fluss.kv.KvBaselines;
import io.lakeseam.flink.fluss.kv.KvSnapshotReader;
import io.lakeseam.flink.fluss.lake.PluginWriter;
import io.lakeseam.flink.fluss.lake.SeamRegister;
import io.lakeseam.flink.fluss.log.LogChunk;
import io.lakeseam.flink.fluss.log.LogPoller;
import io.lakeseam.flink.fluss.log.ScannerMetrics;
import io.lakeseam.flink.paimon.PaimonTable;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.paimon.write.writer.TieredRowsWriter;
import io.lakeseam.flink.spill.SpillSpace;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.LogColumns;
import io.lakeseam.flink.table.LogValues;
import io.lakeseam.flink.table.RowTypes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongSupplier;
import javax.annotation.Nullable;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.IOUtils;
import org.apache.fluss.metadata.TableBucket;

/**
 * Runs one {@link CopyTask}: it reads the buckets' KV snapshots and logs, and writes their files.
 */
final class BucketCopier implements AutoCloseable {
    private final CopyTask task;
    private final StoredTable store;
    private final LongSupplier heapShare;
    private final String[] spillDirectories;
    private final Deadline cut;
    private final Map<TableBucket, SeamRegister.Position> reached = new HashMap<>();
    private @Nullable TieredRowsWriter own;
    private @Nullable PluginWriter plugin;
    private long rows;

    BucketCopier(
            CopyTask task,
            StoreAddress address,
            LongSupplier heapShare,
            String[] spillDirectories) {
        this.task = task;
        this.store = StoredTable.open(new TableLocation(task.table, address));
        this.heapShare = heapShare;
        this.spillDirectories = spillDirectories;
        this.cut = Deadline.after(task.timeLeft);
    }

    CopyResult run() throws Exception {
        FlussTable fluss = store.log();
        fluss.checkId(task.tableId);
        Map<TableBucket, KvBaselines.KvSnapshot> snapshots = kvSnapshots(fluss);
        // Fluss adds a column to the lake first, so the lake now has all that is to be read.
        RowType type = openWriter(fluss, store.lakeForWriting());
        List<BucketBacklog> logs = new ArrayList<>();
        for (BucketBacklog backlog : task.buckets) {
            KvBaselines.KvSnapshot snapshot =
                    backlog.isFirst ? snapshots.get(backlog.bucket) : null;
            if (snapshot == null) {
                logs.add(backlog);
            } else {
                copySnapshot(fluss, type, backlog, snapshot);
            }
        }
        copyLogs(fluss, type, logs);
        FileChanges files =
                own != null
                        ? own.finish()
                        : FileChanges.ofMessages(requireNonNull(plugin).finish());
        return new CopyResult(task.id, reached, rows, files);
    }

    /** They are chosen only now, since one from the time of the plan may have expired. */
    private Map<TableBucket, KvBaselines.KvSnapshot> kvSnapshots(FlussTable fluss) {
        Map<TableBucket, KvBaselines.KvSnapshot> snapshots = new HashMap<>();
        Set<String> asked = new HashSet<>();
        for (BucketBacklog backlog : task.buckets) {
            if (fluss.info().hasPrimaryKey() && backlog.isFirst && asked.add(backlog.partition)) {
                snapshots.putAll(
                        KvBaselines.latest(
                                fluss, backlog.partition, backlog.bucket.getPartitionId()));
            }
        }
        return snapshots;
    }

    /** Gives the type of the rows that the writer takes. */
    private RowType openWriter(FlussTable fluss, PaimonTable lake) {
        RowType type = lake.layout().rowType();
        checkColumns(fluss, type);
        Optional<String> obstacle = TieredRowsWriter.obstacle(lake);
        if (obstacle.isPresent()) {
            Dependencies.checkFlussConnector("tier " + task.table);
            plugin = new PluginWriter(fluss, store.lakeAddress(), type, obstacle.get());
        } else {
            own =
                    new TieredRowsWriter(
                            lake,
                            fluss.config().isDataLakeAutoCompaction(),
                            heapShare,
                            spillDirectories);
        }
        return type;
    }

    private void checkColumns(FlussTable fluss, RowType lake) {
        List<String> names = lake.getFieldNames();
        RowType columns = fluss.layout().rowType();
        int count = names.size() - LogColumns.ALL.size();
        if (count < columns.getFieldCount()
                || !names.subList(0, columns.getFieldCount()).equals(columns.getFieldNames())
                || !names.subList(count, names.size()).equals(LogColumns.ALL)) {
            throw refuse(
                    "Cannot tier %s: it has the columns %s, and its lake has %s. Undo the change that another program has made to the lake.",
                    task.table, columns.getFieldNames(), names);
        }
        RowTypes.checkSameStorage(task.table, lake, columns);
    }

    /** A snapshot has no offsets to stop at, so it is never cut short. */
    private void copySnapshot(
            FlussTable fluss, RowType type, BucketBacklog backlog, KvBaselines.KvSnapshot snapshot)
            throws Exception {
        LogValues values = new LogValues(type);
        int number = backlog.bucket.getBucket();
        try (SpillSpace space =
                        new SpillSpace(task.table, spillDirectories, Long.MAX_VALUE, bytes -> {});
                KvSnapshotReader reader =
                        KvSnapshotReader.open(
                                        fluss, backlog.bucket, snapshot.snapshotId, type, space)
                                .orElseThrow(() -> expired(fluss, backlog))) {
            for (RowPage page = reader.next(); page != null; page = reader.next()) {
                write(backlog, values.withoutOffsets(page, number, LogValues.NONE));
            }
        }
        reached.put(backlog.bucket, new SeamRegister.Position(snapshot.logOffset, LogValues.NONE));
    }

    private static LakeseamException expired(FlussTable fluss, BucketBacklog backlog) {
        return unavailable(
                null,
                "Cannot tier %s: its KV snapshot expired while it was fetched. The next round takes a newer one. If that recurs, raise kv.snapshot.num-retained.",
                fluss.describe(backlog.partition, backlog.bucket.getBucket()));
    }

    private void copyLogs(FlussTable fluss, RowType type, List<BucketBacklog> logs)
            throws Exception {
        LogValues values = new LogValues(type);
        ScannerMetrics unreported = new ScannerMetrics(new UnregisteredMetricsGroup(), fluss);
        try (LogPoller poller = new LogPoller(fluss, type, true, unreported)) {
            for (int i = 0; i < logs.size(); i++) {
                BucketBacklog log = logs.get(i);
                String name = fluss.describe(log.partition, log.bucket.getBucket());
                boolean needsAll = log.isFirst && fluss.info().hasPrimaryKey();
                poller.add(
                        Integer.toString(i), name, log.bucket, needsAll ? 0 : log.start, log.stop);
                if (log.isFirst && !needsAll) {
                    poller.letStartExpire(Integer.toString(i));
                }
            }
            // However late a task begins, it gets a little further.
            for (int open = logs.size(); open > 0 && !(cut.expired() && !reached.isEmpty()); ) {
                LogChunk chunk = poller.poll();
                if (chunk != null) {
                    copy(logs.get(Integer.parseInt(chunk.id())), chunk, values);
                    open -= chunk.last() ? 1 : 0;
                }
            }
        }
    }

    private void copy(BucketBacklog log, LogChunk chunk, LogValues values) throws Exception {
        if (chunk.rows.size() > 0) {
            values.setBucket(chunk.rows, log.bucket.getBucket());
            write(log, chunk.rows);
        }
        if (chunk.commitTime >= 0 || chunk.nextOffset > log.start) {
            reached.merge(
                    log.bucket,
                    new SeamRegister.Position(chunk.nextOffset, chunk.commitTime),
                    (earlier, later) -> later.seam > earlier.seam ? later : earlier);
        }
    }

    private void write(BucketBacklog backlog, RowPage page) throws Exception {
        Failures.checkInterrupted();
        rows += page.size();
        if (own != null) {
            own.write(backlog.bucket.getBucket(), page);
        } else {
            requireNonNull(plugin).write(backlog.bucket, backlog.partition, page);
        }
    }

    @Override
    public void close() {
        // A cancelled task must still delete its files.
        boolean interrupted = Thread.interrupted();
        IOUtils.closeAllQuietly(own, plugin, store);
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
