package io.lakeseam.flink.plan;

import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.Vector;
import io.lakeseam.flink.join.hash.KeyFilter;
import org.apache.flink.table.types.logical.LogicalType;

/** Applies a join's {@link KeyFilter} to a scan's batches, for as long as that pays. */
final class RunTimeFilter {
    /** After a batch in which most rows have passed, this many go untested. */
    private static final int REST_BATCHES = 15;

    private final int field;
    private final KeyFilter filter;
    private final Vector keys;
    private byte[] verdicts = new byte[0];
    private int resting;

    RunTimeFilter(int field, LogicalType type, KeyFilter filter) {
        this.field = field;
        this.filter = filter;
        this.keys = new Vector(type);
    }

    void apply(Selection rows) {
        int size = rows.size();
        if (size == 0 || resting-- > 0) {
            return;
        }
        verdicts = verdicts.length < size ? new byte[size] : verdicts;
        filter.judge(rows.column(field, keys), size, verdicts);
        rows.keep(verdicts);
        resting = size >= 64 && rows.size() > size - size / 8 ? REST_BATCHES : 0;
    }
}
