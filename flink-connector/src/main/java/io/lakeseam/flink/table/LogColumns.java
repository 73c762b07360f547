package io.lakeseam.flink.table;

import java.util.List;
import org.apache.flink.annotation.Internal;

/** The columns that Fluss's tiering adds to each record of a log. No table may use their names. */
@Internal
public final class LogColumns {
    public static final String BUCKET = "__bucket";
    public static final String OFFSET = "__offset";

    /** When the bucket's leader took the record. */
    public static final String STAMP = "__timestamp";

    public static final List<String> ALL = List.of(BUCKET, OFFSET, STAMP);

    private LogColumns() {}
}
