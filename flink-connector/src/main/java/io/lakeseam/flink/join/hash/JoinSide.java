package io.lakeseam.flink.join.hash;

import io.lakeseam.flink.join.JoinType;
import java.util.Locale;
import org.apache.flink.annotation.Internal;

/** One of a join's two tables. */
@Internal
public enum JoinSide {
    LEFT,
    RIGHT;

    public JoinSide other() {
        return this == LEFT ? RIGHT : LEFT;
    }

    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }

    public <T> T of(T left, T right) {
        return this == LEFT ? left : right;
    }

    /** Whether the result has this side's columns. A semi or anti join has only the left ones. */
    public boolean isInResult(JoinType type) {
        return this == LEFT || (type != JoinType.SEMI && type != JoinType.ANTI);
    }

    /** Whether the result has this side's rows that match no row of the other. */
    public boolean keepsUnmatched(JoinType type) {
        return type == JoinType.FULL
                || (this == LEFT
                        ? type == JoinType.LEFT || type == JoinType.ANTI
                        : type == JoinType.RIGHT);
    }

    /** Whether the result has each matched row of this side once, without its matches. */
    public boolean keepsMatchedAlone(JoinType type) {
        return this == LEFT && type == JoinType.SEMI;
    }
}
