package io.lakeseam.flink.paimon.read;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.Vector;
import io.lakeseam.flink.data.binary.RowPage;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.IOUtils;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.predicate.Predicate;

/**
 * Merges sorted runs by key. As in Paimon, a key with one version does not meet the merge function,
 * so its row stays in its column batch. Each batch that it returns is this object itself.
 *
 * <p>The rows come in key order, and are exactly those whose key passes the test. So a row's number
 * depends neither on the columns that are read nor on the pages that a filter skips.
 */
final class MergedRuns implements BatchReader<RowBatch>, RowBatch {
    private static final int MERGED = -1;
    private static final int BATCH_ROWS = 8192;

    private final List<RunCursor> runs;
    private final KeyMerger merger;
    private final RowType columns;
    private final @Nullable Predicate test;

    /**
     * Whether the scan reads only some fields of a nested row, so that no row can stay where it is.
     */
    private final boolean copiesAll;

    /** The indexes of the runs that have a row, the least key first. */
    private final PriorityQueue<Integer> queue;

    /** The runs whose batch is used up. The rows that were last returned may still lie in it. */
    private final List<Integer> spent = new ArrayList<>();

    private final List<Integer> sameKey = new ArrayList<>();
    private final RowPage merged;

    private final Map<Integer, Vector> scratch = new HashMap<>();

    // For each row, its run or MERGED, and its index there.
    private final int[] sources = new int[BATCH_ROWS];
    private final int[] indexes = new int[BATCH_ROWS];
    private int size;
    private long first;

    MergedRuns(List<RunCursor> runs, KeyMerger merger, RowType columns, @Nullable Predicate test) {
        this.runs = runs;
        this.merger = merger;
        this.columns = columns;
        this.test = test;
        this.copiesAll =
                IntStream.range(0, columns.getFieldCount())
                        .anyMatch(i -> isPruned(columns.getTypeAt(i), merger.read.getTypeAt(i)));
        this.queue = new PriorityQueue<>(this::compare);
        this.merged = new RowPage(columns.getFieldCount(), 1024);

        IntStream.range(0, runs.size()).forEach(spent::add);
    }

    private static boolean isPruned(LogicalType wanted, LogicalType read) {
        return Storage.of(wanted) == Storage.NESTED && !wanted.copy(true).equals(read.copy(true));
    }

    private int compare(int a, int b) {
        return merger.keyOrder.compare(head(a), head(b));
    }

    private InternalRow head(int run) {
        return runs.get(run).key(runs.get(run).next);
    }

    @Override
    public @Nullable RowBatch next() throws IOException {
        first += size;
        size = 0;
        merged.clear();
        for (int run : spent) {

            if (runs.get(run).refill()) {
                queue.add(run);
            }
        }
        spent.clear();
        if (queue.isEmpty()) {
            return null;
        }
        while (spent.isEmpty() && size < BATCH_ROWS && !merged.isFull()) {
            int least = queue.remove();
            Integer second = queue.peek();
            if (second != null && compare(least, second) >= 0) {
                mergeKey(least);
            } else {
                RunCursor run = runs.get(least);
                takeAlone(
                        least, second == null ? run.batch.size() : run.findNotBelow(head(second)));
            }
        }
        return this;
    }

    private void takeAlone(int index, int end) {
        RunCursor run = runs.get(index);
        for (; run.next < end && size < BATCH_ROWS && !merged.isFull(); run.next++) {
            if (run.isRetraction(run.next) || !passes(index)) {
                continue;
            }
            if (copiesAll) {
                merger.copy(run.value(run.next), merged);
            }
            add(copiesAll ? MERGED : index, copiesAll ? merged.size() - 1 : run.next);
        }
        putBack(index);
    }

    private void mergeKey(int least) {
        sameKey.clear();
        sameKey.add(least);
        do {
            sameKey.add(queue.remove());
        } while (!queue.isEmpty() && compare(least, queue.element()) == 0);
        // Versions can tie, and their order must not depend on where batches end.
        Collections.sort(sameKey);
        // A filter may have skipped some versions of a key that fails it.
        if (passes(least)) {
            sameKey.forEach(run -> runs.get(run).addVersion());
            if (merger.finish(merged)) {
                add(MERGED, merged.size() - 1);
            }
        }
        for (int run : sameKey) {
            runs.get(run).next++;
            putBack(run);
        }
    }

    private boolean passes(int run) {
        return test == null || test.test(head(run));
    }

    private void putBack(int run) {
        (runs.get(run).next < runs.get(run).batch.size() ? queue : spent).add(run);
    }

    private void add(int source, int index) {
        sources[size] = source;
        indexes[size++] = index;
    }

    @Override
    public int size() {
        return size;
    }

    @Override
    public long position(int index) {
        return first + index;
    }

    @Override
    public RowData row(int index) {
        int source = sources[index];
        if (source == MERGED) {
            return merged.row(indexes[index]);
        }
        return runs.get(source).row(indexes[index], columns.getFieldCount());
    }

    @Override
    public void gather(int field, int[] rows, int count, Vector into) {
        into.reset(count);
        Vector values =
                scratch.computeIfAbsent(field, absent -> new Vector(columns.getTypeAt(field)));
        int[] picked = new int[count];
        int[] places = new int[count];
        for (int source = MERGED, left = count; left > 0; source++) {
            int found = 0;
            for (int i = 0; i < count; i++) {
                picked[found] = indexes[rows[i]];
                places[found] = i;
                found += sources[rows[i]] == source ? 1 : 0;
            }
            if (found > 0) {
                (source == MERGED ? merged : runs.get(source).batch)
                        .gather(field, picked, found, values);
            }
            for (int i = 0; i < found; i++) {
                into.copy(places[i], values, i);
            }
            left -= found;
        }
    }

    @Override
    public void close() {
        IOUtils.closeAllQuietly(runs);
    }
}
