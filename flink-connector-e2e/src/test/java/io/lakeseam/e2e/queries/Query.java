package io.lakeseam.e2e.queries;

import static java.util.stream.Collectors.joining;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.support.RandomRows;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * A drawn query, with the declarations and settings that it needs. Where Flink and the oracle need
 * different text, it is written as {@code <<flink|oracle>>}.
 */
final class Query {
    private static final Pattern DIALECTS = Pattern.compile("<<(.*?)\\|(.*?)>>");

    /** Two computed arguments of one column. The tables have no DECIMAL. */
    private static final String CONDITIONAL =
            "COUNT(CASE WHEN s = 'ab' THEN 1 END), COUNT(CASE WHEN s = 'b' THEN 1 END)";

    final Mode mode;
    final boolean timed;
    final ZoneId zone;

    /** Whether Flink would overflow on its last watermark, so that it must be refused. */
    final boolean overflows;

    final List<String> declarations = new ArrayList<>();

    /** The key of the upserts that the result is taken as. Empty for retractions. */
    final List<String> key = new ArrayList<>();

    private final RandomRows random;
    private final World world;
    private final boolean inCatalog;
    private final String text;
    private boolean usesOrigin;

    Query(RandomRows random, World world) {
        this.random = random;
        this.world = world;
        this.timed = random.oneIn(4);
        boolean joinsInTime = timed && random.oneIn(2);
        // A window takes no updates, so it can follow only log tables.
        boolean mayFollow =
                !timed || !(world.facts.keyed || (joinsInTime && world.dimensions.keyed));
        this.mode =
                mayFollow && random.oneIn(2)
                        ? Mode.FOLLOWING
                        : random.pick(List.of(Mode.BATCH, Mode.BATCH, Mode.BOUNDED));
        this.zone = ZoneId.of(random.pick("UTC", "America/Los_Angeles", "Asia/Kolkata"));
        this.overflows =
                joinsInTime
                        && mode == Mode.BOUNDED
                        && world.facts.localTime
                        && zone.getId().startsWith("America");
        this.inCatalog = random.oneIn(3);
        if (inCatalog) {
            declarations.add("USE CATALOG fresh");
        }
        this.text = timed ? window(joinsInTime) : untimed();
    }

    String forFlink() {
        return DIALECTS.matcher(text).replaceAll("$1");
    }

    String forOracle() {
        return DIALECTS.matcher(text).replaceAll("$2");
    }

    boolean usesOrigin() {
        return usesOrigin;
    }

    private String untimed() {
        boolean prunable = mode == Mode.BATCH && world.facts.partitioned;
        if (mode == Mode.BATCH && random.oneIn(3)) {
            return random.oneIn(2) ? star() : nestedAggregation();
        }
        if (mode != Mode.FOLLOWING && world.facts.keyed && random.oneIn(6)) {
            return lookup();
        }
        switch (prunable && random.oneIn(3) ? 6 : random.below(7)) {
            case 0:
            case 1:
                return selection();
            case 2:
                return aggregation();
            case 3:
            case 4:
                return join();
            case 5:
                Scan twice = random.oneIn(2) ? facts() : dimension();
                return "SELECT id, v FROM "
                        + twice.mention()
                        + " f WHERE "
                        + condition("f")
                        + " UNION ALL SELECT "
                        + random.pick("id, v", "d, id")
                        + " FROM "
                        + twice.mention()
                        + " f WHERE "
                        + condition("f");
            default:
                return prunedUnion();
        }
    }

    private String selection() {
        Scan scan = facts();
        List<String> columns =
                new ArrayList<>(random.shuffled(scan.columns).subList(0, 1 + random.below(4)));
        if (world.facts.keyed && mode != Mode.BATCH && random.oneIn(2)) {
            key.addAll(QueriedTable.KEY);
            key.stream().filter(name -> !columns.contains(name)).forEach(columns::add);
        }
        return "SELECT "
                + String.join(", ", random.shuffled(columns))
                + " FROM "
                + scan.mention()
                + " f WHERE "
                + condition("f");
    }

