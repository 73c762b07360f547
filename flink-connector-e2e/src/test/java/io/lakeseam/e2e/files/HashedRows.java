package io.lakeseam.e2e.files;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.e2e.support.PaimonRows;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.LocalDateTime;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.apache.flink.types.Row;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.table.FileStoreTable;

/**
 * Rows whose key's pages end within the pages of their nullable columns, so that a filter on the
 * key skips within those.
 */
final class HashedRows {
    static final String COLUMNS =
            "k STRING NOT NULL, v BIGINT, i INT, d DECIMAL(12, 2), t TIMESTAMP(3), n TIMESTAMP(9)";

    private HashedRows() {}

    static String key(int number) {
        return UUID.nameUUIDFromBytes(Integer.toString(number).getBytes(UTF_8)).toString();
    }

    /** Some rows are NULL but for their key. */
    static Row row(int number) {
        if (number % 59 == 0) {
            return Row.of(key(number), null, null, null, null, null);
        }
        LocalDateTime time = LocalDateTime.of(2026, 1, 1, 0, 0).plusSeconds(number);
        return Row.of(
                key(number),
                (long) number,
                number,
                BigDecimal.valueOf(number, 2),
                time,
                time.plusNanos(1));
    }

    static List<Row> rows(int from, int to) {
        return IntStream.range(from, to).mapToObj(HashedRows::row).collect(toList());
    }

    /**
     * Looks keys up through Paimon's own reader, and counts the rows that come back with another
     * row's values.
     */
    static long misreadByPaimon(FileStoreTable table, int rows, int lookUps) throws IOException {
        return misreadByPaimon(table, rows, lookUps, 6);
    }

    /**
     * @param columns how many of the first columns to compare
     */
    static long misreadByPaimon(FileStoreTable table, int rows, int lookUps, int columns)
            throws IOException {
        UnaryOperator<Row> cut = row -> Row.project(row, IntStream.range(0, columns).toArray());
        Set<Row> written = rows(0, rows).stream().map(cut).collect(toSet());
        long wrong = 0;
        for (int number = 0; number < lookUps; number++) {
            List<Row> read =
                    PaimonRows.read(
                            table,
                            new PredicateBuilder(table.rowType())
                                    .equal(0, BinaryString.fromString(key(number))),
                            columns);

            wrong +=
                    read.stream().filter(row -> !written.contains(row)).count()
                            + (read.contains(cut.apply(row(number))) ? 0 : 1);
        }
        return wrong;
    }
}
