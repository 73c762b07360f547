package io.lakeseam.flink.paimon.write.writer;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.compat.DeletedLookups;
import io.lakeseam.flink.compat.ErrorTexts;
import io.lakeseam.flink.paimon.ColumnarFormat;
import io.lakeseam.flink.paimon.SchemaHistory;
import io.lakeseam.flink.paimon.TableCopies;
import io.lakeseam.flink.paimon.repair.FloatKeys;
import io.lakeseam.flink.paimon.repair.RepairedTables;
import io.lakeseam.flink.paimon.write.BucketId;
import io.lakeseam.flink.paimon.write.Bundle;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.paimon.write.PaimonPageRow;
import io.lakeseam.flink.paimon.write.SinkTable;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;
import org.apache.paimon.CoreOptions;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.flink.memory.FlinkMemorySegmentPool;
import org.apache.paimon.flink.memory.MemorySegmentAllocator;
import org.apache.paimon.manifest.ManifestEntry;
import org.apache.paimon.memory.MemoryPoolFactory;
import org.apache.paimon.metrics.MetricGroupImpl;
import org.apache.paimon.operation.AbstractFileStoreWrite;
import org.apache.paimon.schema.TableSchema;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.table.sink.TableWriteImpl;
import org.slf4j.LoggerFactory;

/**
 * Writes one task's bundles on either engine, and decides when to compact. All calls come from one
 * thread.
 */
@Internal
public final class TableWriter implements AutoCloseable {
    private static final Duration STOP_TIMEOUT = Duration.ofSeconds(20);

    private static final long MANIFEST_CACHE_BYTES = 32 << 20;

    private final SinkTable table;
    private final FileStoreTable target;
    private final TrackingFileIO files;
    private final IOManager disk;
    private final ExecutorService compactions =
            Executors.newSingleThreadExecutor(new ExecutorThreadFactory("lakeseam-compaction"));
    private final @Nullable MemorySegmentAllocator managed;
    private final BucketWriters writers;
    private final OpenBuckets open;
    private final @Nullable SmallFileCompactor smallFiles;
    private final int fullCompactionPeriod;

    /** Null for an overwrite, which builds on no earlier file. */
    private final @Nullable SchemaHistory history;

    /** Null where Paimon's own writer takes the rows, which checks them itself. */
    private final @Nullable FloatKeys floats;

    private final Set<BinaryRow> checked = new HashSet<>();
    private final Set<BucketId> awaitingFullCompaction = new HashSet<>();

    public TableWriter(WriterSetup setup) {
        this.table = setup.table;
        this.files = new TrackingFileIO(table.filesForWriting());
        this.disk = IOManager.create(setup.spillDirectories);
        this.fullCompactionPeriod = table.fullCompactionPeriod(setup.checkpointMillis);
        this.history = setup.overwrite ? null : new SchemaHistory(table, table.unwrap());
        this.target = target(setup, files);
        this.floats = setup.columnar ? FloatKeys.of(target) : null;
        // Each bucket that is opened scans the manifests.
        TableCopies.cacheManifests(
                target, Math.min(MANIFEST_CACHE_BYTES, setup.heapShare.getAsLong() / 4));
        TableWriteImpl<?> write =
                target.newWrite(setup.user)
                        .withIOManager(disk)
                        .withIgnorePreviousFiles(setup.overwrite)
                        .withCompactExecutor(DeletedLookups.hiding(compactions));
        // The columnar engine has its own buffers, and reports those.
        write.withMetricRegistry(
                (group, variables) ->
                        setup.columnar && group.equals(ColumnarWriters.BUFFER_METRICS)
                                ? new MetricGroupImpl(group, variables)
                                : setup.metrics.createMetricGroup(group, variables));
        this.open = new OpenBuckets(setup, target.snapshotManager());
        write.withWriteRestore(open.watching(new CommittedWriteRestore(target, setup.newUser)));
        this.managed =
                setup.managed == null || setup.columnar
                        ? null
                        : new MemorySegmentAllocator(this, setup.managed);
        if (managed != null) {
            int page = requireNonNull(setup.managed).getPageSize();
            write.withMemoryPoolFactory(
                    new MemoryPoolFactory(new FlinkMemorySegmentPool(setup.memory, page, managed)));
        }
        this.writers =
                setup.columnar
                        ? new ColumnarWriters(
                                setup, target, (AbstractFileStoreWrite<?>) write.getWrite())
                        : new SdkWriters(write, target.rowType().getFieldCount());
        boolean compacts =
                setup.checkpointMillis > 0
                        && !table.isBucketed()
                        && !target.coreOptions().writeOnly();
        this.smallFiles =
                compacts
                        ? new SmallFileCompactor(
                                setup,
                                target,
                                requireNonNull(history),
                                compactions,
                                ((AbstractFileStoreWrite<?>) write.getWrite()).compactionMetrics())
                        : null;
    }

