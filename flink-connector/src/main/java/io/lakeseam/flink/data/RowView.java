package io.lakeseam.flink.data;

import io.lakeseam.flink.compat.LineRowData;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RawValueData;
import org.apache.flink.types.RowKind;

/** A read-only row whose values lie elsewhere. */
@Internal
public abstract class RowView implements LineRowData {
    private RowKind kind = RowKind.INSERT;

    @Override
    public final RowKind getRowKind() {
        return kind;
    }

    @Override
    public final void setRowKind(RowKind kind) {
        this.kind = kind;
    }

    @Override
    public final <T> RawValueData<T> getRawValue(int pos) {
        throw new UnsupportedOperationException("Neither store has RAW columns.");
    }
}
