package io.lakeseam.flink.join;

import java.util.Locale;

/** One of a join's two tables. */
enum Side {
    LEFT,
    RIGHT;

    Side other() {
        return this == LEFT ? RIGHT : LEFT;
    }

    String label() {
        return name().toLowerCase(Locale.ROOT);
    }

    <T> T of(T left, T right) {
        return this == LEFT ? left : right;
    }
}
