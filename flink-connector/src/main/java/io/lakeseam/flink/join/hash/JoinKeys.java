package io.lakeseam.flink.join.hash;

import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.Vector;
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
    private final Selection all = new Selection();
    private final Vector numbers;
    private long hash;

    JoinKeys(RowType type, int[] fields) {
        this.fields = fields;
        this.numbers = new Vector(type.getTypeAt(fields[0]));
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

    /** The {@link #number} of every row. */
    Vector numbers(RowBatch rows) {
        return all.selectAll(rows).column(fields[0], numbers);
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
