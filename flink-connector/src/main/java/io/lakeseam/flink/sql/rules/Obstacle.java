package io.lakeseam.flink.sql.rules;

import static java.util.Objects.requireNonNull;

/** Why a part of a plan stays Flink's. EXPLAIN shows the message for a join. */
final class Obstacle extends Exception {
    private static final long serialVersionUID = 1L;

    Obstacle(String reason) {
        super(reason, null, false, false);
    }

    static Obstacle notInReader() {
        return new Obstacle("it needs a function or a type that only Flink's operators have");
    }

    static void check(boolean holds, String otherwise) throws Obstacle {
        if (!holds) {
            throw new Obstacle(otherwise);
        }
    }

    String reason() {
        return requireNonNull(getMessage());
    }
}
