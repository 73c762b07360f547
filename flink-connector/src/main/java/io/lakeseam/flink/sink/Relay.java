package io.lakeseam.flink.sink;

import io.lakeseam.flink.paimon.write.Changes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.sink2.CommittingSinkWriter;
import org.apache.flink.metrics.groups.SinkWriterMetricGroup;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.VarBinaryType;

/** The Sink V2 writer. The files are written before it, so it only passes their descriptions on. */
final class Relay implements CommittingSinkWriter<RowData, Changes> {
    static final TypeInformation<RowData> INPUT_TYPE =
            InternalTypeInfo.ofFields(
                    new VarBinaryType(VarBinaryType.MAX_LENGTH), new BigIntType());

    private final SinkWriterMetricGroup metrics;
    private final List<Changes> pending = new ArrayList<>();

    Relay(SinkWriterMetricGroup metrics) {
        this.metrics = metrics;
    }

    static RowData message(Changes changes, long rows) throws IOException {
        return GenericRowData.of(changes.toBytes(), rows);
    }

    @Override
    public void write(RowData message, Context context) throws IOException {
        Changes changes = Changes.fromBytes(message.getBinary(0));
        metrics.getNumRecordsSendCounter().inc(message.getLong(1));
        metrics.getNumBytesSendCounter().inc(changes.newBytes());
        pending.add(changes);
    }

    @Override
    public void flush(boolean endOfInput) {
        // The write operator has flushed before the barrier reaches this one.
    }

    @Override
    public Collection<Changes> prepareCommit() {
        List<Changes> all = List.copyOf(pending);
        pending.clear();
        return all;
    }

    @Override
    public void close() {
        pending.clear();
    }
}
