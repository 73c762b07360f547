package io.lakeseam.flink.join;

import org.apache.flink.annotation.PublicEvolving;

/** Which rows a bucket join gives. A NULL key matches nothing. */
@PublicEvolving
public enum JoinType {
    INNER,
    LEFT,
    RIGHT,
    FULL,
    /** Each left row that has a match, once. */
    SEMI,
    /** Each left row that has none, as with NOT EXISTS. */
    ANTI;

    boolean givesPairs() {
        return this != SEMI && this != ANTI;
    }

    boolean givesUnmatched(Side side) {
        return this == FULL || (side == Side.LEFT ? this == LEFT || this == ANTI : this == RIGHT);
    }

    boolean givesMatchedAlone(Side side) {
        return this == SEMI && side == Side.LEFT;
    }

    /** Whether a side's columns can be null for want of a match. */
    boolean pads(Side side) {
        return givesUnmatched(side.other());
    }
}
