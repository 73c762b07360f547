package io.lakeseam.flink.lookup.rows;

import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.spill.SpillSpace;
import io.lakeseam.flink.spill.TaskMemory;
import java.util.List;
import java.util.function.Predicate;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.IOUtils;
import org.slf4j.LoggerFactory;

/**
 * The rows of one load of a cache. They move to disk for good if they outgrow their budget. The
 * caller must keep each change apart from all other calls.
 */
@Internal
public final class CachedRows implements AutoCloseable {
    private final Object table;
    private final RowCodec codec;
    private final TaskMemory.Budget budget;
    private final SpillSpace space;
    private RowStore store;

    /**
     * @param table names the table in errors
     */
    public CachedRows(
            Object table, RowCodec codec, TaskMemory.Budget budget, String[] directories) {
        this.table = table;
        this.codec = codec;
        this.budget = budget;
        this.space = new SpillSpace(table, directories, Long.MAX_VALUE, bytes -> {});
        this.store = new HeapRows(codec);
    }

    /**
     * Applies inserts, deletions and the new rows of updates.
     *
     * @param wanted a row that fails it only removes the row that its key had
     */
    public void apply(RowBatch changes, Predicate<RowData> wanted) {
        for (int i = 0; i < changes.size(); i++) {
            RowData row = changes.row(i);
            if (row.getRowKind() != RowKind.DELETE && wanted.test(row)) {
                store.put(row);
            } else {
                store.remove(row);
            }
        }
        if (store instanceof HeapRows && !budget.allows(((HeapRows) store).peakBytes())) {
            HeapRows heap = (HeapRows) store;
            LoggerFactory.getLogger(CachedRows.class)
                    .info("The cache of {} moves to disk, at {} bytes.", table, heap.bytes());
            store = new DiskRows(table, codec, space.newDirectory());
            heap.copyTo(store);
            budget.release();
        }
    }

    /** Copies of the rows of a key that has no NULL. */
    public List<RowData> find(RowData key, RowCodec callers) {
        return store.find(callers.asked(key), callers);
    }

    public long size() {
        return store.size();
    }

    public long bytes() {
        return store.bytes();
    }

    public boolean isOnDisk() {
        return store instanceof DiskRows;
    }

    @Override
    public void close() {
        store.close();
        budget.release();
        IOUtils.closeQuietly(space);
    }
}
