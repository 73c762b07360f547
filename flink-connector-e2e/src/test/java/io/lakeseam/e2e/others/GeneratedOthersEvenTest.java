package io.lakeseam.e2e.others;

import java.util.stream.IntStream;

/** The even seeds of {@link GeneratedOthers}. */
class GeneratedOthersEvenTest extends GeneratedOthers {
    static IntStream half() {
        return seedsOfParity(0);
    }
}
