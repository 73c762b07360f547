package io.lakeseam.flink.compute.aggregate;

import io.lakeseam.flink.compute.expression.Expression;
import io.lakeseam.flink.data.RowBatch;
import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.Vector;
import io.lakeseam.flink.spill.TaskMemory;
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
    private static final long USUAL_BYTES = 4 << 20;

    /** Up to this size it goes on instead, if the keys promise to come again. */
    private static final long MOST_BYTES = 64 << 20;

    /** With fewer rows for each group, most keys are unique. With more, little is left to gain. */
    private static final double FEW_REPEATS = 1.02;

    private static final double MANY_REPEATS = 3;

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
    private long added;
    private long limit;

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
        added = 0;
        limit = USUAL_BYTES;
        for (int i = 0; i < accumulators.length; i++) {
            LogicalType type = aggregation.result().getTypeAt(keyType.getFieldCount() + i);
            accumulators[i] = Accumulator.of(aggregation.calls[i].kind, type);
        }
    }

    public void add(RowBatch batch) {
        int size = rows.selectAll(batch).size();
        added += size;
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
        return bytes() > limit;
    }

    /**
     * Whether more rows may be added. Keys that come in no order repeat ever more often as more of
     * them are held, so full groups may then take more of the memory that is free.
     */
    public boolean makeRoom(TaskMemory.Budget budget) {
        if (!isFull()) {
            return limit == USUAL_BYTES || !budget.mustGiveBack(limit);
        }
        double repeats = (double) added / size();
        if (repeats < FEW_REPEATS
                || repeats > MANY_REPEATS
                || limit == MOST_BYTES
                || !budget.allowsIfFree(2 * limit)) {
            return false;
        }
        limit *= 2;
        return true;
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
