package io.lakeseam.flink.join;

import io.lakeseam.flink.common.RowEncoder;
import io.lakeseam.flink.common.RowPage;
import io.lakeseam.flink.common.RowTypes;
import io.lakeseam.flink.scan.KeyTable;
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
