package io.lakeseam.e2e.increments;

import java.util.stream.IntStream;

/** The even seeds of {@link GeneratedIncrements}. */
class GeneratedIncrementsEvenTest extends GeneratedIncrements {
    static IntStream half() {
        return seedsOfParity(0);
    }
}
