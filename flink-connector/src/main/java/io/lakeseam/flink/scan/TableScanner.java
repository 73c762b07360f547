package io.lakeseam.flink.scan;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.config.ScanSettings;
import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.paimon.read.LakeReader;
import io.lakeseam.flink.paimon.read.LakeRecords;
import io.lakeseam.flink.paimon.read.RecordRange;
import io.lakeseam.flink.scan.mask.CachedTail;
import io.lakeseam.flink.scan.mask.FetchedTail;
import io.lakeseam.flink.scan.mask.MaskInput;
import io.lakeseam.flink.scan.mask.TailRows;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.Tail;
import io.lakeseam.flink.spill.HeapCache;
import io.lakeseam.flink.spill.PageStore;
import io.lakeseam.flink.spill.SpillSpace;
import io.lakeseam.flink.spill.TaskMemory;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.RowTypes;
import io.lakeseam.flink.table.TableLayout;
import java.io.Closeable;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.IOUtils;

/** Reads the bucket work of one scan, one work at a time. It owns what the works share. */
@Internal
public final class TableScanner implements Closeable {
    final ScanSpec spec;
    final SpillSpace space;
    public final ScanCounters counters;

    final StoredTable store;
    private final TaskMemory memory;
    private boolean dropsRows = true;
    private final String[] spillDirectories;
    private final Map<Long, LakeReader> lakes = new HashMap<>();

    public TableScanner(
            ScanSpec spec, String[] spillDirectories, TaskMemory memory, ScanCounters counters) {
        this.memory = memory;
        this.spec = spec;
        this.counters = counters;
        this.store = StoredTable.openPlanned(spec.table());
        this.spillDirectories = spillDirectories.clone();
        this.space =
                new SpillSpace(
                        spec.table(), spillDirectories, Long.MAX_VALUE, counters.bytesSpilled::inc);
    }

    /**
     * Says that the caller applies the scan's filter over vectors, so that it need only skip pages.
     */
    public TableScanner onlySkipping() {
        dropsRows = false;
        return this;
    }

    /**
     * Opens a work.
     *
     * @param position 0, or what an earlier reader of the same work had reached
     */
    public WorkCursor read(BucketWork work, long position) {
        return read(work, position, Filter.ALL);
    }

    /** The same, where files may also be skipped by a filter that is not the scan's own. */
    public WorkCursor read(BucketWork work, long position, Filter skipping) {
        return work.use() == BucketWork.TailUse.NET
                ? new NetChangeReader(this, work, position)
                : new WorkReader(this, work, position, skipping);
    }

    /** Refuses a log table's work if its lake parts lack a record that it needs. */
    void checkRecords(BucketWork work) {
        RecordRange range = requireNonNull(work.records());
        if (!store.layout().hasPrimaryKey()
                && !LakeRecords.areWhole(lake(work), work.parts(), range)) {
            throw spec.source.missingChanges(
                    store.log().describe(work.partition(), work.bucket()), range);
        }
    }

    /**
     * Null for a stream or a range of changes, which are read once, and for a LIMIT, which reads
     * little.
     */
    @Nullable
    HeapCache cache() {
        ScanSettings settings = spec.source.settings;
        return settings.follows || !settings.readsWholeTable() || spec.limit != Long.MAX_VALUE
                ? null
                : memory.cache;
    }

    /** The rows of a work's tail, through the cache if they can be kept there. */
    TailRows openTail(BucketWork work, MaskInput input, boolean mayCache) throws IOException {
        Tail tail = work.tail();
        HeapCache cache = mayCache ? cache() : null;
        if (cache != null
                && tail != null
                && !tail.isEmpty()
                && !tail.hasKvSnapshot()
                && !tail.startsAtEarliest()
                && work.use().replays() != spec.source.layout().hasPrimaryKey()) {
            // A cluster that is set up again at the same address gives its table ids again.
            Object table = List.of(spec.table().store().fingerprint(), fluss(tail).createdMillis());
            Optional<CachedTail> cached =
                    CachedTail.load(work, input, spec.columns, table, cache, newBudget());
            if (cached.isPresent()) {
                counters.cachedTailRows.inc(cached.get().reusedRows());
                return cached.get();
            }
        }
        return new FetchedTail(work, input, spec.columns, new PageStore(space, newBudget()));
    }

    /** The Fluss table, which must be the one that the tail was planned on. */
    public FlussTable fluss(Tail tail) {
        FlussTable table = store.log();
        table.checkId(tail.bucket().getTableId());
        return table;
    }

    /**
     * A tail's rows, its keys and a row group each get half of a {@code scan.memory} that is set.
     */
    TaskMemory.Budget newBudget() {
        Long limit = spec.source.settings.memory;
        return memory.newBudget(limit == null ? TaskMemory.FLEXIBLE : limit / 2);
    }

    LakeReader lake(BucketWork work) {
        return lakes.computeIfAbsent(
                work.schemaId(),
                id -> new LakeReader(store.lake(id), spillDirectories, this::newBudget, dropsRows));
    }

    /** The columns that identify a row within its bucket. */
    RowType key(BucketWork work) {
        TableLayout layout = store.layout(work.schemaId());
        return RowTypes.select(layout.rowType(), layout.keyInPartition());
    }

    @Override
    public void close() throws IOException {
        IOUtils.closeAllQuietly(lakes.values());
        store.close();
        space.close();
    }
}
