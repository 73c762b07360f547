package io.lakeseam.e2e.tables;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.Rows;
import io.lakeseam.e2e.support.StackTest;
import java.math.BigDecimal;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiPredicate;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Every change of a column's type that Paimon allows gives the values of Flink's own CAST. */
class CastsTest extends StackTest {
    static final String HANDED_OVER = hint("scan.split-enumerator.mode", "fair");

    private static final int ROWS = 6;
    private static final String TIMES =
            "1965-03-04 10:00:00|1969-12-31 23:59:59.500001|1955-11-05 06:15:00.000123456|1970-01-01 00:00:00.001000001|2026-12-31 23:59:59.999999999";

    /** Each type with five edge values. The sixth is NULL. */
    private static final Map<String, String> EDGES = new LinkedHashMap<>();

    static {
        EDGES.put("BOOLEAN", "true|false|true|false|true");
        EDGES.put("TINYINT", "-128|127|0|-1|1");
        EDGES.put("SMALLINT", "-32768|32767|0|-1|256");
        EDGES.put("INT", "-2147483648|2147483647|0|-1|16777217");
        EDGES.put("BIGINT", "-9223372036854775808|9223372036854775807|0|-1|4294967296");
        EDGES.put("FLOAT", "NaN|-Infinity|-0.0|0.1|3.0E10");
        EDGES.put("DOUBLE", "NaN|Infinity|-0.0|-999.995|1.0E300");
        EDGES.put("DECIMAL(5, 2)", "999.99|-999.99|0|-0.5|1.55");
        EDGES.put("DECIMAL(18, 0)", "999999999999999999|-999999999999999999|0|1000|-1");
        EDGES.put(
                "DECIMAL(38, 10)",
                "9999999999999999999999999999.9999999999|-999.995|0.0000000001|999.994|-2147483649.5");
        EDGES.put("CHAR(4)", "abcd|żółw|1   |a b |true");
        EDGES.put("VARCHAR(3)", "abc||\uD83D\uDE00|1| x");
        EDGES.put("STRING", "longer than any||日本語のテキスト|1| x ");
        EDGES.put("BINARY(4)", "abcd|żó|1234|    |true");
        EDGES.put("VARBINARY(2)", "ab||ż|1| ");
        EDGES.put("BYTES", "longer than any||żółw|1| x ");
        EDGES.put("DATE", "0001-01-01|1965-03-04|1969-12-31|1970-01-01|9999-12-31");
        EDGES.put("TIME(0)", "00:00:00|23:59:59|12:00:00|00:00:01|01:02:03");
        for (String type :
                List.of(
                        "TIMESTAMP(0)",
                        "TIMESTAMP(2)",
                        "TIMESTAMP(6)",
                        "TIMESTAMP(9)",
                        "TIMESTAMP_LTZ(3)",
                        "TIMESTAMP_LTZ(9)")) {
            EDGES.put(type, TIMES);
        }
    }

    /** One column for each change, with its values before and after. */
    private static final class Change {
        final LogicalType from;
        final LogicalType to;
        final Object[] before = new Object[ROWS];
        final Object[] after = new Object[ROWS];

        Change(String from, String to) {
            this.from = Column.parse(from);
            this.to = Column.parse(to);
        }

        /** Flink rounds a timestamp before 1970 up, as Paimon does, so it is no oracle there. */
        boolean isFlinks(int row) {
            boolean early = from.is(LogicalTypeFamily.TIMESTAMP) && row < 3;
            // Flink spells a BOOLEAN in capitals where Paimon does not, and pads a VARBINARY.
            boolean spelled =
                    (from.is(LogicalTypeRoot.BOOLEAN) && to.is(LogicalTypeFamily.CHARACTER_STRING))
                            || (from.is(LogicalTypeRoot.VARBINARY)
                                    && to.is(LogicalTypeRoot.VARBINARY));
            return !spelled && !(early && to.is(LogicalTypeFamily.DATETIME));
        }

        /** Flink refuses to cast between numbers and timestamps. */
        boolean hasCast() {
            return !(from.is(LogicalTypeFamily.NUMERIC) && to.is(LogicalTypeFamily.TIMESTAMP))
                    && !(from.is(LogicalTypeFamily.TIMESTAMP) && to.is(LogicalTypeFamily.NUMERIC));
        }

        @Override
        public String toString() {
            return from + " to " + to;
        }
    }

