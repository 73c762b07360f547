package io.lakeseam.flink.join.hash;

import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.Vector;
import io.lakeseam.flink.data.binary.KeyTable;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.data.column.ColumnRow;
import io.lakeseam.flink.data.column.VectorColumn;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/** Encodes and hashes the join key of one side's rows. */
final class JoinKeys {
    final int[] fields;
    final LogicalType[] types;
    private final RowEncoder encoder;
    private final RowPage key;
    private final boolean number;
    private final Selection all = new Selection();
    private final Vector[] vectors;
    private final VectorColumn[] columns;
    private final ColumnRow view;
    private final RowEncoder viewEncoder;
    private long hash;

    /** With no fields, all rows have the same key. */
    JoinKeys(RowType type, int[] fields) {
        this.fields = fields;
        this.types = IntStream.of(fields).mapToObj(type::getTypeAt).toArray(LogicalType[]::new);
        this.vectors = Stream.of(types).map(Vector::new).toArray(Vector[]::new);
        this.columns = Stream.of(types).map(VectorColumn::new).toArray(VectorColumn[]::new);
        this.view = new ColumnRow(columns);
        this.encoder = RowEncoder.ofFields(type, fields);
        this.viewEncoder = new RowEncoder(RowType.of(types));
        this.number = fields.length == 1 && Storage.of(types[0]).isNumber();
        this.key = new RowPage(fields.length, 64);
    }

    /** Takes a row's key. False if part of it is null, so that it matches nothing. */
    boolean take(RowData row) {
        for (int field : fields) {
            if (row.isNullAt(field)) {
                return false;
            }
        }
        encode(encoder, row);
        return true;
    }

    /** Reads the keys of a batch, and none of its other columns. */
    void read(RowBatch rows) {
        all.selectAll(rows);
        for (int i = 0; i < fields.length; i++) {
            columns[i].show(all.column(fields[i], vectors[i]));
        }
    }

    /** As the other {@code take}, for a row of the batch that was {@link #read}. */
    boolean take(int row) {
        for (Vector field : vectors) {
            if (field.nulls[row]) {
                return false;
            }
        }
        encode(viewEncoder, view.at(row));
        return true;
    }

    private void encode(RowEncoder with, RowData row) {
        key.clear();
        with.append(row, key);
        hash = KeyTable.hash(key.bytes(), 0, key.usedBytes());
    }

    /** Whether the key is one whole or short decimal number. */
    boolean isNumber() {
        return number;
    }

    /** A row's key, which {@link #isNumber is a number} and is not null. */
    long number(RowData row) {
        return vectors[0].type.numberOf(row, fields[0]);
    }

    /** The {@link #number} of every row. */
    Vector numbers(RowBatch rows) {
        return all.selectAll(rows).column(fields[0], vectors[0]);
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
