package io.lakeseam.e2e.ship;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.table.functions.ScalarFunction;

/** Gives its argument after two milliseconds. */
public final class SlowFunction extends ScalarFunction {
    private static final long serialVersionUID = 1L;

    public Integer eval(Integer value) {
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(2));
        return value;
    }
}
