package io.lakeseam.flink.scan;

import io.lakeseam.flink.common.BinaryLayout;
import io.lakeseam.flink.common.Bytes;
import io.lakeseam.flink.common.RowBatch;
import io.lakeseam.flink.common.Storage;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;

/**
 * The keys of a whole batch as the words of their binary rows, read column by column. It takes only
 * keys of whole numbers.
 */
@Internal
public final class KeyWords {
    private final int[] fields;
    private final Storage[] storages;
    private final long[][] words;

    public KeyWords(RowType type, int[] fields) {
        this.fields = fields.clone();
        this.storages =
                IntStream.of(fields)
                        .mapToObj(field -> Storage.of(type.getTypeAt(field)))
                        .toArray(Storage[]::new);
        this.words = new long[fields.length][0];
    }

    /** False if this batch's keys must be encoded a row at a time. */
    public boolean read(RowBatch batch) {
        int size = batch.size();
        for (int column = 0; column < fields.length; column++) {
            if (words[column].length < size) {
                words[column] = new long[size];
            }
            long[] values = words[column];
            if (!storages[column].isNumber() || !batch.numbers(fields[column], values)) {
                return false;
            }
            for (int i = 0; storages[column] == Storage.INT && i < size; i++) {
                values[i] &= 0xFFFFFFFFL;
            }
        }
        return true;
    }

    public boolean repeats(int index) {
        for (long[] column : words) {
            if (index == 0 || column[index] != column[index - 1]) {
                return false;
            }
        }
        return true;
    }

    /** What {@link KeyTable#hash} gives for the encoded key. */
    public long hash(int index) {
        int slots = BinaryLayout.slot(words.length, 0);
        long hash = slots + 8L * words.length;
        for (int at = 8; at < slots; at += 8) {
            hash = Bytes.mix(hash);
        }
        for (long[] column : words) {
            hash = Bytes.mix(hash + column[index]);
        }
        return Bytes.mix(hash);
    }
}
