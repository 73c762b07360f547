package io.lakeseam.flink.sql.catalog;

import static java.util.Objects.requireNonNull;

import java.util.Iterator;
import java.util.List;
import javax.annotation.Nullable;
import org.apache.flink.api.common.io.GenericInputFormat;
import org.apache.flink.api.common.io.NonParallelInput;
import org.apache.flink.core.io.GenericInputSplit;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.InputFormatProvider;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.function.SerializableSupplier;

/** A table of a few rows, which one task asks the stores for when the job runs. */
final class ComputedTable extends GenericInputFormat<RowData>
        implements ScanTableSource, NonParallelInput {
    private static final long serialVersionUID = 1L;

    private final String name;
    private final SerializableSupplier<List<RowData>> computation;
    private transient @Nullable Iterator<RowData> rows;

    ComputedTable(String name, SerializableSupplier<List<RowData>> computation) {
        this.name = name;
        this.computation = computation;
    }

    @Override
    public void open(GenericInputSplit split) {
        rows = computation.get().iterator();
    }

    @Override
    public boolean reachedEnd() {
        return !requireNonNull(rows).hasNext();
    }

    @Override
    public RowData nextRecord(RowData reuse) {
        return requireNonNull(rows).next();
    }

    @Override
    public ChangelogMode getChangelogMode() {
        return ChangelogMode.insertOnly();
    }

    @Override
    public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
        return InputFormatProvider.of(new ComputedTable(name, computation));
    }

    @Override
    public DynamicTableSource copy() {
        return this;
    }

    @Override
    public String asSummaryString() {
        return "Lakeseam " + name;
    }
}
