package io.lakeseam.flink.data.column;

import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.ValueType;
import io.lakeseam.flink.data.Vector;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.logical.LogicalType;

/**
 * The values of one field in a batch of rows. The column's {@link Storage} says which method gives
 * a value. None of them may be called for a null.
 */
@Internal
public abstract class Column {
    public final ValueType type;
    private @Nullable Runnable decoding;

    protected Column(LogicalType type) {
        this.type = new ValueType(type);
    }

    public abstract boolean isNullAt(int row);

    /** A value that fits a slot. */
    public abstract long number(int row);

    /** A value whose storage {@link Storage#isBytes is bytes}, in an array of its own. */
    public abstract byte[] bytes(int row);

    /** A timestamp finer than milliseconds, or an array, a map or a row, as Flink holds it. */
    public abstract Object object(int row);

    public StringData string(int row) {
        return StringData.fromBytes(bytes(row));
    }

    /** Whether Lakeseam has decoded the values into an array, so that none needs converting. */
    public boolean isDecoded() {
        return false;
    }

    /** Puts off the work that sets the values, so that a page nobody reads costs nothing. */
    public final void setLater(Runnable decoding) {
        this.decoding = decoding;
    }

    /** Makes the values ready, if their decoding was put off. Call it before any other method. */
    public void load() {
        if (decoding != null) {
            decoding.run();
            decoding = null;
        }
    }

    /** The array that holds all of the column's strings, or null if they lie in no single one. */
    public @Nullable byte[] text() {
        return null;
    }

    /** Where a string starts in the {@link #text}, in the high half, and its length in the low. */
    public long place(int row) {
        throw new IllegalStateException("This column has no text.");
    }

    /** Fills a vector, which was reset, with the values of some rows. */
    public void gather(int[] rows, int count, Vector into) {
        for (int i = 0; i < count; i++) {
            if (isNullAt(rows[i])) {
                into.setNull(i);
            } else if (type.storage.slotMask() != 0) {
                into.values[i] = number(rows[i]);
            } else {
                into.setObject(
                        i,
                        type.storage.isBytes() ? type.fromBytes(bytes(rows[i])) : object(rows[i]));
            }
        }
    }
}
