package io.lakeseam.flink.sql.procedure;

import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.Collector;

/**
 * Takes the full join of a table's wanted and present rows, and gives the writes that make them
 * equal. It counts them in accumulators.
 */
final class RowDifferences extends RichFlatMapFunction<RowData, RowData> {
    static final String INSERTED = "inserted";
    static final String UPDATED = "updated";
    static final String DELETED = "deleted";
    private static final long serialVersionUID = 1L;

    private final RowType type;
    private final int keyField;
    private final LongCounter inserted = new LongCounter();
    private final LongCounter updated = new LongCounter();
    private final LongCounter deleted = new LongCounter();
    private transient RowEncoder wanted;
    private transient RowEncoder present;
    private transient RowPage pair;

    /**
     * @param type the table's columns. A joined row has them twice: as wanted, and then as present.
     * @param keyField a column of the key, which is null only on a side without a row
     */
    @SuppressWarnings("NullAway.Init") // The task sets the rest when it opens.
    RowDifferences(RowType type, int keyField) {
        this.type = type;
        this.keyField = keyField;
    }

    @Override
    public void open(OpenContext context) {
        int count = type.getFieldCount();
        wanted = new RowEncoder(type);
        present = new RowEncoder(type, IntStream.range(count, 2 * count).toArray());
        pair = wanted.newPage();
        getRuntimeContext().addAccumulator(INSERTED, inserted);
        getRuntimeContext().addAccumulator(UPDATED, updated);
        getRuntimeContext().addAccumulator(DELETED, deleted);
    }

    @Override
    public void flatMap(RowData joined, Collector<RowData> out) {
        boolean isWanted = !joined.isNullAt(keyField);
        boolean isPresent = !joined.isNullAt(type.getFieldCount() + keyField);
        pair.clear();
        (isWanted ? wanted : present).append(joined, pair);
        if (isWanted && isPresent) {
            present.append(joined, pair);
            byte[] bytes = pair.bytes();
            if (Arrays.equals(bytes, 0, pair.start(1), bytes, pair.start(1), pair.usedBytes())) {
                return;
            }
        }
        (isWanted ? (isPresent ? updated : inserted) : deleted).add(1);
        RowData row = pair.row(0).copy();
        row.setRowKind(isWanted ? RowKind.INSERT : RowKind.DELETE);
        out.collect(row);
    }
}
