package io.lakeseam.flink.paimon.read;

import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.ValueType;
import io.lakeseam.flink.data.Vector;
import io.lakeseam.flink.data.column.Column;
import io.lakeseam.flink.data.column.ColumnRow;
import io.lakeseam.flink.paimon.repair.ConvertedRow;
import io.lakeseam.flink.paimon.row.PaimonRows;
import io.lakeseam.flink.paimon.row.PaimonTypes;
import java.util.List;
import java.util.function.IntFunction;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.VarCharType;
import org.apache.paimon.data.DataGetters;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.flink.FlinkRowWrapper;
import org.apache.paimon.types.DataField;

/**
 * A column of a file that is older than the column's type. Its values are cast as they are read,
 * unless the cast cannot change them.
 */
final class ChangedColumn extends Column {
    private static final List<LogicalTypeRoot> WHOLE_NUMBERS =
            List.of(
                    LogicalTypeRoot.TINYINT,
                    LogicalTypeRoot.SMALLINT,
                    LogicalTypeRoot.INTEGER,
                    LogicalTypeRoot.BIGINT);

    private final Column stored;
    private final Column values;

    /**
     * @param stored the values of the field as it was
     * @param wanted the field as it is now, or with fewer nested fields
     */
    ChangedColumn(String table, Column stored, DataField was, DataField now, LogicalType wanted) {
        super(wanted);
        this.stored = stored;
        if (keepsValues(PaimonTypes.toFlinkType(was.type()), PaimonTypes.toFlinkType(now.type()))) {
            this.values = stored;
            return;
        }

        ColumnRow view = new ColumnRow(new Column[] {stored});
        InternalRow cast = ConvertedRow.of(table, was, now).replaceRow(new FlinkRowWrapper(view));
        IntFunction<DataGetters> rows =
                row -> {
                    view.at(row);
                    return cast;
                };
        RowType whole = PaimonTypes.toFlink(org.apache.paimon.types.RowType.of(now));
        RowType shown = new RowType(List.of(new RowType.RowField(now.name(), wanted)));
        this.values = PaimonRows.INSTANCE.columns(rows, whole, shown)[0];
    }

    private static boolean keepsValues(LogicalType was, LogicalType now) {
        if (was.is(LogicalTypeRoot.DECIMAL) && now.is(LogicalTypeRoot.DECIMAL)) {
            return new ValueType(was).isHeldAs(new ValueType(now))
                    && Storage.precision(was) <= Storage.precision(now);
        }
        // A cast to a bounded length would cut the strings that were always too long.
        if (was instanceof VarCharType && now instanceof VarCharType) {
            return ((VarCharType) now).getLength() == VarCharType.MAX_LENGTH;
        }
        int before = WHOLE_NUMBERS.indexOf(was.getTypeRoot());
        return before >= 0 && before <= WHOLE_NUMBERS.indexOf(now.getTypeRoot());
    }

    @Override
    public void load() {
        stored.load();
    }

    @Override
    public boolean isNullAt(int row) {
        // A number that outgrows a DECIMAL becomes NULL.
        return values.isNullAt(row);
    }

    @Override
    public long number(int row) {
        return values.number(row);
    }

    @Override
    public boolean isDecoded() {
        return values.isDecoded();
    }

    @Override
    public byte[] bytes(int row) {
        return values.bytes(row);
    }

    @Override
    public StringData string(int row) {
        return values.string(row);
    }

    @Override
    public Object object(int row) {
        return values.object(row);
    }

    @Override
    public void gather(int[] rows, int count, Vector into) {
        if (type.storage == Storage.LONG_DECIMAL) {
            // A stored value is an object with the old precision, so it is made anew.
            super.gather(rows, count, into);
        } else {
            values.gather(rows, count, into);
        }
    }
}
