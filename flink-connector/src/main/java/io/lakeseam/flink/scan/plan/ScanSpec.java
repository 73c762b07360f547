package io.lakeseam.flink.scan.plan;

import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.table.ChangeMode;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.RowForm;
import java.io.Serializable;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.util.RowDataUtil;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/** Which columns and rows to read of one table, and how to give them. Each change gives a copy. */
@Internal
public final class ScanSpec implements Serializable {
    private static final long serialVersionUID = 1L;

    public final SourceTable source;
    public final OutputShape shape;

    /** The columns to read, with only the nested fields that the shape needs. */
    public final RowType columns;

    /** Exact on partition columns. On others it only skips work, and the caller filters again. */
    public final Filter filter;

    /** Each reader may stop after that many rows. The query still has to cut the total. */
    public final long limit;

    /** Whether each update is given as a deletion and an insert. */
    public final boolean splitsUpdates;

    public ScanSpec(SourceTable source, RowType columns, Filter filter) {
        this(source, OutputShape.of(columns), filter, Long.MAX_VALUE, false);
    }

    private ScanSpec(
            SourceTable source,
            OutputShape shape,
            Filter filter,
            long limit,
            boolean splitsUpdates) {
        this.source = source;
        this.shape = shape;
        this.columns = ChangeColumns.stored(source.settings.form, shape.columns());
        this.filter = filter;
        this.limit = limit;
        this.splitsUpdates = splitsUpdates;
    }

    public ScanSpec withShape(OutputShape other) {
        return new ScanSpec(source, other, filter, limit, splitsUpdates);
    }

    /** Adds to the filter so far. */
    public ScanSpec withFilter(Filter more) {
        Set<String> stored = new HashSet<>(more.columns());
        source.settings.form.addedColumns().forEach(added -> stored.remove(added.getName()));
        Filter both = Filter.and(List.of(filter, more.only(stored)));
        return new ScanSpec(source, shape, both, limit, splitsUpdates);
    }

    public ScanSpec withLimit(long rows) {
        return new ScanSpec(source, shape, filter, rows, splitsUpdates);
    }

    /** Gives each update as a deletion and an insert. */
    public ScanSpec withoutUpdates() {
        return new ScanSpec(source, shape, filter, limit, true);
    }

    public TableLocation table() {
        return source.location();
    }

    /** Makes the function that turns batches of the {@link #columns} into the scan's output. */
    public OutputShape.Shaper shaper() {
        OutputShape.Shaper shaper = shape.shaper();
        if (source.settings.form != RowForm.ROWS) {
            ChangeColumns changes = new ChangeColumns(source.settings.form, shape.columns());
            return (batch, work, origin) -> shaper.shape(changes.of(batch, origin), work, origin);
        }
        return splitsUpdates
                ? (batch, work, origin) -> shaper.shape(withoutUpdates(batch), work, origin)
                : shaper;
    }

    private static RowBatch withoutUpdates(RowBatch batch) {
        return RowBatch.of(
                batch.size(),
                index -> {
                    RowData row = batch.row(index);
                    row.setRowKind(
                            RowDataUtil.isAccumulateMsg(row) ? RowKind.INSERT : RowKind.DELETE);
                    return row;
                });
    }

    /**
     * Whether the query reads the origin of rows that come from the lake and are retracted by the
     * log.
     */
    public boolean originChanges() {
        return source.changes() != ChangeMode.INSERT
                && !source.settings.isLogOnly()
                && shape.has(MetadataColumn.ORIGIN);
    }
}
