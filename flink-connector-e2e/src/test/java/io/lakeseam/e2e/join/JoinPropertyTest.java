package io.lakeseam.e2e.join;

import static java.util.stream.Collectors.toList;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.StackTest;
import io.lakeseam.flink.join.JoinType;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.types.Row;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Random tables, join types and filters, against Flink's own JOIN. */
class JoinPropertyTest extends StackTest {
    static IntStream seeds() {
        return seeds(12);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void agreesWithFlinksJoin(int seed) throws Exception {
        RandomRows random = new RandomRows(seed);
        JoinType type = JoinType.values()[seed % JoinType.values().length];
        String keyType = random.pick(RandomRows.KEY_TYPES);
        String rightKey = random.pick("k", "rk");
        boolean onPartition = random.oneIn(2);
        List<Integer> buckets =
                random.pick(List.of(List.of(2, 2), List.of(4, 6), List.of(1, 3), List.of(4, 2)));
        Map<String, String> options =
                map(
                        "connector",
                        "lakeseam-join",
                        "join.type",
                        type.name(),
                        "join.memory",
                        random.pick("4kb", "128mb"),
                        "left.keys",
                        onPartition ? "k, p" : "k",
                        "right.keys",
                        onPartition ? rightKey + ", p" : rightKey);
        String left = side(random, "left.", "k", keyType, buckets.get(0), options);
        String right = side(random, "right.", rightKey, keyType, buckets.get(1), options);

        boolean pairs = type != JoinType.SEMI && type != JoinType.ANTI;
        String on = "l.k = r." + rightKey + (onPartition ? " AND l.p = r.p" : "");
        String partition = onPartition && pairs ? "COALESCE(l.p, r.p)" : "l.p";
        String plain =
                pairs
                        ? String.format(
                                "SELECT %s AS k, %s AS %s, l.id AS left_id, l.n AS left_n, r.id AS right_id, r.n AS right_n FROM %s l %s JOIN %s r ON %s",
                                rightKey.equals("k") ? "COALESCE(l.k, r.k)" : "l.k",
                                partition,
                                onPartition ? "p" : "left_p",
                                left,
                                type,
                                right,
                                on)
                        : String.format(
                                "SELECT k, p AS %s, id AS left_id, n AS left_n FROM %s l WHERE %s EXISTS (SELECT * FROM %s r WHERE %s)",
                                onPartition ? "p" : "left_p",
                                left,
                                type == JoinType.ANTI ? "NOT" : "",
                                right,
                                on);
        sql.execute(
                "CREATE TABLE joined (k %s, %s INT, left_id INT, left_n INT%s) WITH (%s)",
                keyType,
                onPartition ? "p" : "left_p",
                pairs ? ", right_id INT, right_n INT" : "",
                Sql.with(options));

        List<String> filters =
                new ArrayList<>(
                        List.of(
                                "TRUE",
                                "left_n < 50",
                                "left_n IS NULL",
                                "left_id > 200",
                                "k IS NOT NULL",
                                "k IS NULL",
                                onPartition ? "p = 1" : "left_p = 1"));
        if (pairs) {
            filters.addAll(List.of("right_n IS NULL", "right_id < 100", "right_id IS NULL"));
        }
        String where = random.pick(filters) + random.pick(" AND ", " OR ") + random.pick(filters);
        // A filter that Flink cannot move keeps the reference free of pushdown.
        List<Row> expected =
                sql.rows(
                        "SELECT * FROM (" + plain + ") WHERE IF(RAND() < 2, " + where + ", FALSE)");
        for (String engine : ENGINES) {
            assertSameRows(
                    sql.rows(
                            "SELECT * FROM joined"
                                    + hint("scan.engine", engine)
                                    + " WHERE "
                                    + where),
                    expected);
        }
    }

    /** Makes a Fluss or a Paimon table, with or without a key, and returns its name in SQL. */
    private String side(
            RandomRows random,
            String prefix,
            String key,
            String keyType,
            int buckets,
            Map<String, String> options)
            throws Exception {
        boolean keyed = random.oneIn(2);
        boolean inFluss = random.oneIn(2);
        TableShape shape =
                TableShape.of(
                                key
                                        + " "
                                        + keyType
                                        + (keyed || inFluss ? " NOT NULL" : "")
                                        + ", p INT NOT NULL, id INT NOT NULL, n INT")
                        .buckets(buckets, key);
        if (keyed) {
            shape.key(key, "p", "id");
        }
        if (random.oneIn(2)) {
            shape.partitionedBy("p");
        }
        LogicalType type = shape.rowType().getTypeAt(0);
        int keys = random.pick(List.of(2, 40, 300));
        int count = random.oneIn(8) ? 1 : 200;
        IntFunction<Row> row =
                i -> {
                    int id = random.below(300);
                    return Row.of(
                            type.isNullable() && random.oneIn(9)
                                    ? null
                                    : RandomRows.numbered(type, id % keys),
                            id / 7 % 2,
                            id,
                            random.oneIn(5) ? null : random.below(100));
                };
        if (inFluss) {
            Model table = fluss(shape).put(0, count, row).tier().put(0, count / 3, row).flush();
            options.putAll(
                    map(
                            prefix + "table",
                            table.name(),
                            prefix + "bootstrap.servers",
                            stack.servers().address()));
            return table.toString();
        }
        String name = paimon(shape);
        for (int round = 0; round < 2; round++) {
            PaimonRows.write(
                    stack.warehouse().table(name),
                    IntStream.range(0, count).mapToObj(row).collect(toList()));
        }
        options.putAll(
                map(
                        prefix + "table",
                        "shop." + name,
                        prefix + "paimon.warehouse",
                        stack.warehouse().path()));
        return "paimon.shop." + name;
    }
}
