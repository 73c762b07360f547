package io.lakeseam.e2e.stack;

import io.lakeseam.flink.compat.Line;

/** Which job tiers a round. */
public enum TieringJob {
    FLUSS,
    LAKESEAM;

    /** Lakeseam's job does not run on Flink 2.2, so Fluss's stands in for it there. */
    TieringJob available() {
        return Line.FLINK.startsWith("1.") ? this : FLUSS;
    }
}
