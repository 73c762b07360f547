package io.lakeseam.flink.scan.mask;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.Bitmap;
import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.spill.PageStore;
import io.lakeseam.flink.spill.SpillSpace;
import io.lakeseam.flink.spill.TaskMemory;
import java.io.Closeable;
import java.io.IOException;
import java.util.function.Supplier;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;

/**
 * Keeps a bucket's records, on disk if need be, and finds the last one of each key. Records are
 * numbered as they are added, without the old rows of updates.
 */
@Internal
public final class LastChanges implements Closeable {
    private final Bitmap replaced = new Bitmap();
    private final PageStore pages;
    private final NewestVersions versions;
    private final TailKeyScan keys;

    /**
     * @param columns those of the records, which include the key
     */
    public LastChanges(
            RowType columns, RowType key, SpillSpace space, Supplier<TaskMemory.Budget> budgets) {
        this.pages = new PageStore(space, budgets.get());
        this.versions = new NewestVersions(space, budgets.get(), replaced);
        this.keys = new TailKeyScan(columns, 0, key, versions, replaced);
    }

    /** Takes the next records, and keeps their page. */
    public void add(RowPage records) throws IOException {
        keys.accept(records, row -> false);
        pages.add(records);
    }

    /** All records in their order. Nothing may be added after this. */
    public BatchReader<RowPage> read() throws IOException {
        versions.finish();
        versions.close();
        return pages.read();
    }

    /** Drops the replaced records from a page's rows, of which the first has that number. */
    public void dropReplaced(long first, Selection rows) {
        rows.dropMarkedIndexes(replaced, first);
    }

    @Override
    public void close() throws IOException {
        try (pages) {
            versions.close();
        }
    }
}