    /** The facts by their whole key, in a condition or in a lookup join. */
    private String lookup() {
        Scan facts = facts();
        if (random.oneIn(2)) {
            int id = random.below(60);
            return "SELECT "
                    + random.pick(facts.columns)
                    + ", n FROM "
                    + facts.mention()
                    + " f WHERE f.id = "
                    + id
                    + " AND f.a = '"
                    + (id % 2 == 0 ? "x" : "y")
                    + "' AND f.b = 'x' AND "
                    + condition("f");
        }
        return "SELECT g.n, f.n, f.v FROM (SELECT *<<, PROCTIME() AS now|>> FROM "
                + dimension().mention()
                + ") g "
                + random.pick("INNER", "LEFT")
                + " JOIN <<"
                + facts.name
                + " FOR SYSTEM_TIME AS OF g.now|facts>> f ON f.id = g.id AND f.a = g.a AND f.b = 'x' AND "
                + condition("f");
    }

    private String aggregation() {
        Scan scan = facts();
        if (random.oneIn(4)) {
            return "SELECT "
                    + random.pick("COUNT(*)", CONDITIONAL)
                    + " FROM "
                    + scan.mention()
                    + " f WHERE "
                    + condition("f")
                    + " HAVING COUNT(*) > 0";
        }
        String group = scan.columns.contains("origin") ? "origin" : random.pick(scan.columns);
        return "SELECT "
                + group
                + ", "
                + random.pick("COUNT(*), SUM(v), MAX(n)", "COUNT(*), SUM(v), MAX(n)", CONDITIONAL)
                + " FROM "
                + scan.mention()
                + " f WHERE "
                + condition("f")
                + " GROUP BY "
                + group;
    }

    private String join() {
        Scan left = facts();
        Scan right = random.oneIn(3) ? left : dimension();
        String on =
                random.pick(
                        "f.d = g.id",
                        "f.id = g.id",
                        "f.id = g.d AND f.a = g.a",
                        "f.id = g.id AND f.a = g.a AND f.b = g.b");
        String from = "SELECT f." + random.pick(left.columns) + " AS x, f.n AS y";
        if (random.oneIn(4)) {
            return from
                    + " FROM "
                    + left.mention()
                    + " f WHERE "
                    + random.pick("", "NOT ")
                    + "EXISTS (SELECT 1 FROM "
                    + right.mention()
                    + " g WHERE "
                    + on
                    + " AND "
                    + condition("g")
                    + ")";
        }
        return from
                + ", g."
                + random.pick(right.columns)
                + " AS z FROM "
                + left.mention()
                + " f "
                + random.pick("INNER", "LEFT", "RIGHT", "FULL")
                + " JOIN "
                + right.mention()
                + " g ON "
                + on
                + " WHERE "
                + condition(random.pick("f", "g"));
    }

    /** In the order of its text, it would begin with a cross join. */
    private String star() {
        Scan dimension = dimension();
        String rows =
                " FROM "
                        + dimension.mention()
                        + " g, "
                        + dimension.mention()
                        + " h, "
                        + facts().mention()
                        + " f WHERE f.d = g.id AND "
                        + random.pick("f.id = h.id", "f.v = h.v", "f.s = h.s AND f.d = h.id")
                        + " AND "
                        + condition("g")
                        + " AND "
                        + condition(random.pick("f", "h"));
        return random.pick(
                "SELECT g.s, h.a, COUNT(*), SUM(f.v), COUNT(DISTINCT f.id)"
                        + rows
                        + " GROUP BY g.s, h.a",
                "SELECT f.n AS x, g.n AS y, h.n AS z"
                        + rows
                        + " ORDER BY x"
                        + random.pick("", " DESC")
                        + ", y, z LIMIT 9");
    }

    private String nestedAggregation() {
        String key = random.pick("id", "id", "d");
        String groups =
                "(SELECT "
                        + key
                        + " AS k, COUNT(*) AS c, SUM(v) AS total FROM "
                        + facts().mention()
                        + " f WHERE "
                        + condition("f")
                        + " GROUP BY "
                        + key
                        + random.pick("", ", a")
                        + random.pick("", " HAVING MAX(v) > 30")
                        + ") x";
        return random.oneIn(2)
                ? "SELECT c, COUNT(*), MAX(total) FROM " + groups + " GROUP BY c"
                : "SELECT g.n, k, total FROM "
                        + dimension().mention()
                        + " g "
                        + random.pick("INNER", "LEFT", "RIGHT")
                        + " JOIN "
                        + groups
                        + " ON k = g.id WHERE "
                        + condition("g");
    }

