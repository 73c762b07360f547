package io.lakeseam.e2e.stack;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import io.trino.tpch.TpchColumn;
import io.trino.tpch.TpchEntity;
import io.trino.tpch.TpchTable;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.types.RowKind;

/** TPC-H's tables and queries, from Trino's generator, and the changes that give a table a tail. */
public final class Tpch {
    public static final List<String> TABLES =
            TpchTable.getTables().stream().map(TpchTable::getTableName).collect(toList());
    public static final String LINEITEM = columns("lineitem");
    public static final int QUERIES = 22;

    /** The quantity of a line item, and the total price of an order. */
    public static final int QUANTITY = 4;

    private static final int TOTAL_PRICE = 3;

    private Tpch() {}

    private static List<String> key(String table) {
        List<? extends TpchColumn<?>> columns = TpchTable.getTable(table).getColumns();
        String first = columns.get(0).getColumnName();
        return table.equals("lineitem")
                ? List.of(first, "l_linenumber")
                : table.equals("partsupp") ? List.of(first, "ps_suppkey") : List.of(first);
    }

    private static String columns(String table) {
        return TpchTable.getTable(table).getColumns().stream()
                .map(
                        column ->
                                column.getColumnName()
                                        + " "
                                        + type(column)
                                        + (key(table).contains(column.getColumnName())
                                                ? " NOT NULL"
                                                : ""))
                .collect(joining(", "));
    }

    private static String type(TpchColumn<?> column) {
        switch (column.getType().getBase()) {
            case IDENTIFIER:
                return "BIGINT";
            case INTEGER:
                return "INT";
            case DATE:
                return "DATE";
            case DOUBLE:
                return "DECIMAL(15, 2)";
            default:
                return "STRING";
        }
    }

    private static <E extends TpchEntity> Object value(TpchColumn<E> column, E row) {
        switch (column.getType().getBase()) {
            case IDENTIFIER:
                return column.getIdentifier(row);
            case INTEGER:
                return column.getInteger(row);
            case DATE:
                return column.getDate(row);
            case DOUBLE:
                return cents(Math.round(100 * column.getDouble(row)));
            default:
                return StringData.fromString(column.getString(row));
        }
    }

    /** A key table in 4 buckets by its first key column. */
    public static TableShape shape(String table) {
        return TableShape.of(columns(table))
                .key(key(table).toArray(new String[0]))
                .buckets(4, key(table).get(0));
    }

    public static TableShape lineitemShape() {
        return shape("lineitem");
    }

    public static void rows(String table, double scale, Consumer<GenericRowData> out) {
        rows(TpchTable.getTable(table), scale, out);
    }

    private static <E extends TpchEntity> void rows(
            TpchTable<E> table, double scale, Consumer<GenericRowData> out) {
        List<TpchColumn<E>> columns = table.getColumns();
        for (E entity : table.createGenerator(scale, 1, 1)) {
            GenericRowData row = new GenericRowData(columns.size());
            for (int i = 0; i < columns.size(); i++) {
                row.setField(i, value(columns.get(i), entity));
            }
            out.accept(row);
        }
    }

    public static void lineitems(double scale, Consumer<GenericRowData> out) {
        rows("lineitem", scale, out);
    }

    /**
     * Updates some of every hundred line items, spread over the whole table, and deletes others.
     * Each round picks its own.
     */
    public static void changeLineitems(
            double scale,
            int round,
            int updatedPercent,
            int deletedPercent,
            Consumer<GenericRowData> out) {
        change("lineitem", scale, round, updatedPercent, deletedPercent, out);
    }

    /** The same for the line items or the orders. */
    public static void change(
            String table,
            double scale,
            int round,
            int updatedPercent,
            int deletedPercent,
            Consumer<GenericRowData> out) {
        Random random = new Random(round);
        rows(
                table,
                scale,
                row -> {
                    int draw = random.nextInt(100);
                    if (draw < updatedPercent + deletedPercent) {
                        update(table, row, random);
                        row.setRowKind(draw < updatedPercent ? RowKind.INSERT : RowKind.DELETE);
                        out.accept(row);
                    }
                });
    }

    /** Gives a line item another quantity, or an order another price. */
    public static void update(String table, GenericRowData row, Random random) {
        row.setField(
                table.equals("lineitem") ? QUANTITY : TOTAL_PRICE,
                cents(100L * (1 + random.nextInt(50))));
    }

    private static DecimalData cents(long cents) {
        return DecimalData.fromUnscaledLong(cents, 15, 2);
    }

    /** One of the queries, counted from 1, in a dialect that Flink and DuckDB both take. */
    public static String query(int number) throws IOException {
        String resource = "/io/trino/tpch/queries/q" + number + ".sql";
        try (InputStream text = requireNonNull(TpchTable.class.getResourceAsStream(resource))) {
            return new String(text.readAllBytes(), UTF_8)
                    .replaceAll("--.*", "")
                    .replaceAll("\\s+", " ")
                    .replaceAll("decimal '(.*?)'", "$1")
                    .replaceAll("date\\(('.*?')\\)", "DATE $1")
                    .replaceAll("\\bvalue\\b", "worth")
                    .replaceAll("CREATE OR REPLACE VIEW revenue AS (.*?);", "WITH revenue AS ($1)")
                    .replace(";", "")
                    .trim();
        }
    }
}
