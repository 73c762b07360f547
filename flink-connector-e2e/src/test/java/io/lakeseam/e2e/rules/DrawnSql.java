package io.lakeseam.e2e.rules;

import static java.util.stream.Collectors.joining;

import io.lakeseam.e2e.support.RandomRows;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * Draws batch queries over {@link TypedTables}. Their results do not depend on the order of the
 * rows.
 */
final class DrawnSql extends DrawnValues {

    private final List<String> tables;

    DrawnSql(RandomRows random, List<String> tables) {
        super(random);
        this.tables = tables;
    }

    String query() {
        if (random.oneIn(12)) {
            return guardedByAJoin();
        }
        if (random.oneIn(12)) {
            return star();
        }
        if (random.oneIn(10)) {
            return ofOneSide();
        }
        if (random.oneIn(4)) {
            return nested();
        }
        List<String> aliases = new ArrayList<>(List.of("a"));
        StringBuilder from = new StringBuilder(side() + " a");
        List<String> where = new ArrayList<>();
        boolean commas = random.oneIn(4);
        for (String alias :
                List.of("b", "c", "d").subList(0, random.pick(List.of(0, 0, 1, 1, 1, 2, 2, 3)))) {
            String side = side() + " " + alias;
            // A join on another key than the buckets' finds one row, or the rows would multiply.
            String on =
                    aliases.size() > 1 && random.oneIn(2)
                            ? foreignKey(random.pick(aliases), alias)
                            : on(random.pick(aliases), alias);
            if (random.oneIn(5)) {
                where.add(
                        random.pick("", "NOT ")
                                + "EXISTS (SELECT 1 FROM "
                                + side
                                + " WHERE "
                                + on
                                + ")");
                continue;
            }
            aliases.add(alias);
            if (commas) {
                from.append(", ").append(side);
                where.add(on);
            } else {
                from.append(random.pick(" ", " ", " LEFT ", " RIGHT ", " FULL "))
                        .append("JOIN ")
                        .append(side)
                        .append(" ON ")
                        .append(on);
            }
        }
        scope = aliases;
        if (!random.oneIn(4)) {
            where.add(condition(2));
        }
        String rows =
                " FROM " + from + (where.isEmpty() ? "" : " WHERE " + String.join(" AND ", where));
        if (random.oneIn(3)) {
            return random.oneIn(3)
                    ? topN(rows)
                    : "SELECT " + list(1 + random.below(4), this::anyValue) + rows;
        }
        if (random.oneIn(10)) {
            // Flink sorts the groups of a MIN or MAX of strings, and NaN has no place in that
            // order.
            String key = floating();
            return "SELECT "
                    + key
                    + ", COUNT(*), SUM("
                    + column("i")
                    + ")"
                    + rows
                    + " GROUP BY "
                    + key;
        }
        String groups = list(random.below(3), this::groupable);
        return "SELECT "
                + (groups.isEmpty() ? "" : groups + ", ")
                + list(1 + random.below(5), this::aggregate)
                + rows
                + (groups.isEmpty() ? "" : " GROUP BY " + groups);
    }

    private String foreignKey(String left, String right) {
        return String.format(
                random.pick(
                        "%s.n = %s.id",
                        "%s.id = %s.id",
                        "%s.s = %s.s AND %1$s.id = %2$s.id",
                        "%s.i = %s.id",
                        "%s.u = %s.u AND %1$s.d9 = %2$s.d9"),
                left,
                right);
    }

    /** It sorts by all that it selects, so that rows which tie are equal. */
    private String topN(String rows) {
        return "SELECT "
                + random.pick(exact(1), column("s", "w", "t", "ts", "us", "yes", "id"))
                + " AS x, "
                + column("id")
                + " AS y"
                + rows
                + " ORDER BY x"
                + random.pick("", " DESC")
                + random.pick("", " NULLS FIRST", " NULLS LAST")
                + ", y LIMIT "
                + (1 + random.below(20))
                + random.pick("", "", " OFFSET 3");
    }