    private static List<Change> changes() {
        List<Change> changes = new ArrayList<>();
        LogicalType text = Column.parse("STRING");
        for (String from : EDGES.keySet()) {
            for (String to : EDGES.keySet()) {
                Change change = new Change(from, to);
                if (!CastModel.isAllowed(change.from, change.to)) {
                    continue;
                }
                // A string that is to be parsed holds the other type's edge values.
                boolean parsed =
                        change.from.is(LogicalTypeFamily.CHARACTER_STRING)
                                && !change.to.isAnyOf(
                                        LogicalTypeFamily.CHARACTER_STRING,
                                        LogicalTypeFamily.BINARY_STRING);
                String[] edges =
                        EDGES.get(parsed && from.equals("STRING") ? to : from).split("\\|", -1);
                for (int row = 0; row < edges.length; row++) {
                    Object value = CastModel.cast(edges[row], text, change.from);
                    try {
                        change.after[row] = CastModel.cast(value, change.from, change.to);
                        change.before[row] = value;
                    } catch (RuntimeException e) {
                        change.after[row] = null;
                    }
                }
                changes.add(change);
            }
        }
        return changes;
    }

    private static Change nested(Change flat, int kind) {
        String shape =
                List.of("ARRAY<%s>", "MAP<INT, ARRAY<%s>>", "ARRAY<ROW<a %s, b INT>>").get(kind);
        Change change =
                new Change(
                        String.format(shape, flat.from.asSerializableString()),
                        String.format(shape, flat.to.asSerializableString()));
        for (int row = 0; row < ROWS - 1; row++) {
            List<Object> values = Arrays.asList(flat.before[row], flat.before[row + 1]);
            Object[] array = CastModel.array(flat.from, values);
            change.before[row] =
                    kind == 0
                            ? array
                            : kind == 1
                                    ? Map.of(row, array)
                                    : values.stream()
                                            .map(value -> Row.of(value, 7))
                                            .toArray(Row[]::new);
            change.after[row] = CastModel.cast(change.before[row], change.from, change.to);
        }
        return change;
    }

    private static String columns(List<Change> changes, boolean after) {
        return RandomRows.columns(
                changes.stream()
                        .map(change -> (after ? change.to : change.from).asSerializableString())
                        .collect(toList()));
    }

    private static List<Row> rows(List<Change> changes, Function<Change, Object[]> side) {
        return IntStream.range(0, ROWS)
                .mapToObj(
                        row ->
                                Row.join(
                                        Row.of(row),
                                        Row.of(
                                                changes.stream()
                                                        .map(change -> side.apply(change)[row])
                                                        .toArray())))
                .collect(toList());
    }

    private String table(List<Change> changes) throws Exception {
        return paimon(
                TableShape.of("k INT NOT NULL, " + columns(changes, false)).key("k").buckets(1),
                rows(changes, change -> change.before));
    }

    private static void assertValues(
            String reader,
            List<Change> changes,
            List<Row> actual,
            BiPredicate<Change, Integer> compared) {
        assertThat(actual).hasSize(ROWS);
        List<String> wrong = new ArrayList<>();
        for (Row row : actual) {
            int k = row.getFieldAs(0);
            for (int i = 0; i < changes.size(); i++) {
                Change change = changes.get(i);
                Row value = Rows.comparable(Row.of(row.getField(i + 1)));
                Row expected = Row.of(change.after[k]);
                if (compared.test(change, k) && !value.equals(expected)) {
                    wrong.add(
                            change
                                    + ": "
                                    + Row.of(change.before[k])
                                    + " gave "
                                    + value
                                    + " for "
                                    + expected);
                }
            }
        }
        assertThat(String.join("\n", wrong)).as(reader).isEmpty();
    }

    @Test
    void theModelCastsAsFlinkDoes() throws Exception {
        List<Change> changes = changes().stream().filter(Change::hasCast).collect(toList());
        for (Change change : changes) {
            IntStream.range(0, ROWS)
                    .filter(row -> !change.isFlinks(row))
                    .forEach(row -> change.before[row] = null);
        }
        String casts =
                IntStream.range(0, changes.size())
                        .mapToObj(
                                i ->
                                        "CAST(c"
                                                + i
                                                + " AS "
                                                + changes.get(i).to.asSerializableString()
                                                + ")")
                        .collect(joining(", "));

        assertValues(
                "Flink's CAST",
                changes,
                sql.rows("SELECT k, " + casts + " FROM lake.shop." + table(changes)),
                Change::isFlinks);
    }

