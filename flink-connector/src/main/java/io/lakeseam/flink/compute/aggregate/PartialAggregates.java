package io.lakeseam.flink.compute.aggregate;

import io.lakeseam.flink.compute.expression.Expression;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.Vector;
import java.util.Arrays;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.utils.JoinedRowData;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/**
 * The partial results of an {@link Aggregation} over the rows that were added, one row for each
 * group.
 */
@Internal
public final class PartialAggregates implements RowBatch {
    /** At this size a reader emits its groups and starts new ones. */
    private static final long MAX_BYTES = 4 << 20;

    /** COUNT(*) counts these, of which none is null. */
    private final Vector noNulls = new Vector(new BigIntType());

    private final Aggregation aggregation;
    private final RowType keyType;
    private final Map<Integer, Expression.Evaluator> evaluators = new TreeMap<>();
    private final Vector[] inputs;
    private final Selection rows = new Selection();
    private final Accumulator[] accumulators;
    private final GenericRowData results;
    private final JoinedRowData view = new JoinedRowData();
    private Groups groups;
    private int[] groupOfRow = new int[0];

    public PartialAggregates(Aggregation aggregation, ClassLoader userCode) {
        this.aggregation = aggregation;
        this.keyType =
                new RowType(
                        aggregation.result().getFields().subList(0, aggregation.grouping.length));
        IntStream.concat(
                        IntStream.of(aggregation.grouping),
                        Stream.of(aggregation.calls).mapToInt(call -> call.input))
                .filter(input -> input >= 0)
                .distinct()
                .forEach(input -> evaluators.put(input, aggregation.inputs[input].start(userCode)));
        this.inputs = new Vector[aggregation.inputs.length];
        this.accumulators = new Accumulator[aggregation.calls.length];
        this.results = new GenericRowData(accumulators.length);
        clear();
    }

    public void clear() {
        groups = Groups.of(keyType);
        for (int i = 0; i < accumulators.length; i++) {
            LogicalType type = aggregation.result().getTypeAt(keyType.getFieldCount() + i);
            accumulators[i] = Accumulator.of(aggregation.calls[i].kind, type);
        }
    }

    public void add(RowBatch batch) {
        int size = rows.selectAll(batch).size();
        groupOfRow = groupOfRow.length < size ? new int[size] : groupOfRow;
        evaluators.forEach((input, evaluator) -> inputs[input] = evaluator.evaluate(rows));
        Vector[] keys = new Vector[aggregation.grouping.length];
        Arrays.setAll(keys, i -> inputs[aggregation.grouping[i]]);
        groups.assign(keys, size, groupOfRow);
        for (int i = 0; i < accumulators.length; i++) {
            int input = aggregation.calls[i].input;
            accumulators[i].reserve(groups.size());
            accumulators[i].add(input < 0 ? noNulls : inputs[input], groupOfRow, size);
        }
    }

    /** Makes the one group that an aggregation with no key has even if there are no rows. */
    void addEmptyGroup() {
        groups.assign(new Vector[0], 1, new int[1]);
        Stream.of(accumulators).forEach(accumulator -> accumulator.reserve(1));
    }

    public boolean isFull() {
        return bytes() > MAX_BYTES;
    }

    long bytes() {
        long bytes = groups.bytes() + 32L * accumulators.length * size();
        for (Accumulator accumulator : accumulators) {
            bytes += accumulator.extraBytes();
        }
        return bytes;
    }

    @Override
    public int size() {
        return groups.size();
    }

    @Override
    public RowData row(int index) {
        for (int i = 0; i < accumulators.length; i++) {
            results.setField(i, accumulators[i].result(index));
        }
        view.setRowKind(RowKind.INSERT);
        return view.replace(groups.keys().row(index), results);
    }

    @Override
    public void gather(int field, int[] wanted, int count, Vector into) {
        if (field < keyType.getFieldCount()) {
            groups.keys().gather(field, wanted, count, into);
            return;
        }
        into.reset(count);
        Accumulator accumulator = accumulators[field - keyType.getFieldCount()];
        for (int i = 0; i < count; i++) {
            accumulator.copyResult(wanted[i], into, i);
        }
    }
}
