package io.lakeseam.flink.compute.aggregate;

import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Vector;
import io.lakeseam.flink.data.binary.Bytes;
import io.lakeseam.flink.data.binary.KeyTable;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import io.lakeseam.flink.data.column.ColumnRow;
import io.lakeseam.flink.data.column.VectorColumn;
import java.util.Arrays;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.RowType;

/** Groups by keys of any types, through their encoded bytes. */
final class BinaryGroups implements Groups {
    /**
     * Up to this many combinations of dictionary entries, each one's group is looked up only once.
     */
    private static final int MAX_COMBINATIONS = 1 << 14;

    private final VectorColumn[] columns;
    private final ColumnRow view;
    private final RowEncoder encoder;
    private final RowPage key;
    private final RowPage keys;
    private final KeyTable numbers = new KeyTable();

    private final long[][] dictionaries;

    /**
     * The group of each combination of those dictionaries' entries, plus one, or 0 if it has not
     * come yet.
     */
    private int[] ofCombination = new int[0];

    BinaryGroups(RowType type) {
        this.columns =
                type.getChildren().stream().map(VectorColumn::new).toArray(VectorColumn[]::new);
        this.view = new ColumnRow(columns);
        this.encoder = new RowEncoder(type);
        this.key = new RowPage(columns.length, 64);
        this.keys = new RowPage(columns.length, 1024);
        this.dictionaries = new long[columns.length][];
    }

    @Override
    public void assign(Vector[] fields, int size, int[] into) {
        for (int i = 0; i < fields.length; i++) {
            columns[i].show(fields[i]);
        }
        if (takeDictionaries(fields)) {
            byCombination(fields, size, into);
            return;
        }
        boolean boxed = Stream.of(fields).anyMatch(Vector::hasBoxes);
        for (int i = 0; i < size; i++) {
            into[i] = i > 0 && !boxed && repeats(fields, i) ? into[i - 1] : groupOf(i);
        }
    }

    /** False unless all fields are ids in small dictionaries. */
    private boolean takeDictionaries(Vector[] fields) {
        long combinations = 1;
        for (Vector field : fields) {
            long[] dictionary = field.dictionary();
            combinations *= dictionary == null ? MAX_COMBINATIONS + 1 : dictionary.length + 1;
            if (combinations > MAX_COMBINATIONS) {
                return false;
            }
        }
        boolean same = ofCombination.length > 0;
        for (int i = 0; i < fields.length; i++) {
            same &= dictionaries[i] == fields[i].dictionary();
            dictionaries[i] = fields[i].dictionary();
        }
        ofCombination = same ? ofCombination : new int[(int) combinations];
        return true;
    }

    private void byCombination(Vector[] fields, int size, int[] into) {
        Arrays.fill(into, 0, size, 0);
        for (int field = 0; field < fields.length; field++) {
            int ofNull = dictionaries[field].length;
            long[] ids = fields[field].values;
            boolean[] nulls = fields[field].nulls;
            for (int i = 0; i < size; i++) {
                into[i] = into[i] * (ofNull + 1) + (nulls[i] ? ofNull : (int) ids[i]);
            }
        }
        for (int i = 0; i < size; i++) {
            if (ofCombination[into[i]] == 0) {
                ofCombination[into[i]] = groupOf(i) + 1;
            }
            into[i] = ofCombination[into[i]] - 1;
        }
    }

    /** Whether a row plainly has the key of the one before, as sorted and joined rows often do. */
    private static boolean repeats(Vector[] fields, int row) {
        for (Vector field : fields) {
            if (field.values[row] != field.values[row - 1]
                    || field.nulls[row] != field.nulls[row - 1]) {
                return false;
            }
        }
        return true;
    }

    private int groupOf(int row) {
        key.clear();
        encoder.append(view.at(row), key);
        // A KeyTable ignores a row's first word, but the null bits in it tell groups apart. So that
        // word is appended to the key.
        int length = key.usedBytes() + 8;
        byte[] bytes = key.reserve(length);
        Bytes.putLong(bytes, length - 8, Bytes.getLong(bytes, 0));
        long hash = KeyTable.hash(bytes, 0, length);
        int entry = numbers.find(bytes, 0, length, hash);
        if (entry != KeyTable.ABSENT) {
            return (int) numbers.first(entry);
        }
        numbers.set(numbers.insert(bytes, 0, length, hash), keys.size(), 0);
        keys.add(key, 0);
        return keys.size() - 1;
    }

    @Override
    public int size() {
        return keys.size();
    }

    @Override
    public RowBatch keys() {
        return keys;
    }

    @Override
    public long bytes() {
        return numbers.peakBytes() + keys.usedBytes();
    }
}