    @Test
    void everyReaderAndCompactionCastsAsTheModelDoes() throws Exception {
        List<Change> changes = changes();
        for (int i = 0, flat = changes.size(); i < flat; i += 7) {
            changes.add(nested(changes.get(i), i % 3));
        }
        String name = table(changes);
        sql.execute("ALTER TABLE lake.shop.%s MODIFY (%s)", name, columns(changes, true));

        for (String hint :
                List.of(hint("scan.engine", "columnar"), hint("scan.engine", "sdk"), HANDED_OVER)) {
            assertValues(
                    hint,
                    changes,
                    sql.rows("SELECT * FROM lake.shop." + name + hint),
                    (change, row) -> true);
        }

        // The last row is written again, and the compaction casts the others for good.
        sink(
                name,
                rows(changes, change -> change.after).subList(ROWS - 1, ROWS),
                "full-compaction.delta-commits",
                "1");
        assertThat(PaimonRows.files(stack.warehouse().table(name))).hasSize(1);
        assertValues("Paimon, after a compaction", changes, stored(name), (change, row) -> true);
    }

    @ParameterizedTest
    @ValueSource(strings = {"parquet", "orc", "avro"})
    void filtersSeeTheCastValues(String format) throws Exception {
        String name =
                paimon(
                        TableShape.of("k INT, t TIMESTAMP(3), d DECIMAL(9, 2), n INT, s STRING")
                                .option("file.format", format)
                                .option("file-index.bloom-filter.columns", "n,s"),
                        List.of(
                                Row.of(
                                        1,
                                        LocalDateTime.parse("1965-03-04T10:00"),
                                        new BigDecimal("12345.67"),
                                        383,
                                        "007")),
                        List.of(
                                Row.of(
                                        2,
                                        LocalDateTime.parse("1965-03-05T00:00"),
                                        new BigDecimal("1.25"),
                                        5,
                                        "10")));
        sql.execute(
                "ALTER TABLE lake.shop.%s MODIFY (t DATE, d DECIMAL(3, 1), n TINYINT, s INT)",
                name);

        for (String hint : List.of("", hint("scan.engine", "sdk"), HANDED_OVER)) {
            String query =
                    Stream.of(
                                    "t = DATE '1965-03-04'",
                                    "d IS NULL",
                                    "n = CAST(127 AS TINYINT)",
                                    "s = 7",
                                    "s < 8",
                                    "d IS NOT NULL AND d = 1.3")
                            .map(
                                    filter ->
                                            "SELECT k FROM lake.shop."
                                                    + name
                                                    + hint
                                                    + " WHERE "
                                                    + filter)
                            .collect(joining(" UNION ALL "));
            assertThat(sql.rows(query))
                    .extracting(row -> row.getField(0))
                    .containsExactlyInAnyOrder(1, 1, 1, 1, 1, 2);
        }
    }

    @Test
    void aValueWithoutACastIsRefusedUntilItIsCorrected() throws Exception {
        String name =
                paimon(
                        TableShape.of("k INT NOT NULL, s STRING, d DECIMAL(9, 2) NOT NULL")
                                .key("k")
                                .buckets(1),
                        List.of(Row.of(1, "many", new BigDecimal("1234.00"))));
        sql.execute("ALTER TABLE lake.shop.%s MODIFY (s INT, d DECIMAL(3, 2) NOT NULL)", name);

        for (String hint : List.of("", hint("scan.engine", "sdk"), HANDED_OVER)) {
            assertRefused(
                    () -> sql.rows("SELECT s FROM lake.shop." + name + hint),
                    name,
                    "'s'",
                    "'many'",
                    "MODIFY");
        }
        assertRefused(() -> sql.rows("SELECT d FROM lake.shop." + name), name, "'d'", "1234.00");

        Row corrected = Row.of(1, 3, new BigDecimal("1.00"));
        sink(name, List.of(corrected));
        assertSelects("*", name, "", List.of(corrected));
    }

    @Test
    void twoChangesThatHaveNoCastTogetherAreRefused() throws Exception {
        String name = paimon(TableShape.of("k INT, b BOOLEAN"), List.of(Row.of(1, true)));
        sql.execute("ALTER TABLE lake.shop.%s MODIFY b INT", name);
        sql.execute("ALTER TABLE lake.shop.%s MODIFY b TIMESTAMP(3)", name);

        assertRefused(
                () -> sql.rows("SELECT b FROM lake.shop." + name + " WHERE k = 1"),
                name,
                "no cast from BOOLEAN");
        assertSelects("k", name, "WHERE k = 1", List.of(Row.of(1)));
    }
}
