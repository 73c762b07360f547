package io.lakeseam.flink.join;

import io.lakeseam.flink.common.RowBatch;
import io.lakeseam.flink.common.RowEncoder;
import io.lakeseam.flink.common.RowPage;
import io.lakeseam.flink.common.RowTypes;
import io.lakeseam.flink.scan.KeyTable;
import io.lakeseam.flink.scan.KeyWords;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/** Encodes and hashes the join key of one side's rows. */
final class JoinKeys {
    private final int[] fields;
    private final RowEncoder encoder;
    private final RowPage key;
    private final KeyWords words;
    private boolean hasWords;
    private long hash;

    JoinKeys(RowType type, List<String> names) {
        this.fields = RowTypes.indexes(type, names);
        this.encoder =
                new RowEncoder(
                        RowType.of(
                                IntStream.of(fields)
                                        .mapToObj(type::getTypeAt)
                                        .toArray(LogicalType[]::new)),
                        fields);
        this.words = new KeyWords(type, fields);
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

    void startBatch(RowBatch rows) {
        hasWords = words.read(rows);
    }

    /**
     * True only if a row of the batch has the key of the row before, as most do in a table that is
     * sorted by it.
     */
    boolean repeats(int index) {
        return hasWords && words.repeats(index);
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
