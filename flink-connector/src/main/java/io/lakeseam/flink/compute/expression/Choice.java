package io.lakeseam.flink.compute.expression;

import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.Vector;
import java.util.function.Consumer;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.LogicalType;

/** CASE with one WHEN. Each branch is computed only for its own rows. */
@Internal
public final class Choice extends Expression {
    private static final long serialVersionUID = 1L;

    private final Condition when;
    private final Expression then;
    private final Expression otherwise;

    /** The values of both branches must be held as the result's are. */
    public Choice(Condition when, Expression then, Expression otherwise, LogicalType type) {
        super(type);
        this.when = when;
        this.then = then;
        this.otherwise = otherwise;
    }

    @Override
    public Evaluator start(ClassLoader userCode) {
        Consumer<Selection> test = when.start(userCode);
        Evaluator thens = then.start(userCode);
        Evaluator otherwises = otherwise.start(userCode);
        Selection met = new Selection();
        Selection unmet = new Selection();
        Vector result = new Vector(type);
        return rows -> {
            test.accept(met.selectAll(rows));
            unmet.selectAll(rows).remove(met);
            Vector a = thens.evaluate(met);
            Vector b = otherwises.evaluate(unmet);
            result.reset(rows.size());
            for (int i = 0, taken = 0; i < rows.size(); i++) {
                if (taken < met.size() && met.indexInSource(taken) == rows.indexInSource(i)) {
                    result.copy(i, a, taken++);
                } else {
                    result.copy(i, b, i - taken);
                }
            }
            return result;
        };
    }
}
