package io.lakeseam.flink.source;

import io.lakeseam.flink.common.RowBatch;
import io.lakeseam.flink.common.RowPage;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.SourceSplit;

/** Rows of one split, and the split as it stands once they have been emitted. */
@Internal
public final class Delivery<S> {
    private static final RowBatch NO_ROWS = new RowPage(0, 0);

    final String splitId;
    final RowBatch rows;

    /** Null if the split has ended. */
    final @Nullable S after;

    /** Whether the rows stay valid while the feed reads on. */
    final boolean ownsRows;

    Delivery(String splitId, RowBatch rows, @Nullable S after, boolean ownsRows) {
        this.splitId = splitId;
        this.rows = rows;
        this.after = after;
        this.ownsRows = ownsRows;
    }

    /** Rows that are valid only until the feed is asked again. */
    public static <S extends SourceSplit> Delivery<S> lent(RowBatch rows, S after) {
        return new Delivery<>(after.splitId(), rows, after, false);
    }

    public static <S extends SourceSplit> Delivery<S> end(S split) {
        return new Delivery<>(split.splitId(), NO_ROWS, null, true);
    }

    static <S extends SourceSplit> Delivery<S> moved(S after) {
        return new Delivery<>(after.splitId(), NO_ROWS, after, true);
    }
}
