package io.lakeseam.e2e.oneword;

import static io.lakeseam.e2e.oneword.ChangedTable.K;
import static io.lakeseam.e2e.oneword.ChangedTable.P;
import static io.lakeseam.e2e.oneword.ChangedTable.S;
import static io.lakeseam.e2e.oneword.ChangedTable.TOTAL;
import static io.lakeseam.e2e.oneword.ChangedTable.V;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.oneword.ChangedTable.Merge;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.error.Failures;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.flink.types.Row;
import org.apache.paimon.schema.SchemaChange;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Draws a key table with any merge engine and bucket mode, and a script of INSERT, UPDATE, DELETE
 * and overwrites. After each statement the table has the rows of {@link ChangedTable}, or the
 * statement was refused by name and changed nothing. A failure prints its seed and the script.
 */
class GeneratedChangesTest extends StackTest {
    private static final int STEPS = 7;

    private final List<String> script = new ArrayList<>();
    private final String name = newName();
    private RandomRows random;
    private ChangedTable model;
    private String table;
    private int clock;

    /** Whether the table has rows that wait for a compaction. */
    private boolean hidden;

    static IntStream seeds() {
        return seeds(10);
    }

    @ParameterizedTest(name = "seed {0}")
    @MethodSource("seeds")
    void theTableHasTheModelsRows(int seed) throws Exception {
        random = new RandomRows(1_000_003L * (seed + 1));
        model = new ChangedTable(random);
        table = (model.inFluss ? "fresh.shop." : "lake.shop.") + name;
        try {
            run("CREATE TABLE " + table + " " + model.definition());
            for (int step = 0; step < STEPS; step++) {
                clock += 100 * model.direction;
                change(step < 2 ? 0 : random.below(8));
                if (hidden && (step == STEPS - 1 || !random.oneIn(3))) {
                    compact();
                }
                if (!hidden) {
                    assertSameRows(sql.rows("SELECT * FROM " + table), model.rows.values());
                }
            }
        } catch (Exception | AssertionError e) {
            throw new AssertionError(
                    "-Dlakeseam.seed="
                            + seed
                            + " -Dlakeseam.rounds=1 fails at the last of these: "
                            + ExceptionUtils.getRootCause(e)
                            + "\n"
                            + String.join(";\n", script),
                    e);
        } finally {
            sql.execute("DROP TABLE IF EXISTS " + table);
        }
    }

    private void change(int kind) throws Exception {
        if (kind < 2) {
            insert(kind == 1 && !model.inFluss && random.oneIn(2));
        } else if (kind < 6) {
            update();
        } else {
            Map.Entry<String, Predicate<Row>> where = condition();
            // Such a table still drops whole partitions, so this condition names none.
            String some = model.ignoresDeletes() && !model.inFluss ? " AND k > 0" : "";
            if (accepts("DELETE FROM " + table + where.getKey() + some)
                    && !model.ignoresDeletes()) {
                model.rows.values().removeIf(where.getValue());
            }
        }
        // Paimon gives a postponed row its defaults only as it reaches its bucket.
        if (!model.inFluss
                && !model.hasDefault
                && !(model.postpones && hidden)
                && random.oneIn(12)) {
            script.add("-- v gets a default");
            stack.warehouse()
                    .alter(
                            name,
                            SchemaChange.updateColumnDefaultValue(
                                    new String[] {"v"}, "" + ChangedTable.DEFAULT_OF_V));
            model.hasDefault = true;
        }
    }

    /** Each key comes once, since a statement gives no order to its rows. */
    private void insert(boolean overwrite) throws Exception {
        List<Row> rows = new ArrayList<>();
        for (int k : random.shuffled(List.of(1, 2, 3, 4, 5)).subList(0, 2 + random.below(3))) {
            Row row = Row.of(k, partition(), clock, value(), value(), "+I");
            if (model.merge == Merge.GROUP && random.oneIn(5)) {
                row.setField(S, null);
                row.setField(TOTAL, null);
            } else if (model.sequenced
                    && model.merge == Merge.LAST
                    && model.rows.containsKey(model.key(row))
                    && !overwrite
                    && random.oneIn(4)) {
                row.setField(S, 0);
            }
            rows.add(row);
        }
        String values =
                rows.stream()
                        .map(
                                row ->
                                        IntStream.range(0, row.getArity())
                                                .mapToObj(i -> literal(i, row.getField(i)))
                                                .collect(joining(", ", "(", ")")))
                        .collect(joining(", "));
        if (accepts(
                (overwrite ? "INSERT OVERWRITE " : "INSERT INTO ") + table + " VALUES " + values)) {
            if (overwrite) {
                model.rows
                        .values()
                        .removeIf(
                                old ->
                                        rows.stream()
                                                .anyMatch(
                                                        row ->
                                                                Objects.equals(
                                                                        row.getField(P),
                                                                        old.getField(P))));
            }
            rows.forEach(model::insert);
        }
    }

