package io.lakeseam.e2e.demo;

import io.lakeseam.e2e.stack.LiveTable;
import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.Stack;
import io.lakeseam.e2e.stack.TieringJob;
import io.lakeseam.e2e.stack.Tpch;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/**
 * The Fluss tables of the demo and the manual: TPC-H's orders and line items. Both are tiered, and
 * the line items have changed since, so they have a tail.
 */
public final class Shop {
    private static final double SCALE = 0.01;
    private static final DateTimeFormatter SQL_TIME =
            DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm:ss.SSS");

    private final Stack stack;
    private final LiveTable lineitem;

    /** The quantity of each live line item, kept apart from both stores to check them by. */
    private final Map<List<Object>, BigDecimal> quantities = new HashMap<>();

    /** Creates the tables and loads them. */
    public Shop(Stack stack) throws Exception {
        this.stack = stack;
        this.lineitem = stack.create("lineitem", Tpch.lineitemShape());
        stack.tierWith(() -> Set.of(TieringJob.LAKESEAM));
        LiveTable orders = stack.create("orders", Tpch.shape("orders"));
        Tpch.rows("orders", SCALE, orders::write);
        Tpch.lineitems(SCALE, this::write);
        orders.tier();
        lineitem.tier();
        changeLineitems(1, 4, 1);
        Tpch.lineitems(SCALE, this::addAnEighthLineToSomeOrders);
        lineitem.flush();
    }

    private void addAnEighthLineToSomeOrders(GenericRowData row) {
        if (row.getInt(3) == 7 && row.getLong(0) % 10 == 0) {
            row.setField(3, 8);
            write(row);
        }
    }

    private void write(GenericRowData row) {
        lineitem.write(row);
        List<Object> key = List.of(row.getLong(0), row.getInt(3));
        if (row.getRowKind() == RowKind.DELETE) {
            quantities.remove(key);
        } else {
            quantities.put(key, row.getDecimal(Tpch.QUANTITY, 15, 2).toBigDecimal());
        }
    }

    /** A session with the README's catalogs: {@code live} over Fluss, and {@code history}. */
    public Sql session(Map<String, String> settings) {
        Sql sql =
                new Sql(
                        stack.flink().environment(settings),
                        stack.fluss(),
                        stack.warehouse(),
                        "live",
                        "history");
        sql.execute("USE CATALOG live");
        return sql;
    }

    /**
     * Fills in what a script that starts now cannot know beforehand.
     *
     * @param directory where the script may put files
     */
    public UnaryOperator<String> placeholders(Path directory) {
        String start = LocalDateTime.now(ZoneId.systemDefault()).format(SQL_TIME);
        return script ->
                script.replace("${servers}", stack.servers().address())
                        .replace("${warehouse}", stack.warehouse().path())
                        .replace("${dir}", directory.toString())
                        .replace("${start}", start);
    }

    void changeLineitems(int round, int updatedPercent, int deletedPercent) {
        Tpch.changeLineitems(SCALE, round, updatedPercent, deletedPercent, this::write);
    }

    void tierLineitems() throws Exception {
        lineitem.tier();
    }

    /** How many line items this class has left in the table, and the sum of their quantities. */
    Row expectedTotals() {
        return Row.of(
                (long) quantities.size(),
                quantities.values().stream().reduce(BigDecimal.ZERO, BigDecimal::add));
    }
}
