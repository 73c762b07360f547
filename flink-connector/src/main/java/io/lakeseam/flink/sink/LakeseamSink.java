package io.lakeseam.flink.sink;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.compat.Dependencies;
import io.lakeseam.flink.compat.LineSink;
import io.lakeseam.flink.data.binary.Bytes;
import io.lakeseam.flink.paimon.commit.Commit;
import io.lakeseam.flink.paimon.write.FileChanges;
import io.lakeseam.flink.state.StateSerializer;
import java.io.IOException;
import java.util.UUID;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.SupportsCommitter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessage;
import org.apache.flink.streaming.api.connector.sink2.SupportsPreCommitTopology;
import org.apache.flink.streaming.api.connector.sink2.SupportsPreWriteTopology;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.data.RowData;

/**
 * Writes a Paimon table, exactly once.
 *
 * <pre>{@code
 * stream.sinkTo(LakeseamSink.builder().table("shop.revenue").warehouse("file:///data/lake").build()).uid("revenue");
 * }</pre>
 */
@PublicEvolving
public final class LakeseamSink
        implements Sink<RowData>,
                LineSink<RowData>,
                SupportsCommitter<Commit>,
                SupportsPreWriteTopology<RowData>,
                SupportsPreCommitTopology<FileChanges, Commit> {
    private static final long serialVersionUID = 1L;

    private final WriteSpec spec;
    private final String id = UUID.randomUUID().toString();

    /** The topology that Flink is building. It asks for the two halves one after the other. */
    private transient @Nullable SinkTopology expanding;

    private transient int uses;

    @Internal
    public LakeseamSink(WriteSpec spec) {
        this.spec = spec;
    }

    public static LakeseamSinkBuilder builder() {
        Dependencies.check();
        return new LakeseamSinkBuilder();
    }

    String id() {
        return id;
    }

    WriteSpec spec() {
        return spec;
    }

    @Override
    public DataStream<RowData> addPreWriteTopology(DataStream<RowData> input) {
        expanding = new SinkTopology(this, new SinkJob(spec, id, uses++, input), input);
        return expanding.write();
    }

    @Override
    public DataStream<CommittableMessage<Commit>> addPreCommitTopology(
            DataStream<CommittableMessage<FileChanges>> written) {
        return requireNonNull(expanding).aggregate(written);
    }

    @Override
    public SinkWriter<RowData> createWriter(WriterInitContext context) {
        return new ForwardingSinkWriter(context.metricGroup());
    }

    @SuppressWarnings("deprecation")
    @Override
    public SinkWriter<RowData> createWriter(InitContext context) {
        return new ForwardingSinkWriter(context.metricGroup());
    }

    @Override
    public Committer<Commit> createCommitter(CommitterInitContext context) {
        return spec.backfill()
                .<Committer<Commit>>map(
                        target -> new BackfillSinkCommitter(spec, target, id, context))
                .orElseGet(() -> new PaimonCommitter(spec, id, context));
    }

    @Override
    public SimpleVersionedSerializer<Commit> getCommittableSerializer() {
        return new Commit.Serializer();
    }

    @Override
    public SimpleVersionedSerializer<FileChanges> getWriteResultSerializer() {
        return new StateSerializer<>("a writer's changes", 1) {
            @Override
            protected void write(FileChanges changes, DataOutputView out) throws IOException {
                Bytes.write(changes.toBytes(), out);
            }

            @Override
            protected FileChanges read(int stored, DataInputView in) throws IOException {
                return FileChanges.fromBytes(Bytes.read(in));
            }
        };
    }
}
