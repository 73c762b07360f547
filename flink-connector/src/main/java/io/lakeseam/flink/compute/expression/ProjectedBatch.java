package io.lakeseam.flink.compute.expression;

import io.lakeseam.flink.data.PickedRows;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.Vector;
import io.lakeseam.flink.data.column.ColumnRow;
import io.lakeseam.flink.data.column.VectorColumn;
import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/**
 * Shows a batch through some expressions. A column is computed only when it is asked for, and a
 * number only for the rows that are asked for.
 */
@Internal
public final class ProjectedBatch implements RowBatch {
    private final Expression[] outputs;
    private final Expression.Evaluator[] evaluators;
    private final VectorColumn[] columns;
    private final boolean[] computed;
    private final ColumnRow view;
    private final Selection all = new Selection();
    private final Selection some = new Selection();
    private final PickedRows picked = new PickedRows();
    private RowBatch input = all;
    private boolean allComputed;

    /** The values of each expression must be held as those of its field in the type. */
    public ProjectedBatch(Expression[] outputs, RowType type, ClassLoader userCode) {
        this.outputs = outputs.clone();
        this.evaluators =
                Stream.of(outputs)
                        .map(output -> output.start(userCode))
                        .toArray(Expression.Evaluator[]::new);
        this.columns =
                type.getChildren().stream().map(VectorColumn::new).toArray(VectorColumn[]::new);
        this.computed = new boolean[outputs.length];
        this.view = new ColumnRow(columns);
    }

    public ProjectedBatch of(RowBatch batch) {
        input = batch;
        allComputed = false;
        Arrays.fill(computed, false);
        return this;
    }

    private VectorColumn column(int field) {
        if (!computed[field]) {
            columns[field].show(evaluators[field].evaluate(all.selectAll(input)));
            computed[field] = true;
        }
        return columns[field];
    }

    @Override
    public int size() {
        return input.size();
    }

    @Override
    public RowData row(int index) {
        if (!allComputed) {
            IntStream.range(0, columns.length).forEach(this::column);
            allComputed = true;
        }
        return view.at(index);
    }

    @Override
    public void gather(int field, int[] rows, int count, Vector into) {
        if (outputs[field].field() >= 0) {
            input.gather(outputs[field].field(), rows, count, into);
        } else if (computed[field]
                || count >= size()
                || into.type.storage.isText()
                || into.type.storage == Storage.NESTED) {
            // These values lie in the evaluator's buffers, so it may run only once for a batch.
            column(field).gather(rows, count, into.reset(count));
        } else {
            Vector values =
                    evaluators[field].evaluate(some.selectAll(picked.of(input, rows, count)));
            into.reset(count);
            for (int i = 0; i < count; i++) {
                into.copy(i, values, i);
            }
        }
    }
}
