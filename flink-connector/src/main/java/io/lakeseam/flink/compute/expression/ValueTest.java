package io.lakeseam.flink.compute.expression;

import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.Vector;
import java.util.function.Consumer;

/** A condition on the values of one expression. A null never passes. */
abstract class ValueTest extends Condition {
    private static final long serialVersionUID = 1L;

    private final Expression operand;

    ValueTest(Expression operand) {
        this.operand = operand;
    }

    abstract Judge judge(ClassLoader userCode);

    @Override
    public final Consumer<Selection> start(ClassLoader userCode) {
        Expression.Evaluator operands = operand.start(userCode);
        Judge judge = judge(userCode);
        return new Consumer<>() {
            private byte[] verdicts = new byte[0];

            @Override
            public void accept(Selection rows) {
                verdicts = verdicts.length < rows.size() ? new byte[rows.size()] : verdicts;
                Vector values = operands.evaluate(rows);
                judge.judge(rows, values, verdicts);
                failNulls(values, rows.size(), verdicts);
                rows.keep(verdicts);
            }
        };
    }

    static void failNulls(Vector values, int size, byte[] verdicts) {
        for (int i = 0; values.hasNulls() && i < size; i++) {
            verdicts[i] = values.nulls[i] ? 0 : verdicts[i];
        }
    }

    /**
     * Gives each selected row a 1 if it passes, and else a 0. What it gives for a null does not
     * count.
     */
    @FunctionalInterface
    interface Judge {
        void judge(Selection rows, Vector values, byte[] verdicts);
    }
}
