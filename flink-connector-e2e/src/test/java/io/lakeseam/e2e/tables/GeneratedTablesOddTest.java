package io.lakeseam.e2e.tables;

import java.util.stream.IntStream;

/** The odd seeds of {@link GeneratedTables}. */
class GeneratedTablesOddTest extends GeneratedTables {
    static IntStream half() {
        return seedsOfParity(1);
    }
}
