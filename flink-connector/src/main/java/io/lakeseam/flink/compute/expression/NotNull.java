package io.lakeseam.flink.compute.expression;

import java.util.Arrays;
import org.apache.flink.annotation.Internal;

/** IS NOT NULL. */
@Internal
public final class NotNull extends ValueTest {
    private static final long serialVersionUID = 1L;

    public NotNull(Expression operand) {
        super(operand);
    }

    @Override
    Judge judge(ClassLoader userCode) {
        return (rows, values, verdicts) -> Arrays.fill(verdicts, 0, rows.size(), (byte) 1);
    }
}
