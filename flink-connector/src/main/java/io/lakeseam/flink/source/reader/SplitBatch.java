package io.lakeseam.flink.source.reader;

import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.binary.RowPage;
import java.util.function.IntFunction;
import java.util.function.IntToLongFunction;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.SourceSplit;

/** Rows of one split, and the split as it stands while and after they are emitted. */
@Internal
public final class SplitBatch<S> {
    private static final RowBatch NO_ROWS = new RowPage(0, 0);

    final String splitId;
    final RowBatch rows;

    /**
     * Gives the split that resumes with the row at an index. Null if the rows must be emitted with
     * no checkpoint between them.
     */
    final @Nullable IntFunction<S> before;

    /** Null if the split has ended. */
    final @Nullable S after;

    /** Whether the rows stay valid while the next batch is read. */
    final boolean ownsRows;

    /** Gives the record timestamp of the row at an index. Null if the rows have none. */
    final @Nullable IntToLongFunction times;

    private SplitBatch(
            String splitId,
            RowBatch rows,
            @Nullable IntFunction<S> before,
            @Nullable S after,
            boolean ownsRows) {
        this(splitId, rows, before, after, ownsRows, null);
    }

    private SplitBatch(
            String splitId,
            RowBatch rows,
            @Nullable IntFunction<S> before,
            @Nullable S after,
            boolean ownsRows,
            @Nullable IntToLongFunction times) {
        this.times = times;
        this.splitId = splitId;
        this.rows = rows;
        this.before = before;
        this.after = after;
        this.ownsRows = ownsRows;
    }

    /** Rows that are valid only until the next batch is read. So is {@code before}. */
    static <S extends SourceSplit> SplitBatch<S> lent(
            RowBatch rows, @Nullable IntFunction<S> before, S after) {
        return new SplitBatch<>(after.splitId(), rows, before, after, false);
    }

    /** Rows of a log, which stay valid, each with its record timestamp. */
    static <S extends SourceSplit> SplitBatch<S> ofLog(
            RowBatch rows, IntFunction<S> before, S after, IntToLongFunction times) {
        return new SplitBatch<>(after.splitId(), rows, before, after, true, times);
    }

    static <S extends SourceSplit> SplitBatch<S> end(S split) {
        return new SplitBatch<>(split.splitId(), NO_ROWS, null, null, true);
    }

    static <S extends SourceSplit> SplitBatch<S> moved(S after) {
        return new SplitBatch<>(after.splitId(), NO_ROWS, null, after, true);
    }
}
