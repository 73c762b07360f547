package io.lakeseam.flink.scan.mask;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.partitioningBy;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.data.BatchReader;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.Vector;
import io.lakeseam.flink.data.column.ColumnBatch;
import io.lakeseam.flink.data.column.VectorColumn;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.Tail;
import io.lakeseam.flink.spill.HeapCache;
import io.lakeseam.flink.spill.TaskMemory;
import io.lakeseam.flink.table.RowTypes;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.PrimitiveIterator;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;

/**
 * A tail whose columns stay in the TaskManager between queries, so that a later query fetches only
 * the offsets and the columns that are new.
 *
 * <p>Each read first fetches the last cached record again. That proves that the job may read the
 * table and that the bucket is still there. Its commit time shows that a server which lost the end
 * of its log has not given those offsets to other rows.
 */
@Internal
public final class CachedTail extends TailRows {
    /**
     * The least that a value takes, for a guess before the fetch. Half the offsets may be old rows.
     */
    private static final long BYTES_PER_OFFSET = 4;

    private final Tail range;
    private final TaskMemory.Budget budget;
    private DecodedTail decoded;

    /** Up to here, the rows that were in the cache have been checked against the log. */
    private LogMark trusted;

    private boolean isNewest;
    private long reusedRows;

    private CachedTail(
            BucketWork work, MaskInput input, RowType columns, TaskMemory.Budget budget) {
        super(work, input, columns);
        this.range = requireNonNull(work.tail());
        this.budget = budget;
        this.decoded = new DecodedTail(range.start());
        this.trusted = decoded.markAt(range.start());
    }

    /**
     * Fetches what the cache lacks of a tail that is only a range of the log. Empty if the tail is
     * too large, or has a nested column.
     *
     * @param table is equal only for the same table, read with the same credentials
     */
    public static Optional<CachedTail> load(
            BucketWork work,
            MaskInput input,
            RowType columns,
            Object table,
            HeapCache cache,
            TaskMemory.Budget budget)
            throws IOException {
        CachedTail tail = new CachedTail(work, input, columns, budget);
        List<RowType.RowField> wanted = tail.fetched().getFields();
        long offsets = tail.range.stop() - tail.range.start();
        if (offsets > Integer.MAX_VALUE
                || BYTES_PER_OFFSET * offsets * wanted.size() > budget.safeLimit()
                || wanted.stream()
                        .anyMatch(column -> Storage.of(column.getType()) == Storage.NESTED)) {
            return Optional.empty();
        }
        Object key = List.of(table, tail.range.bucket(), tail.range.start());
        // A tail only grows, so one that has outgrown a limit need not be tried again under it.
        Object oversized = List.of(key, wanted);
        if (cache.get(oversized, Long.class)
                .filter(bytes -> bytes > budget.safeLimit())
                .isPresent()) {
            return Optional.empty();
        }
        boolean loaded = false;
        try {
            Optional<DecodedTail> known = cache.get(key, DecodedTail.class);
            tail.isNewest = known.isEmpty() || tail.adopt(known.get());
            tail.fetch(wanted);
            if (tail.isNewest) {
                cache.put(key, tail.decoded, tail.decoded.bytes());
            }
            tail.decoded = tail.decoded.only(wanted);
            // A log table's row is found by its offset, so there must be no gaps.
            loaded = !work.use().replays() || tail.end().rows == offsets;
        } catch (TooLarge e) {
            cache.put(oversized, 2 * e.bytes, 1024);
            return Optional.empty();
        } finally {
            if (!loaded) {
                tail.close();
            }
        }
        return loaded ? Optional.of(tail) : Optional.empty();
    }

    /**
     * Takes over what still agrees with the log. False if the cache has more than this read needs.
     */
    private boolean adopt(DecodedTail known) throws IOException {
        LogMark mark = known.markAt(range.stop());
        if (mark.offset > range.start()) {
            if (input.readLog(new RowType(List.of()), mark.offset - 1, mark.offset, page -> {})
                    != mark.commitTime) {
                return true;
            }
            decoded = known;
            trusted = mark;
        }
        return known.markAt(Long.MAX_VALUE).offset <= range.stop();
    }

