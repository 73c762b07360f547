package io.lakeseam.e2e.tables;

import java.util.stream.IntStream;

/** The even seeds of {@link GeneratedTables}. */
class GeneratedTablesEvenTest extends GeneratedTables {
    static IntStream half() {
        return seedsOfParity(0);
    }
}
