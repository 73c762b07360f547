package io.lakeseam.e2e.bench;

import io.lakeseam.e2e.stack.Tpch;
import java.math.BigDecimal;
import java.util.Set;
import java.util.concurrent.atomic.LongAdder;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.streaming.api.functions.sink.SinkFunction;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.SinkFunctionProvider;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.types.RowKind;

/**
 * A table that only adds up a changelog of line items, so that the benchmark can see when a stream
 * has caught up.
 */
public final class TallySink implements DynamicTableSinkFactory, DynamicTableSink {
    private static final LongAdder ROWS = new LongAdder();
    private static final LongAdder CENTS = new LongAdder();

    static void reset() {
        ROWS.reset();
        CENTS.reset();
    }

    static long rows() {
        return ROWS.sum();
    }

    static BigDecimal quantity() {
        return BigDecimal.valueOf(CENTS.sum(), 2);
    }

    @Override
    public String factoryIdentifier() {
        return "tally";
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of();
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return Set.of();
    }

    @Override
    public DynamicTableSink createDynamicTableSink(DynamicTableFactory.Context context) {
        return this;
    }

    @Override
    public ChangelogMode getChangelogMode(ChangelogMode requested) {
        return ChangelogMode.all();
    }

    @Override
    public DynamicTableSink copy() {
        return this;
    }

    @Override
    public String asSummaryString() {
        return "tally";
    }

    @SuppressWarnings("deprecation")
    @Override
    public SinkRuntimeProvider getSinkRuntimeProvider(DynamicTableSink.Context context) {
        return SinkFunctionProvider.of(new Tally());
    }

    @SuppressWarnings("deprecation")
    private static final class Tally implements SinkFunction<RowData> {
        private static final long serialVersionUID = 1L;

        @Override
        public void invoke(RowData row, Context context) {
            int sign =
                    row.getRowKind() == RowKind.INSERT || row.getRowKind() == RowKind.UPDATE_AFTER
                            ? 1
                            : -1;
            ROWS.add(sign);
            CENTS.add(sign * row.getDecimal(Tpch.QUANTITY, 15, 2).toUnscaledLong());
        }
    }
}
