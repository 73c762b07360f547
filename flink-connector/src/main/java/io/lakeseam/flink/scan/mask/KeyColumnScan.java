package io.lakeseam.flink.scan.mask;

import io.lakeseam.flink.data.Bitmap;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.binary.FloatFields;
import io.lakeseam.flink.data.binary.KeyTable;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import java.io.IOException;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/**
 * One pass over the key columns of a lake part, or of the older rows of a tail, which marks its
 * dead rows.
 */
final class KeyColumnScan {
    private final boolean contends;
    private final long first;
    private final NewestVersions versions;
    private final Bitmap dead;
    private final RowEncoder encoder;
    private final RowPage key;
    private final KeyHashes hashes;
    private final FloatFields floats;
    private final boolean hasRetractions;
    private int[] suspects = new int[0];

    /** The position after the last row that was read. */
    private long next;

    /**
     * @param contends whether the rows may replace others
     * @param first the number of the first row
     * @param floats the key columns in which the two zeros are one value
     */
    KeyColumnScan(
            boolean contends,
            boolean hasRetractions,
            long first,
            RowType keyType,
            FloatFields floats,
            NewestVersions versions,
            Bitmap dead) {
        this.floats = floats;
        this.contends = contends;
        this.first = first;
        this.versions = versions;
        this.dead = dead;
        this.encoder = new RowEncoder(keyType);
        this.key = new RowPage(keyType.getFieldCount(), 64);
        this.hashes = new KeyHashes(keyType);
        this.hasRetractions = hasRetractions;
    }

    /** Whether the rows must have their sequence number and kind after the key. */
    boolean needsVersions() {
        return contends || hasRetractions;
    }

    void accept(RowBatch rows) throws IOException {
        markSkipped(rows);
        if (contends) {
            contend(rows);
        } else {
            probeAll(rows);
        }
        if (hasRetractions) {
            markRetractions(rows);
        }
    }

    /**
     * Marks only the rows that a contender replaces. Rows that it is not shown stay as they are.
     */
    void probeAll(RowBatch rows) throws IOException {
        if (hashes.read(rows)) {
            probeFiltered(rows);
        } else {
            probe(rows);
        }
    }

    /** Ends a pass over that many rows. */
    void finish(long rows) {
        dead.set(first + next, first + rows);
    }

    /**
     * Marks the rows that a filter has skipped as dead. The later read of the part may not skip
     * them.
     */
    private void markSkipped(RowBatch rows) {
        int size = rows.size();
        if (size > 0 && rows.position(size - 1) == next + size - 1) {
            next += size;
            return;
        }
        for (int i = 0; i < size; i++) {
            dead.set(first + next, first + rows.position(i));
            next = rows.position(i) + 1;
        }
    }

    private void contend(RowBatch rows) throws IOException {
        for (int i = 0; i < rows.size(); i++) {
            long sequence = encode(rows, i).getLong(key.arity());
            versions.contend(key, 0, sequence, first + rows.position(i));
        }
    }

    private void probeFiltered(RowBatch rows) throws IOException {
        if (suspects.length < rows.size()) {
            suspects = new int[rows.size()];
        }
        int count = versions.filterHashes(hashes.hashes(), rows.size(), suspects);
        key.clear();
        for (int i = 0; i < count; i++) {
            encoder.append(rows.row(suspects[i]), key);
        }
        versions.expect(key);
        for (int i = 0; i < count; i++) {
            versions.probe(key, i, first + rows.position(suspects[i]));
        }
    }

    private void probe(RowBatch rows) throws IOException {
        for (int i = 0; i < rows.size(); i++) {
            encode(rows, i);
            if (versions.mayHave(KeyTable.hash(key.bytes(), 0, key.usedBytes()))) {
                versions.probe(key, 0, first + rows.position(i));
            }
        }
    }

    private void markRetractions(RowBatch rows) {
        for (int i = 0; i < rows.size(); i++) {
            byte kind = rows.row(i).getByte(key.arity() + 1);
            if (kind == RowKind.DELETE.toByteValue()
                    || kind == RowKind.UPDATE_BEFORE.toByteValue()) {
                dead.set(first + rows.position(i));
            }
        }
    }

    private RowData encode(RowBatch rows, int index) {
        RowData row = rows.row(index);
        key.clear();
        encoder.append(row, key);
        if (!floats.isEmpty()) {
            floats.unifyZeros(key.row(0));
        }
        return row;
    }
}
