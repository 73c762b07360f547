package io.lakeseam.flink.compute.expression;

import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.Vector;
import java.io.Serializable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.LogicalType;

/** Computes one value for each row. It is part of a plan, and so holds no buffers itself. */
@Internal
public abstract class Expression implements Serializable {
    private static final long serialVersionUID = 1L;

    public final LogicalType type;

    Expression(LogicalType type) {
        this.type = type;
    }

    /** The input field whose values it gives unchanged, or -1. */
    public int field() {
        return -1;
    }

    /** Makes the evaluator for one thread. */
    public abstract Evaluator start(ClassLoader userCode);

    /** Gives the values of the selected rows, which are valid until its next call. */
    @FunctionalInterface
    public interface Evaluator {
        Vector evaluate(Selection rows);
    }
}
