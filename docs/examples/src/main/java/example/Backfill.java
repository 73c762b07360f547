package example;

import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.context.ReadContexts;
import io.lakeseam.flink.sink.LakeseamSink;
import io.lakeseam.flink.source.LakeseamSource;
import java.util.Map;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Copies a Fluss table into Paimon as of one moment, and saves that moment. */
public final class Backfill {
    private Backfill() {}

    public static void main(String[] args) throws Exception {
        String servers = args[0];
        String warehouse = args[1];
        String from = args[2];
        String to = args[3];
        String contextFile = args[4];

        ReadContext context = ReadContexts.capture(from, Map.of("bootstrap.servers", servers));
        ReadContexts.save(context, contextFile);

        LakeseamSource source =
                LakeseamSource.builder().bootstrapServers(servers).context(context).build();
        LakeseamSink sink =
                LakeseamSink.builder()
                        .table(to)
                        .warehouse(warehouse)
                        .rowType(source.rowType())
                        .build();

        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        env.setRuntimeMode(RuntimeExecutionMode.BATCH);
        env.fromSource(source, WatermarkStrategy.noWatermarks(), from).sinkTo(sink).uid("copy");
        env.execute("Backfill");
    }
}
