package io.lakeseam.e2e.increments;

import java.util.stream.IntStream;

/** The odd seeds of {@link GeneratedIncrements}. */
class GeneratedIncrementsOddTest extends GeneratedIncrements {
    static IntStream half() {
        return seedsOfParity(1);
    }
}
