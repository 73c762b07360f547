package io.lakeseam.flink.compute.expression;

import io.lakeseam.flink.data.Vector;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import java.util.Arrays;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;

/** The same value for every row. */
@Internal
public final class Constant extends Expression {
    private static final long serialVersionUID = 1L;

    /** The value, as a binary row of one field. */
    private final byte[] encoded;

    /**
     * @param value as Flink holds it
     */
    public Constant(@Nullable Object value, LogicalType type) {
        super(type);
        RowPage page = new RowPage(1, 32);
        new RowEncoder(RowType.of(type)).append(GenericRowData.of(value), page);
        this.encoded = Arrays.copyOf(page.bytes(), page.usedBytes());
    }

    @Override
    public Evaluator start(ClassLoader userCode) {
        RowPage page = new RowPage(1, encoded.length);
        page.add(encoded, 0, encoded.length);
        Vector values = new Vector(type);
        return rows -> {
            if (values.values.length < rows.size()) {
                page.copy(0, 0, values.reset(rows.size()), 0);
                for (int i = 1; i < rows.size(); i++) {
                    values.copy(i, values, 0);
                }
            }
            return values;
        };
    }
}
