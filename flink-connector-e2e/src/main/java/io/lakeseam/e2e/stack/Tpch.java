package io.lakeseam.e2e.stack;

import io.trino.tpch.Customer;
import io.trino.tpch.CustomerGenerator;
import io.trino.tpch.LineItem;
import io.trino.tpch.LineItemGenerator;
import io.trino.tpch.Order;
import io.trino.tpch.OrderGenerator;
import java.util.Random;
import java.util.function.Consumer;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.types.RowKind;

/**
 * TPC-H's customer, orders and lineitem, from Trino's generator, and the changes that give them a
 * tail.
 */
public final class Tpch {
    public static final String LINEITEM =
            "l_orderkey BIGINT NOT NULL, l_partkey BIGINT, l_suppkey BIGINT, l_linenumber INT NOT NULL, l_quantity DECIMAL(15, 2), l_extendedprice DECIMAL(15, 2), "
                    + "l_discount DECIMAL(15, 2), l_tax DECIMAL(15, 2), l_returnflag STRING, l_linestatus STRING, l_shipdate DATE, l_commitdate DATE, l_receiptdate DATE, l_shipinstruct STRING, l_shipmode STRING, l_comment STRING";
    public static final String ORDERS =
            "o_orderkey BIGINT NOT NULL, o_custkey BIGINT, o_orderstatus STRING, o_totalprice DECIMAL(15, 2), o_orderdate DATE, o_orderpriority STRING, o_clerk STRING, o_shippriority INT, o_comment STRING";
    public static final String CUSTOMER =
            "c_custkey BIGINT NOT NULL, c_name STRING, c_acctbal DECIMAL(15, 2), c_mktsegment STRING";
    public static final int QUANTITY = 4;

    private Tpch() {}

    public static TableShape lineitemShape() {
        return TableShape.of(LINEITEM).key("l_orderkey", "l_linenumber").buckets(4, "l_orderkey");
    }

    public static TableShape ordersShape() {
        return TableShape.of(ORDERS).key("o_orderkey").buckets(4, "o_orderkey");
    }

    public static TableShape customerShape() {
        return TableShape.of(CUSTOMER).key("c_custkey").buckets(4, "c_custkey");
    }

    public static void customers(double scale, Consumer<GenericRowData> out) {
        for (Customer customer : new CustomerGenerator(scale, 1, 1)) {
            out.accept(
                    GenericRowData.of(
                            customer.getCustomerKey(),
                            text(customer.getName()),
                            cents(customer.getAccountBalanceInCents()),
                            text(customer.getMarketSegment())));
        }
    }

    public static void lineitems(double scale, Consumer<GenericRowData> out) {
        for (LineItem item : new LineItemGenerator(scale, 1, 1)) {
            out.accept(
                    GenericRowData.of(
                            item.getOrderKey(),
                            item.getPartKey(),
                            item.getSupplierKey(),
                            item.getLineNumber(),
                            cents(100 * item.getQuantity()),
                            cents(item.getExtendedPriceInCents()),
                            cents(item.getDiscountPercent()),
                            cents(item.getTaxPercent()),
                            text(item.getReturnFlag()),
                            text(item.getStatus()),
                            item.getShipDate(),
                            item.getCommitDate(),
                            item.getReceiptDate(),
                            text(item.getShipInstructions()),
                            text(item.getShipMode()),
                            text(item.getComment())));
        }
    }

    public static void orders(double scale, Consumer<GenericRowData> out) {
        for (Order order : new OrderGenerator(scale, 1, 1)) {
            out.accept(
                    GenericRowData.of(
                            order.getOrderKey(),
                            order.getCustomerKey(),
                            text(String.valueOf(order.getOrderStatus())),
                            cents(order.getTotalPriceInCents()),
                            order.getOrderDate(),
                            text(order.getOrderPriority()),
                            text(order.getClerk()),
                            order.getShipPriority(),
                            text(order.getComment())));
        }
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
        Random random = new Random(round);
        lineitems(
                scale,
                row -> {
                    int draw = random.nextInt(100);
                    if (draw < updatedPercent + deletedPercent) {
                        row.setField(QUANTITY, cents(100L * (1 + random.nextInt(50))));
                        row.setRowKind(draw < updatedPercent ? RowKind.INSERT : RowKind.DELETE);
                        out.accept(row);
                    }
                });
    }

    private static DecimalData cents(long cents) {
        return DecimalData.fromUnscaledLong(cents, 15, 2);
    }

    private static StringData text(String text) {
        return StringData.fromString(text);
    }
}
