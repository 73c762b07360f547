package io.lakeseam.flink.compute.expression;

import java.util.Arrays;
import java.util.stream.LongStream;
import org.apache.flink.annotation.Internal;

/** IN or NOT IN, for values that fit a slot and are equal only if their numbers are. */
@Internal
public final class NumberSet extends ValueTest {
    private static final long serialVersionUID = 1L;

    private final long[] members;
    private final boolean negated;

    public NumberSet(Expression operand, long[] members, boolean negated) {
        super(operand);
        this.members = LongStream.of(members).sorted().toArray();
        this.negated = negated;
    }

    @Override
    Judge judge(ClassLoader userCode) {
        int flip = negated ? 0 : 1;
        return (rows, values, verdicts) -> {
            for (int i = 0; i < rows.size(); i++) {
                verdicts[i] =
                        (byte) ((Arrays.binarySearch(members, values.values[i]) >>> 31) ^ flip);
            }
        };
    }
}
