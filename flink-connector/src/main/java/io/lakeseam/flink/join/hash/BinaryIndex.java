package io.lakeseam.flink.join.hash;

import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.binary.KeyTable;
import java.util.Arrays;
import org.apache.flink.table.data.RowData;

/** An index of keys of any types, by their encoded bytes. */
final class BinaryIndex implements KeyIndex {
    private final JoinKeys key;
    private final KeyTable lastRows = new KeyTable();
    private int[] earlier = new int[256];
    private boolean unique = true;

    BinaryIndex(JoinKeys key) {
        this.key = key;
    }

    @Override
    public void add(RowData row, int number) {
        if (number == earlier.length) {
            earlier = Arrays.copyOf(earlier, 2 * number);
        }
        if (key.take(row)) {
            int entry = key.find(lastRows);
            earlier[number] = lastRow(entry);
            unique &= entry == KeyTable.ABSENT;
            lastRows.set(entry == KeyTable.ABSENT ? key.insert(lastRows) : entry, number, 0);
        }
    }

    @Override
    public void match(RowBatch rows, JoinKeys probe, int[] into) {
        probe.read(rows);
        for (int i = 0; i < rows.size(); i++) {
            into[i] = probe.take(i) ? lastRow(probe.find(lastRows)) : NONE;
        }
    }

    private int lastRow(int entry) {
        return entry == KeyTable.ABSENT ? NONE : (int) lastRows.first(entry);
    }

    @Override
    public boolean isUnique() {
        return unique;
    }

    @Override
    public int earlier(int row) {
        return earlier[row];
    }

    @Override
    public long bytes(int rows) {
        return 32L * rows + lastRows.peakBytes();
    }
}
