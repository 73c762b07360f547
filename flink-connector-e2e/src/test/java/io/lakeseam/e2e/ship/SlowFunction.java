package io.lakeseam.e2e.ship;

import org.apache.flink.table.functions.ScalarFunction;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Gives its argument after two milliseconds. */
public final class SlowFunction extends ScalarFunction {
    private static final long serialVersionUID = 1L;

    public Integer eval(Integer value) {
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(2));
        return value;
    }
}
