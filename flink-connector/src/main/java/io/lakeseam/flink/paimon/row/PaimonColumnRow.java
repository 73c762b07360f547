package io.lakeseam.flink.paimon.row;

import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.column.ColumnRow;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.Decimal;
import org.apache.paimon.flink.FlinkRowWrapper;
import org.apache.paimon.memory.MemorySegment;

/**
 * Shows a row of some columns to Paimon. It reads the commonest types straight from the columns,
 * and copies no string.
 */
@Internal
public final class PaimonColumnRow extends FlinkRowWrapper {
    private final ColumnRow row;

    /** For each field, the array that its last string lay in. */
    private final MemorySegment[][] texts;

    public PaimonColumnRow(ColumnRow row) {
        super(row);
        this.row = row;
        this.texts = new MemorySegment[row.getArity()][];
    }

    public PaimonColumnRow at(int index) {
        row.at(index);
        return this;
    }

    @Override
    public boolean isNullAt(int pos) {
        return row.isNullAt(pos);
    }

    @Override
    public int getInt(int pos) {
        return row.getInt(pos);
    }

    @Override
    public long getLong(int pos) {
        return row.getLong(pos);
    }

    @Override
    public Decimal getDecimal(int pos, int precision, int scale) {
        return row.column(pos).type.storage == Storage.SHORT_DECIMAL
                ? Decimal.fromUnscaledLong(row.getLong(pos), precision, scale)
                : super.getDecimal(pos, precision, scale);
    }

    @Override
    public BinaryString getString(int pos) {
        byte[] text = row.column(pos).text();
        if (text == null) {
            return super.getString(pos);
        }
        if (texts[pos] == null || texts[pos][0].getArray() != text) {
            texts[pos] = new MemorySegment[] {MemorySegment.wrap(text)};
        }
        long place = row.column(pos).place(row.index());
        return BinaryString.fromAddress(texts[pos], (int) (place >>> 32), (int) place);
    }
}
