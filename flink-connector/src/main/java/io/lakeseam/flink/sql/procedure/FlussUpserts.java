package io.lakeseam.flink.sql.procedure;

import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.table.TableName;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.data.RowData;
import org.apache.fluss.flink.sink.FlussSink;
import org.apache.fluss.flink.sink.serializer.RowDataSerializationSchema;

/**
 * Fluss's own sink, for rows to upsert and to delete. Loading this class needs Fluss's connector.
 */
final class FlussUpserts {
    private FlussUpserts() {}

    /**
     * @param options say where the cluster is
     */
    static void write(DataStream<RowData> rows, TableName table, Map<String, String> options) {
        Map<String, String> client = new HashMap<>(options);
        client.keySet().removeIf(key -> !StoreAddress.isOfFluss(key));
        rows.sinkTo(
                        FlussSink.<RowData>builder()
                                .setBootstrapServers(
                                        client.get(LakeseamOptions.BOOTSTRAP_SERVERS.key()))
                                .setOptions(client)
                                .setDatabase(table.database())
                                .setTable(table.table())
                                .setSerializationSchema(
                                        new RowDataSerializationSchema(false, false))
                                .build())
                .name("Fluss " + table);
    }
}
