package io.lakeseam.e2e.others;

import java.util.stream.IntStream;

/** The odd seeds of {@link GeneratedOthers}. */
class GeneratedOthersOddTest extends GeneratedOthers {
    static IntStream half() {
        return seedsOfParity(1);
    }
}