    private static FileStoreTable target(WriterSetup setup, TrackingFileIO files) {
        FileStoreTable stored = setup.table.unwrap();
        Map<String, String> options = new HashMap<>(stored.options());
        options.put(
                CoreOptions.WRITE_BUFFER_SIZE.key(),
                Long.toString(setup.fitted(CoreOptions.WRITE_BUFFER_SIZE, 1)));
        options.put(
                CoreOptions.LOOKUP_CACHE_MAX_MEMORY_SIZE.key(),
                Long.toString(setup.fitted(CoreOptions.LOOKUP_CACHE_MAX_MEMORY_SIZE, 2)));
        if (setup.columnar) {
            options.put(ColumnarFormat.ROW_GROUP_MEMORY, Long.toString(setup.rowGroupMemory()));
            if (setup.table.obstacle().isEmpty()) {
                options.put(CoreOptions.FILE_FORMAT.key(), ColumnarFormat.IDENTIFIER);
            }
        }

        return RepairedTables.of(TableCopies.over(files, stored, stored.schema().copy(options)));
    }

    public void write(Bundle bundle) throws Exception {
        BucketId bucket = BucketId.of(bundle, table.layout().partitionKey().size());
        open.awaitCommit(bucket);
        check(bucket.partition());
        if (fullCompactionPeriod > 0) {
            awaitingFullCompaction.add(bucket);
        }
        if (floats != null) {
            PaimonPageRow view = new PaimonPageRow(target.rowType().getFieldCount());
            for (int i = 0; i < bundle.rows.size(); i++) {
                floats.check(view.at(bundle.rows, i), history == null);
            }
        }
        try {
            writers.write(bucket, bundle.rows);
        } catch (IOException | RuntimeException e) {
            if (ErrorTexts.isRowTooLarge(e)) {
                throw refuse(
                        e,
                        "Cannot write %s: a row is larger than the write buffer of the sdk engine. Set a larger write-buffer-size. Its default shrinks to fit a small heap.",
                        table);
            }
            throw e;
        }
    }

    private void check(BinaryRow partition) {
        if (history != null && checked.add(partition)) {
            history.checkCompactable(partition);
            if (table.unwrap().bucketMode() == BucketMode.HASH_FIXED) {
                checkBucketCount(partition);
            }
        }
    }

    /**
     * Paimon checks only the buckets that have files, so after a rescale a key could land in two.
     */
    private void checkBucketCount(BinaryRow partition) {
        FileStoreTable stored = table.unwrap();
        Iterator<ManifestEntry> entries =
                target.store()
                        .newScan()
                        .dropStats()
                        .withPartitionFilter(List.of(partition))
                        .readFileIterator();
        ManifestEntry file = entries.hasNext() ? entries.next() : null;
        int count = stored.coreOptions().bucket();
        if (file == null || file.totalBuckets() == count) {
            return;
        }
        TableSchema now = stored.schemaManager().latest().orElse(stored.schema());
        if (now.id() > stored.schema().id() && now.numBuckets() == file.totalBuckets()) {
            throw refuse(
                    "Cannot go on writing %s: it has been rescaled from %d to %d buckets since this job was planned. Submit the job again, from its last checkpoint if it has one. No row is lost.",
                    table, count, file.totalBuckets());
        }
        String name = stored.store().pathFactory().getPartitionString(partition);
        throw refuse(
                // This opens the file's bucket, and adds nothing to it.
                table.objection(sdk -> sdk.notifyNewFiles(0, partition, file.bucket(), List.of())),
                "Cannot write %s: the files of %s have %d buckets, and the table now has %d. Rewrite them first with INSERT OVERWRITE.",
                table,
                stored.partitionKeys().isEmpty() ? "the table" : "partition " + name,
                file.totalBuckets(),
                count);
    }

