package io.lakeseam.e2e.queries;

import java.util.stream.IntStream;

/** The even seeds. */
class GeneratedQueriesEvenTest extends GeneratedQueries {
    static IntStream half() {
        return seedsOfParity(0);
    }
}
