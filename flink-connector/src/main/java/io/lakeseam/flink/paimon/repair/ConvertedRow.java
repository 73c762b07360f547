package io.lakeseam.flink.paimon.repair;

import io.lakeseam.flink.compat.PaimonCalls;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.casting.CastFieldGetter;
import org.apache.paimon.casting.CastedRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.DataTypeRoot;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.InternalRowUtils;

/**
 * A view of a file's row in the table's types. A value is cast when it is asked for, so one that
 * cannot be cast does no harm once a newer row has replaced it.
 */
@Internal
public final class ConvertedRow extends CastedRow {
    private final CastFieldGetter[] fields;

    /** Which fields a cast may turn into null. Paimon's own view overlooks that. */
    private final boolean[] mayOverflow;

    private InternalRow stored = new org.apache.paimon.data.GenericRow(0);

    private ConvertedRow(CastFieldGetter[] fields, boolean[] mayOverflow) {
        super(fields);
        this.fields = fields;
        this.mayOverflow = mayOverflow;
    }

    /** A view of rows that have one column. */
    public static ConvertedRow of(String table, DataField was, DataField now) {
        return of(RowType.of(was), RowType.of(now), List.of(Casts.of(table, was, now)));
    }

    static ConvertedRow of(RowType was, RowType now, List<Conversion> conversions) {
        CastFieldGetter[] fields = new CastFieldGetter[was.getFieldCount()];
        boolean[] mayOverflow = new boolean[fields.length];
        for (int i = 0; i < fields.length; i++) {
            InternalRow.FieldGetter getter =
                    InternalRowUtils.createNullCheckingFieldGetter(was.getTypeAt(i), i);
            Conversion conversion = conversions.get(i);
            fields[i] =
                    PaimonCalls.castField(
                            row -> conversion.applyOrNull(getter.getFieldOrNull(row)));
            mayOverflow[i] =
                    now.getTypeAt(i).is(DataTypeRoot.DECIMAL)
                            && !now.getTypeAt(i).equalsIgnoreNullable(was.getTypeAt(i));
        }
        return new ConvertedRow(fields, mayOverflow);
    }

    /** Another view with the same casts. */
    ConvertedRow another() {
        return new ConvertedRow(fields, mayOverflow);
    }

    @Override
    public CastedRow replaceRow(InternalRow row) {
        stored = row;
        return super.replaceRow(row);
    }

    @Override
    public boolean isNullAt(int pos) {
        return mayOverflow[pos] ? fields[pos].getFieldOrNull(stored) == null : stored.isNullAt(pos);
    }
}
