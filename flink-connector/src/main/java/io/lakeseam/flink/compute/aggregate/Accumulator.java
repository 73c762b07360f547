package io.lakeseam.flink.compute.aggregate;

import io.lakeseam.flink.data.Vector;
import java.util.Arrays;
import javax.annotation.Nullable;
import org.apache.flink.table.types.logical.LogicalType;

/** One aggregate call's running value for each group. */
abstract class Accumulator {
    static Accumulator of(Aggregation.Kind kind, LogicalType result) {
        switch (kind) {
            case COUNT_ROWS:
            case COUNT:
                return new Counts();
            case MIN:
            case MAX:
                return new Extremes(kind == Aggregation.Kind.MAX, result);
            default:
                return new Sums(kind, result);
        }
    }

    /** Makes room for that many groups, if it has less. */
    abstract void reserve(int groups);

    /** Adds each of the first values to its group. */
    abstract void add(Vector values, int[] groups, int size);

    abstract @Nullable Object result(int group);

    /** Puts a group's result into a vector, and makes no object of it if it fits a long. */
    abstract void copyResult(int group, Vector into, int index);

    /** The heap that it holds beyond a few words for each group. */
    long extraBytes() {
        return 0;
    }

    private static final class Counts extends Accumulator {
        private long[] counts = new long[0];

        @Override
        void reserve(int groups) {
            counts = groups <= counts.length ? counts : Arrays.copyOf(counts, 2 * groups);
        }

        @Override
        void add(Vector values, int[] groups, int size) {
            long[] into = counts;
            boolean hasNulls = values.hasNulls();
            for (int i = 0; i < size; i++) {
                into[groups[i]] += hasNulls && values.nulls[i] ? 0 : 1;
            }
        }

        @Override
        Object result(int group) {
            return counts[group];
        }

        @Override
        void copyResult(int group, Vector into, int index) {
            into.values[index] = counts[group];
        }
    }
}
