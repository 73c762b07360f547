package io.lakeseam.flink.plan;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.join.hash.FilterableRows;
import io.lakeseam.flink.join.hash.KeyFilter;
import io.lakeseam.flink.scan.TableScanner;
import io.lakeseam.flink.scan.WorkCursor;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.OutputShape;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.table.Filter;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.IOUtils;

/** Reads one scan of a tree: the works that each split has for it, one after another. */
@Internal
public final class ScanReader implements FilterableRows {
    public final TableScanner scanner;
    public final OutputShape.Shaper shaper;

    private final Deque<BucketWork> works = new ArrayDeque<>();
    private final ScanSpec spec;
    private final List<RunTimeFilter> filters = new ArrayList<>();
    private final Selection passed = new Selection();

    /** What the run-time filters allow a file's reader to skip. */
    private Filter skipping = Filter.ALL;

    private boolean skipsByFilters;
    private @Nullable WorkCursor reader;
    private long position;
    private long unreadRows;

    /** The limit counts the rows of all splits. */
    private long rowsToLimit;

    ScanReader(ScanSpec spec, TableScanner scanner) {
        this.spec = spec;
        this.scanner = scanner;
        this.shaper = spec.shaper();
        this.rowsToLimit = spec.limit;
    }

    /**
     * Starts on a split's works, at a position in the first.
     *
     * @param skips false for a join that may resume by counting its rows. Its scans apply the
     *     query's filter only roughly, and another filter would change which rows they give.
     */
    ScanReader start(List<BucketWork> ofSplit, long from, boolean skips) {
        skipsByFilters = skips;
        works.addAll(ofSplit);
        position = from;
        unreadRows = ofSplit.stream().mapToLong(BucketWork::rows).sum();
        return this;
    }

    @Override
    public void restrict(int field, KeyFilter filter) {
        if (filter.isEmpty()) {
            works.clear();
        } else {
            spec.shape
                    .column(field)
                    .ifPresent(
                            column -> {
                                filters.add(new RunTimeFilter(field, column.getType(), filter));
                                if (skipsByFilters) {
                                    skipping =
                                            Filter.and(List.of(skipping, filter.toFilter(column)));
                                }
                            });
        }
    }

    @Override
    public @Nullable RowBatch next() throws IOException {
        while (!works.isEmpty() && rowsToLimit > 0) {
            if (reader == null) {
                reader = scanner.read(works.element(), position, skipping);
            }
            RowBatch batch = reader.next();
            position = reader.position();
            if (batch != null) {
                rowsToLimit -= batch.size();
                unreadRows = Math.max(0, unreadRows - batch.size());
                return filtered(shaper.shape(batch, works.element(), reader.origin()));
            }
            reader.close();
            reader = null;
            works.remove();
            position = works.isEmpty() ? position : 0;
        }
        return null;
    }

    private RowBatch filtered(RowBatch batch) {
        if (filters.isEmpty()) {
            return batch;
        }
        passed.selectAll(batch);
        filters.forEach(filter -> filter.apply(passed));
        scanner.counters.rowsFiltered.inc(batch.size() - passed.size());
        return passed;
    }

    /** The position after the batches so far, in the work that the last one came from. */
    long position() {
        return position;
    }

    /** The position from which a read begins with this row of the last batch. */
    long positionOf(int index) {
        return requireNonNull(reader).positionOf(index);
    }

    /** An estimate of the rows that are left of the split. */
    public long unreadRows() {
        return unreadRows;
    }

    /** Drops what is left of the split. The scanner stays open for the next. */
    @Override
    public void close() {
        IOUtils.closeQuietly(reader);
        reader = null;
        works.clear();
        filters.clear();
        skipping = Filter.ALL;
    }
}
