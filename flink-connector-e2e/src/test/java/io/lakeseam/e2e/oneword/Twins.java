package io.lakeseam.e2e.oneword;

import static java.util.stream.Collectors.toList;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.Stack;
import io.lakeseam.e2e.support.StackTest;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/**
 * Runs each statement through an official catalog and through Lakeseam's, each on tables of its
 * own, and compares what they give.
 */
final class Twins {
    /** What has run, for the message of a failure. */
    final List<String> script = new ArrayList<>();

    final Sql official;
    final Sql ours;

    private Twins(Supplier<Sql> session) {
        this.official = session.get();
        this.ours = session.get();
    }

    /** Two new warehouses. The catalogs differ in the one word. */
    static Twins overPaimon(Stack stack, String... options) {
        return overPaimon(stack, new Twins(stack::batch), options);
    }

    /** The same, in streaming sessions with these settings. */
    static Twins overPaimon(Stack stack, Map<String, String> settings) {
        return overPaimon(stack, new Twins(() -> stack.sql(settings)));
    }

    private static Twins overPaimon(Stack stack, Twins twins, String... options) {
        for (String type : List.of("paimon", "lakeseam")) {
            Map<String, String> all = StackTest.map(options);
            all.put("warehouse", stack.directory().resolve(StackTest.newName()).toUri().toString());
            twins.use(type, all);
        }
        return twins;
    }

    /** Two new databases in Fluss. */
    static Twins overFluss(Stack stack) {
        Twins twins = new Twins(stack::batch);
        for (String type : List.of("fluss", "lakeseam")) {
            Sql session = twins.use(type, stack.fluss());
            String database = StackTest.newName();
            session.execute("CREATE DATABASE " + database);
            session.execute("USE " + database);
        }
        return twins;
    }

    private Sql use(String type, Map<String, String> options) {
        Sql session = type.equals("lakeseam") ? ours : official;
        session.execute("CREATE CATALOG c WITH ('type' = '%s', %s)", type, Sql.with(options));
        session.execute("USE CATALOG c");
        return session;
    }

    /** Runs statements that must succeed on both. */
    Twins run(String... statements) throws Exception {
        for (String statement : statements) {
            runApart(statement, statement);
        }
        return this;
    }

    /** Runs a statement that is spelt differently for the two. */
    void runApart(String ofOfficial, String ofOurs) throws Exception {
        script.add(ofOurs);
        official.run(ofOfficial);
        ours.run(ofOurs);
    }

    /** Checks that a query gives the same rows on both, and returns them. */
    List<Row> same(String query) throws Exception {
        return same(query, query);
    }

    List<Row> same(String ofOfficial, String ofOurs) throws Exception {
        script.add(ofOurs);
        List<Row> rows = ours.rows(ofOurs);
        List<Row> expected = official.rows(ofOfficial);
        // Paimon's batch read shows the kind that a row was written with.
        expected.forEach(row -> row.setKind(RowKind.INSERT));
        rows.forEach(row -> row.setKind(RowKind.INSERT));
        StackTest.assertSameRows(rows, expected);
        return rows;
    }

    /** The engine of each scan and sink in a statement's plan, with its reason. */
    static List<String> engines(Sql session, String statement) {
        return Pattern.compile("engine=\\[(\\w+)], reason=\\[([^]]*)]")
                .matcher(session.explain(statement))
                .results()
                .map(match -> match.group(1) + ": " + match.group(2))
                .collect(toList());
    }
}
