package io.lakeseam.flink.compute.expression;

import io.lakeseam.flink.data.Vector;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.LogicalType;

/** A field of the input. */
@Internal
public final class FieldValue extends Expression {
    private static final long serialVersionUID = 1L;

    private final int field;

    public FieldValue(int field, LogicalType type) {
        super(type);
        this.field = field;
    }

    @Override
    public int field() {
        return field;
    }

    @Override
    public Evaluator start(ClassLoader userCode) {
        Vector values = new Vector(type);
        return rows -> rows.column(field, values);
    }
}