    /** Each branch lets Flink prune the facts' partitions, by the same values. */
    private String prunedUnion() {
        Scan facts = facts();
        Scan dimension = dimension();
        String branch =
                "SELECT f.id, f.a, f.b FROM "
                        + facts.mention()
                        + " f JOIN "
                        + dimension.mention()
                        + " g ON f.%s = g.a WHERE g.id IN ("
                        + 2 * random.below(15)
                        + ", "
                        + (30 + 2 * random.below(15))
                        + ")";
        return branch.replace("%s", "a")
                + " UNION ALL "
                + branch.replace("%s", random.pick("a", "b", "b"));
    }

    private String window(boolean joined) {
        // The rows that close the windows pass each of these.
        String filter = random.pick("TRUE", "f.a = 'x'", "f.v >= 30", "f.ts >= " + time());
        String rows =
                "SELECT f.ts, f.v FROM "
                        + facts().mention()
                        + " f"
                        + (joined
                                ? " JOIN "
                                        + dimension().mention()
                                        + " g ON f.d = g.d AND f.ts BETWEEN g.ts - <<INTERVAL '30' SECOND|30000>> AND g.ts + <<INTERVAL '20' SECOND|20000>>"
                                : "")
                        + " WHERE "
                        + filter;
        long shift =
                world.facts.localTime
                        ? 1000L
                                * zone.getRules()
                                        .getOffset(Instant.ofEpochMilli(QueriedTable.START))
                                        .getTotalSeconds()
                        : 0;
        return "WITH events AS ("
                + rows
                + ") SELECT window_start, COUNT(*), SUM(v) FROM <<TABLE(TUMBLE(TABLE events, DESCRIPTOR(ts), INTERVAL '10' SECOND))|(SELECT v, ts / 10000 * 10000 + "
                + shift
                + " AS window_start, 0 AS window_end FROM events)>> GROUP BY window_start, window_end";
    }

    private String condition(String alias) {
        if (random.oneIn(4)) {
            return "TRUE";
        }
        return random.oneIn(3)
                ? "(" + comparison(alias) + random.pick(" AND ", " OR ") + comparison(alias) + ")"
                : comparison(alias);
    }

    private String comparison(String alias) {
        String operator = random.pick(" = ", " <> ", " < ", " >= ");
        if (random.oneIn(25)) {
            return IntStream.range(0, random.pick(List.of(400, 800)))
                    .mapToObj(i -> "" + (3 * i + random.below(2)))
                    .collect(joining(", ", alias + "." + random.pick("d", "v") + " IN (", ")"));
        }
        return alias
                + "."
                + random.pick(
                        "id" + operator + random.below(60),
                        "id IN (3, 8, " + random.below(60) + ")",
                        "v" + operator + random.below(100),
                        "d" + operator + random.below(12),
                        "a" + operator + "'y'",
                        "b" + operator + "'x'",
                        "s LIKE 'ab%'",
                        "a LIKE "
                                + random.pick(
                                        "'xx%' ESCAPE 'x'", "'x!%%' ESCAPE '!'", "'y%' ESCAPE '!'"),
                        "s = 'it''s'",
                        "v IS NULL",
                        "s IS NOT NULL",
                        "ts" + random.pick(" < ", " >= ") + time());
    }

    /** A time among the rows', as a user in the session's zone would write it. */
    private String time() {
        long millis = QueriedTable.START + 1000L * random.below(150);
        String literal =
                "TIMESTAMP '"
                        + DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm:ss")
                                .format(
                                        Instant.ofEpochMilli(millis)
                                                .atZone(
                                                        world.facts.localTime
                                                                ? zone
                                                                : ZoneOffset.UTC))
                        + "'";
        return "<<"
                + (world.facts.localTime ? "CAST(" + literal + " AS TIMESTAMP_LTZ(3))" : literal)
                + "|"
                + millis
                + ">>";
    }

