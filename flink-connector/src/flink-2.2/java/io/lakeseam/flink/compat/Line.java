package io.lakeseam.flink.compat;

import org.apache.flink.annotation.Internal;

/** The line of Flink that this jar is built for, and the Paimon that goes with it. */
@Internal
public final class Line {
    public static final String FLINK = "2.2";
    public static final String PAIMON = "2.0.0";

    /** Whether Flink has a type for Paimon's VARIANT. */
    public static final boolean HAS_VARIANT = true;

    /** Whether a compiled plan has a table's hints among its options. */
    public static final boolean PLANS_KEEP_HINTS = true;

    /** Whether Flink's CAST drops the digits that a TIME does not have. */
    public static final boolean CUTS_TIMES = true;

    /** Whether Flink may give a SQL sink a deletion that has only its key. */
    public static final boolean HAS_KEY_ONLY_DELETIONS = true;

    private Line() {}
}
