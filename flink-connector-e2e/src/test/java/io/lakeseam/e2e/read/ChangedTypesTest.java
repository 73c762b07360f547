package io.lakeseam.e2e.read;

import static java.util.stream.Collectors.toList;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.StackTest;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Files from before a column's type was changed stay on the columnar engine, and give the rows of
 * Paimon's own reader.
 */
class ChangedTypesTest extends StackTest {
    private static final List<String> CHANGES =
            List.of(
                    "TINYINT to BIGINT",
                    "INT to BIGINT",
                    "INT to DOUBLE",
                    "INT to DECIMAL(12, 2)",
                    "INT to STRING",
                    "FLOAT to DOUBLE",
                    "DECIMAL(9, 2) to DECIMAL(18, 2)",
                    "DECIMAL(9, 2) to DECIMAL(30, 5)",
                    "DECIMAL(20, 2) to DECIMAL(38, 2)",
                    "CHAR(5) to STRING",
                    "VARCHAR(5) to VARCHAR(8)",
                    "VARCHAR(5) to STRING",
                    "TIMESTAMP(3) to TIMESTAMP(9)",
                    "DATE to TIMESTAMP(3)",
                    "ARRAY<INT> to ARRAY<BIGINT>",
                    "MAP<STRING, FLOAT> to MAP<STRING, DOUBLE>",
                    "ROW<a INT, b STRING> to ROW<z DATE, a BIGINT, b STRING>");

    @ParameterizedTest
    @ValueSource(strings = {"parquet", "orc"})
    void givesPaimonsRows(String format) throws Exception {
        RandomRows random = new RandomRows(1);
        TableShape before =
                shape(0).option("file.format", format)
                        .option("parquet.page.row.count.limit", "100");
        String name = paimon(before, rows(random, before.rowType(), 1000));
        sql.execute("ALTER TABLE lake.shop.%s MODIFY (%s)", name, columns(1));
        PaimonRows.write(stack.warehouse().table(name), rows(random, shape(1).rowType(), 100));
        List<Row> rows = stored(name);

        String from = " FROM lake.shop." + name + hint("scan.engine", "columnar");
        assertSameRows(sql.rows("SELECT *" + from), rows);
        // The second bound fits no TINYINT.
        assertSameRows(
                sql.rows("SELECT c16.a, c1" + from + " WHERE c1 > 100 AND c0 < 300"),
                rows.stream()
                        .filter(
                                row ->
                                        row.getField(1) != null
                                                && row.<Long>getFieldAs(1) > 100
                                                && row.getField(0) != null
                                                && row.<Long>getFieldAs(0) < 300)
                        .map(
                                row ->
                                        Row.of(
                                                row.getField(16) == null
                                                        ? null
                                                        : row.<Row>getFieldAs(16).getField(1),
                                                row.getField(1)))
                        .collect(toList()));
        String sums =
                "SELECT c4, MAX(c0), SUM(c3), SUM(c6), MIN(c7), MAX(c8), MIN(c11), MAX(c12) FROM lake.shop."
                        + name
                        + "%s GROUP BY c4";
        assertSameRows(
                sql.rows(sums, hint("scan.engine", "columnar")),
                sql.rows(sums, hint("scan.engine", "official")));
    }

    private static String columns(int side) {
        return RandomRows.columns(
                CHANGES.stream().map(change -> change.split(" to ")[side]).collect(toList()));
    }

    private static TableShape shape(int side) {
        return TableShape.of(columns(side));
    }

    private static List<Row> rows(RandomRows random, RowType type, int count) {
        return Stream.generate(() -> random.row(type)).limit(count).collect(toList());
    }
}
