package io.lakeseam.e2e.read;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.entry;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.Rows;
import io.lakeseam.e2e.support.StackTest;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Random schemas, writes, tiering rounds, compactions, filters and projections, against the model.
 */
class UnionPropertyTest extends StackTest {
    static IntStream seeds() {
        return seeds(8);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void agreesWithTheModel(int seed) throws Exception {
        RandomRows random = new RandomRows(seed);
        boolean keyed = !random.oneIn(4);
        boolean partitioned = random.oneIn(2);
        TableShape shape =
                TableShape.of(
                        "k "
                                + random.pick(RandomRows.KEY_TYPES)
                                + " NOT NULL, id INT NOT NULL, p INT NOT NULL, n INT, "
                                + random.columns(1 + random.below(4), true));
        shape.buckets(
                        1 + random.below(3),
                        keyed || random.oneIn(2) ? new String[] {"id"} : new String[0])
                .option("paimon.target-file-size", random.pick("2kb", "1mb"))
                .option("paimon.parquet.page.row.count.limit", random.pick("50", "20000"));
        if (keyed) {
            shape.key("k", "id", "p").option("table.changelog.image", random.pick("FULL", "WAL"));
        }
        if (partitioned) {
            shape.partitionedBy("p");
        }
        Model table = fluss(shape);
        for (int round = random.below(4); round >= 0; round--) {
            write(table, random, keyed);
            if (round > 0) {
                table.tier();
                if (keyed && random.oneIn(3)) {
                    PaimonRows.compact(stack.warehouse().table(table.live().name()), true);
                }
            } else if (keyed && random.oneIn(3)) {
                table.live().snapshotKv();
                write(table, random, true);
            }
        }
        for (int query = 0; query < 2; query++) {
            check(table, random);
        }
    }

    private static void write(Model table, RandomRows random, boolean keyed) {
        for (int left = random.below(2500); left >= 0; left--) {
            int id = random.below(1500);
            Row row = random.row(table.type());
            row.setField(0, RandomRows.numbered(table.type().getTypeAt(0), id / 7));
            row.setField(1, id);
            row.setField(2, id % 3);
            row.setField(3, random.oneIn(9) ? null : random.below(100));
            // Fluss's tiering job never ends a round if a bucket's last write changes nothing.
            if (keyed && random.oneIn(5)) {
                table.write(Rows.comparable(row));
                row.setKind(RowKind.DELETE);
            }
            table.write(row);
        }
    }

    private void check(Model table, RandomRows random) throws Exception {
        int id = random.below(1500);
        int n = random.below(100);
        List<Map.Entry<String, Predicate<Row>>> filters =
                List.of(
                        entry("TRUE", row -> true),
                        entry(
                                "id IN (" + id + ", " + n + ")",
                                row -> row.getField(1).equals(id) || row.getField(1).equals(n)),
                        entry("id >= " + id, row -> row.<Integer>getFieldAs(1) >= id),
                        entry("p <> 1", row -> !row.getField(2).equals(1)),
                        entry(
                                "n < " + n,
                                row -> row.getField(3) != null && row.<Integer>getFieldAs(3) < n),
                        entry("n IS NULL", row -> row.getField(3) == null));
        Map.Entry<String, Predicate<Row>> a = random.pick(filters);
        Map.Entry<String, Predicate<Row>> b = random.pick(filters);
        boolean both = random.oneIn(2);
        int[] columns =
                IntStream.generate(() -> random.below(table.type().getFieldCount()))
                        .limit(1 + random.below(6))
                        .distinct()
                        .toArray();
        List<Row> expected =
                table
                        .rows(both ? a.getValue().and(b.getValue()) : a.getValue().or(b.getValue()))
                        .stream()
                        .map(row -> Row.project(row, columns))
                        .collect(toList());
        for (String engine : ENGINES) {
            assertSameRows(
                    sql.rows(
                            "SELECT %s FROM %s WHERE %s %s %s",
                            IntStream.of(columns)
                                    .mapToObj(table.type().getFieldNames()::get)
                                    .collect(joining(", ")),
                            table
                                    + hint(
                                            "scan.engine",
                                            engine,
                                            "scan.memory",
                                            random.pick("16kb", "128mb"),
                                            "source.split.target-size",
                                            random.pick("1kb", "128mb")),
                            a.getKey(),
                            both ? "AND" : "OR",
                            b.getKey()),
                    expected);
        }
    }
}
