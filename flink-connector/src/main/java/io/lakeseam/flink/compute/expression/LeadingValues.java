package io.lakeseam.flink.compute.expression;

import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.data.Vector;
import io.lakeseam.flink.data.binary.Bytes;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Set;
import org.apache.flink.annotation.Internal;

/**
 * Passes the rows that may be among the first of an ORDER BY with a LIMIT. It remembers the best
 * values of the first sort key, and drops a row once that many others are strictly ahead of it.
 * Flink still sorts and cuts the rows that pass.
 */
@Internal
public final class LeadingValues extends ValueTest {
    private static final long serialVersionUID = 1L;

    private final boolean descending;
    private final int limit;

    private LeadingValues(Expression key, boolean descending, int limit) {
        super(key);
        this.descending = descending;
        this.limit = limit;
    }

    /** Empty for a type whose order it does not know. Nulls pass, wherever they sort. */
    public static Optional<Condition> of(Expression key, boolean descending, int limit) {
        return limit > 0
                        && !Set.of(Storage.NESTED, Storage.BINARY, Storage.LONG_TIMESTAMP)
                                .contains(Storage.of(key.type))
                ? Optional.of(
                        Condition.any(
                                List.of(
                                        new LeadingValues(key, descending, limit),
                                        new NotNull(key).isNotTrue())))
                : Optional.empty();
    }

    @Override
    Judge judge(ClassLoader userCode) {
        PriorityQueue<Long> best = new PriorityQueue<>(Comparator.reverseOrder());
        return (rows, values, verdicts) -> {
            long worst = best.size() < limit ? Long.MAX_VALUE : best.element();
            for (int i = 0; i < rows.size(); i++) {
                verdicts[i] = 1;
                if (!hasRank(values, i)) {
                    continue;
                }
                long rank = descending ? ~rank(values, i) : rank(values, i);
                if (rank > worst) {
                    verdicts[i] = 0;
                } else if (rank < worst) {
                    best.add(rank);
                    if (best.size() > limit) {
                        best.remove();
                    }
                    worst = best.size() < limit ? Long.MAX_VALUE : best.element();
                }
            }
        };
    }

    private static boolean isFloat(Vector values) {
        return values.type.storage == Storage.DOUBLE || values.type.storage == Storage.FLOAT;
    }

    private static boolean hasRank(Vector values, int index) {
        return !values.nulls[index]
                && !values.isBoxed(index)
                && !(isFloat(values) && Double.isNaN(values.asDouble(index)));
    }

    /** A lesser value never has a greater rank. */
    private static long rank(Vector values, int index) {
        if (values.type.storage.isText()) {
            long place = values.place(index);
            return Bytes.orderedPrefix(values.text(), (int) (place >>> 32), (int) place);
        }
        if (isFloat(values)) {
            // Adding zero makes the two zeros one.
            long bits = Double.doubleToRawLongBits(values.asDouble(index) + 0.0);
            return bits < 0 ? bits ^ Long.MAX_VALUE : bits;
        }
        return values.values[index];
    }
}
