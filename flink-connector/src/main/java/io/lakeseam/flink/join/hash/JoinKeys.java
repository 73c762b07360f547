package io.lakeseam.flink.join.hash;

import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.binary.BinaryLayout;
import io.lakeseam.flink.data.binary.Bytes;
import io.lakeseam.flink.data.binary.KeyTable;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/** Encodes and hashes the join key of one side's rows. */
final class JoinKeys {
    private final int[] fields;
    private final RowEncoder encoder;
    private final RowPage key;
    private final boolean number;
    private final boolean narrow;
    private long hash;

    JoinKeys(RowType type, int[] fields) {
        this.fields = fields;
        this.encoder = RowEncoder.ofFields(type, fields);
        this.number = fields.length == 1 && Storage.of(type.getTypeAt(fields[0])).isNumber();
        this.narrow = Storage.of(type.getTypeAt(fields[0])) == Storage.INT;
        this.key = new RowPage(fields.length, 64);
    }

    /** Takes a row's key. False if part of it is null, so that it matches nothing. */
    boolean take(RowData row) {
        for (int field : fields) {
            if (row.isNullAt(field)) {
                return false;
            }
        }
        key.clear();
        encoder.append(row, key);
        hash = KeyTable.hash(key.bytes(), 0, key.usedBytes());
        return true;
    }

    /** Whether the key is one whole or short decimal number. */
    boolean isNumber() {
        return number;
    }

    /** The key that was just taken, if it {@link #isNumber is a number}. */
    long number() {
        int slot = BinaryLayout.slot(1, 0);
        return narrow ? Bytes.getInt(key.bytes(), slot) : Bytes.getLong(key.bytes(), slot);
    }

    /** Gives the {@link #number} of every row. False if they must be taken one at a time. */
    boolean numbers(RowBatch rows, long[] into) {
        return rows.numbers(fields[0], into);
    }

    long hash() {
        return hash;
    }

    int find(KeyTable table) {
        return table.find(key.bytes(), 0, key.usedBytes(), hash);
    }

    int insert(KeyTable table) {
        return table.insert(key.bytes(), 0, key.usedBytes(), hash);
    }
}
