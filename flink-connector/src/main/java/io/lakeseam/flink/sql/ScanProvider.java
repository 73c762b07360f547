package io.lakeseam.flink.sql;

import io.lakeseam.flink.context.TableOptions;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.source.DataStreamScanProvider;
import org.apache.flink.table.data.RowData;

/**
 * Hands a source to the planner. This kind of provider is the one that can take a watermark
 * strategy.
 */
final class ScanProvider implements DataStreamScanProvider {
    private final Source<RowData, ?, ?> source;
    private final WatermarkStrategy<RowData> watermarks;
    private final String name;
    private final Map<String, String> options;

    ScanProvider(
            Source<RowData, ?, ?> source,
            WatermarkStrategy<RowData> watermarks,
            String name,
            Map<String, String> options) {
        this.source = source;
        this.watermarks = watermarks;
        this.name = name;
        this.options = options;
    }

    @Override
    public DataStream<RowData> produceDataStream(
            ProviderContext context, StreamExecutionEnvironment env) {
        DataStreamSource<RowData> stream = env.fromSource(source, watermarks, name);
        TableOptions.find(name, options, SqlOptions.SCAN_UID)
                .or(() -> context.generateUid("lakeseam-source"))
                .ifPresent(stream::uid);
        return stream;
    }

    @Override
    public boolean isBounded() {
        return source.getBoundedness() == Boundedness.BOUNDED;
    }

    @Override
    public Optional<Integer> getParallelism() {
        return SqlOptions.parallelism(name, options, SqlOptions.SCAN_PARALLELISM);
    }
}
