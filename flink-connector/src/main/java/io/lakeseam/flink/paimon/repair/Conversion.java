package io.lakeseam.flink.paimon.repair;

import javax.annotation.Nullable;

/** Turns a value of Paimon's, which is not null, into another value or into null. */
@FunctionalInterface
interface Conversion {
    @Nullable
    Object apply(Object value);

    /** Keeps a null as it is. */
    default @Nullable Object applyOrNull(@Nullable Object value) {
        return value == null ? null : apply(value);
    }
}