    private Scan facts() {
        return new Scan(world.facts, "facts");
    }

    private Scan dimension() {
        boolean shadows = random.oneIn(inCatalog ? 2 : 6);
        return new Scan(world.dimensions, shadows ? "archive" : "dimensions");
    }

    /** How a job reads. */
    enum Mode {
        BATCH,
        BOUNDED,
        FOLLOWING
    }

    /** One of the tables, found in the catalog or declared. */
    private final class Scan {
        final List<String> columns;
        private final QueriedTable table;
        private final String inOracle;
        private final boolean archive;
        private final String name;

        Scan(QueriedTable table, String inOracle) {
            this.table = table;
            this.inOracle = inOracle;
            this.archive = inOracle.equals("archive");
            this.columns = random.shuffled(table.types.keySet());
            if (archive || timed || random.oneIn(2)) {
                // The Paimon table takes the name of a Fluss table, which it hides.
                this.name = archive ? table.model().live().name() : inOracle;
                declare();
            } else {
                this.name = inCatalog ? table.model().live().name() : table.model().toString();
            }
        }

        private void declare() {
            List<String> parts = new ArrayList<>(List.of(table.columns(columns)));
            Map<String, String> options =
                    new HashMap<>(
                            archive
                                    ? Map.of("paimon.warehouse", world.stack.warehouse().path())
                                    : world.stack.fluss());
            options.put("connector", "lakeseam");
            options.put("table", archive ? "shop." + world.archive : table.model().name());
            boolean keyed = table.keyed && !archive;
            boolean origin = !archive && !timed && random.oneIn(3);
            if (origin) {
                usesOrigin = true;
                columns.add("origin");
                parts.add(random.below(2), "origin STRING METADATA VIRTUAL");
            }
            if (table.partitioned && random.oneIn(2)) {
                columns.add("place");
                parts.add(random.below(2), "place STRING METADATA FROM 'partition' VIRTUAL");
            }
            if (keyed && (origin || !table.hasOldRows || !random.oneIn(3))) {
                parts.add(
                        "PRIMARY KEY (id, a, b"
                                + (table.hasOldRows && random.oneIn(3) ? ", n" : "")
                                + ") NOT ENFORCED");
            }
            if (timed) {
                parts.add("WATERMARK FOR ts AS ts - INTERVAL '1' SECOND");
                if (!table.fillsAllBuckets || random.oneIn(2)) {

                    options.put("scan.watermark.idle-timeout", "100 ms");
                }
            }
            if (archive) {
                options.put("scan.bounded.mode", "latest-offset");
            }
            declarations.add(
                    "CREATE TEMPORARY TABLE "
                            + name
                            + " ("
                            + String.join(", ", parts)
                            + ")"
                            + (table.partitioned ? " PARTITIONED BY (a, b)" : "")
                            + " WITH ("
                            + Sql.with(options)
                            + ")");
        }

        /** The table in a FROM clause, each time with a hint of its own. */
        String mention() {
            Map<String, String> hint = new HashMap<>();
            if (mode == Mode.BOUNDED && !archive) {
                hint.put("scan.bounded.mode", "latest-offset");
            }
            if (random.oneIn(3)) {
                hint.put("scan.parallelism", "" + (1 + random.below(4)));
            }
            if (random.oneIn(5)) {
                hint.put("scan.engine", "sdk");
            }
            if (!archive && random.oneIn(2)) {
                hint.put("scan.kv.snapshot.replay", "true");
            }
            boolean logWillDo =
                    table.keyed ? mode != Mode.BATCH && !timed : table.ordered || !timed;
            if (!archive && logWillDo && random.oneIn(4)) {
                hint.put("scan.startup.mode", "earliest");
            }
            String origin = hint.containsKey("scan.startup.mode") ? "'log'" : table.origin();
            return "<<"
                    + name
                    + (hint.isEmpty() ? "" : " /*+ OPTIONS(" + Sql.with(hint) + ") */")
                    + "|(SELECT *, "
                    + origin
                    + " AS origin, concat(a, '$', b) AS place FROM "
                    + inOracle
                    + ")>>";
        }
    }
}
