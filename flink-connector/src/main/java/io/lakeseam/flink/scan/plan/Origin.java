package io.lakeseam.flink.scan.plan;

import java.util.Locale;
import org.apache.flink.annotation.Internal;

/** Where a row was read from. */
@Internal
public enum Origin {
    LAKE,
    KV_SNAPSHOT,
    LOG;

    /** The value of the {@code origin} metadata column. */
    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
