package io.lakeseam.flink.compat;

import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;

/** A row with what only this line of Flink asks of one, which is nothing. */
@Internal
public interface LineRowData extends RowData {}
