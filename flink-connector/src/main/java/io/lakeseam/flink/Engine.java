package io.lakeseam.flink;

import org.apache.flink.annotation.PublicEvolving;

/** How rows move between Flink and a store. Every engine gives the same rows. */
@PublicEvolving
public enum Engine {
    /** {@link #COLUMNAR} wherever it applies, {@link #SDK} elsewhere. */
    AUTO,
    /** The tuned path. Where it does not apply, the job fails and says why. */
    COLUMNAR,
    /** Paimon's own row readers and writers. */
    SDK
}
