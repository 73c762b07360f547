package io.lakeseam.e2e.stack;

import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.data.RowData;

/** Flink's sink function, whose package depends on the line. */
@SuppressWarnings("deprecation")
public interface PlainSink<T>
        extends org.apache.flink.streaming.api.functions.sink.SinkFunction<T> {
    static DynamicTableSink.SinkRuntimeProvider provider(PlainSink<RowData> sink) {
        return org.apache.flink.table.connector.sink.SinkFunctionProvider.of(sink);
    }
}
