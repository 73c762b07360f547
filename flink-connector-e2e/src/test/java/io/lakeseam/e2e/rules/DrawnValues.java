package io.lakeseam.e2e.rules;

import static java.util.stream.Collectors.joining;

import io.lakeseam.e2e.support.RandomRows;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Draws conditions, values and aggregates over the columns of {@link TypedTables}. */
abstract class DrawnValues {
    private static final String[] OPERATORS = {" = ", " <> ", " < ", " <= ", " > ", " >= "};

    final RandomRows random;

    /** The aliases whose columns an expression may use. */
    List<String> scope = List.of("a");

    DrawnValues(RandomRows random) {
        this.random = random;
    }

    final String list(int size, Supplier<String> element) {
        return Stream.generate(element).limit(size).distinct().collect(joining(", "));
    }

    final String column(String... names) {
        return random.pick(scope) + "." + random.pick(names);
    }

    final String condition(int depth) {
        if (depth == 0 || random.oneIn(3)) {
            return leaf();
        }
        String both =
                "("
                        + condition(depth - 1)
                        + random.pick(" AND ", " OR ", " OR ")
                        + condition(depth - 1)
                        + ")";
        return random.pick(
                both, both, "NOT " + both, "(" + both + random.pick(" IS NOT TRUE)", " IS FALSE)"));
    }

    final String leaf() {
        String not = random.pick("", "", "NOT ");
        String operator = random.pick(OPERATORS);
        switch (random.below(13)) {
            case 0:
                return exact(1) + operator + exact(1);
            case 1:
                return exact(1) + operator + number();
            case 2:
                return exact(0)
                        + " "
                        + not
                        + "IN ("
                        + list(2 + random.below(4), this::number)
                        + random.pick("", "", "", ", CAST(NULL AS INT)")
                        + ")";
            case 3:
                return random.pick(exact(0), column("q", "x"))
                        + " "
                        + not
                        + "BETWEEN "
                        + random.pick("-1", "0", "0.25")
                        + " AND "
                        + random.pick("2", "1000.5");
            case 4:
                return not
                        + "("
                        + floating()
                        + operator
                        + random.pick(floating(), "0", "0.0", "0.5", "0E0", column("i", "l", "d9"))
                        + ")";
            case 5:
                return column("s", "w", "w", "c")
                        + operator
                        + random.pick(text(), text(), column("s", "w", "c"));
            case 6:
                return column("s", "w", "w", "c")
                        + " "
                        + not
                        + "IN ("
                        + list(2 + random.below(3), this::text)
                        + ")";
            case 7:
                return column("s", "w", "c")
                        + " "
                        + not
                        + "LIKE "
                        + random.pick(
                                "'a%'",
                                "'%b'",
                                "'%o%'",
                                "'a%b'",
                                "'a_b'",
                                "'_I%'",
                                "'%'",
                                "'AIR'",
                                "'%ół_'",
                                "'a!%b' ESCAPE '!'",
                                "'%a%e%'");
            case 8:
                return column("t", "u", "u")
                        + random.pick(
                                operator + "DATE '2024-01-05'",
                                operator + column("t", "u"),
                                " " + not + "IN (DATE '2024-01-02', DATE '2024-01-07')");
            case 9:
                return column("ts", "us")
                        + operator
                        + random.pick(
                                column("ts", "us"),
                                "TIMESTAMP '2001-02-03 04:05:06.123456'",
                                "TIMESTAMP '2001-02-03 04:05:06'");
            case 10:
                return random.pick(exact(1), column("s", "us", "a", "x", "bin"))
                        + " IS "
                        + not
                        + "NULL";
            case 11:
                return not + column("yes");
            default:
                String divisor = column("n");
                return random.pick(
                        "MOD(" + column("id") + ", 3) = 1",
                        "(" + divisor + " <> 0 AND 12 / " + divisor + " > 3)",
                        "CARDINALITY(" + column("a") + ") > 1",
                        "GREATEST(" + column("i") + ", 1) = 1");
        }
    }

    private String number() {
        return random.pick(
                "0",
                "1",
                "2",
                "-1",
                "3",
                "0.25",
                "0.250",
                "-0.5",
                "0.001",
                "127",
                "128",
                "2147483648",
                "9999999.99",
                "999999999999999999.5");
    }

    final String text() {
        return random.pick(
                "'AIR'",
                "'AIR '",
                "'MAIL'",
                "''",
                "'a'",
                "'ab'",
                "'ab '",
                "'abc'",
                "'żółć'",
                "'seven77'");
    }

    /** A whole or decimal number, which may overflow or be rounded. */
    final String exact(int depth) {
        if (depth == 0 || random.oneIn(3)) {
            return column("n", "b", "i", "l", "d9", "d9", "d18", "d38");
        }
        String value = exact(depth - 1);
        switch (random.below(5)) {
            case 0:
                return "CAST("
                        + value
                        + " AS "
                        + random.pick(
                                "BIGINT",
                                "DECIMAL(38, 12)",
                                "DECIMAL(20, 4)",
                                "DECIMAL(5, 1)",
                                "INT")
                        + ")";
            case 1:
                return "CASE WHEN "
                        + leaf()
                        + " THEN "
                        + value
                        + random.pick("", " ELSE 0", " ELSE " + exact(0))
                        + " END";
            default:
                return "("
                        + value
                        + random.pick(" + ", " - ", " * ")
                        + random.pick(exact(depth - 1), exact(depth - 1), number())
                        + ")";
        }
    }

    final String floating() {
        String value = column("f", "x", "x", "q");
        return random.pick(
                value,
                value,
                "(" + value + random.pick(" + ", " - ", " * ", " / ") + column("f", "x", "q") + ")",
                "CAST(" + column("l", "f") + " AS DOUBLE)");
    }

    final String groupable() {
        return random.pick(
                column("n", "w", "w", "c", "u", "yes", "p"),
                column("n", "w", "k", "id", "s", "d38", "us", "bin"),
                "(" + column("n") + " + 1)",
                "SUBSTRING("
                        + column("w", "w", "s", "c")
                        + random.pick(", 1, 1)", ", 2, 2)", " FROM 3)"),
                "EXTRACT("
                        + random.pick("YEAR", "QUARTER", "MONTH", "DAY")
                        + " FROM "
                        + column("t", "u")
                        + ")");
    }

    final String anyValue() {
        return random.pick(groupable(), exact(2), floating(), column("a", "ts", "t"));
    }

    final String aggregate() {
        // A sum that passes 38 digits on its way depends on the order of the rows.
        String summed =
                random.pick(
                        column("b", "i", "l", "d9", "d18", "q"),
                        column("d9") + " * (1 - " + column("d18") + ")",
                        column("l") + " * " + column("i"),
                        column("q") + " * 2E0",
                        "CASE WHEN " + leaf() + " THEN " + column("d9", "i") + " ELSE 0 END",
                        column("d9") + " / 7");
        String ordered =
                random.pick(exact(2), exact(2), column("s", "w", "c", "t", "ts", "us", "yes"));
        String call =
                random.pick(
                        "COUNT(*)",
                        "COUNT(" + anyValue() + ")",
                        "SUM(" + summed + ")",
                        "SUM(" + summed + ")",
                        "AVG(" + summed + ")",
                        "MIN(" + ordered + ")",
                        "MAX(" + ordered + ")");
        return random.oneIn(10)
                ? "COUNT(DISTINCT " + column("n", "w") + ")"
                : call + (random.oneIn(6) ? " FILTER (WHERE " + leaf() + ")" : "");
    }
}
