package io.lakeseam.flink.source.enumerator;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.table.Filter;
import java.io.Serializable;
import java.util.List;
import java.util.stream.Stream;
import javax.annotation.Nullable;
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

    /** Whether Fluss's source would apply all of the conditions to a lake. */
    private final boolean flussHasFilter;

    /**
     * Null unless SQL has planned the job as it would with Fluss's source. The scan's own filter
     * then has only some of these conditions.
     */
    private final @Nullable Filter conditions;

    private final boolean sql;
    private final String[][] dynamicKeys;

    private Downstream(
            boolean sql,
            boolean takesWatermarks,
            boolean keepsLastRows,
            List<List<String>> dynamicKeys) {
        this.flussHasFilter = false;
        this.conditions = null;
        this.sql = sql;
        this.takesWatermarks = takesWatermarks;
        this.keepsLastRows = keepsLastRows;
        this.dynamicKeys =
                dynamicKeys.stream()
                        .map(list -> list.toArray(new String[0]))
                        .toArray(String[][]::new);
    }

    private Downstream(Downstream other, Filter conditions, boolean flussHasFilter) {
        this.flussHasFilter = flussHasFilter;
        this.conditions = conditions;
        this.sql = other.sql;
        this.takesWatermarks = other.takesWatermarks;
        this.keepsLastRows = other.keepsLastRows;
        this.dynamicKeys = other.dynamicKeys;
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

    /** The same, in a plan that is the one which Fluss's source would have. */
    public Downstream plannedAsFluss(Filter conditions, boolean flussHasFilter) {
        return new Downstream(this, conditions, flussHasFilter);
    }

    /** A condition that holds for every row that the query needs of a scan. */
    Filter filterOf(ScanSpec scan) {
        return requireNonNullElse(conditions, scan.filter);
    }

    /** A filter that Fluss's source is known to apply to a lake, if it had run this query. */
    public Filter flussFilter() {
        return flussHasFilter ? requireNonNull(conditions) : Filter.ALL;
    }

    /** Whether the scan writes its state as Fluss's source does. */
    public boolean isFlussCompatible(SourceTable table) {
        return sql
                ? conditions != null
                : table.settings.follows && Boolean.TRUE.equals(table.settings.flussCompatible);
    }

    boolean isSql() {
        return sql;
    }

    boolean mayHaveSqlWindows() {
        return sql && takesWatermarks;
    }

    List<List<String>> dynamicKeys() {
        return Stream.of(dynamicKeys).map(List::of).collect(toList());
    }
}
