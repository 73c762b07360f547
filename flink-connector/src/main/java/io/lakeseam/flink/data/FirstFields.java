package io.lakeseam.flink.data;

import static java.util.Objects.requireNonNull;

import java.util.stream.IntStream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.utils.ProjectedRowData;

/** Shows a batch without its last fields, which were read only for the reader's own use. */
@Internal
public final class FirstFields implements RowBatch {
    private final ProjectedRowData view;
    private @Nullable RowBatch source;

    public FirstFields(int count) {
        this.view = ProjectedRowData.from(IntStream.range(0, count).toArray());
    }

    public FirstFields of(RowBatch batch) {
        source = batch;
        return this;
    }

    @Override
    public int size() {
        return requireNonNull(source).size();
    }

    @Override
    public RowData row(int index) {
        return view.replaceRow(requireNonNull(source).row(index));
    }

    @Override
    public long position(int index) {
        return requireNonNull(source).position(index);
    }

    @Override
    public void gather(int field, int[] rows, int count, Vector into) {
        requireNonNull(source).gather(field, rows, count, into);
    }
}