    /** An aggregate, and what can follow it in the reader. */
    private String nested() {
        String from = side() + " a";
        scope = List.of("a");
        if (random.oneIn(2)) {
            from +=
                    random.pick(" ", " LEFT ", " RIGHT ", " FULL ")
                            + "JOIN "
                            + side()
                            + " b ON "
                            + on("a", "b");
        }
        String key = column("k", "k", "k", "id", "n");
        String more = random.pick("", "", ", " + column("p"), ", " + column("n", "w", "id", "d38"));
        String summed =
                random.pick("SUM(", "AVG(", "MAX(", "COUNT(", "COUNT(DISTINCT ")
                        + column("b", "i", "l", "d9", "d18", "n")
                        + ")";
        String values = summed + " AS v, " + aggregate() + " AS w FROM " + from;
        String groups =
                "(SELECT "
                        + key
                        + " AS g, "
                        + values
                        + " GROUP BY "
                        + String.format(
                                random.pick("%s", "%s", "%s", "%s", "ROLLUP (%s)"),
                                key + (more.endsWith(key) ? "" : more))
                        + random.pick("", "", " HAVING COUNT(*) > 1")
                        + ")";
        String other = side() + " c";
        return random.pick(
                "SELECT * FROM " + groups,
                "SELECT v, COUNT(*), MAX(g) FROM " + groups + " GROUP BY v",
                "SELECT g, v FROM " + groups + " ORDER BY v DESC, g LIMIT 7",
                "SELECT c.id, g, v, x.w FROM "
                        + other
                        + random.pick(" ", " LEFT ", " RIGHT ", " FULL ")
                        + "JOIN "
                        + groups
                        + " x ON g = c."
                        + random.pick("k", "k", "id"),
                "SELECT c.id FROM "
                        + other
                        + " WHERE c."
                        + random.pick("k", "n")
                        + random.pick(" ", " NOT ")
                        + "IN (SELECT g FROM "
                        + groups
                        + " WHERE v > 1)",
                "SELECT c.id FROM "
                        + other
                        + " WHERE c.i > (SELECT "
                        + summed
                        + " FROM "
                        + from
                        + random.pick(
                                "", " WHERE a.id < 0", " WHERE a.k = c.k", " WHERE a.n = c.id")
                        + ")",
                "SELECT * FROM " + other + ", (SELECT " + values + ") WHERE c.id < 9");
    }

    /** An aggregate whose values all come from one side of a join on a key with few values. */
    private String ofOneSide() {
        List<String> sides = new ArrayList<>(List.of(side() + " summed", side() + " joined"));
        Collections.rotate(sides, random.below(2));
        scope = List.of("summed");
        String values =
                list(
                        1 + random.below(3),
                        () ->
                                random.pick(
                                        "COUNT(*)",
                                        random.pick("COUNT(", "SUM(", "MIN(", "MAX(")
                                                + column("b", "i", "l", "d9", "d18", "n")
                                                + ")",
                                        random.pick("COUNT(", "MIN(", "MAX(")
                                                + column("s", "t", "us")
                                                + ")"));
        String groups =
                random.pick("", "joined.w", "joined.id", "summed.n", "summed.yes, joined.p");
        return String.format(
                "SELECT %s FROM %s %s JOIN %s ON summed.n = joined.%s%s%s",
                groups.isEmpty() ? values : groups + ", " + values,
                sides.get(0),
                random.pick("INNER", "LEFT", "RIGHT", "FULL"),
                sides.get(1),
                random.pick("id", "n"),
                random.pick("", "", " AND summed.p <> joined.p"),
                groups.isEmpty() ? "" : " GROUP BY " + groups);
    }

    /** A filtered table's key, which is NOT NULL, prunes each table's partitions at run time. */
    private String star() {
        String join = " a JOIN " + random.pick(tables) + " b ON a.n = b.p WHERE b.w = " + text();
        return tables.stream()
                .map(facts -> "SELECT a.id, a.n FROM " + facts + join)
                .collect(joining(" UNION ALL "));
    }

    /** The last condition throws on rows that only the first join drops. */
    private String guardedByAJoin() {
        return String.format(
                "SELECT a.id, b.id, c.n FROM (SELECT * FROM %s WHERE n > 0 AND id < 40) a JOIN %s b ON a.n = b.n JOIN %s c ON b.k = c.k AND b.id = c.id AND b.p = c.p AND %s > c.n",
                random.pick(tables),
                random.pick(tables),
                random.pick(tables),
                random.pick("12 / b.n", "MOD(c.id, b.n)", "b.n"));
    }

    private String side() {
        String table =
                random.pick(tables)
                        + random.pick(
                                "",
                                "",
                                "",
                                " /*+ OPTIONS('scan.memory' = '2kb') */",
                                " /*+ OPTIONS('scan.engine' = 'sdk') */");
        if (random.oneIn(2)) {
            return table;
        }
        scope = List.of("t");
        return "(SELECT id, k, p, n, b, "
                + random.pick("i", "t.i * 3 - t.b AS i", "CHAR_LENGTH(t.s) AS i")
                + ", l, d9, d18, d38, f, x, q, s, "
                + random.pick("w", "UPPER(w) AS w", "COALESCE(w, s) AS w")
                + ", c, t, u, ts, us, yes, bin, a FROM "
                + table
                + " t WHERE "
                + condition(1)
                + ")";
    }

    private String on(String left, String right) {
        scope = List.of(left, right);
        String keys =
                random.pick(
                        "%s.k = %s.k",
                        "%s.k = %s.k",
                        "%s.k = %s.k AND %1$s.p = %2$s.p",
                        "%s.k = %s.k AND %1$s.n = %2$s.n",
                        "%s.k = %s.k AND %1$s.id = %2$s.id AND %1$s.p = %2$s.p",
                        "%s.k = %s.k AND %1$s.w = %2$s.w",
                        "%s.k = %s.k AND %1$s." + random.pick("x = %2$s.x", "f = %2$s.f"),
                        random.pick("%s.n = %s.id", "%s.id = %s.n"),
                        "%s.id = %s.id");
        return String.format(keys, left, right)
                + random.pick("", "", " AND " + left + ".id < " + right + ".id", " AND " + leaf());
    }
}