    private void update() throws Exception {
        int column =
                random.pick(
                        model.crossesPartitions
                                ? List.of(P, P, S, V, V, TOTAL)
                                : List.of(S, V, V, TOTAL));
        String field = ChangedTable.COLUMNS.get(column);
        int step = random.pick(List.of(1, 1, -1));
        Object constant = column == P ? partition() : value();
        boolean adds = column == S || (column != P && random.oneIn(2));
        Map.Entry<String, Predicate<Row>> where = condition();
        if (accepts(
                "UPDATE "
                        + table
                        + " SET "
                        + field
                        + " = "
                        + (adds ? field + " + (" + step + ")" : literal(column, constant))
                        + where.getKey())) {
            for (Row row : model.rows.values()) {
                if (where.getValue().test(row)) {
                    Object old = row.getField(column);
                    row.setField(
                            column,
                            !adds
                                    ? constant
                                    : old == null ? null : (Object) ((Integer) old + step));
                }
            }
        }
    }

    private Map.Entry<String, Predicate<Row>> condition() {
        int k = 1 + random.below(5);
        String p = partition();
        String inPartition = p == null ? "p IS NULL" : "p = " + literal(P, p);
        Predicate<Row> ofPartition = row -> Objects.equals(row.getField(P), p);
        switch (model.inFluss && random.oneIn(2) ? 0 : random.below(5)) {
            case 0:
                return Map.entry(
                        " WHERE k = " + k + " AND " + inPartition,
                        ofPartition.and(row -> row.getField(K).equals(k)));
            case 1:
                return Map.entry(" WHERE " + inPartition, ofPartition);
            case 2:
                return Map.entry(
                        " WHERE v >= 3",
                        row -> row.getField(V) != null && row.<Integer>getFieldAs(V) >= 3);
            default:
                return Map.entry(" WHERE k <= " + k, row -> row.<Integer>getFieldAs(K) <= k);
        }
    }

    private String partition() {
        if (model.inFluss) {
            return "a";
        }
        if (model.postpones && !random.oneIn(12)) {
            return random.pick("a", "b");
        }
        return model.crossesPartitions && random.oneIn(4)
                ? null
                : random.pick("a", "a", "", "__DEFAULT_PARTITION__");
    }

    private Integer value() {
        return random.oneIn(4) ? null : (Integer) random.below(10);
    }

    private static String literal(int column, Object value) {
        if (value == null) {
            return column == P ? "CAST(NULL AS STRING)" : "CAST(NULL AS INT)";
        }
        return value instanceof String ? "CAST('" + value + "' AS STRING)" : value.toString();
    }

    /** Runs a statement, and gives false if Lakeseam refuses it. */
    private boolean accepts(String statement) throws Exception {
        try {
            run(statement);
            hidden |= model.hidesNewRows;
            return true;
        } catch (Exception e) {
            assertRefused(
                    () -> {
                        throw e;
                    },
                    "Cannot ",
                    name);
            script.add("-- refused: " + Failures.reason(e));
            // Only what a table's options ask for may stand in the way.
            assertThat(
                            model.merge != Merge.LAST
                                    || model.sequenced
                                    || model.inFluss
                                    || hidden
                                    || model.postpones
                                    || model.options.containsKey("ignore-delete")
                                    || statement.startsWith("INSERT OVERWRITE"))
                    .as("a plain table has refused: %s", e)
                    .isTrue();
            return false;
        }
    }

    private void compact() throws Exception {
        if (model.crossesPartitions) {
            // Paimon's procedure does not take such a table.
            script.add("-- a full compaction");
            PaimonRows.compact(stack.warehouse().table(name), true);
        } else if (stack.warehouse().table(name).newSnapshotReader().bucketEntries().stream()
                .anyMatch(bucket -> !model.postpones || bucket.bucket() < 0)) {
            // The procedure fails if it has nothing to do.
            sql.tables().getConfig().set("table.dml-sync", "true");
            run("CALL lake.sys.compact(`table` => 'shop." + name + "')");
        }
        hidden = false;
    }

    private void run(String statement) throws Exception {
        script.add(statement);
        sql.run(statement);
    }
}
