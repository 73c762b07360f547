package io.lakeseam.e2e.queries;

import java.util.stream.IntStream;

/** The odd seeds. */
class GeneratedQueriesOddTest extends GeneratedQueries {
    static IntStream half() {
        return seedsOfParity(1);
    }
}
