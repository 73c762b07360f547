package io.lakeseam.flink.source;

import io.lakeseam.flink.common.Filter;
import java.io.Serializable;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.RowType;

/** What a query has handed to its source. */
@Internal
public final class Pushdown implements Serializable {
    private static final long serialVersionUID = 1L;

    private final OutputShape shape;
    private final Filter filter;
    private final long limit;
    private final boolean counts;
    private final String[] dynamicKeys;

    private Pushdown(
            OutputShape shape, Filter filter, long limit, boolean counts, String[] dynamicKeys) {
        this.shape = shape;
        this.filter = filter;
        this.limit = limit;
        this.counts = counts;
        this.dynamicKeys = dynamicKeys;
    }

    public static Pushdown of(RowType columns) {
        return new Pushdown(
                OutputShape.of(columns), Filter.ALL, Long.MAX_VALUE, false, new String[0]);
    }

    public Pushdown withShape(OutputShape shape) {
        return new Pushdown(shape, filter, limit, counts, dynamicKeys);
    }

    /** Adds to the filter so far. */
    public Pushdown withFilter(Filter more) {
        return new Pushdown(shape, Filter.and(List.of(filter, more)), limit, counts, dynamicKeys);
    }

    /** Each reader may stop after that many rows. The query still has to cut the total. */
    public Pushdown withLimit(long limit) {
        return new Pushdown(shape, filter, limit, counts, dynamicKeys);
    }

    /** Gives one row for each split, with the number of its rows, in place of the rows. */
    public Pushdown counting() {
        return new Pushdown(shape, filter, limit, true, dynamicKeys);
    }

    /** The partition columns for which another part of the job will send values. */
    public Pushdown withDynamicKeys(List<String> keys) {
        return new Pushdown(shape, filter, limit, counts, keys.toArray(new String[0]));
    }

    public OutputShape shape() {
        return shape;
    }

    public Filter filter() {
        return filter;
    }

    public long limit() {
        return limit;
    }

    boolean counts() {
        return counts;
    }

    List<String> dynamicKeys() {
        return List.of(dynamicKeys);
    }

    RowType columns() {
        return counts ? new RowType(List.of()) : shape.columns();
    }

    RowType outputType() {
        return counts ? RowType.of(new BigIntType(false)) : shape.outputType();
    }
}
