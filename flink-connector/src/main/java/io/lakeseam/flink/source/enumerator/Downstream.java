package io.lakeseam.flink.source.enumerator;

import static java.util.stream.Collectors.toList;

import java.io.Serializable;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;

/** What the rest of a job does with a scan's rows, as far as the scan must know it. */
@Internal
public final class Downstream implements Serializable {
    private static final long serialVersionUID = 1L;

    /** A DataStream job, of which nothing is known. */
    public static final Downstream DATA_STREAM = new Downstream(false, true, false, List.of());

    /** False only if the job is known to take no watermarks from the scan. */
    public final boolean takesWatermarks;

    /** Whether Flink keeps each key's last row, and retracts it when the key comes again. */
    final boolean keepsLastRows;

    private final boolean sql;
    private final String[][] dynamicKeys;

    private Downstream(
            boolean sql,
            boolean takesWatermarks,
            boolean keepsLastRows,
            List<List<String>> dynamicKeys) {
        this.sql = sql;
        this.takesWatermarks = takesWatermarks;
        this.keepsLastRows = keepsLastRows;
        this.dynamicKeys =
                dynamicKeys.stream()
                        .map(list -> list.toArray(new String[0]))
                        .toArray(String[][]::new);
    }

    /**
     * For a scan that SQL has planned.
     *
     * @param dynamicKeys lists of partition columns. Another part of the job will send the values
     *     of one of them, to prune partitions by.
     */
    public static Downstream ofSql(
            boolean takesWatermarks, boolean keepsLastRows, List<List<String>> dynamicKeys) {
        return new Downstream(true, takesWatermarks, keepsLastRows, dynamicKeys);
    }

    boolean mayHaveSqlWindows() {
        return sql && takesWatermarks;
    }

    List<List<String>> dynamicKeys() {
        return Stream.of(dynamicKeys).map(List::of).collect(toList());
    }
}