    /** It takes one fetch for the new columns, and one for the new offsets of the others. */
    private void fetch(List<RowType.RowField> wanted) throws IOException {
        DecodedTail known = decoded;
        Map<Boolean, List<RowType.RowField>> behind =
                wanted.stream()
                        .filter(column -> known.endOf(column, trusted).offset < range.stop())
                        .collect(partitioningBy(known.columns::containsKey));
        reusedRows = trusted.rows;
        for (List<RowType.RowField> some : behind.values()) {
            if (!some.isEmpty() || (wanted.isEmpty() && end().offset < range.stop())) {
                LogMark from =
                        some.stream()
                                .map(column -> known.endOf(column, trusted))
                                .reduce(trusted, LogMark::earlier);
                decoded = decoded.extend(some, from, range.stop(), input, this::reserve);
                reusedRows = Math.min(reusedRows, from.rows);
            }
        }
        reserve(wanted.stream().mapToLong(column -> column(column).bytes).sum());
    }

    /** The rows cannot be spilled, so they take no more than is safe, and only what is free. */
    private void reserve(long bytes) {
        if (bytes > budget.safeLimit() || !budget.allowsIfFree(bytes)) {
            throw new TooLarge(bytes);
        }
    }

    private TailColumn column(RowType.RowField field) {
        return requireNonNull(decoded.columns.get(field));
    }

    /** How many rows were there already, in all columns. */
    public long reusedRows() {
        return reusedRows;
    }

    LogMark end() {
        return decoded.markAt(range.stop());
    }

    Object lineage() {
        return decoded.lineage;
    }

    /** Whether the rows up to a mark of the same lineage are known to be this tail's first rows. */
    boolean startsWith(LogMark mark) {
        return mark.offset <= trusted.offset;
    }

    /** Whether no earlier query has read further, so that a mask of this tail is worth keeping. */
    boolean isNewest() {
        return isNewest;
    }

    @Override
    void contend(TailKeyScan keys) throws IOException {
        contend(keys, 0);
    }

    /** Shows the rows from that one on. */
    void contend(TailKeyScan keys, int from) throws IOException {
        rows(fetched(), from, end().rows)
                .forEach(
                        batch ->
                                keys.accept(
                                        batch, row -> decoded.deletions.get(batch.position(row))));
    }

    /** The first key column of the rows from that one on, sorted. It must be a number. */
    long[] firstKeyColumn(int from) {
        List<Vector> chunks =
                column(RowTypes.field(fetched(), input.key().getFieldNames().get(0))).chunks;
        return IntStream.range(from, end().rows)
                .mapToLong(
                        row ->
                                chunks.get(row / TailColumn.CHUNK_ROWS)
                                        .values[row % TailColumn.CHUNK_ROWS])
                .sorted()
                .toArray();
    }

    @Override
    public BatchReader<RowBatch> read() {
        return rows(columns, 0, end().rows);
    }

    /**
     * Some of the fetched columns, of the rows {@code [from, to)}. A row's position is its number.
     */
    BatchReader<RowBatch> rows(RowType type, int from, int to) {
        RowType all = fetched();
        List<TailColumn> sources =
                type.getFieldNames().stream()
                        .map(name -> column(RowTypes.field(all, name)))
                        .collect(toList());
        VectorColumn[] shown =
                type.getChildren().stream().map(VectorColumn::new).toArray(VectorColumn[]::new);
        ColumnBatch batch = new ColumnBatch(shown);
        Selection rest = new Selection();
        PrimitiveIterator.OfInt chunks =
                IntStream.iterate(
                                from / TailColumn.CHUNK_ROWS,
                                chunk -> (long) chunk * TailColumn.CHUNK_ROWS < to,
                                chunk -> chunk + 1)
                        .iterator();
        return () -> {
            if (!chunks.hasNext()) {
                return null;
            }
            int chunk = chunks.nextInt();
            int first = chunk * TailColumn.CHUNK_ROWS;
            for (int i = 0; i < shown.length; i++) {
                shown[i].show(sources.get(i).chunks.get(chunk));
            }
            batch.refill(Math.min(TailColumn.CHUNK_ROWS, to - first), first, null);
            if (first >= from) {
                return batch;
            }
            rest.selectAll(batch).dropPositions(position -> position < from);
            return rest;
        };
    }

    @Override
    public void close() {
        budget.release();
    }

    /** Ends a fetch whose rows have outgrown the budget. */
    private static final class TooLarge extends RuntimeException {
        private static final long serialVersionUID = 1L;

        /** How many bytes it had come to. */
        final long bytes;

        TooLarge(long bytes) {
            super(null, null, false, false);
            this.bytes = bytes;
        }
    }
}
