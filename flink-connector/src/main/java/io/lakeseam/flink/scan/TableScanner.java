package io.lakeseam.flink.scan;

import io.lakeseam.flink.fluss.FlussTable;
import io.lakeseam.flink.paimon.read.LakeReader;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.Tail;
import io.lakeseam.flink.spill.SpillSpace;
import io.lakeseam.flink.spill.TaskMemory;
import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.table.RowTypes;
import io.lakeseam.flink.table.TableLayout;
import java.io.Closeable;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.IOUtils;

/** Reads the bucket work of one scan, one work at a time. It owns what the works share. */
@Internal
public final class TableScanner implements Closeable {
    final ScanSpec spec;
    final SpillSpace space;
    final ScanCounters counters;

    final StoredTable store;
    private final TaskMemory memory;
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
     * Opens a work.
     *
     * @param position 0, or what an earlier reader of the same work had reached
     */
    public WorkReader read(BucketWork work, long position) {
        return new WorkReader(this, work, position);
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
                id -> new LakeReader(store.lake(id), spillDirectories, this::newBudget));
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
