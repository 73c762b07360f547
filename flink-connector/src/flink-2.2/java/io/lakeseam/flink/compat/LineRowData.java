package io.lakeseam.flink.compat;

import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.variant.Variant;

/** A row with what only this line of Flink asks of one. */
@Internal
public interface LineRowData extends RowData {
    @Override
    default Variant getVariant(int pos) {
        throw new UnsupportedOperationException("A table with a VARIANT column is handed over.");
    }
}
