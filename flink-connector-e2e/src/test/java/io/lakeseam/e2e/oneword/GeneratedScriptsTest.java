package io.lakeseam.e2e.oneword;

import static java.util.stream.Collectors.joining;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.error.Failures;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.flink.table.catalog.ObjectPath;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Draws a Paimon table and a script of writes, changes, ALTERs and reads, in which Lakeseam's
 * engines and the official one take turns. Paimon's own catalog runs it too, and is the oracle. A
 * failure prints its seed and the script.
 */
class GeneratedScriptsTest extends StackTest {
    private final Twins twins = Twins.overPaimon(stack);
    private final List<String> values = new ArrayList<>(List.of("v", "w"));
    private RandomRows random;
    private boolean keyed;
    private int tags;
    private int names;

    static IntStream seeds() {
        return seeds(6);
    }

    @ParameterizedTest(name = "seed {0}")
    @MethodSource("seeds")
    void aScriptGivesWhatItGivesOnPaimonsCatalog(int seed) {
        random = new RandomRows(seed);
        try {
            create();
            insert();
            for (int step = 0; step < 6; step++) {
                change();
                read();
            }
        } catch (Exception | AssertionError e) {
            throw new AssertionError(
                    "-Dlakeseam.seed="
                            + seed
                            + " -Dlakeseam.rounds=1 fails at the last of these: "
                            + Failures.reason(e)
                            + "\n"
                            + String.join(";\n", twins.script),
                    e);
        }
    }

    private void create() throws Exception {
        String key = random.pick("", "k, p", "k, p", "k");
        keyed = !key.isEmpty();
        Map<String, String> options = map("owner", "finance");
        if (key.equals("k, p")) {
            options.put("bucket", random.pick("1", "2", "-1"));
            options.put("deletion-vectors.enabled", random.pick("true", "false"));
        }
        if (random.oneIn(4)) {
            options.put(
                    random.pick("partition.end-input-to-done", "sink.savepoint.auto-tag"), "true");
        }
        String rest =
                "v INT, p STRING NOT NULL, w INT"
                        + (keyed ? ", PRIMARY KEY (" + key + ") NOT ENFORCED" : "")
                        + ") PARTITIONED BY (p) WITH ("
                        + Sql.with(options)
                        + ")";
        // Only the oracle's table lacks the computed column, on which Paimon's UPDATE fails.
        twins.runApart(
                "CREATE TABLE t (k INT NOT NULL, " + rest,
                "CREATE TABLE t (k INT NOT NULL, twice AS 2 * k, " + rest);
    }

    /** Each key comes once, since Paimon gives no order to the rows of one commit. */
    private void insert() throws Exception {
        String rows =
                random.shuffled(List.of(1, 2, 3, 4, 5, 6, 7, 8)).stream()
                        .limit(1 + random.below(6))
                        .map(
                                k ->
                                        "("
                                                + k
                                                + ", '"
                                                + random.pick("a", "b")
                                                + "'"
                                                + values.stream()
                                                        .map(
                                                                any ->
                                                                        ", "
                                                                                + (random.oneIn(5)
                                                                                        ? "CAST(NULL AS INT)"
                                                                                        : random
                                                                                                .below(
                                                                                                        10)))
                                                        .collect(joining())
                                                + ")")
                        .collect(joining(", "));
        String rest = " (k, p, " + String.join(", ", values) + ") VALUES " + rows;
        twins.runApart(
                "INSERT INTO t" + rest,
                "INSERT INTO "
                        + ours()
                        + hint("sink.engine", random.pick("auto", "auto", "official"))
                        + rest);
        twins.run("CALL sys.create_tag(`table` => 'default.t', tag => 'tag" + tags++ + "')");
    }

    private void change() throws Exception {
        String column = random.pick(values);
        switch (random.below(keyed ? 7 : 5)) {
            case 0:
                values.add("c" + names++);
                twins.run(
                        "ALTER TABLE t ADD "
                                + values.get(values.size() - 1)
                                + " INT"
                                + random.pick("", " FIRST"));
                break;
            case 1:
                values.set(values.indexOf(column), "c" + names);
                twins.run("ALTER TABLE t RENAME " + column + " TO c" + names++);
                break;
            case 5:
                both("UPDATE %s SET " + column + " = k + 100 WHERE " + condition());
                break;
            case 6:
                both("DELETE FROM %s WHERE " + random.pick("k < 4", column + " >= 5"));
                break;
            default:
                insert();
        }
    }

    private void read() throws Exception {
        String columns = random.pick(values) + ", k";
        String hint =
                random.pick(
                        "",
                        "",
                        hint("scan.tag-name", "tag" + random.below(tags)),
                        tags > 1 ? hint("incremental-between", "tag0,tag" + (tags - 1)) : "");
        String query =
                random.pick(
                        "SELECT " + columns + " FROM %s WHERE " + condition(),
                        "SELECT COUNT(*) FROM %s WHERE " + condition(),
                        "SELECT p, SUM(twice) FROM %s GROUP BY p",
                        "SELECT x, d."
                                + columns
                                + " FROM (SELECT x, PROCTIME() AS now FROM (VALUES (1), (4), (7)) AS n(x)) JOIN %s FOR SYSTEM_TIME AS OF now AS d ON k = x AND p = 'a'");
        if (query.contains("SYSTEM_TIME")) {
            // Paimon's own lookup can lose the condition on the partition, so a scan is the oracle
            // here.
            twins.same(
                    "SELECT k, " + columns + " FROM t WHERE k IN (1, 4, 7) AND p = 'a'",
                    String.format(query, ours()));
        } else {
            twins.same(
                    String.format(query, "t" + hint).replace("twice", "2 * k"),
                    String.format(query, (hint.contains("tag-name") ? "t" : ours()) + hint));
        }
    }

    private void both(String statement) throws Exception {
        twins.runApart(String.format(statement, "t"), String.format(statement, ours()));
    }

    private String condition() {
        return random.pick(
                "TRUE", "p = 'a'", "k < 5", random.pick(values) + " >= 5", "k = 3 AND p = 'b'");
    }

    /**
     * The table in Lakeseam's session: the catalog's, or a declaration with the columns in another
     * order.
     */
    private String ours() throws Exception {
        if (random.oneIn(2)) {
            return "t";
        }
        String name = newName();
        List<String> columns = new ArrayList<>(List.of("k INT NOT NULL", "p STRING NOT NULL"));
        values.forEach(value -> columns.add(value + " INT"));
        Map<String, String> options =
                new HashMap<>(
                        twins.ours
                                .tables()
                                .getCatalog("c")
                                .orElseThrow()
                                .getTable(new ObjectPath("default", "t"))
                                .getOptions());
        options.keySet().retainAll(List.of("connector", "table", "paimon.warehouse"));
        String declaration =
                "CREATE TEMPORARY TABLE "
                        + name
                        + " ("
                        + String.join(", ", random.shuffled(columns))
                        + ", twice AS 2 * k) WITH ("
                        + Sql.with(options)
                        + ")";
        twins.script.add(declaration);
        twins.ours.execute(declaration);
        return name;
    }
}
