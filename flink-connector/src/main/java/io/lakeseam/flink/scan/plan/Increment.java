package io.lakeseam.flink.scan.plan;

import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.paimon.bookmark.Bookmark;
import io.lakeseam.flink.paimon.bookmark.BookmarkMove;
import java.io.Serializable;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;

/** The range that a bookmark gives one scan in one job. */
@Internal
public final class Increment implements Serializable {
    private static final long serialVersionUID = 1L;

    /** Null in a first run, which reads the whole table. */
    final @Nullable ReadContext after;

    final ReadContext end;
    private final long afterPartitionId;
    private final long lastPartitionId;

    /**
     * What each sink behind the scan must commit, by a key of the sink. Empty for one that must
     * drop this job's rows. It is needed only while the job's graph is made.
     */
    public final transient Map<Object, Optional<BookmarkMove>> moves = new HashMap<>();

    public Increment(@Nullable Bookmark from, Bookmark to) {
        this.after = from == null ? null : ReadContext.fromJson(from.context);
        this.end = ReadContext.fromJson(to.context);
        this.afterPartitionId = from == null ? -1 : from.lastPartitionId;
        this.lastPartitionId = to.lastPartitionId;
    }

    /** Partitions with a higher id were created after the range's start. */
    long afterPartitionId() {
        return afterPartitionId;
    }

    /** Partitions with a higher id were created after its end. */
    long lastPartitionId() {
        return lastPartitionId;
    }
}
