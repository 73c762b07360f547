package example;

import io.lakeseam.flink.join.BucketJoinSource;
import io.lakeseam.flink.join.JoinType;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Prints some line items with the priority of their order. */
public final class OrderLines {
    private OrderLines() {}

    public static void main(String[] args) throws Exception {
        BucketJoinSource source =
                BucketJoinSource.builder()
                        .bootstrapServers(args[0])
                        .left("shop.lineitem")
                        .right("shop.orders")
                        .type(JoinType.INNER)
                        .columns("l_orderkey", "o_orderpriority")
                        .build();

        StreamExecutionEnvironment.getExecutionEnvironment()
                .fromSource(source, WatermarkStrategy.noWatermarks(), "order lines")
                .map(row -> "order " + row.getLong(0) + " is " + row.getString(1))
                .executeAndCollect(5)
                .forEach(System.out::println);
    }
}