    /** Whether {@link #owedCompactions} must be kept in checkpoints. */
    public static boolean defersCompaction(SinkTable table) {
        return table.fullCompactionPeriod(1) > 0
                || (table.compactsByLookup()
                        && !table.unwrap().coreOptions().prepareCommitWaitCompaction());
    }

    /** The buckets that may still need a compaction for their rows or changelog to appear. */
    public Set<BucketId> owedCompactions() {
        Set<BucketId> owed = new HashSet<>(awaitingFullCompaction);
        if (table.compactsByLookup()) {
            owed.addAll(writers.active().keySet());
        }
        return owed;
    }

    /** Takes over the compactions that a writer owed at the restored checkpoint. */
    public void resume(Collection<BucketId> owed) throws Exception {
        for (BucketId bucket : owed) {
            if (history != null) {
                history.checkCompactable(bucket.partition());
            }
            if (fullCompactionPeriod > 0) {
                awaitingFullCompaction.add(bucket);
            }
            if (table.compactsByLookup() || fullCompactionPeriod == 0) {
                writers.compact(bucket, false);
            }
        }
    }

    /**
     * Starts compacting a bucket-unaware table's small files in the background, unless that is
     * running.
     */
    public void compactSmallFiles() throws InterruptedException, ExecutionException {
        if (smallFiles != null) {
            smallFiles.start();
        }
    }

    /**
     * Finishes the open files, and returns the changes. This writer never deletes those files
     * again.
     */
    public FileChanges prepare(long identifier, boolean last) throws Exception {
        CoreOptions options = table.unwrap().coreOptions();
        boolean full = last || (fullCompactionPeriod > 0 && identifier % fullCompactionPeriod == 0);
        if (last
                && table.compactsByLookup()
                && options.lookupCompact() == CoreOptions.LookupCompactMode.GENTLE) {
            // A gentle compaction may leave rows in level 0, and no later one will come.
            awaitingFullCompaction.addAll(writers.active().keySet());
        }
        if (full) {
            for (BucketId bucket : awaitingFullCompaction) {
                open.awaitCommit(bucket);
                check(bucket.partition());
                writers.compact(bucket, true);
            }
            awaitingFullCompaction.clear();
        }
        Set<BucketId> stale = last ? Set.of() : open.stale();
        boolean waits = full || (table.compactsByLookup() && options.prepareCommitWaitCompaction());
        List<CommitMessage> messages = new ArrayList<>(writers.prepare(waits, identifier));
        if (smallFiles != null) {
            messages.addAll(smallFiles.results(last));
        }
        messages.removeIf(message -> ((CommitMessageImpl) message).isEmpty());
        FileChanges changes = open.describe(messages, identifier);
        messages.forEach(files::handOver);
        for (BucketId bucket : stale) {
            writers.forget(bucket);
            checked.remove(bucket.partition());
        }
        Set<BucketId> active = writers.active().keySet();
        open.keep(active, stale);
        checked.retainAll(active.stream().map(BucketId::partition).collect(toSet()));
        return changes;
    }

    @Override
    public void close() throws InterruptedException {
        // A compaction must stop before its writer closes, or it opens lookup files that nobody
        // closes.
        compactions.shutdownNow().forEach(queued -> ((Future<?>) queued).cancel(false));
        try {
            if (compactions.awaitTermination(STOP_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)) {
                // A writer that meets its compaction's failure while it closes leaves its files
                // open.
                writers.active().values().forEach(writer -> IOUtils.closeQuietly(writer::sync));
            } else {
                LoggerFactory.getLogger(TableWriter.class)
                        .warn(
                                "A compaction of {} has not stopped, and may leave orphan files.",
                                table);
            }
        } finally {
            IOUtils.closeQuietly(writers);
            files.deleteRest();
            IOUtils.closeQuietly(disk);
            if (managed != null) {
                managed.release();
            }
        }
    }
}
