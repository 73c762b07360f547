package io.lakeseam.e2e.rules;

import static java.util.stream.Collectors.toList;

import io.lakeseam.e2e.stack.LiveTable;
import io.lakeseam.e2e.stack.Stack;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.Rows;
import io.lakeseam.e2e.support.StackTest;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/**
 * Three tables with a column of each type, in either store, that are bucketed alike by {@code k}.
 */
final class TypedTables {
    static final String COLUMNS =
            "id INT NOT NULL, k BIGINT NOT NULL, p INT NOT NULL, n INT, b TINYINT, i INT, l BIGINT, d9 DECIMAL(9, 2), d18 DECIMAL(18, 4), d38 DECIMAL(38, 10), "
                    + "f FLOAT, x DOUBLE, q DOUBLE, s STRING, w STRING, c CHAR(3), t DATE, u DATE, ts TIMESTAMP(3), us TIMESTAMP(6), yes BOOLEAN, bin BYTES";

    final List<String> names = new ArrayList<>();
    final List<String> shapes = new ArrayList<>();
    final List<LiveTable> live = new ArrayList<>();
    private final RandomRows random;
    private final Map<Model, TableShape> models = new LinkedHashMap<>();

    TypedTables(Stack stack, RandomRows random) throws Exception {
        this.random = random;
        boolean partitioned = random.oneIn(3);
        for (int table = 0; table < 3; table++) {
            boolean keyed = !random.oneIn(3);
            boolean inFluss = random.oneIn(2);
            int buckets = random.pick(List.of(2, 4, 4, 6));
            TableShape shape = TableShape.of(COLUMNS + ", a ARRAY<INT>").buckets(buckets, "k");
            if (keyed) {
                shape.key("id", "k", "p");
            }
            if (!keyed && !inFluss) {
                // Only such a table can have a NULL partition.
                shape.partitionedBy("n");
            } else if (partitioned && !random.oneIn(4)) {
                shape.partitionedBy("p");
            }
            shapes.add(
                    (inFluss ? "Fluss" : "Paimon")
                            + (keyed ? " key" : " log")
                            + " table of "
                            + buckets
                            + " buckets");
            if (inFluss) {
                addToFluss(stack, shape);
            } else {
                addToPaimon(stack, shape);
            }
        }
    }

    private void addToFluss(Stack stack, TableShape shape) throws Exception {
        Model model = new Model(stack.create(StackTest.newName(), shape), shape);
        live.add(model.live());
        names.add(model.toString());
        rows(shape, 300).forEach(model::write);
        model.tier();
        models.put(model, shape);
        addToTail(model, shape, 60);
    }

    /** Writes a few rows, which a warm cache lacks. */
    void addToTails() {
        models.forEach((model, shape) -> addToTail(model, shape, random.below(8)));
    }

    private void addToTail(Model model, TableShape shape, int count) {
        for (Row row : rows(shape, count)) {
            model.write(
                    !shape.primaryKey().isEmpty() && random.oneIn(4)
                            ? Rows.withKind(RowKind.DELETE, row)
                            : row);
        }
        model.flush();
    }

    /** It may stay empty. Its pages are small, so that a filter passes over some. */
    private void addToPaimon(Stack stack, TableShape shape) throws Exception {
        String name = StackTest.newName();
        stack.warehouse()
                .create(
                        name,
                        shape.option("parquet.page.row.count.limit", "16")
                                .option("parquet.page.size.row.check.min", "1"));
        names.add("faulty.shop." + name);
        for (int commits = random.oneIn(8) ? 0 : 3; commits > 0; commits--) {
            PaimonRows.write(stack.warehouse().table(name), rows(shape, 120));
        }
    }

    private List<Row> rows(TableShape shape, int count) {
        return Stream.generate(() -> row(shape.rowType())).limit(count).collect(toList());
    }

    private Row row(RowType type) {
        Row row = random.row(type);
        int id = random.below(400);
        Map<String, Object> tame = new LinkedHashMap<>();
        tame.put("id", id);
        tame.put("k", (long) id / 3 - 20);
        tame.put("p", id % 2);
        tame.put("n", random.below(5));
        // Sums of these do not depend on their order.
        tame.put("q", random.oneIn(150) ? Double.NaN : random.below(100) / 4.0 - 5);
        tame.put(
                "w",
                random.pick(
                        "",
                        "AIR",
                        "AIR ",
                        "MAIL",
                        "a%b",
                        "a\nb",
                        "żółć",
                        "a long and common word"));
        tame.put("c", random.pick("a  ", "ab ", "abc", "a"));
        tame.put("u", LocalDate.of(2024, 1, 1 + random.below(9)));
        if (random.oneIn(2)) {
            tame.put("i", random.below(9) - 4);
            tame.put("d9", BigDecimal.valueOf(25L * random.below(9) - 100, 2));
            tame.put("d38", BigDecimal.valueOf(random.below(5)).setScale(10));
        }
        tame.forEach(
                (name, value) -> {
                    if (row.getField(type.getFieldIndex(name)) != null) {
                        row.setField(type.getFieldIndex(name), value);
                    }
                });
        return row;
    }
}
