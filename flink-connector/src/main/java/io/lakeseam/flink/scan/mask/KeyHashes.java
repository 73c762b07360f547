package io.lakeseam.flink.scan.mask;

import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.Vector;
import io.lakeseam.flink.data.binary.BinaryLayout;
import io.lakeseam.flink.data.binary.Bytes;
import io.lakeseam.flink.data.binary.KeyTable;
import java.util.Arrays;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.RowType;

/**
 * Hashes the keys of a whole batch column by column, without encoding them. It takes only keys of
 * whole numbers.
 */
final class KeyHashes {

    private final Vector[] columns;
    private final boolean numbers;
    private final Selection rows = new Selection();
    private long[] hashes = new long[0];

    KeyHashes(RowType key) {
        this.columns = key.getChildren().stream().map(Vector::new).toArray(Vector[]::new);
        this.numbers = Stream.of(columns).allMatch(column -> column.type.storage.isNumber());
    }

    /** False if this batch's keys must be encoded a row at a time. */
    boolean read(RowBatch batch) {
        rows.selectAll(batch);
        for (int column = 0; numbers && column < columns.length; column++) {
            if (rows.column(column, columns[column]).hasNulls()) {
                return false;
            }
        }
        return numbers;
    }

    /** For each row, what {@link KeyTable#hash} gives for its encoded key. */
    long[] hashes() {
        int size = rows.size();
        hashes = hashes.length < size ? new long[size] : hashes;
        int slots = BinaryLayout.slot(columns.length, 0);
        long seed = slots + 8L * columns.length;
        for (int at = 8; at < slots; at += 8) {
            seed = Bytes.mix(seed);
        }
        Arrays.fill(hashes, 0, size, seed);
        for (Vector column : columns) {
            mix(hashes, column.values, column.type.storage.slotMask(), size);
        }
        return hashes;
    }

    private static void mix(long[] hashes, long[] column, long usedBits, int size) {
        for (int i = 0; i < size; i++) {
            hashes[i] = Bytes.mix(hashes[i] + (column[i] & usedBits));
        }
    }
}
